//! The plugins and the threads that experiments are run with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Error, Result};
use autoassoc_experiment::Plugins;
use autoassoc_runner::{self as runner, Finished, Options, Plan, Planner, Shard, Store, Tally, slurm};
use autoassoc_tables::{Manifest, Overwrite};

use crate::Experiment;
use crate::{Autoencoder, Fitted, Inspect, Inspection, Results, Saved};

/// More threads than this are a mistake.
const MOST_JOBS: usize = 4096;

/// Runs experiments, and opens their results and models.
#[derive(Clone)]
pub struct Lab {
    /// Everything that an experiment may name.
    pub plugins: Arc<Plugins>,
    /// The threads to use; by default every core that this process may. No result depends on it.
    pub jobs: usize,
    /// Whether files that autoassoc did not write may be replaced. An input or a store never is.
    pub force: bool,
    /// What the command is called, for the manifest's line that runs an experiment again.
    pub program: String,
}

/// An experiment that has been checked and whose data has been read, with nothing trained yet.
pub struct Prepared {
    /// Its runs, its axes and what it skips.
    pub plan: Plan,
    /// Stops the sweep once more than this many runs have failed; by default never.
    pub max_failures: Option<usize>,
    /// The arguments that repeat it, before and after `--out`; `None` if no file holds it.
    pub(crate) arguments: Option<(Vec<String>, Vec<String>)>,
    /// Whether a larger experiment will follow it up.
    pub(crate) is_interim: bool,
}

impl Prepared {
    pub(crate) fn of(plan: Plan) -> Self {
        Self { plan, max_failures: None, arguments: None, is_interim: false }
    }

    /// Where its results go unless the caller says: `results/NAME`.
    pub fn default_folder(&self) -> PathBuf {
        Path::new("results").join(self.plan.experiment.design.name())
    }
}

impl Default for Lab {
    fn default() -> Self {
        Self::new()
    }
}

impl Lab {
    /// A lab with the built-in plugins.
    pub fn new() -> Self {
        Self::with_plugins(crate::builtin::plugins())
    }

    /// A lab with these plugins, such as [`plugins`](crate::plugins) with some of your own added.
    pub fn with_plugins(plugins: Plugins) -> Self {
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        Self { plugins: Arc::new(plugins), jobs, force: false, program: "autoassoc".into() }
    }

    /// Runs an experiment in memory. Nothing is written, so nothing is resumed.
    pub fn run(&self, experiment: &Experiment) -> Result<Results> {
        self.execute(&self.prepare(experiment)?, None)
    }

    /// Trains what the folder lacks of an experiment, and writes its tables and its report there.
    pub fn run_in(&self, experiment: &Experiment, folder: impl AsRef<Path>) -> Result<Results> {
        self.execute(&self.prepare(experiment)?, Some(folder.as_ref()))
    }

    /// Checks an experiment and reads its data. Every mistake that can be known before training is an error here.
    pub fn prepare(&self, experiment: &Experiment) -> Result<Prepared> {
        let plan = Plan::new(experiment, &self.plugins, self.threads()?)?;
        let arguments =
            experiment.arguments().map(|(file, overrides)| (vec!["run".into(), file.display().to_string()], overrides));
        Ok(Prepared { arguments, ..Prepared::of(plan) })
    }

    /// Runs a prepared experiment, as [`run_in`](Self::run_in) with a folder and as [`run`](Self::run) without.
    pub fn execute(&self, prepared: &Prepared, folder: Option<&Path>) -> Result<Results> {
        let finished = self.train(prepared, folder, Store::default())?;
        self.conclude(prepared, finished, folder)
    }

    /// Trains what the folder lacks, and writes its tables. Without a folder, `store` has the runs so far.
    pub(crate) fn train(&self, prepared: &Prepared, folder: Option<&Path>, store: Store) -> Result<Finished> {
        let Some(folder) = folder else {
            let options = Options { max_failures: prepared.max_failures, ..Options::default() };
            return runner::run_in_memory(&prepared.plan, store, &options);
        };
        self.check_outputs(prepared, folder)?;
        runner::run(&prepared.plan, folder, &self.options(Some(prepared), folder))
    }

    /// The results of what is `finished`, with their report written if there is a folder.
    pub(crate) fn conclude(&self, prepared: &Prepared, finished: Finished, folder: Option<&Path>) -> Result<Results> {
        let overwrite = self.overwrite().reading(prepared.plan.experiment.design.inputs());
        Results::of(finished, &self.plugins, folder).reported(&overwrite)
    }

    /// Trains one shard's runs into a folder, which other shards may share. [`merge`](Self::merge) makes the tables.
    pub fn execute_shard(&self, prepared: &Prepared, folder: &Path, shard: Shard) -> Result<Tally> {
        self.check_outputs(prepared, folder)?;
        runner::run_shard(&prepared.plan, folder, shard, &self.options(Some(prepared), folder))
    }

    /// Gathers the shards in `folder` and in the `others`, and finishes the sweep. A missing shard is an error.
    pub fn merge(&self, folder: &Path, others: &[PathBuf]) -> Result<Results> {
        let plan = runner::merged_plan(folder, others, &self.plugins, self.threads()?)?;
        let prepared = Prepared::of(plan);
        let overwrite = self.check_outputs(&prepared, folder)?;
        let finished = runner::merge(&prepared.plan, folder, others, &self.options(None, folder))?;
        Results::of(finished, &self.plugins, Some(folder)).reported(&overwrite)
    }

