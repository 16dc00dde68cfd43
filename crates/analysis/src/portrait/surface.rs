//! The decoder's curve or surface, as lines in PCA's plane.

use autoassoc_api::{Matrix, MatrixRef, Result, Table, Trained, row, table};
use autoassoc_numerics::linalg::median;

/// The points along a curve, and along each line of a surface's grid.
const CURVE_POINTS: usize = 400;
const LINE_POINTS: usize = 60;
const GRID_LINES: usize = 11;
/// A point counts as among the rows if one is within this many of their usual distances, or within this share
/// of their range for each code.
const NEAR: (f64, f64) = (3.0, 0.03);

table! {
    /// For one or two codes, a row for each point of the decoder's curve, or of a grid on its surface.
    pub mod surface = "surface" {
        /// Which unbroken line the point is on.
        PIECE: i64 = identity("piece");
        /// Its score along the first principal axis.
        PC_1: f64 = metric("pc_1");
        /// Its score along the second.
        PC_2: f64 = metric("pc_2");
    }
}

/// The lines, wherever they are near the `codes` of some training rows. `None` for more than two codes.
pub fn lines_on_surface(run: &Trained, codes: MatrixRef) -> Result<Option<Table>> {
    let axes = run.spectrum()?.leading(2);
    if codes.ncols() > 2 || axes.ncols() < 2 {
        return Ok(None);
    }
    let range = |code: usize| {
        codes
            .col(code)
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)))
    };
    let ranges: Vec<(f64, f64)> = (0..codes.ncols()).map(range).collect();
    // Within the unit square that the codes span.
    let share =
        |row: usize, code: usize| ranges.get(code).map_or(0.0, |(low, high)| (codes[(row, code)] - low) / (high - low));
    let rows: Vec<[f64; 2]> = (0..codes.nrows()).map(|row| [share(row, 0), share(row, 1)]).collect();
    let nearest = |point: &[f64; 2]| {
        let distances = rows.iter().map(|row| (row[0] - point[0]).hypot(row[1] - point[1]));
        distances.filter(|&distance| distance > 0.0).fold(f64::INFINITY, f64::min)
    };
    let reach = (NEAR.0 * median(&rows.iter().map(nearest).collect::<Vec<_>>()).unwrap_or(0.0))
        .max(NEAR.1 * codes.ncols() as f64);

    let (mut table, mut pieces) = (Table::default(), 0_usize);
    for line in grid(codes.ncols()) {
        let is_near: Vec<(bool, [f64; 2])> = line.into_iter().map(|point| (nearest(&point) <= reach, point)).collect();
        for piece in is_near.chunk_by(|a, b| a.0 == b.0).filter(|piece| piece[0].0 && piece.len() > 1) {
            let code =
                |point: usize, code: usize| ranges[code].0 + piece[point].1[code] * (ranges[code].1 - ranges[code].0);
            let path = Matrix::from_fn(piece.len(), codes.ncols(), code);
            let Some(outputs) = run.model.decode(&run.params, path.as_ref()) else { return Ok(None) };
            for scores in (outputs * axes).row_iter() {
                table.push(row![surface::PIECE => pieces, surface::PC_1 => scores[0], surface::PC_2 => scores[1]]);
            }
            pieces += 1;
        }
    }
    Ok(Some(table))
}

/// A line along the unit interval, or lines both ways across the unit square.
fn grid(codes: usize) -> Vec<Vec<[f64; 2]>> {
    let steps = |count: usize| (0..count).map(move |step| step as f64 / (count - 1) as f64);
    if codes == 1 {
        return vec![steps(CURVE_POINTS).map(|along| [along, 0.0]).collect()];
    }
    let both_ways = |at: f64| {
        [steps(LINE_POINTS).map(|along| [along, at]).collect(), steps(LINE_POINTS).map(|along| [at, along]).collect()]
    };
    steps(GRID_LINES + 2).skip(1).take(GRID_LINES).flat_map(both_ways).collect()
}
