//! The best linear maps from inputs to targets through a bottleneck, at every width at once.

use std::sync::Arc;

use crate::linalg::{Svd, add_scaled, blocks_of, column_means, shifted};
use crate::{Matrix, MatrixRef, Result, Spectrum, TrainingData};

/// Directions of the inputs below this share of the largest singular value are rounding.
const NEGLIGIBLE: f64 = 1e-12;

/// y = ȳ + B A′(x − x̄), with the columns of A and B in order, so that the first p are the best through p codes.
pub struct ReducedRank(Maps);

enum Maps {
    /// A and B are both its vectors, which on wide data are too large to copy.
    Principal(Arc<Spectrum>),
    Regression {
        encoder: Affine,
        decoder: Affine,
    },
}

/// A centre, and a matrix with a column for each code. The decoder's columns are orthonormal.
type Affine = (Vec<f64>, Matrix);

impl ReducedRank {
    /// Principal component analysis, which is the best such map from rows to themselves.
    pub fn principal(data: &TrainingData, is_centred: bool) -> Result<Self> {
        Ok(Self(Maps::Principal(data.shared_spectrum(is_centred)?.clone())))
    }

    /// Reduced-rank regression (Izenman, 1975) for data that has targets of its own, once for each of the `ridges`.
    ///
    /// A ridge r adds ½ r λ ‖BA′‖² to the cost, where λ is the mean eigenvalue of X′X, so it has no units.
    pub fn regressions(data: &TrainingData, is_centred: bool, ridges: &[f64]) -> Result<Vec<Self>> {
        let inputs = data.inputs().ncols();
        // The factor's first row carries the means, and the rest is the centred data's factor.
        let (of_inputs, of_targets) = data.factor().get(usize::from(is_centred).., 1..).split_at_col(inputs);
        let svd = Svd::of(of_inputs)?;
        let rank = svd.rank(NEGLIGIBLE);
        let reached = svd.left.subcols(0, rank).transpose() * of_targets;
        let centre = |rows: MatrixRef| if is_centred { column_means(rows) } else { vec![0.0; rows.ncols()] };
        let fit = |ridge: &f64| {
            let decay = ridge * of_inputs.squared_norm_l2() / inputs as f64;
            let scaled = |power: f64| {
                let factor = |value: f64| value / (value * value + decay).powf(power);
                Matrix::from_fn(rank, reached.ncols(), |axis, target| {
                    factor(svd.values[axis]) * reached[(axis, target)]
                })
            };
            let decoder = Svd::of(scaled(0.5).as_ref())?.right;
            let encoder = svd.right.subcols(0, rank) * (scaled(1.0) * &decoder);
            let (encoder, decoder) = ((centre(data.inputs()), encoder), (centre(data.targets()), decoder));
            Ok(Self(Maps::Regression { encoder, decoder }))
        };
        ridges.iter().map(fit).collect()
    }

    /// The inputs' centre x̄, and A.
    fn encoder(&self) -> (&[f64], MatrixRef<'_>) {
        match &self.0 {
            Maps::Principal(_) => self.decoder(),
            Maps::Regression { encoder: (centre, matrix), .. } => (centre, matrix.as_ref()),
        }
    }

    /// The targets' centre ȳ, and B.
    pub fn decoder(&self) -> (&[f64], MatrixRef<'_>) {
        match &self.0 {
            Maps::Principal(spectrum) => (&spectrum.centre, spectrum.vectors.as_ref()),
            Maps::Regression { decoder: (centre, matrix), .. } => (centre, matrix.as_ref()),
        }
    }

    /// That many codes of each row, or all that there are.
    pub fn encode(&self, inputs: MatrixRef, codes: usize) -> Matrix {
        let (centre, encoder) = self.encoder();
        shifted(inputs, centre) * encoder.subcols(0, codes.min(encoder.ncols()))
    }

    /// The outputs less the targets, through that many codes, or all that there are.
    pub fn residuals(&self, inputs: MatrixRef, targets: MatrixRef, codes: usize) -> Matrix {
        let (encoded, (centre, decoder)) = (self.encode(inputs, codes), self.decoder());
        &encoded * decoder.subcols(0, encoded.ncols()).transpose() - shifted(targets, centre)
    }