    /// Sends what the folder lacks to Slurm, as a job array of this program and a job that merges it.
    pub fn submit(&self, prepared: &Prepared, folder: &Path, request: &slurm::Request) -> Result<slurm::Submission> {
        self.check_outputs(prepared, folder)?;
        // The frozen experiment may be submitted again, and is then replaced by its own equal.
        slurm::submit(&prepared.plan, folder, request, &self.overwrite())
    }

    /// Reads a results folder of this or any earlier version, and changes nothing in it.
    pub fn open(&self, folder: impl AsRef<Path>) -> Result<Results> {
        Results::read(folder.as_ref(), &self.plugins)
    }

    /// Writes a folder's report again from its tables; for an unfinished sweep, from the runs that it has.
    pub fn report(&self, folder: impl AsRef<Path>) -> Result<Results> {
        let folder = folder.as_ref();
        let results = match runner::snapshot(folder, &self.plugins, &self.options(None, folder)) {
            Ok(Some(finished)) => Results::of(finished, &self.plugins, Some(folder)),
            Ok(None) => self.open(folder)?,
            Err(error) => {
                let earlier = self.open(folder).map_err(|_| error.clone())?;
                tracing::warn!("{error}; showing the tables that the folder had before");
                earlier
            }
        };
        results.reported(&self.overwrite_beside_data(folder))
    }

    /// Writes the model of the stored run whose id starts so, which need not be in the folder's tables any more.
    pub fn export(&self, folder: &Path, run_id: &str, output: &Path) -> Result<Autoencoder> {
        let tables = Manifest::read(folder).map_or(vec![], |manifest| manifest.tables);
        let files = tables.iter().map(|table| format!("{table}.parquet")).chain([Manifest::FILE.to_owned()]);
        let overwrite = self.overwrite_beside_data(folder).reading(files.map(|file| folder.join(file)));
        let store = Store::read(folder)?;
        autoassoc_model::check_output(output, &overwrite)?;
        let id = store.find(run_id).map_err(|error| error.within(folder.display()))?;
        let model = store.model(id, &self.plugins.parts)?;
        model.save_over(output, &overwrite)?;
        Autoencoder::of(model)
    }

    /// Reads an autoencoder's file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Autoencoder> {
        Autoencoder::of(Fitted::read(path.as_ref(), &self.plugins.parts)?)
            .map_err(|error| error.within(path.as_ref().display()))
    }

    /// Reads a model file of autoassoc's, of either kind. [`apply`](Fitted::apply) streams a file through it.
    pub fn load_any(&self, path: impl AsRef<Path>) -> Result<Saved> {
        Fitted::read(path.as_ref(), &self.plugins.parts).map(Saved::from)
    }

    /// Runs every analysis that needs no setting on a model file, with the rows of `data` as its training rows.
    ///
    /// The file may be autoassoc's, or a PyTorch stack of `Linear` layers.
    pub fn inspect(&self, model: &Path, data: autoassoc_data::File, request: &Inspect) -> Result<Inspection> {
        let mut analyses = self.plugins.analyses.at_defaults();
        analyses.retain(|(kind, _)| self.plugins.held_out_analyses.iter().all(|other| other != kind));
        request.perform(model, data, &self.plugins.parts, &analyses)
    }

    /// What a command may replace, before its inputs are known.
    pub fn overwrite(&self) -> Overwrite {
        Overwrite::new(self.force)
    }

    /// Refuses a folder in which the tables or the report would replace what they may not. Returns what they may.
    pub(crate) fn check_outputs(&self, prepared: &Prepared, folder: &Path) -> Result<Overwrite> {
        let overwrite = self.overwrite().reading(prepared.plan.experiment.design.inputs());
        runner::check_outputs(&prepared.plan, folder, &self.options(None, folder))?;
        autoassoc_report::check_outputs(folder, &prepared.plan.schema, &overwrite)?;
        Ok(overwrite)
    }

    /// What may be replaced by work on a folder that does not read its experiment's data.
    fn overwrite_beside_data(&self, folder: &Path) -> Overwrite {
        self.overwrite()
            .reading(Experiment::from_file(runner::experiment_of(folder)).named_inputs().unwrap_or_default())
    }

    pub(crate) fn planner(&self) -> Result<Planner<'_>> {
        Ok(Planner::new(&self.plugins, self.threads()?))
    }

    fn threads(&self) -> Result<usize> {
        let refusal = || Error::input(format!("--jobs must be at least 1 and at most {MOST_JOBS}"));
        Some(self.jobs).filter(|jobs| (1..=MOST_JOBS).contains(jobs)).ok_or_else(refusal)
    }

    fn options(&self, prepared: Option<&Prepared>, folder: &Path) -> Options {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let stored = || (vec!["run".to_owned(), text(&runner::experiment_of(folder))], vec![]);
        let (before, after) = prepared.and_then(|prepared| prepared.arguments.clone()).unwrap_or_else(stored);
        // `reproduce` names the folder above, so it gives its own.
        let out = (!before.iter().any(|word| word == "--out")).then(|| ["--out".to_owned(), text(folder)]);
        let words = before.into_iter().chain(out.into_iter().flatten()).chain(after).map(|word| slurm::quoted(&word));
        Options {
            max_failures: prepared.and_then(|prepared| prepared.max_failures),
            command: [self.program.clone()].into_iter().chain(words).collect::<Vec<_>>().join(" "),
            commit: option_env!("AUTOASSOC_COMMIT").map(str::to_owned),
            overwrite: self.overwrite(),
            is_interim: prepared.is_some_and(|prepared| prepared.is_interim),
        }
    }
}
