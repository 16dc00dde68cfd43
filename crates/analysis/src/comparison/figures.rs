use std::collections::{BTreeMap, BTreeSet};

use autoassoc_api::{Cell, Column, Role, Table, runs};
use autoassoc_figure::names::Namer;
use autoassoc_figure::{
    Axis, BLACK, Chart, Drawing, Figure, MOST_PANELS, MOST_ROWS, MOST_SERIES, PALETTE, Scale, Series, Style, View,
    names,
};
use autoassoc_numerics::linalg::median;
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{Metric, by_dataset, gains};
use crate::pca;

/// A network that does far worse is marked at the edge, so that it does not flatten the others.
const LEAST_PERCENT: f64 = -100.0;

/// More networks and settings than this at one bottleneck get a chart for each setting.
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
    view.tables.run_of(table.get(gains::RUN_ID, row)).map_or(PALETTE[1], |run| view.colour(run))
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
        if !table.differs(gains::DATASET, &rows) && table.differs(gains::BOTTLENECK, &rows) {
            return Drawing::default();
        }
        let caption = "What the nonlinear network saves of the exact linear optimum's cost. \
                       It helps where a whole 95% interval lies right of the dashed line.";
        let subjects = rows.chunks(MOST_ROWS).map(|rows| (rows, runs_of(view, table, rows)));
        view.draw(subjects.collect(), MOST_PANELS, |(rows, _)| {
            let is_ambiguous =
                table.groups(&[gains::DATASET.name(), gains::BOTTLENECK.name()], rows).len() < rows.len();
            let mut series =
                vec![Series::new("linear", PALETTE[0], Style::Dashed, [(0.0, -0.5), (0.0, rows.len() as f64 - 0.5)])];
            let mut labels = vec![];
            for (place, &row) in rows.iter().rev().enumerate() {
                let [gain, low, high] = gain_of(table, row)?;
                let model = table.get(gains::MODEL, row).to_string();
                series.push(Series::new(
                    model,
                    colour(view, table, row),
                    Style::IntervalX(low, high),
                    [(gain, place as f64)],
                ));
                let width =
                    table.number(gains::BOTTLENECK, row).map_or(String::new(), |width| format!("bottleneck {width}"));
                let apart = |column: Column<String>| {
                    table.text(column, row).filter(|_| is_ambiguous && table.differs(column, rows)).unwrap_or_default()
                };
                labels.push(names::joined(&[
                    &table.get(gains::DATASET, row).to_string(),
                    &width,
                    apart(gains::MODEL),
                    apart(gains::SETTINGS),
                ]));
            }
            let y = Axis::new("dataset", Scale::Names(labels));
            Some(Chart::new("Does nonlinearity help?", caption, saved(table, rows[0]), y, series))
        })
    }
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
            // Where no network has two settings, they tell nothing apart.
            let is_swept = table.groups(&[gains::MODEL.name(), gains::BOTTLENECK.name()], &rows).len() < rows.len();
            let has_room = table.groups(&[gains::MODEL, gains::SETTINGS], &rows).len() <= MOST_SIDE_BY_SIDE;
            let keys = if is_swept && !has_room { vec![gains::DATASET, gains::SETTINGS] } else { vec![gains::DATASET] };
            let titled = |(key, rows): (Vec<&Cell>, _)| {
                (names::joined(&key.iter().map(|cell| cell.to_string()).collect::<Vec<_>>()), rows)
            };
            panels.extend(table.groups(&keys, &rows).into_iter().map(titled));
        }
        // One gain is a sentence, and no figure.
        panels.retain(|(_, rows)| rows.len() > 1);
        let subjects = panels.into_iter().map(|(title, rows): (String, Vec<usize>)| {
            let runs = runs_of(view, table, &rows);
            ((title, rows), runs)
        });
        view.draw(subjects.collect(), 2 * MOST_PANELS, |((title, rows), _)| gains_by_width(view, table, title, &rows))
    }
}

