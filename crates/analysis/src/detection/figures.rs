use std::collections::{BTreeMap, BTreeSet};

use autoassoc_api::{RunRows, runs};
use autoassoc_figure::{
    Axis, BLACK, Chart, Configuration, Drawing, Figure, GREY, MOST_PANELS, PALETTE, Scale, Series, Style, View, names,
};
use autoassoc_model::scoring::Method;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ensemble::{threshold_of, timeline};
use super::tables::{Judged, curve, rows_of};

const BASELINES: [(Method, &str); 6] = [
    (Method::PcaT2, PALETTE[6]),
    (Method::PcaBoth, PALETTE[4]),
    (Method::NearestNeighbours, PALETTE[2]),
    (Method::Pca, BLACK),
    (Method::Mahalanobis, "#888888"),
    (Method::Norm, "#bbaa88"),
];

/// An ensemble's score of every row in turn, with the threshold and the labels.
#[derive(Deserialize, JsonSchema)]
pub struct ScoresFigure {}

impl Figure for ScoresFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        let scored =
            tables.runs.rows().into_iter().filter_map(|run| Some((tables.rows_of(timeline::TABLE, run)?, run)));
        view.draw(scored.collect(), MOST_PANELS, |(rows, run)| Some(scores(view, run, rows)))
    }
}

fn scores(view: &View, run: usize, RunRows { table, rows }: RunRows) -> Chart {
    /// Of more rows than this, only the greatest score of each few neighbours is drawn.
    const MOST_DOTS: usize = 1500;
    let kind = |row: usize| match (table.text(timeline::PART, row), table.is(timeline::ANOMALY, row)) {
        (_, true) => ("labelled anomaly", PALETTE[1]),
        (Some("train"), _) => ("training", GREY),
        (Some("test"), _) => ("test", PALETTE[0]),
        _ => ("calibration", PALETTE[2]),
    };
    let number = |row: usize| table.number(timeline::ROW, row).unwrap_or(0.0);
    // A test file numbers its rows from 1 again, so they are drawn after the others.
    let (test, others): (Vec<usize>, Vec<usize>) =
        rows.iter().partition(|&&row| table.text(timeline::PART, row) == Some("test"));
    let taken: BTreeSet<u64> = others.iter().map(|&row| number(row) as u64).collect();
    let is_own_file = test.iter().any(|&row| taken.contains(&(number(row) as u64)));
    let shift = taken.last().filter(|_| is_own_file).map_or(0.0, |&last| last as f64);

    let mut by_kind: BTreeMap<(&str, &'static str), Vec<(f64, f64)>> = BTreeMap::new();
    for (row, shift) in others.into_iter().map(|row| (row, 0.0)).chain(test.into_iter().map(|row| (row, shift))) {
        by_kind
            .entry(kind(row))
            .or_default()
            .extend(table.number(timeline::SCORE, row).map(|score| (number(row) + shift, score)));
    }
    let (pooled, end) =
        (rows.len().div_ceil(MOST_DOTS), by_kind.values().flatten().fold(1.0, |end, point| point.0.max(end)));
    let dots = |((name, colour), mut points): ((&str, &'static str), Vec<(f64, f64)>)| {
        points.sort_by(|first, second| first.0.total_cmp(&second.0));
        let greatest = points.chunks(pooled).filter_map(|few| few.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)));
        Series::new(name, colour, Style::Cloud, greatest)
    };
    let mut series: Vec<Series> = by_kind.into_iter().rev().map(dots).collect();
    let line = |threshold: f64| Series::new("threshold", BLACK, Style::Dashed, [(1.0, threshold), (end, threshold)]);
    series.extend(threshold_of(view.tables, run).map(line));

    let mut caption = "The ensemble's score of each row. Rows above the dashed line are rejected.".to_owned();
    if is_own_file {
        caption += &format!(" The test file's rows follow those of the training file, from {}.", shift + 1.0);
    }
    if pooled > 1 {
        caption += &format!(" Each dot is the highest score of {pooled} consecutive rows.");
    }
    let title =
        names::joined(&[runs::DATASET, runs::MEMBER].map(|column| view.tables.runs.get(column, run).to_string()));
    Chart::new(title, caption, Axis::new("row", Scale::Count), Axis::log("score"), series)
}

/// The ROC curves of the networks and the baselines.
#[derive(Deserialize, JsonSchema)]
pub struct RocFigure {}

impl Figure for RocFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "ROC curves of the first split and member. Nearer the upper left is better.";
        curves(view, caption, &Axis::linear("anomalies detected"), |detected| detected)
    }
}

/// The networks' and the baselines' detection error trade-offs, which spread out the low rates.
#[derive(Deserialize, JsonSchema)]
pub struct DetFigure {}

impl Figure for DetFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "DET curves of the first split and member, on normal scales. Nearer the lower left is better.";
        curves(view, caption, &Axis::new("anomalies missed", Scale::Probit), |detected| 1.0 - detected)
    }
}

fn curves(view: &View, caption: &str, y: &Axis, height: fn(f64) -> f64) -> Drawing {
    let Some(judged) = Judged::of(view.tables) else { return Drawing::default() };
    let points = |run: usize, method: Method| -> Option<Vec<(f64, f64)>> {
        let all = view.tables.rows_of(judged.curve, run)?;
        let points = RunRows { rows: &rows_of(method, all), ..all }.points(curve::FALSE_ALARMS, curve::DETECTED);
        Some(points.into_iter().map(|(alarms, detected)| (alarms, height(detected))).collect())
    };
    let panels = view.panels::<&str>(&[], |run| view.tables.rows_of(judged.curve, run).is_some());
    view.draw(panels, MOST_PANELS / 2, |panel| {
        let mut series = vec![];
        for Configuration { name, colour, runs } in &panel.configurations {
            let name = if judged.is_of_ensembles() { "ensemble" } else { name };
            series.push(Series::new(name, colour, Style::Line, points(runs[0], Method::Model)?));
        }
        // Beside several networks, the variants of PCA would only crowd the chart.
        for (method, colour) in BASELINES.into_iter().skip(if series.len() > 2 { 2 } else { 0 }) {
            let points = points(panel.configurations[0].runs[0], method)?;
            series.push(Series::new(method.words(), colour, Style::Dashed, points));
        }
        Some(Chart::new(panel.title, caption, Axis::new("false alarms", y.scale.clone()), y.clone(), series))
    })
}
