use autoassoc_api::{
    Cell, Column, Matrix, Outcome, Output, Result, Stop, Study, Sweep, Table, TableSpec, Trained, columns, row, runs,
    table,
};
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_figure::{Axis, Chart, Drawing, Figure, MOST_PANELS, MOST_ROWS, Scale, Series, Style, View, names};
use autoassoc_numerics::linalg::take_rows;
use autoassoc_numerics::statistics::wilson_interval;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::hessian::Verdict;

/// The training rows on which two networks' outputs are compared.
const PROBES: usize = 256;
/// The outcomes of runs that ended at a stationary point.
const STATIONARY: [&str; 5] = [
    Verdict::GlobalMinimum.name(),
    Verdict::Minimum.name(),
    Verdict::Saddle.name(),
    Verdict::Undetermined.name(),
    Stop::Converged.name(),
];

columns! {
    OUTPUTS {
        /// Which of its configuration's distinct solutions the run found, from 1 for the best.
        SOLUTION: i64 = metric("solution");
    }
}

table! {
    /// A row for each way in which a configuration's restarts ended, with the best of those runs.
    mod census = "census" as AlsoCsv {
        RUN_ID: String = autoassoc_api::runs::RUN_ID.output();
        SOLUTION: i64 = super::SOLUTION.output();
        /// Their verdict, or why they stopped.
        OUTCOME: String = metric("outcome");
        /// The least objective among them.
        BEST_OBJECTIVE: f64 = metric("best_objective");
        /// How many they are.
        RESTARTS: i64 = metric("restarts");
        /// Their share of the configuration's restarts.
        SHARE: f64 = metric("share");
        /// The lower end of that share's 95% interval.
        SHARE_LOW: f64 = metric("share_low");
        /// Its upper end.
        SHARE_HIGH: f64 = metric("share_high");
    }
}

/// Groups each configuration's restarts into distinct solutions, with their shares and 95% Wilson intervals.
///
/// Two stationary runs are one solution if they compute the same function, which covers every symmetry of the
/// weights. Runs that are not stationary are counted by their verdict.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Census {
    /// Outputs that differ by less than this, relative to the data's RMS, are the same.
    #[schemars(extend("exclusiveMinimum" = 0))]
    tolerance: f64,
}

impl Default for Census {
    fn default() -> Self {
        Self { tolerance: 1e-4 }
    }
}

/// Runs that ended alike.
struct Class {
    outcome: Cell,
    /// The outputs, for runs at a stationary point.
    function: Option<Matrix>,
    rows: Vec<usize>,
}

impl Study for Census {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[census::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let runs = sweep.runs();
        let keys = [sweep.setting_columns(), &[runs::DATA_ID.name().to_owned()]].concat();
        let (mut solutions, mut table) = (vec![Cell::Null; runs.height()], Table::default());
        for mut rows in runs.groups(&keys, &runs.rows()).into_values() {
            rows.sort_by_key(|&row| (runs.get(runs::OBJECTIVE, row).is_null(), runs.get(runs::OBJECTIVE, row)));
            let mut count = 0_usize;
            for class in self.classify(sweep, &rows)? {
                let solution = class.function.is_some().then(|| {
                    count += 1;
                    count
                });
                class.rows.iter().for_each(|&row| solutions[row] = solution.into());
                let (low, high) = wilson_interval(class.rows.len(), rows.len());
                table.push(row![
                    census::RUN_ID => runs.get(runs::RUN_ID, class.rows[0]).clone(),
                    "solution" => solution,
                    "outcome" => class.outcome,
                    "best_objective" => runs.get(runs::OBJECTIVE, class.rows[0]).clone(),
                    "restarts" => class.rows.len(),
                    "share" => class.rows.len() as f64 / rows.len() as f64,
                    "share_low" => low,
                    "share_high" => high,
                ]);
            }
        }
        Ok(Outcome { columns: vec![(SOLUTION.name(), solutions)], tables: vec![(census::TABLE.name, table)] })
    }
}

impl Census {
    fn classify(&self, sweep: &dyn Sweep, rows: &[usize]) -> Result<Vec<Class>> {
        let mut classes = Vec::<Class>::new();
        for &row in rows {
            let outcome = sweep.tables().outcome(row);
            let is_stationary = outcome.text().is_some_and(|outcome| STATIONARY.contains(&outcome));
            let function = if is_stationary { sweep.trained(row)?.map(|run| function_of(&run)) } else { None };
            let is_alike = |class: &&mut Class| match (&class.function, &function) {
                (Some(first), Some(second)) => (first - second).norm_l2() <= self.tolerance,
                (None, None) => class.outcome == *outcome,
                _ => false,
            };
            match classes.iter_mut().rev().find(is_alike) {
                Some(class) => class.rows.push(row),
                None => classes.push(Class { outcome: outcome.clone(), function, rows: vec![row] }),
            }
        }
        Ok(classes)
    }
}

/// The outputs on evenly spaced rows, scaled so that a distance between two is an RMS over the data's.
fn function_of(run: &Trained) -> Matrix {
    let data = run.data();
    let probes: Vec<usize> = (0..data.rows()).step_by(data.rows().div_ceil(PROBES)).collect();
    let outputs = run.model.forward(&run.params, take_rows(data.inputs(), &probes).as_ref()).output;
    let size = data.target_rms() * ((outputs.nrows() * outputs.ncols()) as f64).sqrt();
    outputs * size.recip()
}

/// Each configuration's solutions, with the share of restarts that found them.
#[derive(Deserialize, JsonSchema)]
pub struct CensusFigure {}

impl Figure for CensusFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        let Some(table) = tables.table(census::TABLE) else { return Drawing::default() };
        let configurations = tables.grouped(tables.settings(), &tables.runs.rows());
        let namer = Namer::new(Networks::of_all(tables), tables.settings(), &names::firsts(&configurations));
        let caption =
            "The distinct solutions, best first, with the share of restarts that found each and its 95% interval.";
        Drawing::of(configurations, MOST_PANELS, |runs| {
            let of_runs = runs.iter().filter_map(|&run| tables.rows_of(census::TABLE, run));
            let mut rows: Vec<usize> = of_runs.flat_map(|of_run| of_run.rows).copied().collect();
            rows.sort_unstable();
            rows.truncate(MOST_ROWS);
            rows.reverse();
            let share = |(place, &row): (usize, &usize)| {
                let percent = |column: Column<f64>| table.number(column, row).map(|share| 100.0 * share);
                let style = Style::IntervalX(percent(census::SHARE_LOW)?, percent(census::SHARE_HIGH)?);
                Some(Series::new("", view.colour(runs[0]), style, [(percent(census::SHARE)?, place as f64)]))
            };
            let series = rows.iter().enumerate().filter_map(share).collect();
            let y = Axis::new("solution", Scale::Names(rows.iter().map(|&row| solution_name(table, row)).collect()));
            Some(Chart::new(namer.name(runs[0]), caption, Axis::linear("restarts (%)"), y, series))
        })
    }
}

/// Such as `minimum at 12.34567`.
fn solution_name(table: &Table, row: usize) -> String {
    let outcome = table.get(census::OUTCOME, row);
    match table.number(census::SOLUTION, row).and(table.number(census::BEST_OBJECTIVE, row)) {
        Some(objective) => format!("{outcome} at {}", format!("{objective:.6e}").parse().unwrap_or(objective)),
        None => outcome.to_string(),
    }
}
