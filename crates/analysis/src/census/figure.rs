use autoassoc_api::{Cell, Column, Table, runs};
use autoassoc_figure::{
    Axis, Chart, Drawing, Figure, MOST_PANELS, MOST_SERIES, PALETTE, Scale, Series, Style, View, names, spaced,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{census, landscapes, rows_of};
use super::words;

/// The best solutions that one chart has room for.
const MOST_CLASSES: usize = 12;

/// Each objective's solutions, with the share of each configuration's restarts that lead to them.
#[derive(Deserialize, JsonSchema)]
pub struct CensusFigure {}

impl Figure for CensusFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        let Some(table) = tables.table(census::TABLE) else { return Drawing::default() };
        let mut restarted = landscapes(tables);
        restarted.retain(|runs| tables.runs.varies(runs::SEED, runs));
        view.draw(restarted, MOST_PANELS, |runs| chart(table, &rows_of(tables, &runs)))
    }
}

fn chart(table: &Table, rows: &[usize]) -> Option<Chart> {
    let class = |row: usize| match table.get(census::SOLUTION, row) {
        Cell::Null => (true, table.get(census::OUTCOME, row)),
        solution => (false, solution),
    };
    let mut classes = rows.to_vec();
    classes.sort_by_key(|&row| class(row));
    classes.dedup_by_key(|row| class(*row));
    let mut caption =
        "The solutions, best first, with the share of restarts that lead to each and its 95% interval.".to_owned();
    if classes.len() > MOST_CLASSES {
        caption += &format!(" These are the best {MOST_CLASSES} of {}.", classes.len());
    }
    classes.truncate(MOST_CLASSES);
    classes.reverse();

    let trainings = spaced(table.groups(&[census::TRAINING], rows).into_iter().collect(), MOST_SERIES);
    let mut series = vec![];
    for (index, (name, rows)) in trainings.iter().enumerate() {
        // The configurations at one solution stand one above another.
        let offset = 0.6 * (0.5 - (index as f64 + 0.5) / trainings.len() as f64);
        for &row in rows {
            let Some(place) = classes.iter().position(|&other| class(other) == class(row)) else { continue };
            let percent = |column: Column<f64>| table.number(column, row).map(|share| 100.0 * share);
            let style = Style::IntervalX(percent(census::SHARE_LOW)?, percent(census::SHARE_HIGH)?);
            let point = (percent(census::SHARE)?, place as f64 + offset);
            series.push(Series::new(name[0].to_string(), PALETTE[index], style, [point]));
        }
    }
    let name = |&row: &usize| match (class(row), words::objective(table, row)) {
        ((false, _), Some(objective)) => format!("{} at {objective}", table.get(census::OUTCOME, row)),
        _ => table.get(census::OUTCOME, row).to_string(),
    };
    let title = names::joined(&[census::DATASET, census::MODEL].map(|column| table.get(column, rows[0]).to_string()));
    let y = Axis::new("solution", Scale::Names(classes.iter().map(name).collect()));
    Some(Chart::new(title, caption, Axis::linear("restarts (%)"), y, series))
}
