//! Codes, and for one code the curve that it draws, each beside PCA's on the same rows.

use autoassoc_api::{Cell, Column, RunRows, TableSpec, runs};
use autoassoc_figure::{Axis, BLACK, Chart, Drawing, Figure, GREY, PALETTE, Series, Style, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::codes;
use crate::comparison::is_untrained_pca;

/// These charts are large, so fewer fit on a page.
const MOST_CHARTS: usize = 4;
/// From dark blue to yellow, for rows that have no classes.
const BANDS: [&str; 6] = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#d8c20f"];

/// The training rows' codes.
#[derive(Deserialize, JsonSchema)]
pub struct CodesFigure {}

impl Figure for CodesFigure {
    fn draw(&self, view: &View) -> Drawing {
        let table = &view.tables.runs;
        let mut coded = portrayed(view, codes::TABLE);
        // Two units can be shown whole, and PCA stands for the linear networks.
        prefer(&mut coded, |run| table.number(runs::MODEL_BOTTLENECK, run) == Some(2.0));
        prefer(&mut coded, |run| !table.is(runs::LINEAR, run));
        let mut principal: Vec<Chart> = vec![];
        let mut drawing = view.draw(coded.clone(), MOST_CHARTS, |(title, run)| {
            let rows = view.tables.rows_of(codes::TABLE, run)?;
            let on_same_rows = coded
                .iter()
                .map(|(_, other)| *other)
                .filter(|&other| table.get(runs::DATA_ID, other) == table.get(runs::DATA_ID, run));
            let best =
                view.tables.rows_of(codes::TABLE, on_same_rows.min_by_key(|&other| table.get(runs::COST, other))?)?;
            let (groups, colouring) = coloured(rows, best);
            let clouds = |x: Column<f64>, y: Column<f64>| {
                let cloud = |(label, colour, own): &Group| {
                    Series::new(label, colour, Style::Cloud, RunRows { rows: own, ..rows }.points(x, y))
                };
                groups.iter().map(cloud).collect()
            };
            let dataset = table.get(runs::DATASET, run).to_string();
            if rows.table.number(codes::CODE_2, rows.rows[0]).is_none() {
                let caption = format!(
                    "The model's one code against PCA's, for the training rows. A straight line would make them the \
                     same. {colouring}"
                );
                return Some(Chart::new(
                    title,
                    caption,
                    Axis::linear("first principal component"),
                    Axis::linear("code"),
                    clouds(codes::PC_1, codes::CODE_1),
                ));
            }
            if principal.iter().all(|chart| chart.dataset.as_ref() != Some(&dataset)) {
                let (x, y) = (Axis::linear("first principal component"), Axis::linear("second principal component"));
                let chart = Chart::new(
                    format!("{dataset}, PCA"),
                    format!("The same rows as PCA lays them out. {colouring}"),
                    x,
                    y,
                    clouds(codes::PC_1, codes::PC_2),
                );
                principal.push(Chart { dataset: Some(dataset), ..chart });
            }
            let caption = format!("The training rows as the model's first two codes lay them out. {colouring}");
            Some(Chart::new(
                title,
                caption,
                Axis::linear("code 1"),
                Axis::linear("code 2"),
                clouds(codes::CODE_1, codes::CODE_2),
            ))
        });
        for chart in principal {
            let first = drawing.charts.iter().position(|other| other.dataset == chart.dataset);
            drawing.charts.insert(first.map_or(0, |first| first + 1), chart);
        }
        drawing
    }
}

/// A titled run for each configuration that has rows in `table`, unless it is only PCA under a network's name.
pub(super) fn portrayed(view: &View, table: TableSpec) -> Vec<(String, usize)> {
    let mut titled = view.single_runs(table);
    titled.retain(|(_, run)| !is_untrained_pca(&view.tables.runs, *run));
    titled
}

/// Keeps only the titled runs that are wanted, if there are any.
pub(super) fn prefer(titled: &mut Vec<(String, usize)>, is_wanted: impl Fn(usize) -> bool) {
    if titled.iter().any(|(_, run)| is_wanted(*run)) {
        titled.retain(|(_, run)| is_wanted(*run));
    }
}

/// A legend's entry, its colour and its rows.
type Group = (String, &'static str, Vec<usize>);

/// The rows by their classes, or without a few of those by bands of the `best` run's first code; and which that is.
fn coloured(all: RunRows, best: RunRows) -> (Vec<Group>, &'static str) {
    let classes = all.table.groups(&[codes::LABEL], all.rows);
    if (2..=PALETTE.len()).contains(&classes.len()) {
        let group = |((label, rows), colour): ((Vec<&Cell>, Vec<usize>), _)| (label[0].to_string(), colour, rows);
        return (
            classes.into_iter().zip(PALETTE).map(group).collect(),
            "Colours are classes, which training never saw.",
        );
    }
    let mut order: Vec<(usize, usize)> = all.rows.iter().copied().zip(best.rows.iter().copied()).collect();
    order.sort_by_key(|(_, row)| best.table.get(codes::CODE_1, *row));
    let band =
        |(band, colour): (&[(usize, usize)], _)| (String::new(), colour, band.iter().map(|(row, _)| *row).collect());
    (
        order.chunks(order.len().div_ceil(BANDS.len())).zip(BANDS).map(band).collect(),
        "Colours follow the best model's first code.",
    )
}

/// For two features and one code, the curve of a network's outputs among the rows.
#[derive(Deserialize, JsonSchema)]
pub struct CurveFigure {}

impl Figure for CurveFigure {
    fn draw(&self, view: &View) -> Drawing {
        let has_curve = |run: usize| {
            view.tables.runs.number(runs::MODEL_BOTTLENECK, run) == Some(1.0)
                && !is_untrained_pca(&view.tables.runs, run)
                && view
                    .tables
                    .rows_of(codes::TABLE, run)
                    .is_some_and(|own| own.table.number(codes::OUTPUT_X, own.rows[0]).is_some())
        };
        view.draw(view.panels::<&str>(&[], has_curve), MOST_CHARTS / 2, |panel| {
            let rows = view.tables.rows_of(codes::TABLE, panel.configurations[0].runs[0])?.points(codes::X, codes::Y);
            let mut series = vec![Series::new("training rows", GREY, Style::Dots, rows)];
            for (configuration, colour) in panel.configurations.iter().zip(PALETTE.into_iter().cycle().skip(1)) {
                let own = view.tables.rows_of(codes::TABLE, configuration.runs[0])?;
                let mut rows = own.rows.to_vec();
                rows.sort_by_key(|&row| own.table.get(codes::CODE_1, row));
                let curve = RunRows { rows: &rows, ..own }.points(codes::OUTPUT_X, codes::OUTPUT_Y);
                let colour = if view.tables.runs.is(runs::LINEAR, configuration.runs[0]) { BLACK } else { colour };
                series
                    .extend(unbroken(&curve).map(|piece| Series::new(&configuration.name, colour, Style::Line, piece)));
            }
            let caption = "The rows' reconstructions, joined in the order of their one code, but for its leaps. \
                           A linear network's lie on a line.";
            let (x, y) = (Axis::linear("first feature, scaled"), Axis::linear("second feature, scaled"));
            Some(Chart { has_equal_units: true, ..Chart::new(panel.title, caption, x, y, series) })
        })
    }
}

/// The stretches of a curve between its leaps, across which a line would show outputs that no row has.
fn unbroken(curve: &[(f64, f64)]) -> impl Iterator<Item = Vec<(f64, f64)>> {
    const LEAP_IN_MEAN_STEPS: f64 = 6.0;
    let distance = |from: &(f64, f64), to: &(f64, f64)| (to.0 - from.0).hypot(to.1 - from.1);
    let length: f64 = curve.windows(2).map(|pair| distance(&pair[0], &pair[1])).sum();
    let leap = LEAP_IN_MEAN_STEPS * length / curve.len() as f64;
    curve.chunk_by(move |from, to| distance(from, to) <= leap).map(<[_]>::to_vec)
}
