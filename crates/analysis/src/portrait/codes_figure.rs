//! Codes, and for one code the curve that it draws, each beside PCA's on the same rows.

use autoassoc_api::{Column, RunRows, runs};
use autoassoc_figure::{Axis, BLACK, Chart, ColourBar, Drawing, Figure, GREY, PALETTE, Series, Style, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::codes;
use super::subjects::{portrayed, prefer};
use crate::comparison::is_untrained_pca;

/// These charts are large, so fewer fit on a page.
const MOST_CHARTS: usize = 4;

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
            let colouring = Colouring::of(rows, best);
            let dataset = table.get(runs::DATASET, run).to_string();
            let (first, second) =
                ((codes::PC_1, "first principal component"), (codes::PC_2, "second principal component"));
            if rows.table.number(codes::CODE_2, rows.rows[0]).is_none() {
                let caption = "The model's one code against PCA's, for the training rows. A straight line would mean \
                    that the two codes are equivalent.";
                return Some(colouring.chart(title, caption, first, (codes::CODE_1, "code")));
            }
            if principal.iter().all(|chart| chart.dataset.as_ref() != Some(&dataset)) {
                let chart =
                    colouring.chart(format!("{dataset}, PCA"), "The same rows as PCA lays them out.", first, second);
                principal.push(Chart { dataset: Some(dataset), ..chart });
            }
            let caption = "The training rows as the model's first two codes lay them out.";
            Some(colouring.chart(title, caption, (codes::CODE_1, "code 1"), (codes::CODE_2, "code 2")))
        });
        for chart in principal {
            let first = drawing.charts.iter().position(|other| other.dataset == chart.dataset);
            drawing.charts.insert(first.map_or(0, |first| first + 1), chart);
        }
        drawing
    }
}

/// How a run's rows are coloured.
struct Colouring<'a> {
    rows: RunRows<'a>,
    /// By what.
    name: String,
    /// Each row's value; empty if the rows are in a few `classes`.
    shades: Vec<f64>,
    classes: Vec<(String, Vec<usize>)>,
}

impl<'a> Colouring<'a> {
    /// By their own colours, or if those are many names or there are none, by the `best` run's first code.
    fn of(rows: RunRows<'a>, best: RunRows) -> Self {
        let table = rows.table;
        // Earlier versions gave only the label.
        let column = if table.text(codes::COLOUR_BY, rows.rows[0]).is_some() { codes::COLOUR } else { codes::LABEL };
        let name = table.text(codes::COLOUR_BY, rows.rows[0]).unwrap_or("class").to_owned();
        let classes = table.groups(&[column], rows.rows);
        if (2..=PALETTE.len()).contains(&classes.len()) {
            // A bare number in a legend does not say what it counts.
            let named = |label: String| if label.parse::<f64>().is_ok() { format!("{name} {label}") } else { label };
            let classes = classes.into_iter().map(|(label, own)| (named(label[0].to_string()), own)).collect();
            return Self { rows, name, shades: vec![], classes };
        }
        let number = |&row: &usize| table.text(column, row).and_then(|text| text.parse().ok()).unwrap_or(f64::NAN);
        let shades: Vec<f64> = rows.rows.iter().map(number).collect();
        if classes.len() > 1 && shades.iter().any(|shade| shade.is_finite()) {
            return Self { rows, name, shades, classes: vec![] };
        }
        Self {
            rows,
            name: "the best model's first code".into(),
            shades: best.table.numbers(codes::CODE_1, best.rows),
            classes: vec![],
        }
    }

    /// A cloud of the rows, by two named columns.
    fn chart(&self, title: String, caption: &str, x: (Column<f64>, &str), y: (Column<f64>, &str)) -> Chart {
        let points = |rows: &[usize]| RunRows { rows, ..self.rows }.points(x.0, y.0);
        let cloud =
            |((label, own), colour): (&(String, Vec<usize>), _)| Series::new(label, colour, Style::Cloud, points(own));
        let mut series: Vec<Series> = self.classes.iter().zip(PALETTE).map(cloud).collect();
        let colour_bar = series.is_empty().then(|| ColourBar::spanning(&self.name, self.shades.iter().copied()));
        if series.is_empty() {
            series.push(Series::shaded(points(self.rows.rows).into_iter().zip(self.shades.iter().copied())));
        }
        let caption = format!("{caption} Colours show {}.", self.name);
        Chart { colour_bar, ..Chart::new(title, caption, Axis::linear(x.1), Axis::linear(y.1), series) }
    }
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
            let caption = "The rows' reconstructions, joined in the order of their one code, except where that code \
                jumps. A linear network's reconstructions lie on a line.";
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
