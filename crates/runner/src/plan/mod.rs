//! Every run of an experiment, checked before any is trained.

mod analyses;
mod columns;
mod combine;
mod datasets;
mod identity;
mod memory;
mod models;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use autoassoc_api::{Cell, CellType, Error, Gather, Mistakes, Model, Result, Split, Study};
use autoassoc_data::Part;

use autoassoc_tables::DatasetRecord;

pub use analyses::PlannedAnalysis;
pub(crate) use combine::Configuration;
pub(crate) use identity::CODE;
pub use models::build_model;

use crate::experiment::MOST_RUNS;
use crate::store::{RunId, digest};
use crate::{Experiment, Plugins};
use combine::{Combinations, Combiner};
use datasets::{PlannedDataset, Splits};
use identity::Identities;

/// Part of every run's identity. It goes up when the same settings would give other numbers, as by a changed default.
pub const NUMERICS_VERSION: u32 = 2;

/// One configuration with one seed and one split.
#[derive(Clone)]
pub(crate) struct Run {
    pub id: RunId,
    pub configuration: usize,
    pub seed: u64,
    pub part: Arc<Part>,
}

/// An experiment with its data read and its runs listed, in an order that does not depend on the file's.
pub struct Plan {
    /// What it was made from.
    pub experiment: Experiment,
    pub(crate) datasets: Vec<PlannedDataset>,
    pub(crate) configurations: Vec<Configuration>,
    pub(crate) runs: Vec<Run>,
    pub(crate) analyses: Vec<PlannedAnalysis>,
    pub(crate) studies: Vec<Arc<dyn Study>>,
    /// The names and types of the columns that are settings.
    pub(crate) setting_columns: Vec<(String, CellType)>,

    pub(crate) jobs: usize,
    pub(crate) seconds: f64,
    /// How many configurations each reason rules out.
    skipped: BTreeMap<String, usize>,
    splits: Splits,
    /// The memory that is held whichever run is under way.
    shared_bytes: f64,
}

impl Plan {
    /// Reads the data and checks every combination. The runs will use `jobs` threads.
    pub fn new(experiment: Experiment, plugins: &Plugins, jobs: usize) -> Result<Self> {
        let (started, catalogue) = (Instant::now(), plugins.catalogue());
        let mut identities = Identities::new(&catalogue);
        let mut mistakes = Mistakes::default();
        let combiner = Combiner { experiment: &experiment, plugins, catalogue: &catalogue };
        let Combinations { datasets, configurations, skipped } =
            mistakes.check(combiner.configurations(&mut identities)).unwrap_or_default();
        let analyses =
            mistakes.check(analyses::build(&experiment.analyses, plugins, &mut identities)).unwrap_or_default();
        let mut studies: Vec<_> = experiment.studies.iter().collect();
        studies.sort_by_key(|variant| &variant.choice.kind);
        let studies = studies
            .into_iter()
            .map(|variant| plugins.studies.build(&variant.choice).map_err(|error| variant.blame(error)));
        let studies = mistakes.check(studies.gather()).unwrap_or_default();
        mistakes.finish()?;
        let mut plan = Self {
            experiment,
            datasets,
            configurations,
            runs: vec![],
            analyses,
            studies,
            setting_columns: vec![],
            jobs,
            seconds: 0.0,
            skipped,
            splits: Splits::default(),
            shared_bytes: 0.0,
        };
        plan.settle_columns()?;
        plan.list_runs()?;
        plan.check_memory()?;
        plan.check_data()?;
        crate::results::check_names(&plan)?;
        plan.seconds = started.elapsed().as_secs_f64();
        Ok(plan)
    }

    /// The number of runs, before any refit.
    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    /// Each setting that is swept, with its values.
    pub fn axes(&self) -> Vec<(&str, Vec<Cell>)> {
        let mut values: HashMap<&str, BTreeSet<&Cell>> = HashMap::new();
        for (name, cell) in self.configurations.iter().flat_map(|configuration| self.settings(configuration)) {
            values.entry(name).or_default().extend(Some(cell).filter(|cell| !cell.is_null()));
        }
        let axes =
            self.setting_columns.iter().filter_map(|(name, _)| Some((name.as_str(), values.remove(name.as_str())?)));
        let is_shown = |(name, values): &(&str, BTreeSet<_>)| values.len() > 1 && *name != "dataset_kind";
        axes.filter(is_shown).map(|(name, values)| (name, values.into_iter().cloned().collect())).collect()
    }

