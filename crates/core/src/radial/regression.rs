//! Ridge regression onto a radial basis, and the choice of its length and its ridge.
//!
//! The kernel's values are whitened by the Cholesky factor of their matrix on the centres (Nyström's method). The normal
//! equations are then no worse conditioned than the kernel, and not its square.

use std::collections::HashMap;

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Error, Matrix, MatrixRef, Result};
use autoassoc_numerics::faer::dyn_stack::{MemBuffer, MemStack};
use autoassoc_numerics::faer::linalg::cholesky::llt_pivoting::factor as pivoting;
use autoassoc_numerics::faer::linalg::solvers::Solve;
use autoassoc_numerics::faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use autoassoc_numerics::faer::{Par, Side};
use autoassoc_numerics::linalg::{Svd, as_row, centred_if, column_means, gram, shifted, take_rows};

use super::function::{Kernel, RadialFunction};

/// The lengths that are tried, in units of the inputs' spread, and the ridges. The search starts at the middle of each.
const LENGTHS: [f64; 9] = [0.031_25, 0.0625, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0];
const RIDGES: [f64; 11] = [1e-12, 1e-9, 1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e4];
/// Weights far larger than the targets cancel. That leaves rounding noise in the outputs, and wild values away from the
/// centres. Beyond each of these multiples of the targets, a cost is multiplied by this power of the excess. So a tenfold
/// weight must gain 5% at first, and later a factor of three.
const WEIGHT_PENALTIES: [(f64, f64); 2] = [(1e2, 0.02), (1e6, 0.5)];
/// Directions of the scaled inputs below this share of the widest get no linear part.
const NEGLIGIBLE: f64 = 1e-10;

/// How closely a function follows its rows.
#[derive(Clone, Copy)]
pub struct Smoothing {
    length: f64,
    ridge: f64,
}

/// The function that is wanted, but for its [`Smoothing`].
#[derive(Clone, Copy)]
pub struct Regression<'a> {
    pub inputs: MatrixRef<'a>,
    pub targets: MatrixRef<'a>,
    /// The unit of each input's length.
    pub spreads: &'a [f64],
    /// The most centres, which are spread over the rows.
    pub centres: usize,
    /// Whether there is a linear part. It bears no ridge, so it needs far fewer inputs than rows.
    pub has_linear_part: bool,
}

impl Regression<'_> {
    pub fn solve(&self, smoothing: Smoothing) -> Result<RadialFunction<Matrix>> {
        let system = System::new(self, smoothing.length)?;
        // A tiny ridge that sufficed for other rows may be lost in the rounding of these.
        let mut ridges = RIDGES.into_iter().filter(|&ridge| ridge >= smoothing.ridge);
        ridges.find_map(|ridge| system.solve(ridge)).ok_or_else(singular)
    }

    /// Walks downhill in `cost` over the lengths, and at each length over the ridges.
    pub fn search(&self, cost: impl Fn(&RadialFunction<Matrix>) -> f64) -> Result<(Smoothing, RadialFunction<Matrix>)> {
        let size = centred_if(true, self.targets).norm_max().max(f64::MIN_POSITIVE);
        let cost = |function: &RadialFunction<Matrix>| {
            let weight = function.weights.norm_max() / size;
            let penalties = WEIGHT_PENALTIES.map(|(harmless, power)| libm::pow((weight / harmless).max(1.0), power));
            cost(function) * penalties.iter().product::<f64>()
        };
        let mut ridge = RIDGES.len() / 2;
        let at_length = |length: usize| {
            let system = System::new(self, LENGTHS[length]).ok()?;
            let at_ridge = |ridge: usize| system.solve(RIDGES[ridge]).map(|function| (cost(&function), function));
            let (best_ridge, (cost, function)) = descend(&[ridge], RIDGES.len(), at_ridge)?;
            ridge = best_ridge;
            Some((cost, (Smoothing { length: LENGTHS[length], ridge: RIDGES[ridge] }, function)))
        };
        // A long curve often has a second minimum, at a short length that follows its turns.
        let starts: &[usize] = if self.inputs.ncols() == 1 { &[LENGTHS.len() / 2, 1] } else { &[LENGTHS.len() / 2] };
        descend(starts, LENGTHS.len(), at_length).map(|(_, (_, best))| best).ok_or_else(singular)
    }
}

