//! Values through the course of training.

use autoassoc_api::runs::curves;
use autoassoc_api::{Column, runs};
use autoassoc_figure::{Axis, Chart, Configuration, Drawing, Figure, MOST_PANELS, Series, Style, View, spaced};
use schemars::JsonSchema;
use serde::Deserialize;

/// The runs drawn of each configuration.
const MOST_RUNS: usize = 3;
/// The points drawn of each curve.
pub const MOST_POINTS: usize = 200;
/// Runs with fewer recorded steps make no curve, and are drawn only if there is nothing else.
const LEAST_POINTS: usize = 4;

/// The training cost at each recorded step.
#[derive(Deserialize, JsonSchema)]
pub struct LearningFigure {}

impl Figure for LearningFigure {
    fn draw(&self, view: &View) -> Drawing {
        let runs = &view.tables.runs;
        let is_sampled = !runs.numbers(runs::SAMPLE_ROWS, &runs.rows()).is_empty();
        let caption = format!(
            "The cost through training, for a few seeds. A flat stretch that ends is a saddle or a plateau.{}",
            if is_sampled { " On large data it is estimated from a sample of rows." } else { "" }
        );
        by_step(view, curves::COST, "training cost", &caption)
    }
}

/// A column of `curves` against the step, with a panel for each dataset and bottleneck.
pub fn by_step(view: &View, column: Column<f64>, axis: &str, caption: &str) -> Drawing {
    if view.tables.table(curves::TABLE).is_none_or(|curves| curves.column(column).is_none()) {
        return Drawing::default();
    }
    let recorded = |run| view.tables.rows_of(curves::TABLE, run);
    let count = |run| recorded(run).map_or(0, |recorded| recorded.rows.len());
    let least = view.tables.answering().into_iter().map(count).max().unwrap_or(0).clamp(1, LEAST_POINTS);
    let panels = view.panels(&[runs::MODEL_BOTTLENECK], |run| count(run) >= least);
    Drawing::of(panels, MOST_PANELS, |panel| {
        let mut series = vec![];
        for Configuration { name, colour, runs } in &panel.configurations {
            for recorded in runs.iter().take(MOST_RUNS).filter_map(|&run| recorded(run)) {
                let points = spaced(recorded.points(curves::STEP, column), MOST_POINTS);
                let shifted = points.into_iter().map(|(step, value)| (step + 1.0, value));
                series.push(Series::new(name, colour, Style::Line, shifted));
            }
        }
        Some(Chart::new(panel.title, caption, Axis::log("step + 1"), Axis::log(axis), series))
    })
}