    /// The combinations that are not run, and why.
    pub fn skipped(&self) -> Vec<String> {
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        self.skipped
            .iter()
            .map(|(reason, &count)| format!("{count} configuration{}: {reason}", plural(count)))
            .collect()
    }

    /// Each dataset's digest, and what was read and left out.
    pub fn dataset_records(&self) -> Vec<DatasetRecord> {
        let record = |dataset: &PlannedDataset| DatasetRecord {
            dataset: dataset.label.clone(),
            digest: dataset.digest.clone(),
            notes: dataset.contents.notes.clone(),
        };
        let mut seen = HashSet::new();
        let datasets = self.configurations.iter().map(|configuration| &self.datasets[configuration.dataset]);
        datasets.filter(|dataset| seen.insert((&dataset.label, &dataset.digest))).map(record).collect()
    }

    /// A hash of the runs and analyses, which changes if any of them does.
    pub fn digest(&self) -> String {
        let (runs, analyses): (Vec<_>, Vec<_>) =
            (self.runs.iter().map(|run| run.id).collect(), self.analyses.iter().map(|analysis| analysis.key).collect());
        format!("{:016x}", digest(&(runs, analyses)))
    }

    /// A configuration's settings, as columns.
    pub(crate) fn settings<'a>(
        &'a self,
        configuration: &'a Configuration,
    ) -> impl Iterator<Item = (&'a str, &'a Cell)> {
        self.typed_settings(configuration).map(|(name, _, cell)| (name.as_str(), cell))
    }

    pub(crate) fn run(&self, configuration: usize, seed: u64, part: Arc<Part>) -> Run {
        Run {
            id: RunId::new(digest(&(self.configurations[configuration].digest, seed, &*part))),
            configuration,
            seed,
            part,
        }
    }

    pub(crate) fn split(&self, run: &Run) -> Result<Arc<Split>> {
        self.splits.get(&self.datasets, self.configurations[run.configuration].dataset, &run.part)
    }

    /// The run's split, unless the run is too large for this machine.
    pub(crate) fn admit(&self, run: &Run) -> Result<Arc<Split>> {
        let shortage = self.shortage(&self.configurations[run.configuration]);
        shortage.map_or_else(|| self.split(run), |shortage| Err(Error::failure(format!("skipped: {shortage}"))))
    }

    /// The analyses that apply to a run.
    pub(crate) fn analyses_of(&self, run: &Run) -> impl Iterator<Item = &PlannedAnalysis> {
        let is_first = run.seed == self.experiment.seeds[0];
        self.analyses.iter().filter(move |analysis| is_first || !analysis.first_seed_only)
    }

    fn typed_settings<'a>(
        &'a self,
        configuration: &'a Configuration,
    ) -> impl Iterator<Item = &'a (String, CellType, Cell)> {
        let dataset = &self.datasets[configuration.dataset];
        dataset.columns.iter().chain(&configuration.model_settings.columns).chain(&configuration.optimizer.columns)
    }

    /// Notes the configurations that are too large for this machine, and refuses a plan that has no others.
    fn check_memory(&mut self) -> Result<()> {
        self.shared_bytes = self.measure_shared();
        let shortages: Vec<String> =
            self.configurations.iter().filter_map(|configuration| self.shortage(configuration)).collect();
        if shortages.len() == self.configurations.len() {
            return Err(self
                .experiment
                .origin("model")
                .error(format!("{}; use a smaller network or fewer rows", shortages[0])));
        }
        for shortage in shortages {
            *self.skipped.entry(format!("{shortage}, so its runs are listed as failed")).or_default() += 1;
        }
        Ok(())
    }

    /// Settles the names and types of the settings' columns.
    fn settle_columns(&mut self) -> Result<()> {
        if self.configurations.is_empty() {
            return Err(self
                .experiment
                .origin("model")
                .error(format!("nothing is left to run: {}", self.skipped().join("; "))));
        }

        let mut seen = HashSet::new();
        let columns = self.configurations.iter().flat_map(|configuration| self.typed_settings(configuration));
        let mut columns: Vec<_> = columns
            .filter(|(name, ..)| seen.insert(name))
            .map(|(name, cell_type, _)| (name.clone(), *cell_type))
            .collect();
        columns.sort_by_key(|(name, _)| name.split('_').next().map(str::to_owned));
        self.setting_columns = columns;
        Ok(())
    }

    fn list_runs(&mut self) -> Result<()> {
        let mut parts: HashMap<(usize, u64), Vec<Arc<Part>>> = HashMap::new();
        for index in 0..self.configurations.len() {
            let position = self.configurations[index].dataset;
            let dataset = &self.datasets[position];
            let is_seeded = dataset.settings.depends_on_seed(&dataset.contents);
            for &seed in &self.experiment.seeds {
                let seed_of_split = if is_seeded { seed } else { 0 };
                if let Entry::Vacant(entry) = parts.entry((position, seed_of_split)) {
                    let listed = dataset
                        .settings
                        .parts(&dataset.contents, seed_of_split)
                        .map_err(|error| dataset.variant.blame(error))?;
                    entry.insert(listed.into_iter().map(Arc::new).collect());
                }
                for part in &parts[&(position, seed_of_split)] {
                    self.runs.push(self.run(index, seed, part.clone()));
                }
                admit(&self.experiment, self.runs.len())?;
            }
        }
        Ok(())
    }

    /// Refuses splits that cannot be made, and training data that an output cannot reach.
    fn check_data(&self) -> Result<()> {
        let (mut split_once, mut reached) = (HashSet::new(), HashSet::new());
        let (mut validated, mut rounded) = (HashSet::new(), HashSet::new());
        for run in &self.runs {
            let configuration = &self.configurations[run.configuration];
            let (dataset, optimizer) = (&self.datasets[configuration.dataset], &configuration.optimizer);
            if run.seed == self.experiment.seeds[0] {
                if split_once.insert((configuration.dataset, run.part.clone())) {
                    self.split(run)?;
                }
                if !configuration.model.is_exact() && rounded.insert(configuration.dataset) {
                    // Adam squares gradients, which are of the size of the energy.
                    const ENERGIES: std::ops::Range<f64> = 1e-10..1e16;
                    if !ENERGIES.contains(&self.split(run)?.train.energy()) {
                        let fix = format!(
                            "the scaled values of `{}` are too large or too small for f32; change `scale`",
                            dataset.label
                        );
                        return Err(configuration.model_settings.variant.origin("precision").error(fix));
                    }
                }
                let needs = [
                    (optimizer.schedule.watching.patience.is_some(), "`patience`"),
                    (self.experiment.select.is_some(), "[select]"),
                ];
                if let Some((_, what)) = needs.iter().find(|(needs, _)| *needs)
                    && validated.insert(configuration.dataset)
                    && !dataset.settings.has_validation(&dataset.contents)
                {
                    return Err(dataset
                        .variant
                        .origin("kind")
                        .error(format!("{what} needs validation rows; set `validation_fraction` or `folds`")));
                }
            }
            let Some((low, high)) =
                configuration.model.description().dense.as_ref().map(|dense| dense.last().activation.bounds)
            else {
                continue;
            };
            let is_sure = (low, high) == (f64::NEG_INFINITY, f64::INFINITY)
                || low <= 0.0 && high >= 1.0 && dataset.settings.is_unit_range();
            if is_sure || !reached.insert((configuration.dataset, run.part.clone(), low.to_bits(), high.to_bits())) {
                continue;
            }
            let split = self.split(run)?;
            if let Some(value) = split
                .train
                .targets()
                .col_iter()
                .flat_map(|column| column.iter())
                .find(|value| !(low..=high).contains(*value))
            {
                let (label, value) = (&dataset.label, Cell::from(*value).brief());
                let fix = format!(
                    "this output lies within [{low}, {high}], and `{label}` has the scaled value {value}; set scale = \"minmax\""
                );
                return Err(configuration.model_settings.variant.origin("output").error(fix));
            }
        }
        Ok(())
    }
}

fn admit(experiment: &Experiment, runs: usize) -> Result<()> {
    let fix = || {
        experiment.origin("seeds").error(format!(
            "the experiment has more than {MOST_RUNS} runs, the limit; use fewer seeds, shorter axes, or `sample`"
        ))
    };
    if runs > MOST_RUNS {
        return Err(fix());
    }
    let shortage = autoassoc_api::memory::shortage(memory::of_results(runs));
    shortage.map_or(Ok(()), |shortage| {
        Err(experiment.origin("seeds").error(format!("a sweep of {runs} runs needs {shortage}")))
    })
}