fn singular() -> Error {
    Error::failure("the radial basis is singular, or its inputs are not finite")
}

/// The best local minimum that the `starts` lead to, among `count` positions. `evaluate` gives each one's cost, with what has that cost.
fn descend<T>(
    starts: &[usize],
    count: usize,
    mut evaluate: impl FnMut(usize) -> Option<(f64, T)>,
) -> Option<(usize, (f64, T))> {
    let mut found: HashMap<usize, Option<(f64, T)>> = HashMap::new();
    let mut cost_at = |position: usize| {
        let entry = found.entry(position).or_insert_with(|| evaluate(position));
        entry.as_ref().map_or(f64::INFINITY, |(cost, _)| *cost)
    };
    let mut minima = vec![];
    for &start in starts {
        let mut at = start;
        while at + 1 < count && (cost_at(at).is_infinite() || cost_at(at + 1) < cost_at(at)) {
            at += 1;
        }
        while at > 0 && cost_at(at - 1) < cost_at(at) {
            at -= 1;
        }
        minima.push((cost_at(at), at));
    }
    let (_, best) = minima.into_iter().min_by(|first, second| first.0.total_cmp(&second.0))?;
    Some((best, found.remove(&best)??))
}

/// The normal equations at one length, for any ridge.
struct System {
    centres: Matrix,
    lengths: Matrix,
    /// L, where LL′ is the kernel's matrix on the centres.
    factor: Matrix,
    /// Φ′Φ and Φ′Y, where the whitened values Φ and the targets Y are without their affine parts.
    gram: Matrix,
    cross: Matrix,
    of_features: AffinePart,
    of_targets: AffinePart,
}

impl System {
    fn new(regression: &Regression, length: f64) -> Result<Self> {
        let Regression { inputs, targets, spreads, .. } = *regression;
        let lengths = as_row(spreads) * length;
        let candidates = take_rows(inputs, &sample_rows(inputs.nrows(), regression.centres));
        let (kept, factor) =
            pivoted_cholesky(Kernel::new(candidates.as_ref(), lengths.as_ref()).values(candidates.as_ref()))?;
        let centres = take_rows(candidates.as_ref(), &kept);
        let mut whitened = Kernel::new(centres.as_ref(), lengths.as_ref()).values(inputs);
        solve_lower_triangular_in_place(factor.as_ref(), whitened.as_mut(), Par::Seq);

        let affine = AffineFit::new(regression)?;
        let ((features, of_features), (targets, of_targets)) =
            (affine.remove(whitened.transpose()), affine.remove(targets));
        let (gram, cross) = (gram(features.as_ref()), features.transpose() * targets);
        Ok(Self { centres, lengths, factor, gram, cross, of_features, of_targets })
    }

    /// `None` if the ridge is lost in rounding.
    fn solve(&self, ridge: f64) -> Option<RadialFunction<Matrix>> {
        let mut gram = self.gram.clone();
        (0..gram.nrows()).for_each(|index| gram[(index, index)] += ridge);
        let mut weights = gram.llt(Side::Lower).ok()?.solve(&self.cross);
        let linear = &self.of_targets.linear - &self.of_features.linear * &weights;
        let offset = &self.of_targets.offset - &self.of_features.offset * &weights;
        solve_upper_triangular_in_place(self.factor.transpose(), weights.as_mut(), Par::Seq);
        Some(RadialFunction { centres: self.centres.clone(), lengths: self.lengths.clone(), weights, linear, offset })
    }
}

/// The centres that rounding can tell apart, and the lower Cholesky factor of their part of the kernel's `matrix`.
fn pivoted_cholesky(mut matrix: Matrix) -> Result<(Vec<usize>, Matrix)> {
    let size = matrix.nrows();
    let (mut order, mut inverse_order) = (vec![0; size], vec![0; size]);
    let mut buffer =
        MemBuffer::new(pivoting::cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut buffer);
    let outcome = pivoting::cholesky_in_place(
        matrix.as_mut(),
        &mut order,
        &mut inverse_order,
        Par::Seq,
        stack,
        Default::default(),
    );
    let rank = outcome.map_err(|_| singular())?.0.rank;
    order.truncate(rank);
    Ok((order, matrix.submatrix(0, 0, rank, rank).to_owned()))
}

