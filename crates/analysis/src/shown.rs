use autoassoc_api::Tables;
use autoassoc_figure::{Axis, Chart, Drawing, Figure, MOST_ROWS, Scale, Series, Style, View, counted, names, spaced};
use schemars::JsonSchema;
use serde::Deserialize;

/// The runs drawn of each configuration.
const MOST_DOTS: usize = 100;
/// A value that is less negative than this is rounding, and may lie at a logarithmic axis's floor.
const ROUNDING: f64 = -1e-9;

/// Each column that the experiment asks to `show`, run by run. Its files are named after the column.
#[derive(Deserialize, JsonSchema)]
pub struct ShownFigure {}

impl Figure for ShownFigure {
    fn draw(&self, view: &View) -> Drawing {
        Drawing { charts: view.tables.show.iter().map(|column| chart(view, column)).collect(), omitted: 0 }
    }
}

fn chart(view: &View, column: &String) -> Chart {
    let Tables { runs, schema, .. } = view.tables;
    let all = view.configurations(|run| runs.number(column, run).is_some());
    let total = all.len();
    // The first is at the top.
    let configurations: Vec<Vec<usize>> = spaced(all, MOST_ROWS).into_iter().rev().collect();
    let row = |(place, own): (usize, &Vec<usize>)| {
        let values = spaced(runs.numbers(column, own), MOST_DOTS).into_iter().map(|value| (value, place as f64));
        Series::new("", view.colour(own[0]), Style::Dots, values)
    };
    let series: Vec<Series> = configurations.iter().enumerate().map(row).collect();

    let is_signed = series.iter().flat_map(|series| &series.points).any(|point| point.0 < ROUNDING);
    let x = Axis::new(column, if is_signed { Scale::Linear } else { Scale::Log });
    let y = Axis::new("configuration", Scale::Names(view.names(&names::firsts(&configurations))));
    let meaning = schema.column(column).map_or("", |column| &column.meaning);
    let caption =
        format!("A dot for each run's {column}. {meaning} {}", view.tables.caveat(column).unwrap_or_default());
    let title = counted(column.clone(), configurations.len(), total);
    Chart { stem: Some(column.clone()), ..Chart::new(title, caption.trim_end(), x, y, series) }
}
