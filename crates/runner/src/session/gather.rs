//! The tables of an experiment, from the store.

use std::collections::{BTreeMap, HashMap};

use autoassoc_api::runs::curves;
use autoassoc_api::{Answer, Cell, Error, Result, Schema, Sweep, Table, TableSpec, Tables, Trained, row, runs};

use crate::plan::{Configuration, Plan, PlannedAnalysis, PlannedDataset, PlannedStudy, Run, sample};
use crate::store::record::{FindingsRecord, Measurement, Point};
use crate::store::{Store, StoredRun};

/// The tables of some runs, all of which are in the store, with the way back to their networks.
pub struct Gathered<'a> {
    plan: &'a Plan,
    store: &'a Store,
    /// The run in each row of `runs`.
    pub listed: &'a [Run],
    pub tables: Tables,
}

impl<'a> Gathered<'a> {
    /// Builds `runs` alone.
    pub fn runs(plan: &'a Plan, store: &'a Store, listed: &'a [Run]) -> Result<Self> {
        let mut table = declared(&plan.schema, runs::TABLE);
        let mut texts = SharedText::default();
        for run in listed {
            let missing = || Error::failure(format!("run {} is missing from the store", run.id));
            let entry = Entry::new(plan, store, run, store.runs.get(&run.id).ok_or_else(missing)?);
            let mut cells = entry.identity(&mut texts);
            cells.extend(plan.settings(entry.configuration));
            cells.extend(entry.training(&mut texts));
            cells.extend(entry.stored.record.end.iter().flat_map(|end| values(&end.point)));
            for (planned, found) in &entry.findings {
                let Ok(measurement) = &found.end else { continue };
                cells.extend(outputs(planned, measurement));
                cells.extend(measurement.note.as_deref().map(|note| (planned.note_column.as_str(), texts.cell(note))));
            }
            table.push(cells);
        }
        Ok(Self { plan, store, listed, tables: plan.tables(table) })
    }

    /// Adds `curves`, and the analyses' long tables.
    pub fn add_long_tables(&mut self) -> Result<()> {
        let mut recorded = declared(&self.plan.schema, curves::TABLE.name);
        // By the analysis's kind and the table's name.
        let mut long: BTreeMap<(&str, String), Table> = BTreeMap::new();
        for (row, run) in self.listed.iter().enumerate() {
            let entry = Entry::new(self.plan, self.store, run, &self.store.runs[&run.id]);
            let id = self.tables.runs.get(runs::RUN_ID, row);
            let is_sampled = entry.sample_rows().is_some();
            for point in &entry.stored.record.curve {
                let keys = row![curves::RUN_ID => id.clone(), curves::STEP => point.step];
                let (evaluations, seconds) = point.effort.unzip();
                let others =
                    row![curves::EVALUATIONS => evaluations, curves::SECONDS => seconds, curves::SAMPLED => is_sampled];
                let mut cells = [&keys[..], &values(point), &others].concat();
                for (planned, found) in &entry.findings {
                    let Ok(index) = found.samples.binary_search_by_key(&point.step, |(step, _)| *step) else {
                        continue;
                    };
                    let sample = &found.samples[index].1;
                    cells.extend(outputs(planned, sample));
                    for (name, table) in &sample.tables {
                        table.append_to(long.entry((&planned.kind, TableSpec::samples_of(name))).or_default(), &keys);
                    }
                }
                recorded.push(cells);
            }
            for (planned, found) in &entry.findings {
                for (name, table) in found.end.iter().flat_map(|end| &end.tables) {
                    table.append_to(
                        long.entry((&planned.kind, name.clone())).or_default(),
                        &row![runs::RUN_ID => id.clone()],
                    );
                }
            }
        }
        self.tables.insert(curves::TABLE.name, recorded);
        if let Some(table) = super::splits::table(self.plan, self.listed) {
            self.tables.insert(runs::splits::TABLE.name, table);
        }
        long.into_iter().try_for_each(|((kind, name), table)| self.tables.accept_findings(kind, &name, table))
    }

