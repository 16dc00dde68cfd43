//! What tells how unusual a scaled row is: networks, or a baseline.

use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::{HeldOut, Matrix, MatrixRef, Model};
use autoassoc_numerics::linalg::{add_scaled, dot, row_blocks};

use super::score::Score;

/// How many of the nearest training rows a row is held against.
pub const NEIGHBOURS: usize = 5;

/// Gives each row a score that is higher the more unusual it is, and that does not depend on the rows beside it.
#[derive(Clone)]
pub enum Scorer {
    /// The geometric mean of the scores of these networks, each with its parameters.
    Networks(Vec<(Arc<dyn Model>, Vec<f64>)>, Score),
    /// The square of the mean distance to the nearest of these rows, which are its columns.
    Neighbours(Matrix),
    /// A quadratic form.
    Quadratic(QuadraticForm),
}

/// Σ wⱼ (uⱼ′x)² + w ‖x − UU′x‖², for a row x about the `centre`.
#[derive(Clone)]
pub struct QuadraticForm {
    /// The row that scores 0.
    pub centre: Vec<f64>,
    /// The orthonormal uⱼ, as columns.
    pub axes: Matrix,
    /// The wⱼ, and last the w of all other directions.
    pub weights: Vec<f64>,
}

/// What a scorer makes of some rows.
pub struct Scored {
    /// One for each row.
    pub scores: Vec<f64>,
    /// Each input's part of each row's score. They are not negative, and add up to it.
    pub contributions: Matrix,
    /// The networks' mean outputs.
    pub reconstruction: Option<Matrix>,
}

impl Scorer {
    /// The score of each of any number of rows, from the values that were `observed`.
    pub fn scores(&self, rows: MatrixRef, observed: Option<MatrixRef>) -> Vec<f64> {
        let of_block = |block: Range<usize>| {
            let observed = observed.map(|observed| observed.get(block.clone(), ..));
            self.explain_with_gaps(rows.get(block, ..), observed).without_gaps(observed, true).scores
        };
        row_blocks(rows.nrows()).flat_map(of_block).collect()
    }

    /// The score of each of these rows, whether it is normal or not.
    pub fn held_out_scores(&self, rows: &HeldOut) -> Vec<f64> {
        self.scores(rows.scored().as_ref(), rows.observed.as_ref().map(Matrix::as_ref))
    }

    /// The scores with what they come from, for rows that may all be held at once.
    pub fn explain(&self, rows: MatrixRef) -> Scored {
        self.explain_with_gaps(rows, None)
    }

    /// The same for rows that were filled wherever `observed` has 0, which a network's projection leaves out.
    pub(crate) fn explain_with_gaps(&self, rows: MatrixRef, observed: Option<MatrixRef>) -> Scored {
        /// From a row's position and values to its score, filling in each feature's part.
        type Explain<'a> = &'a mut dyn FnMut(usize, &[f64], &mut [f64]) -> f64;
        let by_row = |explain: Explain| {
            let (columns, mut parts) = (rows.transpose().to_owned(), Matrix::zeros(rows.ncols(), rows.nrows()));
            let scores =
                (0..rows.nrows()).map(|row| explain(row, columns.col_as_slice(row), parts.col_as_slice_mut(row)));
            let scores: Vec<f64> = scores.collect();
            Scored::new(scores, parts.transpose().to_owned(), None)
        };
        match self {
            Self::Networks(networks, score) => of_networks(networks, *score, rows, observed),
            Self::Quadratic(quadratic) => by_row(&mut |_, row, parts| quadratic.explain(row, parts)),
            Self::Neighbours(reference) => {
                let candidates = candidates(reference, rows);
                by_row(&mut |index, row, parts| explain_neighbours(reference, &candidates[index], row, parts))
            }
        }
    }
}

impl Scored {
    /// Scales each row of `parts` so that it adds up to its score.
    pub fn new(mut scores: Vec<f64>, mut parts: Matrix, reconstruction: Option<Matrix>) -> Self {
        // `min` also turns the NaN of an overflow into the worst score, so that such a row is rejected.
        scores.iter_mut().for_each(|score| *score = score.min(f64::MAX));
        let mut factors = vec![0.0; scores.len()];
        (0..parts.ncols()).for_each(|input| add_scaled(&mut factors, 1.0, parts.col_as_slice(input)));
        factors.iter_mut().zip(&scores).for_each(|(sum, score)| *sum = if *sum > 0.0 { score / *sum } else { 0.0 });
        for input in 0..parts.ncols() {
            parts.col_as_slice_mut(input).iter_mut().zip(&factors).for_each(|(part, factor)| *part *= factor);
        }
        Self { scores, contributions: parts, reconstruction }
    }

    /// Takes the parts of the values that were not `observed` out of each row's score.
    ///
    /// A score that `has_threshold` is then scaled up to a whole row's, so that rows with and without gaps share one.
    pub fn without_gaps(mut self, observed: Option<MatrixRef>, has_threshold: bool) -> Self {
        let Some(observed) = observed else { return self };
        for (row, flags) in observed.row_iter().enumerate() {
            let share = flags.sum() / flags.ncols() as f64;
            if share == 1.0 || self.scores[row] == f64::MAX {
                continue;
            }
            let factor = if has_threshold && share > 0.0 { share.recip() } else { 1.0 };
            for (part, flag) in self.contributions.row_mut(row).iter_mut().zip(flags.iter()) {
                *part *= factor * flag;
            }
            self.scores[row] = self.contributions.row(row).iter().sum::<f64>().min(f64::MAX);
        }
        self
    }

