//! Figures of one network and its data.

use autoassoc_api::Table;

use super::{BLACK, MOST_PANELS, Studio, points};
use crate::chart::{Axis, Chart, Field, Look, Scale, Series, Style};
use crate::labels::PALETTE;

const GREY: &str = "#999999";

/// A finer grid adds megabytes to the page, and nothing that can be seen.
const MOST_GRID_LINES: usize = 51;

/// A column over the square grid in the columns `x` and `y`, whose rows run along x first.
pub fn grid(
    table: &Table,
    rows: &[usize],
    column: &str,
    label: &str,
    look: Look,
    transform: fn(f64) -> f64,
) -> Option<Field> {
    let side = rows.len().isqrt();
    let shown = side.min(MOST_GRID_LINES);
    let places = || (0..shown).map(|index| index * (side - 1) / (shown - 1).max(1));
    let lines: Vec<Vec<usize>> = places().map(|y| places().map(|x| rows[y * side + x]).collect()).collect();
    let values = |line: &Vec<usize>| {
        line.iter().map(|&row| table.number(column, row).map(transform)).collect::<Option<Vec<f64>>>()
    };
    let (xs, ys) =
        (table.numbers("x", &lines[0]), lines.iter().filter_map(|line| table.number("y", line[0])).collect::<Vec<_>>());
    let field = Field { label: label.into(), values: lines.iter().map(values).collect::<Option<_>>()?, xs, ys, look };
    (field.xs.first() != field.xs.last() && field.ys.first() != field.ys.last()).then_some(field)
}

/// A cloud for each class, or one for all where there are none or too many.
fn by_label(table: &Table, rows: &[usize], x: &str, y: &str) -> Vec<Series> {
    let classes = table.groups(&["label"], rows);
    if !(2..=PALETTE.len()).contains(&classes.len()) {
        return vec![Series::new("", GREY, Style::Cloud, points(table, rows, x, y))];
    }
    classes
        .into_iter()
        .zip(PALETTE)
        .map(|((label, rows), colour)| {
            Series::new(label[0].to_string(), colour, Style::Cloud, points(table, &rows, x, y))
        })
        .collect()
}

fn linear(label: &str) -> Axis {
    Axis::new(label, Scale::Linear)
}

impl Studio<'_> {
    pub fn portraits(&mut self) {
        let results = self.results;
        let mut coded = self.single_runs("codes");
        // Two units can be shown whole.
        let is_pair = |run: usize| results.runs.number("model_bottleneck", run) == Some(2.0);
        if coded.iter().any(|(_, run)| is_pair(*run)) {
            coded.retain(|(_, run)| is_pair(*run));
        }
        self.add("codes", coded, MOST_PANELS - 2, |_, (name, run)| {
            let (table, rows) = results.rows_of("codes", run)?;
            let (x, y) = if table.get("code_2", rows[0]).is_null() {
                (("pc_1", "first principal score"), ("code_1", "code"))
            } else {
                (("code_1", "code 1"), ("code_2", "code 2"))
            };
            let caption = "The training rows' codes, coloured by their labels, which training never saw.";
            Some(Chart::new(name, caption, linear(x.1), linear(y.1), by_label(table, rows, x.0, y.0)))
        });
        self.add("region", self.single_runs("region"), MOST_PANELS - 2, |_, (name, run)| {
            let ((table, rows), (codes, coded)) = (results.rows_of("region", run)?, results.rows_of("codes", run)?);
            let accepted: Vec<usize> = rows.iter().copied().filter(|&row| table.get("accepted", row).is_true()).collect();
            let corners = points(table, &[rows[0], rows[rows.len() - 1]], "x", "y");
            let series = vec![
                Series::new("", "#ffffff", Style::Cloud, corners),
                Series::new("accepted by eq. 5", PALETTE[5], Style::Dots, super::spaced(points(table, &accepted, "x", "y"), 1500)),
                Series::new("training rows", BLACK, Style::Cloud, points(codes, coded, "x", "y")),
            ];
            let caption = "The points of a grid that the network accepts. A linear network's region runs off to infinity; a bounded one's cannot.";
            Some(Chart::new(name, caption, linear("first feature, scaled"), linear("second feature, scaled"), series))
        });
        self.add("plane", self.single_runs("decoder"), 2, |_, (name, run)| {
            plane(name, results.rows_of("decoder", run)?, results.rows_of("codes", run)?)
        });
        self.add("images", self.single_runs("images"), 2, |_, (name, run)| {
            images(name, results.rows_of("images", run)?)
        });
    }
}

