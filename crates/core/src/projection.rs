//! Moving each code to the nearest point of the decoder's surface, by damped Gauss-Newton steps (Marquardt, 1963).
//!
//! The steps are local: they start from the encoder's code, and one that does not lower the row's error is not taken.

use std::ops::Range;

use autoassoc_api::{Matrix, MatrixRef};
use autoassoc_numerics::faer::linalg::solvers::Solve;
use autoassoc_numerics::faer::{Col, RowRef, Side};
use autoassoc_numerics::linalg::{blocks, discount_gaps, row_energies, take_rows};

use crate::decoder::Decoder;

/// The damping is this share of each code's own curvature at first, so that the codes' units do not matter.
const FIRST_DAMPING: f64 = 1e-2;
/// The least damping after a step that gained much less than was predicted.
const CAUTIOUS_DAMPING: f64 = 0.5;
/// A code that hardly moves the outputs is damped as if it had this share of the greatest curvature.
const LEAST_CURVATURE: f64 = 1e-14;
/// In a row with gaps, a step is damped for moving those by about this share of what it costs to move the other cells.
const GAP_DAMPING: f64 = 0.1;
/// A row is finished when a step would gain less than this share of its error, which rounding would hide.
const LEAST_GAIN: f64 = 1e-14;

/// The rows whose Jacobians are taken together have about this many codes, so that those stay in cache.
const BLOCK_CODES: usize = 192;
const MOST_BLOCK_ROWS: usize = 64;
const MOST_BLOCK_CELLS: usize = 4 << 20;

/// Codes, and the rows that they stand for.
pub struct Projected {
    /// A row for each row.
    pub codes: Matrix,
    /// What the decoder makes of them.
    pub outputs: Matrix,
}

/// Takes up to that many `steps` from the `codes` towards the `rows`, counting only the cells where `observed` has 1.
pub fn project(
    decoder: &dyn Decoder,
    codes: Matrix,
    rows: MatrixRef,
    observed: Option<MatrixRef>,
    steps: usize,
) -> Projected {
    if steps == 0 || codes.ncols() == 0 {
        return Projected { outputs: decoder.decode(codes.as_ref()), codes };
    }
    let most_rows = (BLOCK_CODES.min(MOST_BLOCK_CELLS / rows.ncols()) / codes.ncols()).clamp(1, MOST_BLOCK_ROWS);
    let mut parts: Vec<(Range<usize>, Option<Projected>)> =
        blocks(rows.nrows(), most_rows).map(|block| (block, None)).collect();
    autoassoc_kernels::share(parts.len() > 1, parts.iter_mut(), |(block, result)| {
        let observed = observed.map(|observed| observed.get(block.clone(), ..));
        let search = Search { decoder, rows: rows.get(block.clone(), ..), observed };
        *result = Some(search.run(codes.get(block.clone(), ..).to_owned(), steps));
    });

    let mut whole = Projected { codes, outputs: Matrix::zeros(rows.nrows(), rows.ncols()) };
    for (block, part) in parts {
        let part = part.expect("every block has been done");
        whole.codes.get_mut(block.clone(), ..).copy_from(part.codes);
        whole.outputs.get_mut(block, ..).copy_from(part.outputs);
    }
    whole
}

/// One block of rows.
struct Search<'a> {
    decoder: &'a dyn Decoder,
    rows: MatrixRef<'a>,
    observed: Option<MatrixRef<'a>>,
}

/// One row's proposed step.
struct Step {
    row: usize,
    change: Col<f64>,
    /// The row's squared error before it.
    error: f64,
    /// How much of that it would remove if the surface were flat.
    predicted_gain: f64,
}

impl Search<'_> {
    fn run(&self, codes: Matrix, steps: usize) -> Projected {
        let mut best = Projected { outputs: self.decoder.decode(codes.as_ref()), codes };
        let mut dampings = vec![FIRST_DAMPING; self.rows.nrows()];
        let mut unfinished: Vec<usize> = (0..self.rows.nrows()).collect();
        // Each step is asked for one more digit of the error, and a row that has them all early is spared its Jacobians.
        let enough = libm::pow(10.0, -(steps as f64));
        for _ in 0..steps {
            let proposed = self.propose(&best, &unfinished, &dampings);
            if proposed.is_empty() {
                break;
            }
            let rows: Vec<usize> = proposed.iter().map(|step| step.row).collect();
            let codes = Matrix::from_fn(proposed.len(), best.codes.ncols(), |place, code| {
                best.codes[(proposed[place].row, code)] + proposed[place].change[code]
            });
            let outputs = self.decoder.decode(codes.as_ref());
            let errors = row_energies(self.residuals(&rows, outputs.as_ref()).as_ref());
            for (place, step) in proposed.iter().enumerate() {
                let gain = step.error - errors[place];
                if gain > 0.0 {
                    best.codes.row_mut(step.row).copy_from(codes.row(place));
                    best.outputs.row_mut(step.row).copy_from(outputs.row(place));
                }
                dampings[step.row] = next_damping(dampings[step.row], gain / step.predicted_gain);
            }
            unfinished =
                proposed.iter().filter(|step| step.predicted_gain > enough * step.error).map(|step| step.row).collect();
            if unfinished.is_empty() {
                break;
            }
        }
        best
    }

    /// A step for each of those `rows` that can still gain.
    fn propose(&self, best: &Projected, rows: &[usize], dampings: &[f64]) -> Vec<Step> {
        let width = best.codes.ncols();
        let jacobians = self.decoder.jacobians(take_rows(best.codes.as_ref(), rows).as_ref());
        let residuals = self.residuals(rows, take_rows(best.outputs.as_ref(), rows).as_ref());
        let (errors, residuals) = (row_energies(residuals.as_ref()), residuals.transpose().to_owned());
        let step = |(place, &row): (usize, &usize)| {
            let jacobian = jacobians.subcols(place * width, width);
            let (curvature, restraint) = match self.observed {
                Some(observed) => with_gaps(jacobian, observed.row(row)),
                None => (jacobian.transpose() * jacobian, Matrix::zeros(width, width)),
            };
            let descent = jacobian.transpose() * residuals.col(place);
            let (change, predicted_gain) = damped_step(curvature, restraint, descent, dampings[row])?;
            let error = errors[place];
            (predicted_gain > LEAST_GAIN * error).then_some(Step { row, change, error, predicted_gain })
        };
        rows.iter().enumerate().filter_map(step).collect()
    }

    /// Those `rows` less their `outputs`.
    fn residuals(&self, rows: &[usize], outputs: MatrixRef) -> Matrix {
        let observed = self.observed.map(|observed| take_rows(observed, rows));
        discount_gaps(take_rows(self.rows, rows) - outputs, observed.as_ref().map(Matrix::as_ref))
    }
}

