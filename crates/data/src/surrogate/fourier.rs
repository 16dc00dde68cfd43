//! A column's spectrum along the rows.

use autoassoc_api::MatrixRef;
use autoassoc_numerics::linalg::{add_scaled, dot};
use rustfft::FftPlannerScalar;
use rustfft::num_complex::Complex64;

/// Fourier transforms of any length. They use no SIMD, so that their bits do not depend on the processor's.
pub struct Fourier(FftPlannerScalar<f64>);

impl Fourier {
    pub fn new() -> Self {
        Self(FftPlannerScalar::new())
    }

    pub fn spectrum(&mut self, values: &[f64]) -> Vec<Complex64> {
        let mut spectrum: Vec<Complex64> = values.iter().map(Complex64::from).collect();
        self.0.plan_fft_forward(values.len()).process(&mut spectrum);
        spectrum
    }

    /// Multiplies each frequency's coefficient by its `factor`, which for frequency n − k must be the conjugate of k's.
    pub fn filter(&mut self, values: &mut [f64], factor: impl Fn(usize) -> Complex64) {
        let (mut spectrum, count) = (self.spectrum(values), values.len());
        spectrum.iter_mut().enumerate().for_each(|(frequency, coefficient)| *coefficient *= factor(frequency));
        self.0.plan_fft_inverse(count).process(&mut spectrum);
        values.iter_mut().zip(spectrum).for_each(|(value, filtered)| *value = filtered.re / count as f64);
    }
}

/// How many equally strong frequencies would concentrate the power as these rows do, with all columns counting alike.
pub fn effective_frequencies(rows: MatrixRef) -> f64 {
    let (mut fourier, mut pooled) = (Fourier::new(), vec![0.0; rows.nrows() / 2]);
    for column in rows.col_iter() {
        // About the first value, so that a constant has no power at all.
        let spectrum = fourier.spectrum(&column.iter().map(|value| value - column[0]).collect::<Vec<f64>>());
        let power: Vec<f64> = spectrum[1..=pooled.len()].iter().map(Complex64::norm_sqr).collect();
        let total: f64 = power.iter().sum();
        if total.is_normal() {
            add_scaled(&mut pooled, total.recip(), &power);
        }
    }
    pooled.iter().sum::<f64>().powi(2) / dot(&pooled, &pooled)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use autoassoc_api::Matrix;

    use super::*;

    #[test]
    fn three_waves_are_three_frequencies() {
        let rows = Matrix::from_fn(90, 3, |row, column| 5.0 + (TAU * (row * (2 + column)) as f64 / 90.0).sin());
        assert!((effective_frequencies(rows.as_ref()) - 3.0).abs() < 1e-12);
    }
}
