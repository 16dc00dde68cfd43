use autoassoc_api::{
    Cell, Need, Outcome, Output, Result, RunRows, Study, Sweep, Table, TableSpec, columns, row, runs, table,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::components::components;

columns! {
    OUTPUTS {
        /// Whether every mode was half learned, and the stronger ones first.
        MODES_IN_ORDER: bool = metric("modes_in_order");
    }
}

table! {
    /// A row for each mode of each run.
    mod modes = "dynamics" {
        RUN_ID: String = autoassoc_api::runs::RUN_ID.output();
        COMPONENT: i64 = crate::components::components::COMPONENT.output();
        /// The step at which its strength passes ½.
        HALF_STEP: f64 = metric("half_step");
        /// Its greatest distance from the logistic curve.
        LOGISTIC_ERROR: f64 = metric("logistic_error");
    }
}

/// Holds the growth of each mode of a linear network against the logistic curve of Saxe et al. (2014).
/// It needs the analysis `components` with `in_curves = true`.
#[derive(Deserialize, JsonSchema)]
pub struct Dynamics {}

impl Study for Dynamics {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[modes::TABLE]
    }

    fn needs(&self) -> &'static [Need] {
        &[Need::Samples(components::TABLE)]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let runs = sweep.runs();
        let (mut in_order, mut table) = (vec![Cell::Null; runs.height()], Table::default());
        for row in runs.rows() {
            let id = runs.get(runs::RUN_ID, row);
            let Some(RunRows { table: samples, rows }) = sweep.tables().rows_of(components::TABLE.samples(), row)
            else {
                continue;
            };
            let Some(rate) = runs.number(runs::LEARNING_RATE, row) else { continue };
            let mut half_steps = vec![];
            for (component, rows) in samples.groups(&[components::COMPONENT], rows) {
                let (steps, strengths) =
                    (samples.numbers(runs::curves::STEP, &rows), samples.numbers(components::STRENGTH, &rows));
                let growth = 2.0 * rate * samples.numbers(components::EIGENVALUE, &rows)[0];
                let half_step = crossing(&steps, &strengths, 0.5);
                let deviation = |half: f64| {
                    let errors = steps
                        .iter()
                        .zip(&strengths)
                        .map(|(step, strength)| strength - 1.0 / (1.0 + (growth * (half - step)).exp()));
                    errors.map(f64::abs).fold(0.0, f64::max)
                };
                table.push(row![
                    modes::RUN_ID => id.clone(),
                    modes::COMPONENT => component[0].clone(),
                    modes::HALF_STEP => half_step,
                    modes::LOGISTIC_ERROR => half_step.map(deviation),
                ]);
                half_steps.push(half_step);
            }
            in_order[row] = (half_steps.iter().all(Option::is_some) && half_steps.is_sorted_by(|a, b| a < b)).into();
        }
        Ok(Outcome { columns: vec![(MODES_IN_ORDER.name(), in_order)], tables: vec![(modes::TABLE.name, table)] })
    }
}

/// Where the curve first rises through `level`, interpolated.
fn crossing(steps: &[f64], values: &[f64], level: f64) -> Option<f64> {
    let after = values.iter().position(|&value| value >= level)?;
    let Some(before) = after.checked_sub(1) else { return Some(steps[0]) };
    Some(steps[before] + (steps[after] - steps[before]) * (level - values[before]) / (values[after] - values[before]))
}
