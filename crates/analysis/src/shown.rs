use autoassoc_api::{Tables, runs};
use autoassoc_figure::{
    Axis, Chart, Drawing, Figure, MOST_ROWS, PALETTE, Scale, Series, Style, View, choose, counted, names, spaced,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// The runs drawn of each row.
const MOST_DOTS: usize = 100;
/// With more configurations than this, those of one dataset, network and optimizer share a row.
const MOST_APART: usize = 20;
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
    let Tables { runs: table, schema, .. } = view.tables;
    let mut all = view.configurations(|run| table.number(column, run).is_some());
    let is_pooled = all.len() > MOST_APART;
    let pooled_by =
        [runs::DATASET, runs::MODEL, runs::OPTIMIZER_NAME, runs::OPTIMIZER].map(|column| column.name().to_owned());
    if is_pooled {
        all = view.tables.grouped(&pooled_by, &all.concat());
    }
    let total = all.len();
    // The first is at the top.
    let rows: Vec<Vec<usize>> = choose(view.tables, all, MOST_ROWS, MOST_ROWS).into_iter().rev().collect();
    let words = schema.column(column).map_or_else(|| column.clone(), |column| column.words());
    let is_signed = rows.iter().flat_map(|own| table.numbers(column, own)).any(|value| value < ROUNDING);
    let values = Axis::new(&words, if is_signed { Scale::Linear } else { Scale::Log });
    let meaning = schema.column(column).map_or("", |column| &column.meaning);
    let subject = counted(format!("The {words} of each run"), rows.len(), total);
    let caption = format!("{subject}. {meaning} {}", view.tables.caveat(column).unwrap_or_default());
    let title = crate::wording::capitalised(&words);

    let chart = if let [only] = &rows[..] {
        let points = spaced(only.clone(), MOST_DOTS)
            .into_iter()
            .zip(1..)
            .filter_map(|(run, place)| Some((f64::from(place), table.number(column, run)?)));
        let series = vec![Series::new("", PALETTE[1], Style::Dots, points)];
        Chart::new(title, caption.trim_end(), Axis::new("run", Scale::Count), values, series)
    } else {
        let row = |(place, own): (usize, &Vec<usize>)| {
            let dots = spaced(table.numbers(column, own), MOST_DOTS).into_iter().map(|value| (value, place as f64));
            Series::new("", view.colour(own[0]), Style::Dots, dots)
        };
        let firsts = names::firsts(&rows);
        let keys = names::distinguishing(view.tables, &pooled_by, &firsts);
        let labels = if is_pooled {
            firsts.iter().map(|&run| names::describe(view.tables, &keys, run)).collect()
        } else {
            view.names(&firsts)
        };
        let series = rows.iter().enumerate().map(row).collect();
        Chart::new(title, caption.trim_end(), values, Axis::new("configuration", Scale::Names(labels)), series)
    };
    Chart { stem: Some(column.clone()), ..chart }
}
