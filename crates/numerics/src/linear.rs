//! The closed forms of the linear problem. `decay` is what each of encoder and decoder bears.

use crate::{Matrix, Spectrum};

/// The encoder A = B′ of the critical point whose `units` hold the `chosen` eigenvectors, counted from 0.
///
/// Units past `chosen` are zero, and so are those whose eigenvalue is below the decay.
pub fn critical_encoder(spectrum: &Spectrum, units: usize, chosen: &[usize], decay: f64) -> Matrix {
    let length = |index: usize| (1.0 - decay / spectrum.eigenvalues[index]).max(0.0).sqrt();
    Matrix::from_fn(units, spectrum.vectors.nrows(), |unit, input| {
        chosen.get(unit).map_or(0.0, |&index| length(index) * spectrum.vectors[(input, index)])
    })
}

/// The least objective of a linear autoassociator with one hidden layer of that many `units`.
pub fn least_objective(spectrum: &Spectrum, units: usize, decay: f64) -> f64 {
    let of_mode = |&eigenvalue: &f64| {
        if eigenvalue > decay { decay * (1.0 - 0.5 * decay / eigenvalue) } else { 0.5 * eigenvalue }
    };
    spectrum.floor(units) + spectrum.eigenvalues.iter().take(units).map(of_mode).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TrainingData;

    #[test]
    fn the_leading_critical_point_has_the_least_objective() {
        let rows = Matrix::from_fn(7, 3, |i, j| ((3 * i + j * j) % 5) as f64 - j as f64);
        let data = TrainingData::new(rows.clone(), None);
        let spectrum = data.spectrum(false).unwrap();
        for decay in [0.0, 2.0, 1.1 * spectrum.eigenvalues[1]] {
            let objective = |chosen: &[usize]| {
                let encoder = critical_encoder(spectrum, 2, chosen, decay);
                let residuals = &rows * encoder.transpose() * &encoder - &rows;
                0.5 * residuals.squared_norm_l2() + decay * encoder.squared_norm_l2()
            };
            let least = least_objective(spectrum, 2, decay);
            assert!((objective(&[0, 1]) - least).abs() < 1e-12 && objective(&[1, 2]) > least + 1.0);
        }
    }
}
