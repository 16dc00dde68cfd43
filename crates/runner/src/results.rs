//! The tables of an experiment, from the store.

use std::collections::{BTreeMap, HashMap};

use autoassoc_api::CellType::{Bool, Float, Int, Text};
use autoassoc_api::{Cell, CellType, Error, Gather, Model, Result, Sweep, Table, Trained, row, unknown};

use crate::plan::{Configuration, Plan, Run};
use crate::sample;
use crate::store::{Point, Store, StoredRun, digest};

/// The columns of `runs` that come before the settings.
const IDENTITY: [(&str, CellType); 11] = [
    ("run_id", Text),
    ("data_id", Text),
    ("seed", Int),
    ("fold", Int),
    ("member", Text),
    ("refit", Bool),
    ("rows", Int),
    ("validation_rows", Int),
    ("test_rows", Int),
    ("fixed_test", Bool),
    ("features", Int),
];

/// The columns of `runs` that come after the settings.
const OUTCOME: [(&str, CellType); 16] = [
    ("architecture", Text),
    ("linear", Bool),
    ("parameters", Int),
    ("engine", Text),
    ("simd", Text),
    ("precision", Text),
    ("stop", Text),
    ("error", Text),
    ("steps", Int),
    ("stopped_step", Int),
    ("evaluations", Int),
    ("seconds", Float),
    ("learning_rate", Float),
    ("passed_step", Int),
    ("sample_rows", Int),
    ("grad_norm_sampled", Bool),
];

/// The values at a point, in `runs` and in `curves`.
const POINT: [&str; 5] = ["cost", "objective", "grad_norm", "validation_cost", "test_cost"];

fn point_cells<'a>(point: Option<&Point>) -> impl Iterator<Item = (&'a str, Cell)> {
    let values =
        point.map(|at| [Some(at.cost), Some(at.objective), Some(at.grad_norm), at.validation_cost, at.test_cost]);
    POINT.into_iter().zip(values.unwrap_or_default().map(Cell::from))
}

/// `runs`, with all of its columns and no rows.
fn empty_runs(plan: &Plan) -> Table {
    let mut table = Table::default();
    let settings = plan.setting_columns.iter().map(|(name, cell_type)| (name.as_str(), *cell_type));
    for (name, cell_type) in IDENTITY.into_iter().chain(settings).chain(OUTCOME).chain(POINT.map(|name| (name, Float)))
    {
        table.declare(name, cell_type);
    }
    for planned in &plan.analyses {
        planned.analysis.outputs().iter().for_each(|output| table.declare(output.name, output.cell_type));
        table.declare(&planned.note_column, Text);
    }
    table
}

/// Refuses, before any training, the names of columns that will not exist.
pub fn check_names(plan: &Plan) -> Result<()> {
    let (experiment, mut runs) = (&plan.experiment, empty_runs(plan));
    if let Some((origin, select)) = &experiment.select {
        select.validate(plan, &runs).map_err(|error| error.within(origin))?;
        runs.declare("selected", Bool);
    }
    // A study's columns are not known until it has run.
    if plan.studies.is_empty() {
        let shown = experiment.heading.show.iter().map(|name| (experiment.origin("show"), name.as_str()));
        let checked = experiment
            .checks
            .iter()
            .flat_map(|(origin, check)| check.columns_of_runs().map(move |name| (origin, name)));
        shown.chain(checked).map(|(origin, name)| runs.require(name).map_err(|error| error.within(origin))).gather()?;
    }
    Ok(())
}

/// The tables of some runs, all of which are in the store.
pub struct Results<'a> {
    plan: &'a Plan,
    store: &'a Store,
    /// The run in each row of `runs`.
    pub listed: &'a [Run],
    pub runs: Table,
    /// The other tables, by name.
    pub tables: BTreeMap<String, Table>,
    setting_columns: Vec<String>,
}

