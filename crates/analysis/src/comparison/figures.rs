//! Gains, with their intervals.

use std::collections::BTreeSet;

use autoassoc_api::{Cell, Column, Table};
use autoassoc_figure::{
    Axis, Chart, Drawing, Figure, MOST_PANELS, MOST_ROWS, PALETTE, Scale, Series, Style, View, choose, counted, names,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::structure_words;
use super::table::{Metric, by_dataset, gains, is_pca};

/// A network that does far worse is marked at the edge, so that it does not flatten the others.
const LEAST_PERCENT: f64 = -100.0;

const GREY: &str = "#777777";

/// With more networks and settings than this at one bottleneck, each bottleneck gets a chart.
const MOST_SIDE_BY_SIDE: usize = 6;

/// A row's gain in percent, with the ends of its interval, or itself twice if it has none.
fn gain_of(table: &Table, row: usize) -> Option<[f64; 3]> {
    let gain = table.number(gains::GAIN, row)?;
    Some(
        [gains::GAIN, gains::GAIN_LOW, gains::GAIN_HIGH]
            .map(|column| 100.0 * table.number(column, row).unwrap_or(gain)),
    )
}

fn colour(view: &View, table: &Table, row: usize) -> &'static str {
    if is_pca(table, row) {
        return PALETTE[0];
    }
    view.tables.run_of(table.get(gains::RUN_ID, row)).map_or(PALETTE[1], |run| view.colour(run))
}

/// A grey dot for the gain on that row's surrogates, at the point that `at` gives for it in percent.
fn on_surrogates(table: &Table, row: usize, at: impl Fn(f64) -> (f64, f64)) -> Option<Series> {
    Some(Series::new("on surrogates", GREY, Style::Dots, [at(100.0 * table.number(gains::SURROGATE_GAIN, row)?)]))
}

/// What the gain of that row shows, if it was held against surrogates.
fn structure(table: &Table, row: usize) -> Option<String> {
    table.number(gains::SURROGATE_GAIN, row).map(|_| structure_words::summary(table, row))
}

/// The caption, with what the grey dots are if these rows have any.
fn explained(caption: &str, table: &Table, rows: &[usize]) -> String {
    if table.numbers(gains::SURROGATE_GAIN, rows).is_empty() {
        return caption.to_owned();
    }
    format!(
        "{caption} A grey dot is the gain on random data with the same correlations. Only a gain well beyond that dot \
         shows structure in the data."
    )
}

fn saved(table: &Table, row: usize) -> Axis {
    Axis::new(format!("{} saved (%)", Metric::of_row(table, row).words()), Scale::From(LEAST_PERCENT))
}

/// A run of each of these rows.
fn runs_of(view: &View, table: &Table, rows: &[usize]) -> Vec<usize> {
    rows.iter().filter_map(|&row| view.tables.run_of(table.get(gains::RUN_ID, row))).collect()
}

/// For several datasets, the best network's gain at each bottleneck, on one axis.
#[derive(Deserialize, JsonSchema)]
pub struct AnswerFigure {}

impl Figure for AnswerFigure {
    fn draw(&self, view: &View) -> Drawing {
        let Some(table) = view.tables.table(gains::TABLE) else { return Drawing::default() };
        let mut rows = super::table::leading_rows(table);
        rows.retain(|&row| gain_of(table, row).is_some());
        let all = table.rows();
        // The figure `gain` then shows as much, unless there is structure to name.
        if table.numbers(gains::SURROGATE_GAIN, &rows).is_empty()
            && !table.differs(gains::DATASET, &rows)
            && table.differs(gains::BOTTLENECK, &rows)
            && has_room(table, &all)
        {
            return Drawing::default();
        }
        let subjects = rows.chunks(MOST_ROWS).map(|rows| (rows, runs_of(view, table, rows)));
        view.draw(subjects.collect(), MOST_PANELS, |(rows, _)| {
            listed_gains(view, table, "Does nonlinearity help?", rows)
        })
    }
}

/// A line for each of these rows, named by what tells them apart.
fn listed_gains(view: &View, table: &Table, title: &str, rows: &[usize]) -> Option<Chart> {
    let is_ambiguous = table.groups(&[gains::DATASET.name(), gains::BOTTLENECK.name()], rows).len() < rows.len();
    let mut series =
        vec![Series::new("linear", PALETTE[0], Style::Dashed, [(0.0, -0.5), (0.0, rows.len() as f64 - 0.5)])];
    let mut labels = vec![];
    for (place, &row) in rows.iter().rev().enumerate() {
        let [gain, low, high] = gain_of(table, row)?;
        let model = table.get(gains::MODEL, row).to_string();
        series.push(Series::new(model, colour(view, table, row), Style::IntervalX(low, high), [(gain, place as f64)]));
        series.extend(on_surrogates(table, row, |gain| (gain, place as f64)));
        let text = |column: Column<String>, is_needed: bool| {
            table.text(column, row).filter(|_| is_needed && table.differs(column, rows)).unwrap_or_default()
        };
        let width =
            table.number(gains::BOTTLENECK, row).filter(|_| !is_ambiguous || table.differs(gains::BOTTLENECK, rows));
        labels.push(names::joined(&[
            text(gains::DATASET, true),
            &width.map_or(String::new(), |width| format!("bottleneck {width}")),
            text(gains::MODEL, is_ambiguous),
            text(gains::SETTINGS, is_ambiguous),
            &structure(table, row).unwrap_or_default(),
        ]));
    }
    let caption = "The share of the best linear model's cost that the nonlinear model saves. A gain is significant \
        where its whole 95% interval lies to the right of the dashed line.";
    let y = Axis::new(if table.differs(gains::DATASET, rows) { "dataset" } else { "model" }, Scale::Names(labels));
    Some(Chart::new(title, explained(caption, table, rows), saved(table, rows[0]), y, series))
}

