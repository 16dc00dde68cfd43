use autoassoc_api::{Cell, Error, Outcome, Result, Study, Sweep, Table, row};
use schemars::JsonSchema;
use serde::Deserialize;

/// Holds the growth of each mode of a linear network against the logistic curve of Saxe et al. (2014).
/// It needs the analysis `components` with `in_curves = true`.
#[derive(Deserialize, JsonSchema)]
pub struct Dynamics {}

impl Study for Dynamics {
    fn tables(&self) -> &'static [&'static str] {
        &["dynamics"]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let missing = |_| Error::input("the study `dynamics` needs the analysis `components` with in_curves = true");
        let (runs, samples) = (sweep.runs(), sweep.table("components_curves").map_err(missing)?);
        let by_run = samples.groups(&["run_id"], &samples.rows());
        let (mut in_order, mut table) = (vec![Cell::Null; runs.height()], Table::default());
        for row in runs.rows() {
            let id = runs.get("run_id", row);
            let (Some(rows), Some(rate)) = (by_run.get(&vec![id]), runs.number("learning_rate", row)) else { continue };
            let mut half_steps = vec![];
            for (component, rows) in samples.groups(&["component"], rows) {
                let (steps, strengths) = (samples.numbers("step", &rows), samples.numbers("strength", &rows));
                let growth = 2.0 * rate * samples.numbers("eigenvalue", &rows)[0];
                let half_step = crossing(&steps, &strengths, 0.5);
                let deviation = |half: f64| {
                    let errors = steps
                        .iter()
                        .zip(&strengths)
                        .map(|(step, strength)| strength - 1.0 / (1.0 + (growth * (half - step)).exp()));
                    errors.map(f64::abs).fold(0.0, f64::max)
                };
                table.push(row![
                    "run_id" => id.clone(),
                    "component" => component[0].clone(),
                    "half_step" => half_step,
                    "logistic_error" => half_step.map(deviation),
                ]);
                half_steps.push(half_step);
            }
            in_order[row] = (half_steps.iter().all(Option::is_some) && half_steps.is_sorted_by(|a, b| a < b)).into();
        }
        Ok(Outcome { columns: vec![("modes_in_order", in_order)], tables: vec![("dynamics", table)] })
    }
}

/// Where the curve first rises through `level`, interpolated.
fn crossing(steps: &[f64], values: &[f64], level: f64) -> Option<f64> {
    let after = values.iter().position(|&value| value >= level)?;
    let Some(before) = after.checked_sub(1) else { return Some(steps[0]) };
    Some(steps[before] + (steps[after] - steps[before]) * (level - values[before]) / (values[after] - values[before]))
}
