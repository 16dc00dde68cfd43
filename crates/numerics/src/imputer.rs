//! Filling a row's gaps from its other values.
//!
//! The rows are taken as Gaussian, with the covariance of probabilistic PCA (Tipping and Bishop, 1999), and a gap gets
//! its expected value given the rest of its row. That is linear in the rest, so rows on a plane stay on it, where a
//! column's mean would pull them off it.

use faer::Side;
use faer::linalg::solvers::Solve;
use serde::{Deserialize, Serialize};

use crate::linalg::{Svd, add_scaled, column_means, dot, shifted};
use crate::{Matrix, MatrixRef, Result, random};

/// With one axis fewer than there are columns, the covariance may be any. Wider data gets this many.
const MOST_AXES: usize = 32;
const ROWS_AN_AXIS: usize = 4;
/// Of a variance of 1. It keeps the solves well posed on data that lies exactly on a plane.
const LEAST_NOISE: f64 = 1e-10;
/// No axis is given up for good, so that a later step can find variance along it.
const LEAST_SIGNAL: f64 = 1e-6;
/// Learning ends when no variance changes by more than this share, or after this many steps.
const TOLERANCE: f64 = 3e-3;
const MOST_STEPS: usize = 100;

/// What was learned of some columns, to fill their gaps with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Imputer {
    /// A value x stands as (x - mean) / spread, or as 0 in a constant column, whose spread is 0.
    mean: Vec<f64>,
    spread: Vec<f64>,
    /// A row of V for each column, where I - VV′ is proportional to the inverse of the covariance.
    loadings: Vec<Vec<f64>>,
}

/// Rows that had gaps.
pub struct Filled {
    /// The rows without them.
    pub rows: Matrix,
    /// 1 for each value that was observed, and 0 for each that was filled.
    pub observed: Matrix,
}

impl Filled {
    /// `None` if the rows have no NaN.
    pub fn new(imputer: &Imputer, rows: MatrixRef) -> Option<Self> {
        if !rows.has_nan() {
            return None;
        }
        let observed =
            Matrix::from_fn(rows.nrows(), rows.ncols(), |row, column| f64::from(!rows[(row, column)].is_nan()));
        let mut rows = rows.to_owned();
        imputer.fill(&mut rows);
        Some(Self { rows, observed })
    }
}

impl Imputer {
    /// Learns from `rows`, in which NaN is a gap, by expectation-maximisation (Dempster, Laird and Rubin, 1977).
    ///
    /// `mean` and `spread` are those of each column's observed values. Each step takes one step of subspace iteration
    /// on the expected covariance, so that no matrix of columns by columns is formed.
    pub fn learn(rows: MatrixRef, mean: Vec<f64>, spread: Vec<f64>) -> Result<Self> {
        let (count, columns) = rows.shape();
        let rank = (columns - 1).min(MOST_AXES).min(count / ROWS_AN_AXIS);
        let mut imputer = Self { mean, spread, loadings: vec![vec![]; columns] };
        if rank == 0 {
            return Ok(imputer);
        }
        let start = random::normals(&mut random::stream(0, "imputer"), columns * rank);
        let mut fit = Fit {
            axes: Svd::of(MatrixRef::from_column_major_slice(&start, columns, rank))?.left,
            variances: vec![1.0; rank],
            noise: 1.0,
        };
        let samples = rows.transpose().to_owned();
        for _ in 0..MOST_STEPS {
            imputer.loadings = fit.loadings();
            let next = imputer.step(&samples, &fit)?;
            let has_settled = next.is_near(&fit);
            fit = next;
            if has_settled {
                break;
            }
        }
        Ok(Self { loadings: fit.loadings(), ..imputer })
    }

    /// Whether it is whole, and for that many columns, as one from an edited file may not be.
    pub fn fits(&self, columns: usize) -> bool {
        [self.mean.len(), self.spread.len(), self.loadings.len()] == [columns; 3]
            && self.loadings.iter().all(|row| row.len() == self.loadings[0].len())
    }

    /// Replaces each NaN. A row may be several samples side by side, as a window is, and each is filled by itself.
    pub fn fill(&self, rows: &mut Matrix) {
        let (columns, mut sample) = (self.mean.len(), vec![0.0; self.mean.len()]);
        for first in (0..rows.ncols()).step_by(columns) {
            for row in 0..rows.nrows() {
                sample.iter_mut().zip(first..).for_each(|(value, column)| *value = rows[(row, column)]);
                if !sample.iter().any(|value| value.is_nan()) {
                    continue;
                }
                let (gaps, _) = self.complete(&mut sample);
                for gap in gaps {
                    rows[(row, first + gap)] = self.mean[gap] + self.spread[gap] * sample[gap];
                }
            }
        }
    }

    /// Standardises a sample and fills its gaps. Returns those, and the matrix (I - AA′)⁻¹A for their rows A of V.
    fn complete(&self, sample: &mut [f64]) -> (Vec<usize>, Matrix) {
        let rank = self.loadings[0].len();
        let gaps: Vec<usize> = (0..sample.len()).filter(|&column| sample[column].is_nan()).collect();
        for ((value, mean), &spread) in sample.iter_mut().zip(&self.mean).zip(&self.spread) {
            *value = if value.is_nan() || spread == 0.0 { 0.0 } else { (*value - mean) / spread };
        }
        if gaps.is_empty() || rank == 0 {
            return (gaps, Matrix::zeros(0, 0));
        }

        let mut scores = vec![0.0; rank];
        for (&value, loadings) in sample.iter().zip(&self.loadings) {
            add_scaled(&mut scores, value, loadings);
        }
        let gain = gain(Matrix::from_fn(gaps.len(), rank, |gap, axis| self.loadings[gaps[gap]][axis]));
        for (place, &gap) in gaps.iter().enumerate() {
            sample[gap] = (0..rank).map(|axis| gain[(place, axis)] * scores[axis]).sum();
        }
        (gaps, gain)
    }

