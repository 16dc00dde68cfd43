//! The commands that work on a results folder.

mod output;
mod status;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Instant;

use autoassoc_api::{Cell, Error, Result};
use autoassoc_tables::{Overwrite, write_bytes};

pub use output::check_room;
pub use status::status;

use crate::checks::Ruling;
use crate::execute::execute;
use crate::folder::{Access, EXPERIMENT, Folder, SHARDS, UNFINISHED, lock_tables};
use crate::plan::{Plan, Run};
use crate::results::Results;
use crate::store::{self, RunId, Store, Writer};
use crate::work::Job;
use crate::{Experiment, Plugins};
use output::State;

/// Every `count`-th run of a plan, from the one at `index`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// Which, from 0.
    pub index: usize,
    /// Of how many.
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| shard.index < shard.count)
            .ok_or_else(|| "expected I/N with I from 0 to N − 1, such as 0/4".into())
    }
}

/// What the command line decides beyond the experiment.
#[derive(Clone, Default)]
pub struct Options {
    /// Stops once more than this many runs have failed.
    pub max_failures: Option<usize>,
    /// A shell command that repeats this one, for the manifest.
    pub command: String,
    /// The commit that the program was built from, for the manifest.
    pub commit: Option<String>,
    /// Which files it may replace. The experiment's own inputs need not be named.
    pub overwrite: Overwrite,
}

/// What came of a command.
#[derive(Default)]
pub struct Finished {
    /// The number of runs.
    pub runs: usize,
    /// How many of them had to be trained.
    pub trained: usize,
    /// How many failed, in training or in an analysis.
    pub failed: usize,
    /// How each check came out.
    pub rulings: Vec<Ruling>,
}

/// Trains and analyses what the folder lacks, and writes the tables.
pub fn run(plan: &Plan, out: &Path, options: &Options) -> Result<Finished> {
    check_room(plan, out, options)?;
    let folder = Folder::open(out, Access::Alone)?;
    folder.adopt(plan)?;
    complete(plan, &folder, folder.read_store()?, options)
}

/// Trains and analyses what one shard lacks. Other shards may share the folder meanwhile.
pub fn run_shard(plan: &Plan, out: &Path, shard: Shard, options: &Options) -> Result<Finished> {
    check_room(plan, out, options)?;
    let folder = Folder::open(out, Access::Shard)?;
    folder.adopt(plan)?;
    write_bytes(&folder.in_store(SHARDS), shard.count.to_string())?;
    let runs: Vec<Run> = plan.runs.iter().skip(shard.index).step_by(shard.count).cloned().collect();
    let mut store = folder.read_store()?;
    let trained = fill(plan, &runs, &folder, &mut store, options)?;
    let failed = runs.iter().filter(|run| Job::missing(plan, &store, run).is_some()).count();
    Ok(Finished { runs: runs.len(), trained, failed, rulings: vec![] })
}

/// Gathers the shards in `out` and in the `others`, names any that are missing, and writes the tables.
pub fn merge(out: &Path, others: &[PathBuf], plugins: &Plugins, jobs: usize, options: &Options) -> Result<Finished> {
    let origin = others.first().filter(|_| !experiment_of(out).exists()).map_or(out, PathBuf::as_path);
    let plan = stored_plan(origin, plugins, jobs)?;
    let count =
        std::fs::read_to_string(origin.join(store::FOLDER).join(SHARDS)).ok().and_then(|text| text.trim().parse().ok());
    check_room(&plan, out, options)?;
    let folder = Folder::open(out, Access::Alone)?;
    for other in others {
        if !crate::folder::check_marker(other)? {
            return Err(Error::input(format!("{} is not a results folder", other.display())));
        }
        for path in store::files(other)? {
            let bytes = std::fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
            write_bytes(&folder.in_store(&path.file_name().unwrap_or_default().to_string_lossy()), bytes)?;
        }
    }
    folder.adopt(&plan)?;
    let (store, count) = (folder.read_store()?, count.unwrap_or(1_usize).max(1));
    write_bytes(&folder.in_store(SHARDS), count.to_string())?;
    let missing = missing_shards(&plan, count, |run| !store.runs.contains_key(&run.id));
    if !missing.is_empty() {
        for stale in status(&plan, out)?.keys().filter(|state| state.starts_with("stale")) {
            tracing::warn!("some stored runs are {stale}");
        }
        let names: Vec<String> = missing.iter().map(|index| format!("{index}/{count}")).collect();
        return Err(Error::failure(format!(
            "these shards are missing or unfinished: {}. Run them, and merge again",
            names.join(", ")
        )));
    }
    complete(&plan, &folder, store, options)
}

/// If the folder's sweep is unfinished, writes the tables of the runs that it has, and returns how many it lacks.
///
/// The sweep may still be running. Selection, studies and checks need all runs, and are left out.
pub fn snapshot(out: &Path, plugins: &Plugins, options: &Options) -> Result<Option<usize>> {
    let marker = out.join(store::FOLDER).join(UNFINISHED);
    if !marker.exists() {
        return Ok(None);
    }
    let (plan, _lock) = (stored_plan(out, plugins, 1)?, lock_tables(out)?);
    if !marker.exists() {
        return Ok(None);
    }
    let store = Store::read(out)?;
    let listed: Vec<Run> = plan.runs.iter().filter(|run| store.runs.contains_key(&run.id)).cloned().collect();
    if listed.is_empty() {
        return Err(Error::input(format!("the sweep in {} is unfinished, and has no finished run yet", out.display())));
    }
    let Results { runs, mut tables, .. } = Results::gather(&plan, &store, &listed, true)?;
    tables.insert("runs".into(), runs);
    let missing = plan.runs.len() - listed.len();
    output::write(&plan, out, tables, options, State::Unfinished { missing })?;
    Ok(Some(missing))
}

