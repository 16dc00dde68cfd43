//! The relative error against the bottleneck.

use autoassoc_api::{Column, Table};
use autoassoc_figure::{
    Axis, BLACK, Chart, Drawing, Figure, GREY, MOST_PANELS, PALETTE, Scale, Series, Style, View, names,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{PCA, by_dataset, gains};

/// With more nonlinear models than this, only the best at each bottleneck is drawn.
const MOST_LINES: usize = 5;

/// On each dataset, the relative error of the linear side, the nonlinear side and the surrogates at each bottleneck.
#[derive(Deserialize, JsonSchema)]
pub struct ErrorFigure {}

impl Figure for ErrorFigure {
    fn draw(&self, view: &View) -> Drawing {
        let Some(table) = view.tables.table(gains::TABLE) else { return Drawing::default() };
        let mut subjects = vec![];
        for mut rows in by_dataset(table) {
            rows.retain(|&row| {
                table.number(gains::NONLINEAR_ERROR, row).and(table.number(gains::BOTTLENECK, row)).is_some()
            });
            if table.differs(gains::BOTTLENECK, &rows) {
                let runs: Vec<usize> =
                    rows.iter().filter_map(|&row| view.tables.run_of(table.get(gains::RUN_ID, row))).collect();
                subjects.push((rows, runs));
            }
        }
        view.draw(subjects, 2 * MOST_PANELS, |(rows, _)| Some(errors(table, &rows)))
    }
}

fn errors(table: &Table, rows: &[usize]) -> Chart {
    let least = |own: Vec<usize>| own.into_iter().min_by_key(|&row| table.get(gains::NONLINEAR_COST, row));
    let best: Vec<usize> = table.groups(&[gains::BOTTLENECK], rows).into_values().filter_map(least).collect();
    let is_pca = table.numbers(gains::PCA_COST, &best) == table.numbers(gains::LINEAR_COST, &best);
    let linear = if is_pca { PCA } else { "best linear model" };
    let mut series = line(table, &best, linear, PALETTE[0], [gains::LINEAR_ERROR, gains::LINEAR_ERROR_SPREAD]);

    let models: Vec<Vec<usize>> = table.groups(&[gains::MODEL, gains::SETTINGS], rows).into_values().collect();
    let name = |row: usize| {
        names::joined(&[gains::MODEL, gains::SETTINGS].map(|key| table.text(key, row).unwrap_or_default()))
    };
    let lines: Vec<(String, &Vec<usize>)> = match models.len() {
        _ if best.len() == rows.len() => vec![("nonlinear model".into(), &best)],
        ..=MOST_LINES => models.iter().map(|own| (name(own[0]), own)).collect(),
        _ => vec![("best nonlinear model".into(), &best)],
    };
    for ((name, own), colour) in lines.into_iter().zip(&PALETTE[1..]) {
        series.extend(line(table, own, &name, colour, [gains::NONLINEAR_ERROR, gains::NONLINEAR_ERROR_SPREAD]));
    }
    let on_surrogates = points(table, &best, gains::SURROGATE_ERROR);
    let mut caption = "The relative error ‖X − Y‖ / ‖X‖ of held-out rows, in the data's own units. Dots are means over the splits, and bars one standard deviation, cut off at a tenth of the mean.".to_owned();
    if !on_surrogates.is_empty() {
        caption +=
            " Surrogates are Gaussian rows with the same correlations, so an error well below theirs shows structure.";
    }
    series.insert(0, Series::new("", GREY, Style::Dots, on_surrogates.clone()));
    series.insert(0, Series::new("nonlinear model on surrogates", GREY, Style::Dashed, on_surrogates));
    if let Some(dimension) = table.number(gains::DIMENSION, rows[0]) {
        let heights = || series.iter().flat_map(|series| &series.points).map(|point| point.1);
        let ends = [heights().fold(f64::INFINITY, f64::min), heights().fold(0.0, f64::max)];
        series.insert(
            0,
            Series::new(format!("dimension {dimension}"), BLACK, Style::Dashed, ends.map(|end| (dimension, end))),
        );
    }
    let (x, y) = (Axis::new("bottleneck (number of codes)", Scale::Count), Axis::log("relative error"));
    Chart::new(table.get(gains::DATASET, rows[0]).to_string(), caption, x, y, series)
}

fn points(table: &Table, rows: &[usize], column: Column<f64>) -> Vec<(f64, f64)> {
    rows.iter().filter_map(|&row| table.number(gains::BOTTLENECK, row).zip(table.number(column, row))).collect()
}

/// A line through the means, and a bar for each deviation.
fn line(
    table: &Table,
    rows: &[usize],
    name: &str,
    colour: &'static str,
    [mean, spread]: [Column<f64>; 2],
) -> Vec<Series> {
    let mut series = vec![Series::new(name, colour, Style::LineWithDots, points(table, rows, mean))];
    for &row in rows {
        let Some((point, spread)) = points(table, &[row], mean).pop().zip(table.number(spread, row)) else { continue };
        // A logarithmic axis has no room for a bar that reaches 0.
        let low = (point.1 - spread).max(0.1 * point.1);
        series.push(Series::new("", colour, Style::IntervalY(low, point.1 + spread), [point]));
    }
    series
}
