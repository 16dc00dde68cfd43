use autoassoc_api::{Cell, Iterate, Outcome, Result, Study, Sweep, Table, row};
use schemars::JsonSchema;
use serde::Deserialize;

/// The objective along the straight line from each run's weights to those of the best run of its configuration.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Line {
    /// Points along the line.
    #[schemars(range(min = 3, max = 10_000))]
    points: usize,
}

impl Default for Line {
    fn default() -> Self {
        Self { points: 41 }
    }
}

impl Study for Line {
    fn tables(&self) -> &'static [&'static str] {
        &["line"]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let runs = sweep.runs();
        let keys = [sweep.setting_columns(), &["data_id".to_owned()]].concat();
        let (mut barriers, mut table) = (vec![Cell::Null; runs.height()], Table::default());
        for mut rows in runs.groups(&keys, &runs.rows()).into_values() {
            rows.retain(|&row| !runs.get("objective", row).is_null());
            rows.sort_by_key(|&row| runs.get("objective", row));
            let Some(best) = rows.first().map(|&row| sweep.trained(row)).transpose()?.flatten() else { continue };
            let mut problem = best.model.problem(best.data());
            for &row in &rows[1..] {
                let Some(run) = sweep.trained(row)? else { continue };
                let mut heights = vec![];
                for position in (0..self.points).map(|step| step as f64 / (self.points - 1) as f64) {
                    let params =
                        run.params.iter().zip(&best.params).map(|(from, to)| from + position * (to - from)).collect();
                    let objective = Iterate::new(&mut *problem, params).value.objective;
                    let (from, to) = (runs.get("run_id", row).clone(), runs.get("run_id", rows[0]).clone());
                    table
                        .push(row!["run_id" => from, "to_run" => to, "position" => position, "objective" => objective]);
                    heights.push(objective);
                }
                barriers[row] = (heights.iter().copied().fold(heights[0], f64::max) - heights[0]).into();
            }
        }
        Ok(Outcome { columns: vec![("barrier", barriers)], tables: vec![("line", table)] })
    }
}