/// J′J over a row's observed cells, and the damping for its gaps.
///
/// Plain least squares would fit noise along a code that the observed cells hardly see, and throw the gaps far off. The
/// damping slows such a code, and moves no point at which the steps end.
fn with_gaps(jacobian: MatrixRef, observed: RowRef<f64>) -> (Matrix, Matrix) {
    let (seen, gaps): (Vec<usize>, Vec<usize>) = (0..jacobian.nrows()).partition(|&cell| observed[cell] > 0.0);
    let weight = (GAP_DAMPING * seen.len() as f64 / gaps.len() as f64).min(1.0);
    let [seen, gaps] = [seen, gaps].map(|cells| take_rows(jacobian, &cells));
    (seen.transpose() * &seen, gaps.transpose() * &gaps * weight)
}

/// The δ that solves (J′J + R + μD)δ = J′r, for the `restraint` R and the diagonal D of J′J, and with it
/// ‖r‖² − ‖r − Jδ‖². `None` where J is 0 or not finite.
fn damped_step(curvature: Matrix, mut restraint: Matrix, descent: Col<f64>, damping: f64) -> Option<(Col<f64>, f64)> {
    let least = LEAST_CURVATURE * curvature.diagonal().column_vector().norm_max();
    (0..descent.nrows()).for_each(|code| restraint[(code, code)] += damping * curvature[(code, code)] + least);
    let change = (curvature + &restraint).llt(Side::Lower).ok()?.solve(&descent);
    let gain = change.transpose() * (descent + restraint * &change);
    Some((change, gain))
}

/// After a step whose gain was that `share` of the predicted one.
fn next_damping(damping: f64, share: f64) -> f64 {
    if share > 0.75 {
        damping / 10.0
    } else if share > 0.25 {
        damping
    } else {
        (4.0 * damping).max(CAUTIOUS_DAMPING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decoder::Plane;

    struct Circle;

    impl Decoder for Circle {
        fn decode(&self, codes: MatrixRef) -> Matrix {
            Matrix::from_fn(codes.nrows(), 2, |row, column| [codes[(row, 0)].cos(), codes[(row, 0)].sin()][column])
        }
    }

    #[test]
    fn points_within_and_far_outside_a_circle_reach_their_own_angle_and_no_step_is_uphill() {
        // Beyond a radius of 2, undamped steps overshoot by more each time.
        let (angle, radius) = (|row: usize| 0.03 * row as f64, |row: usize| [0.7, 1.0, 1.4, 5.0][row % 4]);
        let rows = Matrix::from_fn(200, 2, |row, column| radius(row) * [angle(row).cos(), angle(row).sin()][column]);
        let after =
            |steps| project(&Circle, Matrix::from_fn(200, 1, |row, _| angle(row) + 0.6), rows.as_ref(), None, steps);
        let errors = |steps| row_energies((after(steps).outputs - &rows).as_ref());
        for steps in 0..6 {
            assert!(errors(steps + 1).iter().zip(errors(steps)).all(|(later, earlier)| *later <= earlier));
        }
        let codes = after(100).codes;
        assert!((0..200).all(|row| (codes[(row, 0)] - angle(row)).abs() < 1e-6));
    }

    #[test]
    fn a_few_steps_do_not_chase_noise_along_a_code_that_the_observed_cells_hardly_see() {
        // Least squares would explain the 0.01 by a code of 10.
        let axes = Matrix::from_fn(2, 1, |output, _| [1e-3, 1.0][output]);
        let [rows, observed] = [[0.01, 0.0], [1.0, 0.0]].map(|row| Matrix::from_fn(1, 2, |_, cell| row[cell]));
        let plane = Plane { centre: &[0.0; 2], axes: axes.as_ref() };
        let filled = project(&plane, Matrix::zeros(1, 1), rows.as_ref(), Some(observed.as_ref()), 5).outputs;
        assert!(filled[(0, 1)].abs() < 1e-3);
    }

    #[test]
    fn a_gap_has_no_say_and_is_filled_from_the_surface() {
        let axes = Matrix::from_fn(3, 1, |output, _| [1.0, 2.0, 3.0][output]);
        let plane = Plane { centre: &[0.0, 0.0, 1.0], axes: axes.as_ref() };
        let [rows, observed] =
            [[2.0, 4.0, -50.0], [1.0, 1.0, 0.0]].map(|row| Matrix::from_fn(1, 3, |_, cell| row[cell]));
        let filled = project(&plane, Matrix::zeros(1, 1), rows.as_ref(), Some(observed.as_ref()), 50).outputs;
        assert!((filled[(0, 2)] - 7.0).abs() < 1e-12);
    }
}