    /// That of one network, whose `outputs` are for these `inputs`.
    pub fn of_outputs(score: Score, inputs: MatrixRef, outputs: Matrix) -> Self {
        let mut squares = &outputs - inputs;
        (0..squares.ncols())
            .for_each(|input| squares.col_as_slice_mut(input).iter_mut().for_each(|error| *error *= *error));
        Self::new(score.of(inputs, outputs.as_ref()), squares, Some(outputs))
    }
}

fn of_networks(
    networks: &[(Arc<dyn Model>, Vec<f64>)],
    score: Score,
    rows: MatrixRef,
    observed: Option<MatrixRef>,
) -> Scored {
    let own = |(model, params): &(Arc<dyn Model>, Vec<f64>)| {
        Scored::of_outputs(score, rows, model.infer_with_gaps(params, rows, observed).output)
    };
    if let [only] = networks {
        return own(only);
    }
    let weight = (networks.len() as f64).recip();
    let (mut logarithms, mut shares) = (vec![0.0; rows.nrows()], Matrix::zeros(rows.nrows(), rows.ncols()));
    let mut mean = shares.clone();
    for Scored { mut scores, contributions, reconstruction } in networks.iter().map(own) {
        scores.iter_mut().for_each(|score| *score = score.max(f64::MIN_POSITIVE));
        logarithms.iter_mut().zip(&scores).for_each(|(sum, score)| *sum += weight * score.ln());
        shares += Matrix::from_fn(rows.nrows(), rows.ncols(), |row, input| contributions[(row, input)] / scores[row]);
        if let Some(outputs) = reconstruction {
            mean += outputs * weight;
        }
    }
    Scored::new(logarithms.into_iter().map(f64::exp).collect(), shares, Some(mean))
}

impl QuadraticForm {
    /// The parts are the squares of the row after each direction is stretched by the root of its weight.
    fn explain(&self, row: &[f64], parts: &mut [f64]) -> f64 {
        let mut rest: Vec<f64> = row.iter().zip(&self.centre).map(|(value, centre)| value - centre).collect();
        for (axis, weight) in (0..self.axes.ncols()).map(|axis| self.axes.col_as_slice(axis)).zip(&self.weights) {
            let along = dot(axis, &rest);
            add_scaled(&mut rest, -along, axis);
            add_scaled(parts, weight.sqrt() * along, axis);
        }
        add_scaled(parts, self.weights[self.axes.ncols()].sqrt(), &rest);
        let score = dot(parts, parts);
        parts.iter_mut().for_each(|part| *part *= *part);
        score
    }
}

/// For each row, a few more than its nearest columns of `reference`, by a matrix product whose rounding
/// may misplace some.
fn candidates(reference: &Matrix, rows: MatrixRef) -> Vec<Vec<usize>> {
    const KEPT: usize = 2 * NEIGHBOURS;
    let squares: Vec<f64> = reference.col_iter().map(|column| column.squared_norm_l2()).collect();
    let nearest = |products: &[f64]| {
        let mut best: Vec<(f64, usize)> = Vec::with_capacity(KEPT + 1);
        for (index, (square, product)) in squares.iter().zip(products).enumerate() {
            let excess = square - 2.0 * product;
            if best.len() < KEPT || excess < best[KEPT - 1].0 {
                best.insert(best.partition_point(|(other, _)| *other <= excess), (excess, index));
                best.truncate(KEPT);
            }
        }
        best.into_iter().map(|(_, index)| index).collect::<Vec<usize>>()
    };
    let of_block = |block: Range<usize>| {
        let products = reference.transpose() * rows.get(block, ..).transpose();
        (0..products.ncols()).map(|row| nearest(products.col_as_slice(row))).collect::<Vec<_>>()
    };
    row_blocks(rows.nrows()).flat_map(of_block).collect()
}

fn explain_neighbours(reference: &Matrix, candidates: &[usize], row: &[f64], parts: &mut [f64]) -> f64 {
    let squares = |index: usize| reference.col_as_slice(index).iter().zip(row).map(|(a, b)| (a - b).powi(2));
    let mut nearest: Vec<(f64, usize)> = candidates.iter().map(|&index| (squares(index).sum(), index)).collect();
    nearest.sort_by(|first, second| first.0.total_cmp(&second.0));
    nearest.truncate(NEIGHBOURS);
    for &(_, index) in &nearest {
        parts.iter_mut().zip(squares(index)).for_each(|(part, square)| *part += square);
    }
    (nearest.iter().map(|(square, _)| square.sqrt()).sum::<f64>() / nearest.len() as f64).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_give_the_mean_distance_to_the_nearest_five() {
        let reference = Matrix::from_fn(2, 40, |input, row| if input == 0 { row as f64 } else { 0.0 });
        let scored =
            Scorer::Neighbours(reference).explain(Matrix::from_fn(1, 2, |_, input| [-3.0, 0.0][input]).as_ref());
        assert_eq!((scored.scores[0], scored.contributions[(0, 0)], scored.contributions[(0, 1)]), (25.0, 25.0, 0.0));
    }

    #[test]
    fn a_quadratic_weighs_its_axes_and_the_rest() {
        let axes = Matrix::from_fn(2, 1, |input, _| [0.6, 0.8][input]);
        let scorer = Scorer::Quadratic(QuadraticForm { centre: vec![1.0, 0.0], axes, weights: vec![4.0, 9.0] });
        // Five along the axis, and five across it.
        let scored = scorer.explain(Matrix::from_fn(1, 2, |_, input| [0.0, 7.0][input]).as_ref());
        assert!((scored.scores[0] - 325.0).abs() < 1e-12 && (scored.contributions.sum() - 325.0).abs() < 1e-12);
    }
}
