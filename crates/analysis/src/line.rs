use autoassoc_api::{
    Cell, Iterate, Outcome, Output, Result, Study, Sweep, Table, TableSpec, columns, row, runs, table,
};
use autoassoc_figure::{Axis, Chart, Configuration, Drawing, Figure, MOST_PANELS, Series, Style, View, spaced};
use schemars::JsonSchema;
use serde::Deserialize;

columns! {
    OUTPUTS {
        /// How far the objective rises on the line to the best run.
        BARRIER: f64 = metric("barrier");
    }
}

table! {
    /// A row for each point on the line from a run to its configuration's best.
    mod points = "line" {
        RUN_ID: String = autoassoc_api::runs::RUN_ID.output();
        /// The id of that best run.
        TO_RUN: String = identity("to_run");
        /// From 0 at the run to 1 at the best.
        POSITION: f64 = identity("position");
        /// The objective there.
        OBJECTIVE: f64 = metric("objective");
    }
}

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
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[points::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let runs = sweep.runs();
        let keys = [sweep.setting_columns(), &[runs::DATA_ID.name().to_owned()]].concat();
        let (mut barriers, mut table) = (vec![Cell::Null; runs.height()], Table::default());
        for mut rows in runs.groups(&keys, &runs.rows()).into_values() {
            rows.retain(|&row| !runs.get(runs::OBJECTIVE, row).is_null());
            rows.sort_by_key(|&row| runs.get(runs::OBJECTIVE, row));
            let Some(best) = rows.first().map(|&row| sweep.trained(row)).transpose()?.flatten() else { continue };
            let Some(mut problem) = best.problem() else { continue };
            for &row in &rows[1..] {
                let Some(run) = sweep.trained(row)? else { continue };
                let mut heights = vec![];
                for position in (0..self.points).map(|step| step as f64 / (self.points - 1) as f64) {
                    let params =
                        run.params.iter().zip(&best.params).map(|(from, to)| from + position * (to - from)).collect();
                    let objective = Iterate::new(&mut *problem, params).value.objective;
                    let (from, to) = (runs.get(runs::RUN_ID, row).clone(), runs.get(runs::RUN_ID, rows[0]).clone());
                    table.push(row![
                        points::RUN_ID => from,
                        points::TO_RUN => to,
                        points::POSITION => position,
                        points::OBJECTIVE => objective,
                    ]);
                    heights.push(objective);
                }
                barriers[row] = (heights.iter().copied().fold(heights[0], f64::max) - heights[0]).into();
            }
        }
        Ok(Outcome { columns: vec![(BARRIER.name(), barriers)], tables: vec![(points::TABLE.name, table)] })
    }
}

/// The objective along the lines between runs' weights, from the study `line`.
#[derive(Deserialize, JsonSchema)]
pub struct LineFigure {}

impl Figure for LineFigure {
    fn draw(&self, view: &View) -> Drawing {
        const MOST_LINES: usize = 6;
        let caption = "The objective between a run's weights (0) and the best run's (1). A hump is a barrier. Even \
            two copies of one solution can have a barrier between them.";
        view.draw(view.panels_with(points::TABLE), MOST_PANELS / 2, |panel| {
            let mut series = vec![];
            for Configuration { name, colour, runs } in panel.configurations {
                let lines =
                    spaced(runs, MOST_LINES).into_iter().filter_map(|run| view.tables.rows_of(points::TABLE, run));
                let lines = lines.map(|line| line.points(points::POSITION, points::OBJECTIVE));
                series.extend(lines.map(|line| Series::new(&name, colour, Style::Line, line)));
            }
            let x = Axis::linear("position along the line");
            Some(Chart::new(panel.title, caption, x, Axis::linear("objective"), series))
        })
    }
}
