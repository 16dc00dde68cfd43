//! Every run of an experiment, checked before any is trained.

mod analyses;
mod columns;
mod combine;
mod conditions;
mod configuration;
mod datasets;
mod fitness;
mod identity;
mod limits;
mod memory;
mod models;
mod planner;
mod race;
mod run;
pub mod sample;
mod schema;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use autoassoc_api::{Cell, ColumnSchema, Error, Mistakes, Result, Schema, Split, Table, Tables, row, runs};
use autoassoc_data::Part;
use autoassoc_experiment::{Expansion, Experiment, Plugins};
use autoassoc_tables::DatasetRecord;

use crate::plan::columns::Columns;
use columns::Block;
use combine::{Combinations, Combiner};
use datasets::Splits;
use identity::Identities;
use memory::MemoryNeeds;
use race::Lineages;

pub use analyses::{PlannedAnalysis, PlannedStudy};
pub use columns::{SettingValue, setting_schema};
pub use configuration::{Configuration, Start};
pub use datasets::PlannedDataset;
pub use identity::CODE;
pub use planner::Planner;
pub use run::{BUNDLE_SIZE, NUMERICS_VERSION, Recipe, Run, RunId, digest, part_key};
pub use schema::core_schema;

/// An experiment with its data read and its runs listed, in an order that does not depend on the file's.
pub struct Plan {
    /// What it was made from.
    pub experiment: Expansion,
    /// Every table and column that it will make, as far as its plugins declare them.
    pub schema: Schema,
    pub(crate) datasets: Vec<PlannedDataset>,
    pub(crate) configurations: Vec<Configuration>,
    pub(crate) runs: Vec<Run>,
    pub(crate) analyses: Vec<PlannedAnalysis>,
    pub(crate) studies: Vec<PlannedStudy>,
    /// The threads that its runs may use.
    pub(crate) jobs: usize,
    /// How long planning took.
    pub(crate) seconds: f64,
    pub(crate) memory: MemoryNeeds,
    /// How many configurations each reason rules out.
    skipped: BTreeMap<String, usize>,
    splits: Splits,
}

impl Plan {
    /// Reads the data and checks every combination. The runs will use `jobs` threads.
    pub fn new(experiment: &Experiment, plugins: &Plugins, jobs: usize) -> Result<Self> {
        let mut planner = Planner::new(plugins, jobs);
        for (id, dataset) in experiment.in_memory() {
            planner.supply(id, dataset.clone());
        }
        Self::of(experiment.expand(plugins)?, &mut planner)
    }

    /// As [`new`](Self::new), with a `planner` that may have read some of the data already.
    pub fn of(experiment: Expansion, planner: &mut Planner) -> Result<Self> {
        let (started, plugins, jobs) = (Instant::now(), planner.plugins, planner.jobs);
        let catalogue = plugins.catalogue();
        let mut identities = Identities::new(&catalogue);
        let mut mistakes = Mistakes::default();
        let combiner =
            Combiner { experiment: &experiment, planner, catalogue: &catalogue, identities: &mut identities };
        let Combinations { datasets, configurations, mut skipped } =
            mistakes.check(combiner.configurations()).unwrap_or_default();
        let holds_out = datasets.iter().any(|dataset| dataset.splitter.has_test() || dataset.splitter.has_validation());
        let studies = mistakes.check(analyses::studies(&experiment, plugins)).unwrap_or_default();
        let analyses = analyses::analyses(&experiment, plugins, holds_out, &studies, &mut identities);
        let analyses = mistakes.check(analyses).unwrap_or_default();
        mistakes.finish()?;
        let model_origin = experiment.design.origin("model");
        if configurations.is_empty() {
            return Err(model_origin.error(format!("nothing is left to run: {}", reasons(&skipped).join("; "))));
        }

        let heats = experiment.design.select.as_ref().map_or(&[][..], |select| &select.race);
        let configurations = Lineages::new(heats, Columns::new(&catalogue), &mut identities).expand(&configurations)?;
        let runs = list_runs(&experiment, &datasets, &configurations)?;
        let memory = MemoryNeeds::estimate(&datasets, &configurations, &analyses, runs.len());
        let shortages: Vec<String> = (0..configurations.len()).filter_map(|index| memory.shortage(index)).collect();
        if shortages.len() == configurations.len() {
            return Err(model_origin.error(format!("{}; use a smaller network or fewer rows", shortages[0])));
        }
        for shortage in shortages {
            *skipped.entry(format!("{shortage}, so its runs are listed as failed")).or_default() += 1;
        }
        let splits = Splits::default();
        fitness::check(&experiment, &datasets, &configurations, &analyses, &runs, &splits)?;
        let schema =
            schema::settle(&experiment, plugins, setting_columns(&datasets, &configurations), &analyses, &studies)?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(Self {
            experiment,
            schema,
            datasets,
            configurations,
            runs,
            analyses,
            studies,
            jobs,
            seconds,
            memory,
            skipped,
            splits,
        })
    }