    /// Runs the studies, each of which sees what the earlier ones added, and returns their answers.
    pub fn study<'s>(&mut self, studies: impl IntoIterator<Item = &'s PlannedStudy>) -> Result<Vec<Answer>> {
        let mut answers = vec![];
        for PlannedStudy { kind, study, .. } in studies {
            let outcome = study.study(self).map_err(|error| error.within(format!("study `{kind}`")))?;
            self.tables.accept_outcome(kind, outcome)?;
            answers.extend(study.answer(&self.tables));
        }
        Ok(answers)
    }
}

impl Sweep for Gathered<'_> {
    fn tables(&self) -> &Tables {
        &self.tables
    }

    fn trained(&self, row: usize) -> Result<Option<Trained>> {
        trained(self.plan, self.store, &self.listed[row])
    }
}

/// A run as analyses and studies see it; `None` if it diverged or failed.
pub fn trained(plan: &Plan, store: &Store, run: &Run) -> Result<Option<Trained>> {
    let record = &store.runs[&run.id].record;
    if record.end.is_none() {
        return Ok(None);
    }
    let (split, configuration) = (plan.split(run)?, &plan.configurations[run.configuration]);
    // Reading a basis once for all of a split's runs is far cheaper than decomposing the split again.
    let stored = |digest: u64| split.train.shared_by(digest, || store.weights(run.id).ok()?.basis);
    let weights = store.weights_with(run.id, store.runs[&run.id].basis.and_then(stored).as_ref())?;
    Ok(Some(configuration.trained(run.seed, &split, &weights, record.last_layer_solved)))
}

/// A table with all of its columns and no rows. `selected` comes only with a selection.
fn declared(schema: &Schema, name: &str) -> Table {
    let mut table = Table::default();
    let columns = schema.table(name).into_iter().flat_map(|declared| &declared.columns);
    for column in columns.filter(|column| column.name != runs::SELECTED.name()) {
        table.declare(&column.name, column.cell_type);
    }
    table
}

fn values<'a>(point: &Point) -> [(&'a str, Cell); 5] {
    row![
        runs::COST => point.cost,
        runs::OBJECTIVE => point.objective,
        runs::GRAD_NORM => point.grad_norm,
        runs::VALIDATION_COST => point.validation_cost,
        runs::TEST_COST => point.test_cost,
    ]
}

fn outputs<'a>(planned: &PlannedAnalysis, measurement: &Measurement) -> impl Iterator<Item = (&'a str, Cell)> {
    let names = planned.analysis.outputs().iter().map(|output| output.name);
    names.zip(measurement.values.iter().map(|cell| cell.clone().into()))
}

/// One run, as the plan and the store know it.
struct Entry<'a> {
    run: &'a Run,
    configuration: &'a Configuration,
    dataset: &'a PlannedDataset,
    stored: &'a StoredRun,
    findings: Vec<(&'a PlannedAnalysis, &'a FindingsRecord)>,
}

impl<'a> Entry<'a> {
    fn new(plan: &'a Plan, store: &'a Store, run: &'a Run, stored: &'a StoredRun) -> Self {
        let configuration = &plan.configurations[run.configuration];
        let findings =
            plan.analyses_of(run).filter_map(|planned| Some((planned, store.findings_of(stored, planned.key)?)));
        Self {
            run,
            configuration,
            dataset: &plan.datasets[configuration.dataset],
            stored,
            findings: findings.collect(),
        }
    }

    fn sample_rows(&self) -> Option<usize> {
        sample::size(self.configuration.model.description(), self.stored.context.rows.train)
    }

