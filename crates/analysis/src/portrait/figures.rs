use autoassoc_api::{Column, RunRows, TableSpec, runs};
use autoassoc_figure::{
    Axis, BLACK, Chart, Drawing, Field, Figure, GREY, Look, PALETTE, Scale, Series, Style, View, spaced,
};
use autoassoc_numerics::linalg::norm;
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::{codes, decoder, images, region};
use super::subjects::{portrayed, prefer};

/// These charts are large, so fewer fit on a page.
const MOST_CHARTS: usize = 4;

/// For two features, the region that a network accepts.
#[derive(Deserialize, JsonSchema)]
pub struct RegionFigure {}

impl Figure for RegionFigure {
    fn draw(&self, view: &View) -> Drawing {
        const MOST_DOTS: usize = 1500;
        let caption = "The points of a grid that the network accepts. A linear network's region runs off to infinity; \
            the region of a network with bounded units cannot.";
        view.draw(portrayed(view, region::TABLE), MOST_CHARTS, |(name, run)| {
            let RunRows { table, rows: grid } = view.tables.rows_of(region::TABLE, run)?;
            let points = |rows: &[usize]| RunRows { table, rows }.points(region::X, region::Y);
            let accepted: Vec<usize> = grid.iter().copied().filter(|&row| table.is(region::ACCEPTED, row)).collect();
            let data = view.tables.rows_of(codes::TABLE, run)?.points(codes::X, codes::Y);
            let series = vec![
                // The corners make the axes span the grid.
                Series::new("", "#ffffff", Style::Cloud, points(&[grid[0], grid[grid.len() - 1]])),
                Series::new("accepted", PALETTE[5], Style::Dots, spaced(points(&accepted), MOST_DOTS)),
                Series::new("training rows", BLACK, Style::Cloud, data),
            ];
            let (x, y) = (Axis::linear("first feature, scaled"), Axis::linear("second feature, scaled"));
            Some(Chart { has_equal_units: true, ..Chart::new(name, caption, x, y, series) })
        })
    }
}

/// A shallow decoder's columns and bias, among the rows and their principal plane.
#[derive(Deserialize, JsonSchema)]
pub struct PlaneFigure {}

impl Figure for PlaneFigure {
    fn draw(&self, view: &View) -> Drawing {
        // A selection asks how good the networks are, and not what they are like.
        if view.tables.select_by.is_some() {
            return Drawing::default();
        }
        view.draw(portrayed(view, decoder::TABLE), MOST_CHARTS / 2, |(name, run)| {
            let scores = |table: TableSpec| view.tables.rows_of(table, run).map(principal_scores);
            plane(name, &scores(decoder::TABLE)?, &scores(codes::TABLE)?)
        })
    }
}

fn principal_scores(RunRows { table, rows }: RunRows) -> Vec<[f64; 3]> {
    let scores =
        |&row: &usize| [codes::PC_1, codes::PC_2, codes::PC_3].map(|axis| table.number(axis, row).unwrap_or(0.0));
    rows.iter().map(scores).collect()
}

/// The first three principal scores, seen from above and to one side.
fn plane(title: String, vectors: &[[f64; 3]], data: &[[f64; 3]]) -> Option<Chart> {
    let &[centre, bias, ref columns @ ..] = vectors else { return None };
    let seen = |[along, across, up]: [f64; 3]| (along + 0.5 * across, 0.5 * across + up);
    let from_centre = |step: [f64; 3], length: f64| seen([0, 1, 2].map(|axis| centre[axis] + length * step[axis]));
    let reach = |axis: usize| data.iter().map(|row| (row[axis] - centre[axis]).abs()).fold(0.0, f64::max);
    let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)]
        .map(|(along, across)| from_centre([along * reach(0), across * reach(1), 0.0], 1.0));
    let mut series = vec![
        Series::new("rows", GREY, Style::Cloud, data.iter().copied().map(seen)),
        Series::new("principal plane", BLACK, Style::Dashed, corners),
    ];
    for column in columns {
        let tip = from_centre(*column, reach(1) / norm(column));
        series.push(Series::new("decoder columns", PALETTE[1], Style::LineWithDots, [seen(centre), tip]));
    }
    series.push(Series::new("output bias", PALETTE[2], Style::LineWithDots, [(0.0, 0.0), seen(bias)]));
    let caption = "The rows along their principal axes, with the decoder's columns, drawn to one length, and its bias. \
                   At a linear minimum the columns lie in the principal plane, and need not be its axes.";
    Some(Chart::new(title, caption, Axis::linear("PC 1 + ½ PC 2"), Axis::linear("PC 3 + ½ PC 2"), series))
}

/// A few images above their reconstructions by PCA and by a network.
#[derive(Deserialize, JsonSchema)]
pub struct ImagesFigure {}

impl Figure for ImagesFigure {
    fn draw(&self, view: &View) -> Drawing {
        let (table, mut shown) = (&view.tables.runs, portrayed(view, images::TABLE));
        // PCA stands for the linear networks.
        prefer(&mut shown, |run| !table.is(runs::LINEAR, run));
        view.draw(shown, MOST_CHARTS, |(name, run)| {
            let has = |rows: Column<i64>| view.tables.runs.number(rows, run).is_some();
            let part = [(runs::TEST_ROWS, "Test"), (runs::VALIDATION_ROWS, "Validation")]
                .into_iter()
                .find(|(rows, _)| has(*rows));
            gallery(name, view.tables.rows_of(images::TABLE, run)?, part.map_or("Training", |(_, part)| part))
        })
    }
}

fn gallery(title: String, RunRows { table, rows }: RunRows, part: &str) -> Option<Chart> {
    let whole = |column: Column<i64>, row: usize| table.number(column, row).unwrap_or(0.0) as usize;
    let last = rows[rows.len() - 1];
    let (width, height) = (whole(images::X, last) + 1, whole(images::Y, last) + 1);
    let count = whole(images::IMAGE, last) + 1;
    let originals = table.numbers(images::ORIGINAL, rows);
    let darkest = originals.iter().copied().reduce(f64::min)?;
    let lightest = originals.iter().copied().reduce(f64::max)?;
    let mut levels = vec![(images::RECONSTRUCTION, "model"), (images::PCA, "PCA"), (images::ORIGINAL, "input")];
    levels.retain(|(column, _)| table.number(*column, last).is_some());
    // A line of pixels parts each image from the next.
    let mut values = vec![vec![darkest; count * (width + 1)]; levels.len() * (height + 1)];
    for &row in rows {
        let across = whole(images::IMAGE, row) * (width + 1) + whole(images::X, row);
        for (level, &(column, _)) in levels.iter().enumerate() {
            let up = level * (height + 1) + height - 1 - whole(images::Y, row);
            values[up][across] = table.number(column, row)?.clamp(darkest, lightest);
        }
    }
    let places = |cells: usize, span: usize| {
        (0..cells).map(|cell| span as f64 * cell as f64 / (cells - 1) as f64 - 0.5).collect()
    };
    let (xs, ys) = (places(values[0].len(), count), places(values.len(), levels.len()));
    let field = Field { label: "pixel value".into(), xs, ys, values, look: Look::Image };
    let x = Axis::new("image", Scale::Names((1..=count).map(|image| image.to_string()).collect()));
    let y = Axis::new("version", Scale::Names(levels.iter().map(|(_, name)| (*name).into()).collect()));
    let caption = format!("{part} images, above their reconstructions from equally many codes.");
    Some(Chart { field: Some(field), ..Chart::new(title, caption, x, y, vec![]) })
}