    /// Fills the `samples`, which are columns, by the present fit. Then moves the mean, and gives the next fit.
    fn step(&mut self, samples: &Matrix, fit: &Fit) -> Result<Fit> {
        let ((columns, count), rank) = (samples.shape(), fit.axes.ncols());
        let roots = fit.signal_roots();
        let mut filled = samples.clone();
        // A filled value is less spread than the true one. These make up for that: in the product with the axes, and
        // in the trace.
        let (mut unseen, mut unseen_trace) = (Matrix::zeros(columns, rank), 0.0);
        for sample in 0..count {
            let (gaps, gain) = self.complete(filled.col_as_slice_mut(sample));
            for (place, &gap) in gaps.iter().enumerate() {
                let own: Vec<f64> = gain.row(place).iter().copied().collect();
                unseen_trace += fit.noise * (1.0 + dot(&own, &self.loadings[gap]));
                for axis in 0..rank {
                    unseen[(gap, axis)] += fit.noise * own[axis] / roots[axis];
                }
            }
        }

        let shift = column_means(filled.transpose());
        for ((mean, spread), shift) in self.mean.iter_mut().zip(&self.spread).zip(&shift) {
            *mean += spread * shift;
        }
        let centred = shifted(filled.transpose(), &shift);
        let product = (centred.transpose() * (&centred * &fit.axes) + unseen) * (count as f64).recip();
        let Svd { left: axes, values: variances, .. } = Svd::of(product.as_ref())?;
        let rest = (centred.squared_norm_l2() + unseen_trace) / count as f64 - variances.iter().sum::<f64>();
        Ok(Fit { axes, variances, noise: (rest / (columns - rank) as f64).max(LEAST_NOISE) })
    }
}

/// The variances along some orthonormal axes, and that in every other direction.
struct Fit {
    axes: Matrix,
    variances: Vec<f64>,
    noise: f64,
}

impl Fit {
    /// The root of the share of each axis's variance that is not noise.
    fn signal_roots(&self) -> Vec<f64> {
        self.variances.iter().map(|variance| (1.0 - self.noise / variance).max(LEAST_SIGNAL).sqrt()).collect()
    }

    fn loadings(&self) -> Vec<Vec<f64>> {
        let roots = self.signal_roots();
        self.axes.row_iter().map(|row| row.iter().zip(&roots).map(|(entry, root)| entry * root).collect()).collect()
    }

    fn is_near(&self, other: &Self) -> bool {
        let mut pairs = self.variances.iter().zip(&other.variances).chain([(&self.noise, &other.noise)]);
        pairs.all(|(own, other)| (own - other).abs() <= TOLERANCE * own.max(LEAST_NOISE))
    }
}

/// (I - AA′)⁻¹A, which is A(I - A′A)⁻¹, by whichever system is the smaller.
fn gain(loadings: Matrix) -> Matrix {
    if loadings.nrows() > loadings.ncols() {
        return gain(loadings.transpose().to_owned()).transpose().to_owned();
    }
    let system = Matrix::identity(loadings.nrows(), loadings.nrows()) - &loadings * loadings.transpose();
    // Only loadings that were not learned here can fail, and the mean then stands.
    match system.llt(Side::Lower) {
        Ok(factor) => factor.solve(&loadings),
        Err(_) => Matrix::zeros(loadings.nrows(), loadings.ncols()),
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    fn normals(purpose: &str, rows: usize, columns: usize) -> Matrix {
        let values = random::normals(&mut random::stream(0, purpose), rows * columns);
        MatrixRef::from_column_major_slice(&values, rows, columns).to_owned()
    }

    fn with_gaps(whole: &Matrix, share: f64) -> Matrix {
        let mut generator = random::stream(0, "gaps");
        Matrix::from_fn(whole.nrows(), whole.ncols(), |i, j| {
            if generator.random_bool(share) { f64::NAN } else { whole[(i, j)] }
        })
    }

    fn learned(rows: &Matrix) -> Imputer {
        Imputer::learn(rows.as_ref(), vec![0.0; rows.ncols()], vec![1.0; rows.ncols()]).unwrap()
    }

    #[test]
    fn rows_on_a_plane_get_their_values_back_however_wide_they_are() {
        for (rows, columns) in [(400, 12), (60, 300)] {
            let whole = normals("scores", rows, 3) * normals("axes", 3, columns) + Matrix::full(rows, columns, 2.0);
            let mut filled = with_gaps(&whole, 0.15);
            learned(&filled).fill(&mut filled);
            assert!((&filled - &whole).norm_max() < 1e-3, "{}", (filled - whole).norm_max());
        }
    }

    #[test]
    fn a_gap_gets_the_regression_on_the_other_columns() {
        // With a correlation of 0.6 and equal variances, the expected second value is 0.6 of the first.
        let whole = normals("pairs", 20_000, 2) * faer::mat![[1.0, 0.6], [0.0, 0.8]];
        let mut row = faer::mat![[2.0, f64::NAN]];
        learned(&with_gaps(&whole, 0.3)).fill(&mut row);
        assert!(row[(0, 0)] == 2.0 && (row[(0, 1)] - 1.2).abs() < 0.06, "{row:?}");
    }
}