impl<'a> Results<'a> {
    /// Builds `runs`, and the other tables too if `in_full`.
    pub fn gather(plan: &'a Plan, store: &'a Store, listed: &'a [Run], in_full: bool) -> Result<Self> {
        let setting_columns =
            plan.setting_columns.iter().map(|(name, _)| name.clone()).chain(["refit".to_owned()]).collect();
        let mut results =
            Self { plan, store, listed, runs: empty_runs(plan), tables: BTreeMap::new(), setting_columns };
        let mut curves = Table::default();
        [("run_id", Text), ("step", Int)]
            .into_iter()
            .chain(POINT.map(|name| (name, Float)))
            .chain([("sampled", Bool)])
            .for_each(|(name, cell_type)| curves.declare(name, cell_type));
        for output in
            plan.analyses.iter().filter(|planned| planned.in_curves).flat_map(|planned| planned.analysis.outputs())
        {
            curves.declare(output.name, output.cell_type);
        }
        let mut shared = SharedText::default();
        for run in listed {
            let stored = store
                .runs
                .get(&run.id)
                .ok_or_else(|| Error::failure(format!("run {} is missing from the store", run.id)))?;
            let id = Cell::from(run.id.to_string());
            results.add_run(run, stored, &id, &mut shared);
            if in_full {
                results.add_long_rows(run, stored, &id, &mut curves);
            }
        }
        results.tables.insert("curves".into(), curves);
        Ok(results)
    }

    /// Runs the studies, each of which sees what the earlier ones added.
    pub fn study(&mut self) -> Result<()> {
        for study in &self.plan.studies {
            let outcome = study.study(self)?;
            outcome.columns.into_iter().for_each(|(name, cells)| self.runs.set_column(name, cells));
            self.tables.extend(outcome.tables.into_iter().map(|(name, table)| (name.to_owned(), table)));
        }
        Ok(())
    }

    fn add_run(&mut self, run: &Run, stored: &StoredRun, id: &Cell, shared: &mut SharedText) {
        let (plan, StoredRun { context, record, .. }) = (self.plan, stored);
        let configuration = &plan.configurations[run.configuration];
        let (model, dataset) = (configuration.model.description(), &plan.datasets[configuration.dataset]);
        let counted = |rows: usize| Cell::from(Some(rows).filter(|&rows| rows > 0));
        let identity = [
            id.clone(),
            shared.cell(&format!("d{:012x}", digest(&(&dataset.digest, &dataset.recipe, &*run.part)) >> 16)),
            run.seed.into(),
            run.part.fold.into(),
            run.part.member.as_deref().map_or(Cell::Null, |member| shared.cell(member)),
            run.part.refit.into(),
            counted(context.rows[0]),
            counted(context.rows[1]),
            counted(context.rows[2]),
            (context.rows[2] > 0).then(|| dataset.settings.has_fixed_test(&dataset.contents)).into(),
            dataset.widths.0.into(),
        ];
        let findings = || {
            plan.analyses_of(run).filter_map(|planned| Some((planned, self.store.findings_of(stored, planned.key)?)))
        };
        let error = record
            .error
            .as_deref()
            .or_else(|| findings().find_map(|(_, found)| found.end.as_ref().err().map(String::as_str)));
        let if_trained = |cell: Cell| if record.error.is_none() { cell } else { Cell::Null };
        let outcome = [
            shared.cell(&architecture(configuration, dataset.widths.0)),
            model.is_linear().into(),
            model.size().into(),
            shared.cell(&context.recipe.engine),
            shared.cell(&context.simd),
            shared.cell(if configuration.model.is_exact() { "f64" } else { "f32" }),
            shared.cell(record.stop.name()),
            error.into(),
            if_trained(record.steps.into()),
            if_trained(record.curve.last().map_or(0, |point| point.step).max(record.steps).into()),
            if_trained(record.evaluations.into()),
            if_trained(record.seconds.into()),
            record.rate.into(),
            record.passed_step.into(),
            sample::size(model, context.rows[0]).into(),
            if_trained(configuration.estimates_gradient(context.rows[0]).into()),
        ];
        let mut cells: Vec<(&str, Cell)> = IDENTITY.iter().map(|(name, _)| *name).zip(identity).collect();
        cells.extend(plan.settings(configuration).map(|(name, cell)| (name, cell.clone())));
        cells.extend(OUTCOME.iter().map(|(name, _)| *name).zip(outcome));
        cells.extend(point_cells(record.end.as_ref().map(|(point, _)| point)));
        for (planned, measurement) in
            findings().filter_map(|(planned, found)| Some((planned, found.end.as_ref().ok()?)))
        {
            cells.extend(
                planned.analysis.outputs().iter().map(|output| output.name).zip(measurement.values.iter().cloned()),
            );
            cells.extend(measurement.note.as_deref().map(|note| (planned.note_column.as_str(), shared.cell(note))));
        }
        self.runs.push(cells);
    }

