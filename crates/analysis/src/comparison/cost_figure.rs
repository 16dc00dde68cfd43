//! Costs against the bottleneck.

use autoassoc_api::{Cell, Column, Role, runs};
use autoassoc_figure::names::Namer;
use autoassoc_figure::{
    Axis, BLACK, Chart, Drawing, Figure, MOST_MIXED, MOST_PANELS, MOST_SERIES, PALETTE, Scale, Series, Style, View,
    choose, names,
};
use autoassoc_numerics::linalg::median;
use autoassoc_numerics::statistics::quartiles;
use schemars::JsonSchema;
use serde::Deserialize;

use super::pairs::is_untrained_pca;
use super::table::Metric;
use crate::pca;

/// Costs that differ by less than this share of the greatest are the same, and one so small is 0.
const ROUNDING: f64 = 1e-9;

/// The cost at each bottleneck, beside PCA's: on test rows in the files `test_cost`, and on training rows.
#[derive(Deserialize, JsonSchema)]
pub struct CostFigure {}

impl Figure for CostFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        let width = runs::MODEL_BOTTLENECK.name().to_owned();
        if !view.keys.contains(&width) {
            return Drawing::default();
        }
        let mut configurations = view.configurations(|_| true);
        // Where a selection always fell back on PCA, there is no network to draw.
        configurations.retain(|runs| !runs.iter().all(|&run| is_untrained_pca(&tables.runs, run)));
        let (leading, data) = (names::firsts(&configurations), tables.settings_of(Role::Data));
        let (mut apart, mut inner): (Vec<String>, Vec<String>) =
            view.keys.iter().cloned().partition(|key| data.contains(key));
        inner.retain(|key| *key != width);
        // Each panel has every network at every width, and the other settings too if there is room.
        let at_one_width = tables.grouped(&[&apart[..], std::slice::from_ref(&width)].concat(), &leading);
        if at_one_width.iter().any(|own| own.len() > MOST_MIXED) {
            apart.extend_from_slice(Namer::new(view.networks, &inner, &leading).others());
        }
        let mut panels = tables.grouped(&apart, &configurations.concat());
        let titles = names::titles(tables, &apart, &names::firsts(&panels));
        panels.retain(|runs| tables.runs.varies(&width, runs));

        let mut drawing = Drawing::default();
        for (metric, floor) in [(Metric::Test, pca::TEST_COST), (Metric::Training, pca::FLOOR)] {
            let Drawing { charts, omitted } = view.draw(panels.clone(), MOST_PANELS, |runs| {
                Some(costs(view, names::describe(tables, &titles, runs[0]), &runs, &inner, metric, floor))
            });
            drawing.charts.extend(charts);
            drawing.omitted += omitted;
        }
        drawing
    }
}

/// `settings` are those that may tell the lines apart.
fn costs(view: &View, title: String, all: &[usize], settings: &[String], metric: Metric, floor: Column<f64>) -> Chart {
    let table = &view.tables.runs;
    let widths: Vec<&Cell> = table.groups(&[runs::MODEL_BOTTLENECK], all).into_keys().flatten().collect();
    let least = ROUNDING * median(&table.numbers(metric.column(), all)).unwrap_or(0.0);
    let by_width = |own: &[usize], column: Column<f64>| -> Vec<(f64, Vec<f64>)> {
        let values = |own: Vec<usize>| {
            table.numbers(column, &own).iter().map(|&cost| if cost < least { 0.0 } else { cost }).collect()
        };
        let groups = table.groups(&[runs::MODEL_BOTTLENECK], own).into_iter();
        groups.map(|(width, own)| (widths.partition_point(|other| *other < width[0]) as f64, values(own))).collect()
    };
    let medians = |own: &[usize], column: Column<f64>| -> Vec<(f64, f64)> {
        by_width(own, column).into_iter().filter_map(|(place, costs)| Some((place, median(&costs)?))).collect()
    };

    let namer = Namer::new(view.networks, settings, all);
    let mut lines = std::collections::BTreeMap::<String, Vec<usize>>::new();
    all.iter().for_each(|&run| lines.entry(namer.name(run)).or_default().push(run));
    let (mut series, principal) = (vec![], medians(all, floor));
    let is_principal = |points: &[(f64, f64)]| {
        points.len() == principal.len()
            && points.iter().zip(&principal).all(|(own, other)| (own.1 - other.1).abs() <= least)
    };
    let mut reference = Series::new("PCA", BLACK, Style::Dashed, principal.clone());
    let lines = choose(view.tables, lines.into_iter().collect(), MOST_SERIES, MOST_SERIES);
    for ((name, own), own_colour) in lines.into_iter().zip(PALETTE) {
        let colour = if namer.others().is_empty() { view.colour(own[0]) } else { own_colour };
        for (place, costs) in by_width(&own, metric.column()) {
            let spread = quartiles(&costs).map(|(low, high)| Style::IntervalY(low, high));
            series.extend(spread.map(|style| Series::new("", colour, style, median(&costs).map(|cost| (place, cost)))));
        }
        match medians(&own, metric.column()) {
            points if is_principal(&points) && reference.colour == BLACK => {
                reference = Series::new(format!("{name}, and PCA"), colour, Style::Dashed, points);
            }
            points => series.push(Series::new(name, colour, Style::LineWithDots, points)),
        }
    }
    series.push(reference);
    let cost = metric.words();
    let caption = format!(
        "The median {cost} at each bottleneck, with the middle half of the runs. A line below the dashed one beats PCA."
    );
    let x = Axis::new("bottleneck", Scale::Names(widths.iter().map(ToString::to_string).collect()));
    Chart { stem: Some(metric.column().name().into()), ..Chart::new(title, caption, x, Axis::log(cost), series) }
}