/// Whether these rows' networks and settings can stand side by side at each bottleneck.
fn has_room(table: &Table, rows: &[usize]) -> bool {
    table.groups(&[gains::BOTTLENECK], rows).values().all(|own| own.len() <= MOST_SIDE_BY_SIDE)
}

/// On each dataset, every network's gain at each bottleneck.
#[derive(Deserialize, JsonSchema)]
pub struct GainFigure {}

impl Figure for GainFigure {
    fn draw(&self, view: &View) -> Drawing {
        let Some(table) = view.tables.table(gains::TABLE) else { return Drawing::default() };
        let mut panels = vec![];
        for mut rows in by_dataset(table) {
            rows.retain(|&row| table.number(gains::GAIN, row).and(table.number(gains::BOTTLENECK, row)).is_some());
            let Some(&first) = rows.first() else { continue };
            let dataset = table.get(gains::DATASET, first).to_string();
            if has_room(table, &rows) {
                panels.push((dataset, rows));
                continue;
            }
            for (width, mut own) in table.groups(&[gains::BOTTLENECK], &rows) {
                own.sort_by_key(|&row| std::cmp::Reverse(table.get(gains::GAIN, row)));
                let subjects = own.iter().map(|&row| (row, runs_of(view, table, &[row]))).collect();
                let chosen = choose(view.tables, subjects, MOST_ROWS, MOST_ROWS);
                let title = counted(format!("{dataset}, bottleneck {}", width[0]), chosen.len(), own.len());
                panels.push((title, chosen.into_iter().map(|(row, _)| row).collect()));
            }
        }
        // One gain is a sentence, and no figure.
        panels.retain(|(_, rows)| rows.len() > 1);
        let subjects = panels.into_iter().map(|(title, rows): (String, Vec<usize>)| {
            let runs = runs_of(view, table, &rows);
            ((title, rows), runs)
        });
        view.draw(subjects.collect(), 2 * MOST_PANELS, |((title, rows), _)| {
            match table.differs(gains::BOTTLENECK, &rows) {
                true => gains_by_width(view, table, title, &rows),
                false => listed_gains(view, table, &title, &rows),
            }
        })
    }
}

fn gains_by_width(view: &View, table: &Table, title: String, rows: &[usize]) -> Option<Chart> {
    let is_swept = table.groups(&[gains::MODEL.name(), gains::BOTTLENECK.name()], rows).len() < rows.len();
    let name = |row: usize| {
        let settings = table.text(gains::SETTINGS, row).filter(|_| is_swept);
        names::joined(&[table.text(gains::MODEL, row), settings].map(Option::unwrap_or_default))
    };
    let widths: Vec<&Cell> = table.groups(&[gains::BOTTLENECK], rows).into_keys().flatten().collect();
    let is_crowded = widths.len() < rows.len();
    let models = Vec::from_iter(rows.iter().map(|&row| name(row)).collect::<BTreeSet<String>>());
    let mut series =
        vec![Series::new("linear", PALETTE[0], Style::Dashed, [(-0.5, 0.0), (widths.len() as f64 - 0.5, 0.0)])];
    for &row in rows {
        let place = models.binary_search(&name(row)).ok()?;
        let colour = if is_swept { PALETTE[1 + place % (PALETTE.len() - 1)] } else { colour(view, table, row) };
        // The networks at one bottleneck stand side by side.
        let offset = if is_crowded { (place as f64 + 0.5) / models.len() as f64 - 0.5 } else { 0.0 };
        let x = widths.binary_search(&table.get(gains::BOTTLENECK, row)).ok()? as f64 + 0.5 * offset;
        let [gain, low, high] = gain_of(table, row)?;
        series.push(Series::new(name(row), colour, Style::IntervalY(low, high), [(x, gain)]));
        series.extend(on_surrogates(table, row, |gain| (x, gain)));
    }
    let x = Axis::new("bottleneck", Scale::Names(widths.iter().map(ToString::to_string).collect()));
    let caption = "The share of the best linear model's cost that each nonlinear model saves. A gain is significant \
        where its whole 95% interval lies above the dashed line.";
    Some(Chart::new(title, explained(caption, table, rows), x, saved(table, rows[0]), series))
}
