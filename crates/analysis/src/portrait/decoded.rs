//! Whole rows for pictures: what the decoder makes along each code, and how two held-out rows are reconstructed.

use autoassoc_api::{Matrix, MatrixRef, Result, Table, Trained, row, table};
use autoassoc_numerics::linalg::{as_row, max_abs, median, plus_row, shifted};
use autoassoc_numerics::random::sample_rows;
use autoassoc_numerics::statistics::deviation;

use super::canvas::{CURVE, Canvas, IMAGE, MAP};

/// The codes that are drawn.
pub const MOST_CODES: usize = 4;
/// A code is followed between these shares of the rows.
const ENDS: (f64, f64) = (0.05, 0.95);
/// The most separate columns that are drawn along a code, and of a held-out row.
const MOST_MOVING: usize = 6;
const MOST_COLUMNS: usize = 24;

pub const TYPICAL: &str = "typical row";
pub const WORST: &str = "worst row";
/// The versions of a held-out row.
pub const VERSIONS: [&str; 3] = ["data", "model", "PCA"];

table! {
    /// A row for each cell that is drawn of the decoder's outputs along each code, and of two held-out rows.
    pub mod decoded = "decoded" {
        /// `code 1`, `code 2`, …; or `typical row` or `worst row`.
        SUBJECT: String = identity("subject");
        /// Along a code, its value. For a held-out row, its number in the file.
        POSITION: f64 = identity("position");
        /// For a held-out row, `data`, `model` or `PCA`.
        VERSION: String = identity("version");
        /// The variable, or the column.
        VARIABLE: String = identity("variable");
        /// The cell's place across its pane.
        X: f64 = identity("x");
        /// Its place up a map, or down an image.
        Y: f64 = identity("y");
        /// Its value in the data's own units; null where it is masked.
        VALUE: f64 = metric("value");
        /// For a separate column, its value in scaled units.
        SCALED: f64 = metric("scaled");
    }
}

/// The table `decoded`, given the `codes` of some training rows.
pub fn decoded_rows(run: &Trained, canvas: &Canvas, codes: MatrixRef) -> Result<Table> {
    let mut writer = Writer { run, canvas, table: Table::default() };
    let levels = match canvas.panes.first().map(|pane| pane.look) {
        Some(MAP) => 3,
        Some(CURVE) => 5,
        Some(IMAGE) => 7,
        _ => 21,
    };
    // Maps take the most room.
    let most_codes = if canvas.panes.iter().any(|pane| pane.look == MAP) { MOST_CODES } else { 2 * MOST_CODES };
    for code in 0..codes.ncols().min(most_codes) {
        let path = along(codes, code, levels);
        let Some(rows) = run.model.decode(&run.params, path.as_ref()) else { break };
        let movement = |column: usize| deviation(rows.col_as_slice(column)).unwrap_or(0.0);
        let columns = largest(rows.ncols(), MOST_MOVING, movement);
        for level in 0..levels {
            writer.add(&format!("code {}", code + 1), path[(level, code)], None, rows.subrows(level, 1), &columns);
        }
    }

    let part = run.split.judged_part();
    let (held_out, errors) = (run.split.held_out(part), &run.errors(part).rows);
    let mut order: Vec<usize> = (0..errors.len()).collect();
    order.sort_by(|&a, &b| errors[a].total_cmp(&errors[b]));
    for (subject, &row) in [TYPICAL, WORST].into_iter().zip(order.get(order.len() / 2).into_iter().chain(order.last()))
    {
        let data = held_out.inputs.subrows(row, 1);
        let model = run.model.infer_with_gaps(&run.params, data, held_out.observed_in(row..row + 1)).output;
        let versions = [data.to_owned(), model, by_pca(run, data)?];
        let missed = |column: usize| max_abs(&[1, 2].map(|version| versions[version][(0, column)] - data[(0, column)]));
        let columns = largest(data.ncols(), MOST_COLUMNS, missed);
        for (version, values) in VERSIONS.into_iter().zip(&versions) {
            writer.add(subject, held_out.numbers[row] as f64, Some(version), values.as_ref(), &columns);
        }
    }
    Ok(writer.table)
}

/// PCA's reconstruction of scaled rows, with as many codes as the run has.
pub fn by_pca(run: &Trained, rows: MatrixRef) -> Result<Matrix> {
    // The principal coordinates have the same leading axes, and spare a decomposition of wide rows.
    if let Some(within) = &run.in_components {
        let basis = &within.reduced.basis;
        return Ok(basis.rows(by_pca(&within.run, basis.coordinates(rows).as_ref())?.as_ref()));
    }
    let spectrum = run.spectrum()?;
    let axes = spectrum.leading(run.description().bottleneck);
    Ok(plus_row(shifted(rows, &spectrum.centre) * axes * axes.transpose(), as_row(&spectrum.centre)))
}

