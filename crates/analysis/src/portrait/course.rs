//! A recording's codes through time.

use autoassoc_api::{Cell, MatrixRef, RunRows, Table, Trained, row, table};
use autoassoc_figure::{Axis, Chart, Drawing, Figure, PALETTE, Series, Style, View, spaced};
use autoassoc_numerics::linalg::take_rows;
use schemars::JsonSchema;
use serde::Deserialize;

use super::decoded::MOST_CODES;
use super::subjects::portrayed;

const MOST_ROWS: usize = 1500;
/// Of many recordings, only the first are drawn.
const MOST_SERIES: usize = 4;

table! {
    /// For a recording, a row for each code of evenly spaced rows, whether they were trained on or held out.
    pub mod course = "course" {
        /// Which of several recordings.
        SERIES: String = identity("series");
        /// The row's time.
        TIME: f64 = identity("time");
        /// The unit of the time.
        TIME_NAME: String = data("time_name");
        /// Which code, from 1.
        CODE: i64 = identity("code");
        /// Its value.
        VALUE: f64 = metric("value");
    }
}

/// `None` unless the rows have times, or are a recording.
pub fn through_time(run: &Trained) -> Option<Table> {
    let (split, tags) = (&run.split, &run.split.tags);
    let time = tags.time.as_ref()?;
    let parts: [(MatrixRef, &[usize]); 3] = [
        (split.train.inputs(), &split.train_positions[..split.train_positions.len() / split.copies]),
        (split.validation.inputs.as_ref(), &split.validation.positions),
        (split.test.inputs.as_ref(), &split.test.positions),
    ];
    let series = |position: usize| tags.series.as_ref().map_or(Cell::Null, |tag| tag.get(position));
    let mut rows = vec![];
    for (part, (_, positions)) in parts.iter().enumerate() {
        rows.extend(
            positions.iter().enumerate().map(|(row, &position)| (series(position), time.get(position), part, row)),
        );
    }
    rows.sort();
    let shown = rows.chunk_by(|a, b| a.0 == b.0).take(MOST_SERIES).map(<[_]>::len).sum();
    rows.truncate(shown);

    let mut coded = vec![];
    let rows = spaced(rows, MOST_ROWS);
    for (part, (inputs, _)) in parts.iter().enumerate() {
        let own: Vec<_> = rows.iter().filter(|row| row.2 == part).collect();
        if !own.is_empty() {
            let inputs = take_rows(*inputs, &own.iter().map(|row| row.3).collect::<Vec<_>>());
            let codes = run.model.infer(&run.params, inputs.as_ref()).codes?;
            coded.extend(
                own.into_iter()
                    .zip(codes.row_iter().map(|codes| codes.iter().copied().take(MOST_CODES).collect::<Vec<f64>>())),
            );
        }
    }
    coded.sort_by_key(|(row, _)| *row);
    let mut table = Table::default();
    for ((series, moment, ..), codes) in coded {
        for (value, code) in codes.into_iter().zip(1_usize..) {
            table.push(row![
                course::SERIES => series.text(),
                course::TIME => moment.number(),
                course::TIME_NAME => time.name.as_str(),
                course::CODE => code,
                course::VALUE => value,
            ]);
        }
    }
    Some(table)
}

/// Each code of a recording against time.
#[derive(Deserialize, JsonSchema)]
pub struct CourseFigure {}

impl Figure for CourseFigure {
    fn draw(&self, view: &View) -> Drawing {
        view.draw(portrayed(view, course::TABLE), 2, |(title, run)| {
            let RunRows { table, rows } = view.tables.rows_of(course::TABLE, run)?;
            let panel = |(code, own): (Vec<&Cell>, Vec<usize>)| {
                let line = |(rows, colour): (Vec<usize>, &'static str)| {
                    let name = table.text(course::SERIES, rows[0]).unwrap_or_default();
                    Series::new(
                        name,
                        colour,
                        Style::Line,
                        RunRows { table, rows: &rows }.points(course::TIME, course::VALUE),
                    )
                };
                let series = table.groups(&[course::SERIES], &own).into_values().zip(PALETTE).map(line).collect();
                let x = Axis::linear(table.text(course::TIME_NAME, own[0]).unwrap_or_default());
                Chart::new("", "", x, Axis::linear(format!("code {}", code[0])), series)
            };
            let panels = table.groups(&[course::CODE], rows).into_iter().map(panel).collect();
            Some(Chart::of_panels(title, "Each code through time, for training and held-out rows alike.", panels, 1))
        })
    }
}
