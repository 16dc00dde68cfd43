//! The best linear maps from inputs to targets through a bottleneck, at every width at once.

use crate::linalg::{Svd, column_means, shifted};
use crate::{Matrix, MatrixRef, Result, Spectrum, TrainingData};

/// Directions of the inputs below this share of the largest singular value are rounding.
const NEGLIGIBLE: f64 = 1e-12;

/// y = ȳ + B A′(x − x̄), with the columns of A and B in order, so that the first p are the best through p codes.
pub struct ReducedRank {
    input_centre: Vec<f64>,
    target_centre: Vec<f64>,
    encoder: Matrix,
    /// Its columns are orthonormal.
    decoder: Matrix,
}

impl ReducedRank {
    /// Principal component analysis, which is the best such map from rows to themselves.
    pub fn principal(spectrum: &Spectrum) -> Self {
        Self {
            input_centre: spectrum.centre.clone(),
            target_centre: spectrum.centre.clone(),
            encoder: spectrum.vectors.clone(),
            decoder: spectrum.vectors.clone(),
        }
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
            Ok(Self { input_centre: centre(data.inputs()), target_centre: centre(data.targets()), encoder, decoder })
        };
        ridges.iter().map(fit).collect()
    }

    /// The outputs less the targets, through that many codes, or all that there are.
    pub fn residuals(&self, inputs: MatrixRef, targets: MatrixRef, codes: usize) -> Matrix {
        let codes = codes.min(self.decoder.ncols());
        let encoded = shifted(inputs, &self.input_centre) * self.encoder.subcols(0, codes);
        encoded * self.decoder.subcols(0, codes).transpose() - shifted(targets, &self.target_centre)
    }

    /// As [`costs`](Self::costs), counting each squared error as often as `weights` says.
    pub fn weighted_costs(&self, inputs: MatrixRef, targets: MatrixRef, weights: MatrixRef) -> Vec<f64> {
        let cost = |residuals: &Matrix| {
            let mut sum = 0.0;
            faer::zip!(residuals, weights).for_each(|faer::unzip!(error, weight)| sum += weight * error * error);
            0.5 * sum
        };
        let codes = shifted(inputs, &self.input_centre) * &self.encoder;
        let mut residuals = shifted(targets, &self.target_centre);
        let mut costs = vec![cost(&residuals)];
        for (code, axis) in codes.col_iter().zip(self.decoder.col_iter()) {
            residuals -= code * axis.transpose();
            costs.push(cost(&residuals));
        }
        costs
    }

    /// ½‖Y − targets‖² through 0, 1, 2, … codes, up to all that there are.
    pub fn costs(&self, inputs: MatrixRef, targets: MatrixRef) -> Vec<f64> {
        let targets = shifted(targets, &self.target_centre);
        let wanted = &targets * &self.decoder;
        let errors = shifted(inputs, &self.input_centre) * &self.encoder - &wanted;
        // Summed from the last code back, so that a small cost is no difference of large ones.
        let mut cost =
            0.5 * ((targets - &wanted * self.decoder.transpose()).squared_norm_l2() + errors.squared_norm_l2());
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
            for fit in [regression, ReducedRank::principal(spectrum)] {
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
        let centred = shifted(inputs.as_ref(), &fit.input_centre);
        let (encoder, decoder) = (fit.encoder.subcols(0, 2), fit.decoder.subcols(0, 2));
        let residuals = fit.residuals(inputs.as_ref(), targets.as_ref(), 2);
        let decay = 0.2 * centred.squared_norm_l2() / 5.0;
        let gradient = centred.transpose() * &residuals + encoder * decoder.transpose() * decay;
        assert!((&gradient * decoder).norm_max() < 1e-10 && (gradient.transpose() * encoder).norm_max() < 1e-10);
        let cost = fit.costs(inputs.as_ref(), targets.as_ref())[2];
        assert!((cost - 0.5 * residuals.squared_norm_l2()).abs() < 1e-10);
    }
}