fn gains_by_width(view: &View, table: &Table, title: String, rows: &[usize]) -> Option<Chart> {
    let is_swept = table.groups(&[gains::MODEL.name(), gains::BOTTLENECK.name()], rows).len() < rows.len();
    let name = |row: usize| {
        let settings = table.text(gains::SETTINGS, row).filter(|_| is_swept);
        names::joined(&[table.text(gains::MODEL, row), settings].map(Option::unwrap_or_default))
    };
    let widths: Vec<&Cell> = table.groups(&[gains::BOTTLENECK], rows).into_keys().flatten().collect();
    let models = Vec::from_iter(rows.iter().map(|&row| name(row)).collect::<BTreeSet<String>>());
    let mut series =
        vec![Series::new("linear", PALETTE[0], Style::Dashed, [(-0.5, 0.0), (widths.len() as f64 - 0.5, 0.0)])];
    for &row in rows {
        let place = models.binary_search(&name(row)).ok()?;
        let colour = if is_swept { PALETTE[1 + place % (PALETTE.len() - 1)] } else { colour(view, table, row) };
        // The networks at one bottleneck stand side by side.
        let offset = (place as f64 + 0.5) / models.len() as f64 - 0.5;
        let x = widths.binary_search(&table.get(gains::BOTTLENECK, row)).ok()? as f64 + 0.5 * offset;
        let [gain, low, high] = gain_of(table, row)?;
        series.push(Series::new(name(row), colour, Style::IntervalY(low, high), [(x, gain)]));
    }
    let x = Axis::new("bottleneck", Scale::Names(widths.iter().map(ToString::to_string).collect()));
    let caption = "What each network saves of the linear optimum's cost. It helps where a whole 95% interval lies \
     above the dashed line.";
    Some(Chart::new(title, caption, x, saved(table, rows[0]), series))
}

/// The test cost and then the training cost at each bottleneck, beside PCA's. The former's files are `test_cost`.
#[derive(Deserialize, JsonSchema)]
pub struct CostFigure {}

impl Figure for CostFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        let width = runs::MODEL_BOTTLENECK.name().to_owned();
        if !view.keys.contains(&width) {
            return Drawing::default();
        }
        // Each panel has every network at every width, so only the other settings part them.
        let leading = names::firsts(&view.configurations(|_| true));
        let data = tables.settings_of(Role::Data);
        let (outer, mut inner): (Vec<String>, Vec<String>) =
            view.keys.iter().cloned().partition(|key| data.contains(key));
        inner.retain(|key| *key != width);
        let others = Namer::new(view.networks, &inner, &leading).others().to_vec();
        let apart = [outer, others].concat();
        let mut panels = tables.grouped(&apart, &tables.answering());
        let titles = names::titles(tables, &apart, &names::firsts(&panels));
        panels.retain(|runs| tables.runs.varies(&width, runs));

        let mut drawing = Drawing::default();
        for (metric, floor) in [(Metric::Test, pca::TEST_COST), (Metric::Training, pca::FLOOR)] {
            let Drawing { charts, omitted } = view.draw(panels.clone(), 2 * MOST_PANELS, |runs| {
                Some(costs(view, names::describe(tables, &titles, runs[0]), &runs, metric, floor))
            });
            drawing.charts.extend(charts);
            drawing.omitted += omitted;
        }
        drawing
    }
}

fn costs(view: &View, title: String, all: &[usize], metric: Metric, floor: Column<f64>) -> Chart {
    let table = &view.tables.runs;
    let medians = |own: &[usize], column: Column<f64>| {
        let by_width = table.groups(&[runs::MODEL_BOTTLENECK], own).into_iter();
        by_width
            .filter_map(|(width, own)| width[0].number().zip(median(&table.numbers(column, &own))))
            .collect::<Vec<_>>()
    };
    let mut by_network: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    all.iter().for_each(|&run| by_network.entry(view.networks.name(run)).or_default().push(run));
    let mut series = vec![];
    for (name, own) in autoassoc_figure::choose(view.tables, by_network.into_iter().collect(), MOST_SERIES, MOST_SERIES)
    {
        let colour = view.colour(own[0]);
        for (width, own) in table.groups(&[runs::MODEL_BOTTLENECK], &own) {
            let values = table.numbers(metric.column(), &own);
            let spread =
                autoassoc_numerics::statistics::quartiles(&values).map(|(low, high)| Style::IntervalY(low, high));
            series.extend(spread.map(|style| Series::new("", colour, style, width[0].number().zip(median(&values)))));
        }
        series.push(Series::new(name, colour, Style::LineWithDots, medians(&own, metric.column())));
    }
    series.push(Series::new("PCA", BLACK, Style::Dashed, medians(all, floor)));
    let cost = metric.words();
    let caption = format!(
        "The median {cost} at each bottleneck, with the middle half of the runs. A line below the dashed one beats PCA."
    );
    let chart = Chart::new(title, caption, Axis::new("bottleneck", Scale::Count), Axis::log(cost), series);
    Chart { stem: Some(metric.column().name().into()), ..chart }
}