/// The first three principal scores, seen from above and to one side.
fn plane(title: String, (decoder, vectors): (&Table, &[usize]), (codes, rows): (&Table, &[usize])) -> Option<Chart> {
    let position = |table: &Table, row: usize| {
        Some([table.number("pc_1", row)?, table.number("pc_2", row)?, table.number("pc_3", row).unwrap_or(0.0)])
    };
    let seen = |[along, across, up]: [f64; 3]| (along + 0.5 * across, 0.5 * across + up);
    let (centre, bias) = (position(decoder, vectors[0])?, position(decoder, vectors[1])?);
    let from_centre = |step: [f64; 3], length: f64| seen([0, 1, 2].map(|axis| centre[axis] + length * step[axis]));
    let data: Vec<[f64; 3]> = rows.iter().filter_map(|&row| position(codes, row)).collect();
    let reach = |axis: usize| data.iter().map(|row| (row[axis] - centre[axis]).abs()).fold(0.0, f64::max);
    let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)]
        .map(|(a, b)| from_centre([a * reach(0), b * reach(1), 0.0], 1.0));
    let mut series = vec![
        Series::new("rows", GREY, Style::Cloud, data.iter().copied().map(seen)),
        Series::new("principal plane", BLACK, Style::Dashed, corners),
    ];
    for column in vectors[2..].iter().filter_map(|&row| position(decoder, row)) {
        let length = reach(1) / autoassoc_api::linalg::norm(&column);
        series.push(Series::new(
            "decoder columns",
            PALETTE[1],
            Style::LineWithDots,
            [seen(centre), from_centre(column, length)],
        ));
    }
    series.push(Series::new("output bias", PALETTE[2], Style::LineWithDots, [(0.0, 0.0), seen(bias)]));
    let caption = "The decoder's columns, drawn to one length, lie in the principal plane without being its axes. The bias, drawn from the origin, ends on the same plane, extended.";
    Some(Chart::new(title, caption, linear("PC 1 + ½ PC 2"), linear("PC 3 + ½ PC 2"), series))
}

/// The originals in a row, above their reconstructions.
fn images(title: String, (table, rows): (&Table, &[usize])) -> Option<Chart> {
    const MOST_PIXELS: usize = 3200;
    let whole = |column: &str, row: usize| table.number(column, row).unwrap_or(0.0) as usize;
    let last = rows[rows.len() - 1];
    let (width, height) = (whole("x", last) + 1, whole("y", last) + 1);
    let count = (whole("image", last) + 1).min(MOST_PIXELS / (width * height));
    let originals = table.numbers("original", rows);
    let (low, high) = (
        originals.iter().copied().reduce(f64::min)?,
        originals.iter().copied().reduce(f64::max).filter(|_| count > 0)?,
    );
    let mut values = vec![vec![low; count * (width + 1)]; 2 * (height + 1)];
    for &row in rows.iter().filter(|&&row| whole("image", row) < count) {
        for (level, column) in ["reconstruction", "original"].into_iter().enumerate() {
            let value = table.number(column, row)?.clamp(low, high);
            values[level * (height + 1) + height - 1 - whole("y", row)]
                [whole("image", row) * (width + 1) + whole("x", row)] = value;
        }
    }
    let places = |cells: usize, span: usize| {
        (0..cells).map(|cell| span as f64 * cell as f64 / (cells - 1) as f64 - 0.5).collect()
    };
    let field = Field {
        label: "pixel value".into(),
        xs: places(values[0].len(), count),
        ys: places(values.len(), 2),
        values,
        look: Look::Image,
    };
    let x = Axis::new("image", Scale::Names((1..=count).map(|image| image.to_string()).collect()));
    let y = Axis::new("row", Scale::Names(vec!["output".into(), "input".into()]));
    Some(Chart {
        field: Some(field),
        ..Chart::new(title, "Training images above, and what the network makes of them below.", x, y, vec![])
    })
}