/// offset + inputs·linear.
struct AffinePart {
    linear: Matrix,
    offset: Matrix,
}

/// Least squares on a regression's inputs and a constant, or on the constant alone.
struct AffineFit {
    mean: Vec<f64>,
    /// An orthonormal basis of the centred inputs.
    range: Matrix,
    /// From coefficients in that basis to coefficients of the inputs.
    inverse: Matrix,
}

impl AffineFit {
    fn new(&Regression { inputs, spreads, has_linear_part, .. }: &Regression) -> Result<Self> {
        let (mean, used) = (column_means(inputs), if has_linear_part { inputs.ncols() } else { 0 });
        let scaled =
            Matrix::from_fn(inputs.nrows(), used, |row, input| (inputs[(row, input)] - mean[input]) / spreads[input]);
        let svd = Svd::of(scaled.as_ref())?;
        let inverse = Matrix::from_fn(inputs.ncols(), svd.rank(NEGLIGIBLE), |input, axis| {
            svd.right[(input, axis)] / (svd.values[axis] * spreads[input])
        });
        Ok(Self { mean, range: svd.range(NEGLIGIBLE).to_owned(), inverse })
    }

    /// What it leaves of each column of `values`, and what it takes.
    fn remove(&self, values: MatrixRef) -> (Matrix, AffinePart) {
        let means = column_means(values);
        let mut rest = shifted(values, &means);
        let coefficients = self.range.transpose() * &rest;
        rest -= &self.range * &coefficients;
        let linear = &self.inverse * coefficients;
        let offset = as_row(&means) - as_row(&self.mean) * &linear;
        (rest, AffinePart { linear, offset })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decoder::{Decoder, central_differences};

    fn grid(count: usize, shift: f64) -> Matrix {
        Matrix::from_fn(count * count, 2, |row, input| {
            ([row % count, row / count][input] as f64 + shift) / count as f64
        })
    }

    fn surface(inputs: &Matrix) -> Matrix {
        Matrix::from_fn(inputs.nrows(), 2, |row, output| {
            let (first, second) = (inputs[(row, 0)], inputs[(row, 1)]);
            [(4.0 * first).sin() * second, 3.0 + first - 2.0 * second][output]
        })
    }

    #[test]
    fn a_second_start_finds_a_minimum_beyond_a_ridge() {
        let costs = [2.0, 1.0, 5.0, 4.0, 3.0, 6.0];
        let best = |starts: &[usize]| descend(starts, 6, |position| Some((costs[position], ()))).unwrap().0;
        assert_eq!([best(&[3]), best(&[3, 0])], [4, 1]);
    }

    #[test]
    fn a_smooth_surface_is_found_between_its_rows_and_so_are_its_slopes() {
        let (inputs, between) = (grid(16, 0.0), grid(7, 0.3));
        let (targets, wanted) = (surface(&inputs), surface(&between));
        let (inputs, targets) = (inputs.as_ref(), targets.as_ref());
        let regression = Regression { inputs, targets, spreads: &[0.4, 0.4], centres: 200, has_linear_part: true };
        let error =
            |function: &RadialFunction<Matrix>| (function.borrowed().decode(between.as_ref()) - &wanted).norm_max();
        let (_, function) = regression.search(error).unwrap();
        assert!(error(&function) < 1e-4, "{}", error(&function));
        let slopes = central_differences(between.as_ref(), |inputs| surface(&inputs.to_owned()));
        assert!((function.borrowed().jacobians(between.as_ref()) - slopes).norm_max() < 1e-2);
    }

    #[test]
    fn with_every_row_as_a_centre_it_meets_the_equations_of_kernel_ridge_regression() {
        let inputs = grid(5, 0.0);
        let targets = surface(&inputs);
        let (inputs, targets) = (inputs.as_ref(), targets.as_ref());
        let regression = Regression { inputs, targets, spreads: &[1.0, 2.0], centres: 25, has_linear_part: true };
        let function = regression.solve(Smoothing { length: 0.125, ridge: 0.1 }).unwrap();
        // Each centre's residual is the ridge times its weight, and the weights have no affine part.
        let residuals = surface(&function.centres) - function.borrowed().decode(function.centres.as_ref());
        assert!((residuals - &function.weights * 0.1).norm_max() < 1e-12);
        assert!((function.centres.transpose() * &function.weights).norm_max() < 1e-11);
    }
}