/// Drops the stored runs and findings that the folder's experiment does not use. Returns how many runs went, and stay.
pub fn prune(out: &Path, plugins: &Plugins) -> Result<(usize, usize)> {
    let plan = stored_plan(out, plugins, 1)?;
    let folder = Folder::open(out, Access::Alone)?;
    let store = folder.read_store()?;
    if plan.runs.iter().any(|run| !store.runs.contains_key(&run.id)) {
        return Err(Error::input(
            "the folder's experiment is unfinished, or its data has changed; run it before pruning",
        ));
    }
    let mut kept = plan.runs.clone();
    if let Some((_, select)) = plan.experiment.select.as_ref().filter(|(_, select)| select.refit) {
        let refits = select.choose(&plan, &Results::gather(&plan, &store, &plan.runs, false)?);
        kept.extend(refits.into_iter().filter(|run| store.runs.contains_key(&run.id)));
    }
    // The new files are whole before any old one goes, so a kill in between only leaves copies.
    let mut writer = Writer::new(&folder.in_store(""));
    for run in &kept {
        let stored = &store.runs[&run.id];
        let params = if stored.record.end.is_some() { store.params(run.id)? } else { vec![] };
        let findings =
            plan.analyses_of(run).filter_map(|analysis| store.findings_of(stored, analysis.key)).cloned().collect();
        writer.add(Some((stored.context.clone(), stored.record.clone(), params)), findings)?;
    }
    writer.flush()?;
    store.files.iter().try_for_each(|path| std::fs::remove_file(path).map_err(|cause| Error::writing(path, cause)))?;
    Ok((store.runs.len() - kept.len(), kept.len()))
}

/// The shards, of `count`, that have a run which `is_missing`.
pub(crate) fn missing_shards(plan: &Plan, count: usize, is_missing: impl Fn(&Run) -> bool) -> BTreeSet<usize> {
    plan.runs.iter().enumerate().filter(|(_, run)| is_missing(run)).map(|(index, _)| index % count).collect()
}

/// The file in which a results folder keeps its latest experiment.
pub fn experiment_of(results: &Path) -> PathBuf {
    results.join(store::FOLDER).join(EXPERIMENT)
}

fn stored_plan(results: &Path, plugins: &Plugins, jobs: usize) -> Result<Plan> {
    if !crate::folder::check_marker(results)? {
        return Err(Error::input(format!("{} is not a results folder", results.display())));
    }
    Plan::new(Experiment::load(&experiment_of(results), &[], plugins)?, plugins, jobs)
}

/// Does what the store lacks for these runs, and reads that back. Returns how many were trained.
fn fill(plan: &Plan, runs: &[Run], folder: &Folder, store: &mut Store, options: &Options) -> Result<usize> {
    let jobs: Vec<Job> = runs.iter().filter_map(|run| Job::missing(plan, store, run)).collect();
    let trained = jobs.iter().filter(|job| job.needs_training).count();
    if !jobs.is_empty() {
        tracing::info!("{}: training {trained} of {} runs", plan.experiment.name, runs.len());
        execute(plan, store, jobs, &folder.in_store(""), options.max_failures)?;
        store.refresh(&folder.path)?;
    }
    Ok(trained)
}

fn complete(plan: &Plan, folder: &Folder, mut store: Store, options: &Options) -> Result<Finished> {
    let started = Instant::now();
    let mut trained = fill(plan, &plan.runs, folder, &mut store, options)?;
    let (mut listed, mut selected) = (plan.runs.clone(), None);
    if let Some((_, select)) = &plan.experiment.select {
        let chosen = select.choose(plan, &Results::gather(plan, &store, &plan.runs, false)?);
        selected = Some(chosen.iter().map(|run| run.id).collect::<HashSet<RunId>>());
        if select.refit {
            trained += fill(plan, &chosen, folder, &mut store, options)?;
            listed.extend(chosen);
        }
    }
    let running = started.elapsed().as_secs_f64();

    let mut results = Results::gather(plan, &store, &listed, true)?;
    if let Some(selected) = selected {
        results.runs.set_column("selected", listed.iter().map(|run| Cell::from(selected.contains(&run.id))).collect());
    }
    results.study()?;
    let (experiment, heading) = (&plan.experiment, &plan.experiment.heading);
    let claim = heading.claim.as_deref().unwrap_or(&experiment.name);
    let rulings: Vec<Ruling> =
        experiment.checks.iter().map(|(_, check)| check.rule(&results, claim, heading.source.as_deref())).collect();
    let failed = results.runs.require("error")?.iter().filter(|error| !error.is_null()).count();
    let Results { runs, mut tables, .. } = results;
    drop(store);
    tables.insert("runs".into(), runs);
    tables.insert("claims".into(), Ruling::table(&rulings));
    let _lock = lock_tables(&folder.path)?;
    output::write(plan, &folder.path, tables, options, State::Finished { running })?;
    let marker = folder.in_store(UNFINISHED);
    std::fs::remove_file(&marker).map_err(|cause| Error::disk(&marker, &cause))?;
    Ok(Finished { runs: listed.len(), trained, failed, rulings })
}
