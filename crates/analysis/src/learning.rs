//! Values through the course of training.

use autoassoc_api::runs::curves;
use autoassoc_api::{Column, runs};
use autoassoc_figure::{Axis, Chart, Configuration, Drawing, Figure, MOST_PANELS, Series, Style, View, spaced};
use schemars::JsonSchema;
use serde::Deserialize;

/// The runs drawn of each configuration.
const MOST_RUNS: usize = 3;
/// And fewer, where a chart would have more lines than this.
const MOST_LINES: usize = 12;
/// The points drawn of each curve.
pub const MOST_POINTS: usize = 200;
/// Runs with fewer recorded steps make no curve, and are drawn only if there is nothing else.
const LEAST_POINTS: usize = 4;

/// A first record after more steps than this shows that they are evenly spaced.
const LEAST_EVEN_STEP: f64 = 4.0;

/// The cost of a training row at each recorded step, and that of a held-out one.
#[derive(Deserialize, JsonSchema)]
pub struct LearningFigure {}

impl Figure for LearningFigure {
    fn draw(&self, view: &View) -> Drawing {
        let runs = &view.tables.runs;
        let is_sampled = !runs.numbers(runs::SAMPLE_ROWS, &runs.rows()).is_empty();
        let curve = |column, rows, style, label| Curve { column, rows: Some(rows), style, label };
        let held_out = [
            curve(curves::TEST_COST, runs::TEST_ROWS, Style::Dashed, "test rows"),
            curve(curves::VALIDATION_COST, runs::VALIDATION_ROWS, Style::Dashed, "validation rows"),
        ];
        let held_out = held_out
            .into_iter()
            .find(|curve| curve.rows.is_some_and(|rows| !runs.numbers(rows, &runs.rows()).is_empty()));
        let caption = format!(
            "The network's cost per row during training, before any projection or solved decoder, with a line for \
             each run shown.{}{}",
            held_out
                .as_ref()
                .map_or(String::new(), |curve| format!(" Solid is for training rows, and dashed for {}.", curve.label)),
            if is_sampled { " On large data the cost is estimated from a sample of rows." } else { "" }
        );
        let lines: Vec<Curve> =
            [curve(curves::COST, runs::ROWS, Style::Line, "")].into_iter().chain(held_out).collect();
        draw(view, &lines, "cost of a row", &caption)
    }
}

/// One line of each run.
struct Curve {
    column: Column<f64>,
    /// What it is divided by.
    rows: Option<Column<i64>>,
    style: Style,
    /// Its entry in the legend, unless that is its configuration's.
    label: &'static str,
}

/// A column of `curves` against the step, with a panel for each dataset and bottleneck.
pub fn by_step(view: &View, column: Column<f64>, axis: &str, caption: &str) -> Drawing {
    draw(view, &[Curve { column, rows: None, style: Style::Line, label: "" }], axis, caption)
}

fn draw(view: &View, lines: &[Curve], axis: &str, caption: &str) -> Drawing {
    if view.tables.table(curves::TABLE).is_none_or(|curves| curves.column(lines[0].column).is_none()) {
        return Drawing::default();
    }
    let recorded = |run| view.tables.rows_of(curves::TABLE, run);
    let count = |run| recorded(run).map_or(0, |recorded| recorded.rows.len());
    let least = view.tables.answering().into_iter().map(count).max().unwrap_or(0).clamp(1, LEAST_POINTS);
    let panels = view.panels(&[runs::MODEL_BOTTLENECK], |run| count(run) >= least);
    view.draw(panels, MOST_PANELS, |panel| {
        // Steps that were recorded evenly would leave most of a logarithmic axis empty.
        let first = recorded(panel.configurations[0].runs[0])?;
        let is_even = first.rows.get(1).and_then(|&row| first.table.number(curves::STEP, row)) > Some(LEAST_EVEN_STEP);
        let (x, shift) = if is_even { (Axis::linear("step"), 0.0) } else { (Axis::log("step + 1"), 1.0) };
        let mut series = vec![];
        for Configuration { name, colour, runs } in &panel.configurations {
            let shown = (MOST_LINES / (lines.len() * panel.configurations.len())).clamp(1, MOST_RUNS);
            for (&run, line) in runs.iter().take(shown).flat_map(|run| lines.iter().map(move |line| (run, line))) {
                let rows = line.rows.map_or(Some(1.0), |rows| view.tables.runs.number(rows, run)).unwrap_or(f64::NAN);
                let points =
                    spaced(recorded(run).map_or(vec![], |own| own.points(curves::STEP, line.column)), MOST_POINTS);
                let shifted = points.into_iter().map(|(step, value)| (step + shift, value / rows));
                series.push(Series::new(if line.label.is_empty() { name } else { "" }, colour, line.style, shifted));
            }
        }
        Some(Chart::new(panel.title, caption, x, Axis::log(axis), series))
    })
}
