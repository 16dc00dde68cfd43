use autoassoc_api::linalg::take_rows;
use autoassoc_api::{Cell, Matrix, Outcome, Result, Study, Sweep, Table, Trained, row};
use schemars::JsonSchema;
use serde::Deserialize;

/// The training rows on which two networks' outputs are compared.
const PROBES: usize = 256;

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
    fn tables(&self) -> &'static [&'static str] {
        &["census"]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let runs = sweep.runs();
        let keys = [sweep.setting_columns(), &["data_id".to_owned()]].concat();
        let (mut solutions, mut table) = (vec![Cell::Null; runs.height()], Table::default());
        for mut rows in runs.groups(&keys, &runs.rows()).into_values() {
            rows.sort_by_key(|&row| (runs.get("objective", row).is_null(), runs.get("objective", row)));
            let mut count = 0_usize;
            for class in self.classify(sweep, &rows)? {
                let solution = class.function.is_some().then(|| {
                    count += 1;
                    count
                });
                class.rows.iter().for_each(|&row| solutions[row] = solution.into());
                let (low, high) = wilson_interval(class.rows.len(), rows.len());
                table.push(row![
                    "run_id" => runs.get("run_id", class.rows[0]).clone(),
                    "solution" => solution,
                    "outcome" => class.outcome,
                    "best_objective" => runs.get("objective", class.rows[0]).clone(),
                    "restarts" => class.rows.len(),
                    "share" => class.rows.len() as f64 / rows.len() as f64,
                    "share_low" => low,
                    "share_high" => high,
                ]);
            }
        }
        Ok(Outcome { columns: vec![("solution", solutions)], tables: vec![("census", table)] })
    }
}

impl Census {
    fn classify(&self, sweep: &dyn Sweep, rows: &[usize]) -> Result<Vec<Class>> {
        let (runs, mut classes) = (sweep.runs(), Vec::<Class>::new());
        for &row in rows {
            let outcome =
                Some(runs.get("verdict", row)).filter(|verdict| !verdict.is_null()).unwrap_or(runs.get("stop", row));
            let is_stationary =
                matches!(outcome.text(), Some("global_minimum" | "minimum" | "saddle" | "undetermined" | "converged"));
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

fn wilson_interval(hits: usize, trials: usize) -> (f64, f64) {
    const Z: f64 = 1.959_963_984_540_054;
    let (hits, trials) = (hits as f64, trials as f64);
    let (centre, half) = (hits + 0.5 * Z * Z, Z * (hits * (trials - hits) / trials + 0.25 * Z * Z).sqrt());
    (((centre - half) / (trials + Z * Z)).max(0.0), ((centre + half) / (trials + Z * Z)).min(1.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_end_of_the_interval_is_z_of_its_own_deviations_from_the_share() {
        let (low, high) = super::wilson_interval(7, 40);
        for end in [low, high] {
            assert!(((7.0 / 40.0 - end).abs() / (end * (1.0 - end) / 40.0).sqrt() - 1.959_964).abs() < 1e-6);
        }
        assert!(low < 7.0 / 40.0 && 7.0 / 40.0 < high);
    }
}