/// That many `levels` of one code, with the others held at those of a central row.
///
/// A decoder is wild far from its training codes, so the levels are those of the rows that lie nearest to that line.
fn along(codes: MatrixRef, code: usize, levels: usize) -> Matrix {
    /// With several codes, this share of the rows counts as near.
    const NEAR: f64 = 0.2;
    let columns: Vec<Vec<f64>> = codes.col_iter().map(|column| column.iter().copied().collect()).collect();
    let spreads: Vec<f64> =
        columns.iter().map(|column| deviation(column).filter(|&spread| spread > 0.0).unwrap_or(1.0)).collect();
    let by_distance = |from: &[f64], skipped: Option<usize>| {
        let counted = || (0..codes.ncols()).filter(move |&other| Some(other) != skipped);
        let distance = |row: usize| {
            counted().map(|other| ((codes[(row, other)] - from[other]) / spreads[other]).powi(2)).sum::<f64>()
        };
        let mut rows: Vec<usize> = (0..codes.nrows()).collect();
        rows.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        rows
    };
    let medians: Vec<f64> = columns.iter().map(|column| median(column).unwrap_or(0.0)).collect();
    let centre: Vec<f64> = codes.row(by_distance(&medians, None)[0]).iter().copied().collect();
    let mut near = by_distance(&centre, Some(code));
    if codes.ncols() > 1 {
        near.truncate(((NEAR * near.len() as f64) as usize).max(2 * levels));
    }
    let mut values: Vec<f64> = near.into_iter().map(|row| codes[(row, code)]).collect();
    values.sort_by(f64::total_cmp);
    let share = |level: usize| ENDS.0 + (ENDS.1 - ENDS.0) * level as f64 / (levels - 1) as f64;
    let value = |level: usize| values[(share(level) * (values.len() - 1) as f64).round() as usize];
    let mut path =
        Matrix::from_fn(levels, codes.ncols(), |level, other| if other == code { value(level) } else { centre[other] });
    if codes.ncols() > 1 {
        keep_among_rows(&mut path, codes, &spreads);
    }
    path
}

/// Moves each point that lies in a hole, such as the inside of an arch, to the codes of the nearest row.
fn keep_among_rows(path: &mut Matrix, codes: MatrixRef, spreads: &[f64]) {
    /// A point is in a hole if it is this many times as far from any row as rows usually are from one another.
    const HOLE: f64 = 3.0;
    const SAMPLE: usize = 100;
    let nearest = |point: &[f64], skipped: Option<usize>| {
        let distance = |row: usize| {
            (0..codes.ncols())
                .map(|code| ((codes[(row, code)] - point[code]) / spreads[code]).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        let others = (0..codes.nrows()).filter(|&row| Some(row) != skipped);
        others.map(|row| (distance(row), row)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 0))
    };
    let entries = |matrix: MatrixRef, row: usize| Vec::from_iter(matrix.row(row).iter().copied());
    let gaps = sample_rows(codes.nrows(), SAMPLE).into_iter().map(|row| nearest(&entries(codes, row), Some(row)).0);
    let usual = median(&gaps.collect::<Vec<f64>>()).unwrap_or(0.0);
    for level in 0..path.nrows() {
        let (gap, row) = nearest(&entries(path.as_ref(), level), None);
        if usual > 0.0 && gap > HOLE * usual {
            path.row_mut(level).copy_from(codes.row(row));
        }
    }
}

/// The `most` of that many columns whose `size` is largest, in their own order.
fn largest(count: usize, most: usize, size: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut sized: Vec<(f64, usize)> = (0..count).map(|column| (size(column), column)).collect();
    sized.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut columns: Vec<usize> = sized.into_iter().take(most).map(|(_, column)| column).collect();
    columns.sort_unstable();
    columns
}

struct Writer<'a> {
    run: &'a Trained,
    canvas: &'a Canvas,
    table: Table,
}

impl Writer<'_> {
    /// Adds one `scaled` row: its panes, or without any those of its `columns`.
    fn add(&mut self, subject: &str, position: f64, version: Option<&str>, scaled: MatrixRef, columns: &[usize]) {
        let (split, values) = (&self.run.split, self.run.split.scaler.undo(scaled));
        let keys = row![decoded::SUBJECT => subject, decoded::POSITION => position, decoded::VERSION => version];
        for pane in &self.canvas.panes {
            let keys = [&keys[..], &row![decoded::VARIABLE => pane.variable.as_str()]].concat();
            for spot in &pane.cells {
                let value = spot.feature.map(|feature| values[(0, feature)]);
                self.table.push(
                    keys.iter()
                        .cloned()
                        .chain(row![decoded::X => spot.x, decoded::Y => spot.y, decoded::VALUE => value]),
                );
            }
        }
        for &column in columns.iter().filter(|_| self.canvas.panes.is_empty()) {
            self.table.push(keys.iter().cloned().chain(row![
                decoded::VARIABLE => split.feature_names[column].as_str(),
                decoded::VALUE => values[(0, column)],
                decoded::SCALED => scaled[(0, column)],
            ]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_along_a_code_stays_among_the_rows() {
        // A band along the diagonal, where the whole range of one code would leave the rows far behind.
        let codes = Matrix::from_fn(1000, 2, |row, code| (row / 10) as f64 + (code * (row % 10)) as f64);
        let path = along(codes.as_ref(), 0, 5);
        assert!(path.row_iter().all(|point| (point[1] - point[0] - 4.5).abs() < 9.0));
        assert!(path[(4, 0)] - path[(0, 0)] > 10.0);
    }

    #[test]
    fn a_point_inside_a_ring_moves_onto_it() {
        let codes = Matrix::from_fn(200, 2, |row, code| {
            (row as f64 * 0.0314 + code as f64 * std::f64::consts::FRAC_PI_2).sin()
        });
        let mut path = Matrix::from_fn(1, 2, |_, code| [0.2, 0.0][code]);
        keep_among_rows(&mut path, codes.as_ref(), &[1.0, 1.0]);
        assert!(path[(0, 0)] > 0.99 && path[(0, 1)].abs() < 0.02);
    }
}
