//! The fitted curve or surface over the rows, in PCA's plane.

use autoassoc_api::RunRows;
use autoassoc_figure::{Axis, Chart, Drawing, Figure, GREY, PALETTE, Series, Style, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::codes;
use super::subjects::portrayed;
use super::surface::surface;

/// For one or two codes, the decoder's curve or surface among the training rows.
#[derive(Deserialize, JsonSchema)]
pub struct SurfaceFigure {}

impl Figure for SurfaceFigure {
    fn draw(&self, view: &View) -> Drawing {
        view.draw(portrayed(view, surface::TABLE), 2, |(title, run)| {
            let RunRows { table, rows } = view.tables.rows_of(surface::TABLE, run)?;
            let cloud = view.tables.rows_of(codes::TABLE, run)?.points(codes::PC_1, codes::PC_2);
            let mut series = vec![Series::new("training rows", GREY, Style::Cloud, cloud)];
            for piece in table.groups(&[surface::PIECE], rows).into_values() {
                let points = RunRows { table, rows: &piece }.points(surface::PC_1, surface::PC_2);
                series.push(Series::new("decoder", PALETTE[1], Style::Line, points));
            }
            let caption = "The training rows in PCA's plane, with the decoder's curve, or a grid of its two codes. \
                The lines are drawn only near the rows' own codes. A linear model's lines would be straight.";
            let (x, y) = (Axis::linear("first principal component"), Axis::linear("second principal component"));
            Some(Chart::new(title, caption, x, y, series))
        })
    }
}
