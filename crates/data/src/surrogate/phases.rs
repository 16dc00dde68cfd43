//! Gaussian surrogates, by random phases that all columns share (Prichard and Theiler, 1994).
//!
//! Every step is an orthogonal map of the rows that keeps their mean, so the covariance is kept exactly.

use std::f64::consts::TAU;

use autoassoc_api::random::Generator;
use autoassoc_api::{Matrix, MatrixRef};
use autoassoc_numerics::linalg::{add_scaled, dot, mean, norm};
use rand::Rng;
use rand::seq::SliceRandom;
use rustfft::num_complex::Complex64;

use super::dependence::Dependence;
use super::fourier::Fourier;

/// The rows with random phases within each segment, and with the segments' means randomised among themselves.
pub fn randomised(rows: MatrixRef, dependence: &Dependence, generator: &mut Generator) -> Matrix {
    let segments = &dependence.segments;
    let within: Vec<Rotation> =
        segments.iter().map(|segment| Rotation::draw(segment.len(), dependence.is_ordered, generator)).collect();
    let between = Between::draw(segments.iter().map(ExactSizeIterator::len), generator);

    let (mut fourier, mut drawn) = (Fourier::new(), rows.to_owned());
    for column in 0..drawn.ncols() {
        let values = drawn.col_as_slice_mut(column);
        // Rounding would give a constant some variance, which scaling would then blow up.
        if values.iter().all(|value| *value == values[0]) {
            continue;
        }
        let means: Vec<f64> = segments.iter().map(|segment| mean(&values[segment.clone()])).collect();
        let moved = between.apply(&means, &mut fourier);
        for (index, segment) in segments.iter().enumerate() {
            let values = &mut values[segment.clone()];
            values.iter_mut().for_each(|value| *value -= means[index]);
            within[index].apply(values, &mut fourier);
            values.iter_mut().for_each(|value| *value += moved[index]);
        }
    }
    drawn
}

/// One random phase for each frequency of some values.
struct Rotation {
    /// Values without an order are shuffled first. Sorted by class, they would have slow waves that the phases keep.
    order: Vec<usize>,
    factors: Vec<Complex64>,
}

impl Rotation {
    fn draw(count: usize, is_ordered: bool, generator: &mut Generator) -> Self {
        let mut order: Vec<usize> = (0..count).collect();
        if !is_ordered {
            order.shuffle(generator);
        }
        let mut factors = vec![Complex64::ONE; count];
        for frequency in 1..count.div_ceil(2) {
            let (sine, cosine) = libm::sincos(TAU * generator.random::<f64>());
            factors[frequency] = Complex64::new(cosine, sine);
            factors[count - frequency] = Complex64::new(cosine, -sine);
        }
        // The highest frequency of an even count is real, and has only a sign.
        if count.is_multiple_of(2) && generator.random() {
            factors[count / 2] = -Complex64::ONE;
        }
        Self { order, factors }
    }

    fn apply(&self, values: &mut [f64], fourier: &mut Fourier) {
        let ordered: Vec<f64> = self.order.iter().map(|&place| values[place]).collect();
        values.copy_from_slice(&ordered);
        fourier.filter(values, |frequency| self.factors[frequency]);
    }
}

/// A [`Rotation`] of the segments' means, in which each counts by its number of rows.
struct Between {
    /// The root of each segment's number of rows.
    weights: Vec<f64>,
    /// The normal of the reflection that swaps the direction of the weights with the one that a rotation keeps.
    mirror: Vec<f64>,
    rotation: Rotation,
}

impl Between {
    fn draw(sizes: impl Iterator<Item = usize>, generator: &mut Generator) -> Self {
        let weights: Vec<f64> = sizes.map(|size| (size as f64).sqrt()).collect();
        let (length, count) = (norm(&weights), weights.len());
        // A sum, and not a difference, which would vanish for equal sizes. The sign that it costs is undone with it.
        let mirror = weights.iter().map(|weight| weight / length + (count as f64).sqrt().recip()).collect();
        Self { weights, mirror, rotation: Rotation::draw(count, false, generator) }
    }

    fn apply(&self, means: &[f64], fourier: &mut Fourier) -> Vec<f64> {
        let reflect = |values: &mut [f64]| {
            let along = dot(values, &self.mirror) / dot(&self.mirror, &self.mirror);
            add_scaled(values, -2.0 * along, &self.mirror);
        };
        let mut weighted: Vec<f64> = means.iter().zip(&self.weights).map(|(mean, weight)| mean * weight).collect();
        reflect(&mut weighted);
        self.rotation.apply(&mut weighted, fourier);
        reflect(&mut weighted);
        weighted.iter().zip(&self.weights).map(|(value, weight)| value / weight).collect()
    }
}