    fn identity(&self, texts: &mut SharedText) -> Vec<(&'a str, Cell)> {
        let Self { run, dataset, .. } = self;
        let rows = self.stored.context.rows;
        let counted = |rows: usize| Some(rows).filter(|&rows| rows > 0);
        Vec::from(row![
            runs::RUN_ID => run.id.to_string(),
            runs::DATA_ID => texts.cell(&dataset.data_id(&run.part)),
            runs::SEED => run.seed,
            runs::FOLD => run.part.fold,
            runs::MEMBER => run.part.member.as_deref().map(|member| texts.cell(member)),
            runs::REFIT => run.part.refit,
            runs::ROWS => counted(rows.train),
            runs::VALIDATION_ROWS => counted(rows.validation),
            runs::TEST_ROWS => counted(rows.test),
            runs::FIXED_TEST => (rows.test > 0).then(|| dataset.splitter.has_fixed_test()),
            runs::SPLIT_METHOD => dataset.split_method.clone(),
            runs::SPLIT_CAVEATS => dataset.split_caveats.clone(),
            runs::FEW_FREQUENCIES => dataset.has_few_frequencies,
            runs::FEATURES => dataset.shape.inputs,
        ])
    }

    fn training(&self, texts: &mut SharedText) -> Vec<(&'a str, Cell)> {
        let Configuration { model, model_settings, is_tuned, .. } = self.configuration;
        let StoredRun { context, record, solved, .. } = self.stored;
        let failed_analysis = || self.findings.iter().find_map(|(_, found)| found.end.as_ref().err());
        let trained = record.error.is_none().then_some(record);
        let last_recorded = record.curve.last().map_or(0, |last| last.step);
        Vec::from(row![
            runs::MODEL => texts.cell(&model_settings.variant.name.clone().unwrap_or_else(|| model.label())),
            runs::METHOD => texts.cell(&model.method()),
            runs::ARCHITECTURE => texts.cell(&self.widths()),
            runs::LINEAR => model.is_linear(),
            runs::PARAMETERS => model.description().size() + solved.iter().map(|(_, shape)| shape[0] * shape[1]).sum::<usize>(),
            runs::ENGINE => texts.cell(&context.recipe.engine),
            runs::SIMD => texts.cell(&context.simd),
            runs::PRECISION => texts.cell(if model.is_exact() { "f64" } else { "f32" }),
            runs::STOP => texts.cell(record.stop_name()),
            runs::ERROR => record.error.as_ref().or_else(failed_analysis).map(String::as_str),
            runs::STEPS => trained.map(|record| record.steps),
            runs::STOPPED_STEP => trained.map(|record| last_recorded.max(record.steps)),
            runs::EVALUATIONS => trained.map(|record| record.evaluations),
            runs::SECONDS => trained.map(|record| record.seconds),
            runs::LEARNING_RATE => record.rate,
            runs::PASSED_STEP => record.passed_step,
            runs::SAMPLE_ROWS => self.sample_rows(),
            runs::GRAD_NORM_SAMPLED => trained.map(|_| self.configuration.estimates_gradient(context.rows.train)),
            runs::COST_SAMPLED => trained.map(|_| Trained::samples_cost(model.projection_steps(), context.rows.train)),
            runs::VALIDATED => *is_tuned,
        ])
    }

    /// The layers' widths, as in `4-2-4`, within those of any basis; for a model without layers, its kind.
    fn widths(&self) -> String {
        let Some(dense) = &self.configuration.model.description().dense else {
            return self.configuration.model_settings.variant.choice.kind.clone();
        };
        let first = dense.layers[0].inputs.to_string();
        let widths = dense.layers.iter().fold(first, |widths, layer| format!("{widths}-{}", layer.outputs));
        match (self.configuration.model.components(), self.dataset.shape.inputs) {
            (Some(_), features) => format!("{features}-{widths}-{features}"),
            (None, _) => widths,
        }
    }
}

/// One copy of each text that many rows repeat.
#[derive(Default)]
struct SharedText(HashMap<String, Cell>);

impl SharedText {
    fn cell(&mut self, text: &str) -> Cell {
        self.0.get(text).cloned().unwrap_or_else(|| self.0.entry(text.to_owned()).or_insert(text.into()).clone())
    }
}
