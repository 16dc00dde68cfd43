//! From a plan and what a store has of it, to all of its tables.

use std::collections::HashSet;
use std::time::Instant;

use autoassoc_api::runs::claims;
use autoassoc_api::{Result, Table, Tables, runs};
use autoassoc_experiment::{CheckResult, Expansion, Select};
use autoassoc_tables::Manifest;

use super::execute::{Sink, execute};
use super::gather::Gathered;
use super::job::Job;
use super::output::State;
use super::{output, selection};
use crate::plan::Run;
use crate::store::{Folder, lock_tables};
use crate::{Options, Plan, RunId, Store};

/// How many runs a command had.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// All of them.
    pub runs: usize,
    /// Those that had to be trained.
    pub trained: usize,
    /// Those that failed, in training or in an analysis.
    pub failed: usize,
}

impl Tally {
    /// That of these tables, of whose runs so many were `trained` just now.
    pub fn of(tables: &Tables, trained: usize) -> Self {
        let runs = tables.runs.height();
        Self { runs, trained, failed: (0..runs).filter(|&run| tables.runs.text(runs::ERROR, run).is_some()).count() }
    }
}

/// What came of a sweep.
pub struct Finished {
    /// What was run, on what and by what, with the studies' answers.
    pub manifest: Manifest,
    /// Every table.
    pub tables: Tables,
    /// Every run's weights.
    pub store: Store,
    /// The numbers of runs.
    pub tally: Tally,
}

/// A store, and the folder that it is saved in, if any.
pub struct Work<'a> {
    pub plan: &'a Plan,
    pub store: Store,
    pub folder: Option<&'a Folder>,
    pub options: &'a Options,
}

impl Work<'_> {
    /// Does what the store lacks for these runs. Returns how many were trained.
    pub fn fill(&mut self, runs: &[Run]) -> Result<usize> {
        let plan = self.plan;
        // A run that has the same network as another of these waits for that one, so that it is trained once.
        let waits = |run: &Run| {
            let earlier = plan.configurations[run.configuration].standing.start.earlier();
            earlier
                .is_some_and(|earlier| self.store.finished(plan.run(earlier, run.seed, run.part.clone()).id).is_none())
        };
        let (later, first): (Vec<&Run>, Vec<&Run>) = runs.iter().partition(|run| waits(run));
        Ok(self.fill_at_once(&first)? + self.fill_at_once(&later)?)
    }

    fn fill_at_once(&mut self, runs: &[&Run]) -> Result<usize> {
        self.perform(runs.iter().filter_map(|run| Job::missing(self.plan, &self.store, run)).collect(), runs.len())
    }

    /// Chooses among the `listed` runs, and does all that the chosen ones still need.
    fn select(&mut self, select: &Select, listed: &[Run], trained: &mut usize) -> Result<Vec<Run>> {
        let chosen = selection::choose(self.plan, select, &self.store, listed)?;
        if select.refit {
            *trained += self.fill(&chosen)?;
        }
        // A run that has failed is not tried twice.
        let finished = chosen.iter().filter(|run| self.store.finished(run.id).is_some());
        let jobs = finished.filter_map(|run| Job::missing_once_selected(self.plan, &self.store, run)).collect();
        self.perform(jobs, chosen.len())?;
        Ok(chosen)
    }

    /// Does these jobs, which are for some of that many `runs`. Returns how many were trained.
    fn perform(&mut self, jobs: Vec<Job>, runs: usize) -> Result<usize> {
        let Self { plan, store, folder, options } = self;
        let trained = jobs.iter().filter(|job| job.needs_training).count();
        if jobs.is_empty() {
            return Ok(0);
        }
        if trained > 0 {
            tracing::info!("{}: training {trained} of {runs} runs", plan.experiment.design.name());
        }
        if let Some(folder) = folder {
            execute(plan, store, jobs, Sink::Files(&folder.in_store("")), options.max_failures)?;
            store.refresh(&folder.path)?;
        } else {
            let mut outputs = vec![];
            execute(plan, store, jobs, Sink::Memory(&mut outputs), options.max_failures)?;
            outputs.into_iter().for_each(|output| store.insert(output.run, output.findings));
        }
        Ok(trained)
    }

    /// Does the `entrants` and all that any race leads to, and lists them. It adds those that it trains to `trained`.
    fn race(&mut self, entrants: Vec<Run>, trained: &mut usize) -> Result<Vec<Run>> {
        *trained += self.fill(&entrants)?;
        let mut rounds = vec![entrants];
        while let Some(round) = selection::next_round(self.plan, &self.store, &rounds)? {
            *trained += self.fill(&round)?;
            rounds.push(round);
        }
        Ok(rounds.concat())
    }

    /// Trains, selects, studies and checks, and writes the tables if there is a folder.
    pub fn complete(mut self) -> Result<Finished> {
        let (plan, started) = (self.plan, Instant::now());
        let mut trained = 0;
        let raced = plan.experiment.design.select.as_ref().filter(|select| !select.race.is_empty());
        // A large split goes through all of its heats while it is in memory, so that it is decomposed once.
        if let Some((select, batches)) = raced.map(|select| (select, plan.batches())).filter(|(_, all)| all.len() > 1) {
            for batch in batches {
                let listed = self.race(batch, &mut trained)?;
                self.select(select, &listed, &mut trained)?;
            }
        }
        let mut listed = self.race(plan.runs.clone(), &mut trained)?;
        let mut selected = None;
        if let Some(select) = &plan.experiment.design.select {
            let chosen = self.select(select, &listed, &mut trained)?;
            selected = Some(chosen.iter().map(|run| run.id).collect::<HashSet<RunId>>());
            if select.refit {
                listed.extend(chosen);
            }
        }
        let running = started.elapsed().as_secs_f64();

        let mut gathered = Gathered::runs(plan, &self.store, &listed)?;
        gathered.add_long_tables()?;
        if let Some(selected) = selected {
            let flags = listed.iter().map(|run| selected.contains(&run.id).into());
            gathered.tables.runs.set_column(runs::SELECTED.name(), flags.collect());
        }
        let answers = gathered.study(&plan.studies)?;
        let checks = checks(&plan.experiment, &gathered);
        let mut tables = gathered.tables;
        if checks.height() > 0 {
            tables.insert(claims::TABLE.name, checks);
        }

        let mut manifest = output::manifest(plan, &tables, answers, self.options, State::Finished { running });
        if let Some(folder) = self.folder.filter(|_| !self.options.is_interim) {
            let _lock = lock_tables(&folder.path)?;
            output::write(plan, &folder.path, &tables, &mut manifest, self.options)?;
            folder.mark_finished()?;
        }
        Ok(Finished { tally: Tally::of(&tables, trained), manifest, tables, store: self.store })
    }
}

/// The table `claims`.
fn checks(experiment: &Expansion, sweep: &Gathered) -> Table {
    let heading = &experiment.design.heading;
    let claim = heading.claim.as_deref().unwrap_or(experiment.design.name());
    let results = experiment.design.checks.iter().map(|check| check.evaluate(sweep, claim, heading.source.as_deref()));
    CheckResult::table(&results.collect::<Vec<_>>())
}