    /// The number of runs, before any later heat of a race and any refit.
    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    /// Each setting that is swept, with its values.
    pub fn axes(&self) -> Vec<(&str, Vec<Cell>)> {
        let mut values: HashMap<&str, BTreeSet<&Cell>> = HashMap::new();
        let settings = self.configurations.iter().flat_map(|configuration| configuration.settings(&self.datasets));
        for SettingValue { column, cell } in settings.filter(|setting| !setting.cell.is_null()) {
            values.entry(&column.name).or_default().insert(cell);
        }
        // These say again what `dataset` says.
        values.retain(|name, _| ![runs::DATASET_KIND.name(), runs::DATASET_NAME.name()].contains(name));
        let axes = self.schema.runs().iter().filter_map(|column| values.remove_entry(column.name.as_str()));
        axes.filter(|(_, values)| values.len() > 1)
            .map(|(name, values)| (name, values.into_iter().cloned().collect()))
            .collect()
    }

    /// The combinations that are not run, and why.
    pub fn skipped(&self) -> Vec<String> {
        reasons(&self.skipped)
    }

    /// What the studies say that they will do, a line each.
    pub fn previews(&self) -> Vec<String> {
        let mut table = Table::default();
        for configuration in &self.configurations {
            let dataset = &self.datasets[configuration.dataset];
            // Only whether there are such rows is known before a split is made.
            let is_shared = self.experiment.seeds.len() == 1 || dataset.splitter.fixed_seed().is_some();
            let known = row![
                runs::DATA_ID => is_shared.then(|| dataset.data_id(&Part::default())),
                runs::LINEAR => configuration.model.is_linear(),
                runs::VALIDATED => configuration.is_tuned,
                runs::TEST_ROWS => dataset.splitter.has_test().then_some(1_usize),
                runs::VALIDATION_ROWS => dataset.splitter.has_validation().then_some(1_usize),
            ];
            table.push(self.settings(configuration).chain(known));
        }
        let planned = self.tables(table);
        self.studies.iter().filter_map(|planned_study| planned_study.study.preview(&planned)).collect()
    }

    /// Each dataset's digest, what was read and left out, and how its rows are split.
    pub fn dataset_records(&self) -> Vec<DatasetRecord> {
        let (mut records, mut places) = (Vec::<DatasetRecord>::new(), HashMap::new());
        let mut seen = HashSet::new();
        for configuration in self.configurations.iter().filter(|configuration| seen.insert(configuration.dataset)) {
            let PlannedDataset { label, digest, splitter, notes, .. } = &self.datasets[configuration.dataset];
            let place = *places.entry((label, digest)).or_insert(records.len());
            if place == records.len() {
                let notes = notes.clone();
                records.push(DatasetRecord { dataset: label.clone(), digest: digest.clone(), notes, splits: vec![] });
            }
            // A sweep may split the same rows in several ways.
            for line in splitter.explanation() {
                if !records[place].splits.contains(&line) {
                    records[place].splits.push(line);
                }
            }
        }
        records
    }

    /// Adds a line to what the user is told of the dataset with that label.
    pub fn note(&mut self, dataset: &str, note: &str) {
        for planned in self.datasets.iter_mut().filter(|planned| planned.label == dataset) {
            planned.notes.push(note.to_owned());
        }
    }

    /// A hash of the runs and analyses, which changes if any of them does.
    pub fn digest(&self) -> String {
        let runs: Vec<RunId> = self.runs.iter().map(|run| run.id).collect();
        let analyses: Vec<u64> = self.analyses.iter().map(|analysis| analysis.key).collect();
        format!("{:016x}", digest(&(runs, analyses)))
    }

    /// Refuses to go on if its [`digest`](Self::digest) is not that of a plan which was frozen earlier.
    pub fn expect_digest(&self, frozen: &str) -> Result<()> {
        let cause = "the data, the experiment or autoassoc has changed since the plan was frozen; submit it again";
        if self.digest() == frozen { Ok(()) } else { Err(Error::input(cause)) }
    }

    /// This experiment's tables, with nothing yet but `runs`.
    pub(crate) fn tables(&self, runs: Table) -> Tables {
        let mut tables = Tables::new(self.schema.clone(), runs);
        tables.select_by = self.experiment.design.select.as_ref().map(|select| select.by.clone());
        tables.show.clone_from(&self.experiment.design.heading.show);
        tables
    }