    /// As [`costs`](Self::costs), counting each squared error as often as `weights` says.
    pub fn weighted_costs(&self, inputs: MatrixRef, targets: MatrixRef, weights: MatrixRef) -> Vec<f64> {
        let cost = |residuals: &Matrix| {
            let mut sum = 0.0;
            faer::zip!(residuals, weights).for_each(|faer::unzip!(error, weight)| sum += weight * error * error);
            0.5 * sum
        };
        let (codes, (centre, decoder)) = (self.encode(inputs, usize::MAX), self.decoder());
        let mut residuals = shifted(targets, centre);
        let mut costs = vec![cost(&residuals)];
        for (code, axis) in codes.col_iter().zip(decoder.col_iter()) {
            residuals -= code * axis.transpose();
            costs.push(cost(&residuals));
        }
        costs
    }

    /// ½‖Y − targets‖² through 0, 1, 2, … codes, up to all that there are.
    pub fn costs(&self, inputs: MatrixRef, targets: MatrixRef) -> Vec<f64> {
        let mut costs = vec![0.0; self.decoder().1.ncols() + 1];
        for rows in blocks_of(targets) {
            add_scaled(&mut costs, 1.0, &self.block_costs(inputs.get(rows.clone(), ..), targets.get(rows, ..)));
        }
        costs
    }

    fn block_costs(&self, inputs: MatrixRef, targets: MatrixRef) -> Vec<f64> {
        let (centre, decoder) = self.decoder();
        let targets = shifted(targets, centre);
        let wanted = &targets * decoder;
        let errors = self.encode(inputs, usize::MAX) - &wanted;
        // Summed from the last code back, so that a small cost is no difference of large ones.
        let mut cost = 0.5 * ((targets - &wanted * decoder.transpose()).squared_norm_l2() + errors.squared_norm_l2());
        let mut costs = vec![cost];
        for (wanted, error) in wanted.col_iter().zip(errors.col_iter()).rev() {
            cost += 0.5 * (wanted.squared_norm_l2() - error.squared_norm_l2());
            costs.push(cost);
        }
        costs.reverse();
        costs
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random;

    fn drawn(purpose: &str, rows: usize, columns: usize) -> Matrix {
        let values = random::normals(&mut random::stream(0, purpose), rows * columns);
        Matrix::from_fn(rows, columns, |i, j| 3.0 + (1 + j) as f64 * values[i * columns + j])
    }

    #[test]
    fn the_regression_of_rows_on_themselves_is_pca() {
        let rows = drawn("rows", 30, 4);
        let data = TrainingData::new(rows.clone(), Some(rows.clone()));
        for is_centred in [true, false] {
            let spectrum = data.spectrum(is_centred).unwrap();
            let regression = ReducedRank::regressions(&data, is_centred, &[0.0]).unwrap().remove(0);
            for fit in [regression, ReducedRank::principal(&data, is_centred).unwrap()] {
                let costs = fit.costs(rows.as_ref(), rows.as_ref());
                assert!((0..=4).all(|codes| (costs[codes] - spectrum.floor(codes)).abs() < 1e-10), "{costs:?}");
            }
        }
    }

    #[test]
    fn a_ridge_regression_is_stationary_in_both_of_its_factors() {
        let (inputs, targets) = (drawn("inputs", 30, 5), drawn("targets", 30, 3));
        let data = TrainingData::new(inputs.clone(), Some(targets.clone()));
        let fit = ReducedRank::regressions(&data, true, &[0.2]).unwrap().remove(0);
        let centred = shifted(inputs.as_ref(), fit.encoder().0);
        let (encoder, decoder) = (fit.encoder().1.subcols(0, 2), fit.decoder().1.subcols(0, 2));
        let residuals = fit.residuals(inputs.as_ref(), targets.as_ref(), 2);
        let decay = 0.2 * centred.squared_norm_l2() / 5.0;
        let gradient = centred.transpose() * &residuals + encoder * decoder.transpose() * decay;
        assert!((&gradient * decoder).norm_max() < 1e-10 && (gradient.transpose() * encoder).norm_max() < 1e-10);
        let cost = fit.costs(inputs.as_ref(), targets.as_ref())[2];
        assert!((cost - 0.5 * residuals.squared_norm_l2()).abs() < 1e-10);
    }
}