    fn add_long_rows(&mut self, run: &Run, stored: &StoredRun, id: &Cell, curves: &mut Table) {
        let findings: Vec<_> = self
            .plan
            .analyses_of(run)
            .filter_map(|planned| Some((planned, self.store.findings_of(stored, planned.key)?)))
            .collect();
        let model = self.plan.configurations[run.configuration].model.description();
        let is_sampled = sample::size(model, stored.context.rows[0]).is_some();
        for point in &stored.record.curve {
            let keys = row!["run_id" => id.clone(), "step" => point.step];
            let mut cells: Vec<_> = keys.iter().cloned().chain(point_cells(Some(point))).collect();
            cells.push(("sampled", is_sampled.into()));
            for (planned, found) in &findings {
                let Ok(index) = found.samples.binary_search_by_key(&point.step, |(step, _)| *step) else { continue };
                let sample = &found.samples[index].1;
                cells.extend(
                    planned.analysis.outputs().iter().map(|output| output.name).zip(sample.values.iter().cloned()),
                );
                for (name, table) in &sample.tables {
                    self.tables.entry(format!("{name}_curves")).or_default().append(&keys, table);
                }
            }
            curves.push(cells);
        }
        for (name, table) in findings.iter().flat_map(|(_, found)| &found.end).flat_map(|end| &end.tables) {
            self.tables.entry(name.clone()).or_default().append(&row!["run_id" => id.clone()], table);
        }
    }
}

impl Sweep for Results<'_> {
    fn runs(&self) -> &Table {
        &self.runs
    }

    fn table(&self, name: &str) -> Result<&Table> {
        let known = || self.tables.keys().map(String::as_str).chain(["runs"]);
        if name == "runs" {
            Ok(&self.runs)
        } else {
            self.tables.get(name).ok_or_else(|| Error::input(unknown("table", name, known())))
        }
    }

    fn setting_columns(&self) -> &[String] {
        &self.setting_columns
    }

    fn trained(&self, row: usize) -> Result<Option<Trained>> {
        let run = &self.listed[row];
        let record = &self.store.runs[&run.id].record;
        if record.end.is_none() {
            return Ok(None);
        }
        let (split, params) = (self.plan.split(run)?, self.store.params(run.id)?);
        Ok(Some(self.plan.configurations[run.configuration].trained(run, split, params, record.last_layer_solved)))
    }
}

/// The layers' widths, as in `4-2-4`.
fn architecture(configuration: &Configuration, inputs: usize) -> String {
    let Some(dense) = &configuration.model.description().dense else {
        return configuration.model_settings.variant.choice.kind.clone();
    };
    dense.layers.iter().fold(inputs.to_string(), |widths, layer| format!("{widths}-{}", layer.outputs))
}

/// One copy of each text that many rows repeat.
#[derive(Default)]
struct SharedText(HashMap<String, Cell>);

impl SharedText {
    fn cell(&mut self, text: &str) -> Cell {
        self.0.get(text).cloned().unwrap_or_else(|| self.0.entry(text.to_owned()).or_insert(text.into()).clone())
    }
}