    /// A configuration's settings, as cells of `runs`.
    pub(crate) fn settings<'a>(&'a self, configuration: &'a Configuration) -> impl Iterator<Item = (&'a str, Cell)> {
        let settings = configuration.settings(&self.datasets);
        let bottleneck = row![runs::MODEL_BOTTLENECK => configuration.model.description().bottleneck];
        settings.map(|setting| (setting.column.name.as_str(), setting.cell.clone())).chain(bottleneck)
    }

    pub(crate) fn run(&self, configuration: usize, seed: u64, part: Arc<Part>) -> Run {
        Run::new(configuration, self.configurations[configuration].digest, seed, part)
    }

    pub(crate) fn split(&self, run: &Run) -> Result<Arc<Split>> {
        self.splits.get(&self.datasets, self.configurations[run.configuration].dataset, &run.part)
    }

    /// Frees the splits that are kept in memory. Any that is needed later is made again.
    pub fn release_splits(&self) {
        self.splits.clear();
    }

    /// The runs in sets that no selection looks across, each with no more splits than are kept in memory.
    pub(crate) fn batches(&self) -> Vec<Vec<Run>> {
        let mut by_split: BTreeMap<(usize, u64), Vec<Run>> = BTreeMap::new();
        for run in &self.runs {
            let dataset = self.configurations[run.configuration].dataset;
            by_split.entry((dataset, run.part.seed)).or_default().push(run.clone());
        }
        let (mut batches, mut room) = (Vec::<Vec<Run>>::new(), 0);
        for ((dataset, _), runs) in by_split {
            let cells = self.datasets[dataset].cells();
            match batches.last_mut() {
                Some(batch) if cells <= room => batch.extend(runs),
                _ => {
                    batches.push(runs);
                    room = datasets::KEPT_CELLS;
                }
            }
            room = room.saturating_sub(cells);
        }
        batches
    }

    /// The run's split, unless the run is too large for this machine.
    pub(crate) fn admit(&self, run: &Run) -> Result<Arc<Split>> {
        let shortage = self.memory.shortage(run.configuration);
        shortage.map_or_else(|| self.split(run), |shortage| Err(Error::failure(format!("skipped: {shortage}"))))
    }

    /// The analyses that apply to a run.
    pub(crate) fn analyses_of(&self, run: &Run) -> impl Iterator<Item = &PlannedAnalysis> {
        let is_first = run.seed == self.experiment.seeds[0];
        self.analyses.iter().filter(move |analysis| is_first || !analysis.first_seed_only)
    }
}

fn reasons(skipped: &BTreeMap<String, usize>) -> Vec<String> {
    let plural = |count: usize| if count == 1 { "" } else { "s" };
    skipped.iter().map(|(reason, &count)| format!("{count} configuration{}: {reason}", plural(count))).collect()
}

/// The declaration of every setting that any configuration has, block by block.
fn setting_columns(datasets: &[PlannedDataset], configurations: &[Configuration]) -> Vec<ColumnSchema> {
    let mut seen = HashSet::new();
    let settings = configurations.iter().flat_map(|configuration| configuration.settings(datasets));
    let distinct = settings.filter(|setting| seen.insert(&setting.column.name));
    let mut columns: Vec<ColumnSchema> = distinct.map(|setting| ColumnSchema::clone(&setting.column)).collect();
    let is_in = |column: &ColumnSchema, block: &Block| {
        column.setting.as_ref().is_some_and(|setting| setting.block == block.name())
    };
    columns.sort_by_key(|column| Block::ALL.iter().position(|block| is_in(column, block)));
    columns
}

fn list_runs(
    experiment: &Expansion,
    datasets: &[PlannedDataset],
    configurations: &[Configuration],
) -> Result<Vec<Run>> {
    let mut parts: HashMap<(usize, u64), Vec<Arc<Part>>> = HashMap::new();
    let mut runs = vec![];
    for (index, configuration) in configurations.iter().enumerate() {
        if !configuration.standing.is_entrant {
            continue;
        }
        let splitter = &datasets[configuration.dataset].splitter;
        for seed in datasets[configuration.dataset].seeds(&experiment.seeds) {
            let parts = parts
                .entry((configuration.dataset, splitter.fixed_seed().unwrap_or(seed)))
                .or_insert_with(|| splitter.parts(seed).into_iter().map(Arc::new).collect());
            runs.extend(parts.iter().map(|part| Run::new(index, configuration.digest, seed, part.clone())));
            limits::admit(experiment, runs.len())?;
        }
    }
    Ok(runs)
}
