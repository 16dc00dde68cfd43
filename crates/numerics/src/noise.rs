//! Corruption of a batch's inputs, fast enough to draw afresh at every step.

use std::sync::LazyLock;

use crate::Real;

/// Input noise for one batch. Every engine and every machine draws the same from one `key`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    /// The deviation of the normal noise that is added to each input.
    pub deviation: f64,
    /// The chance that an input is then set to 0.
    pub masking: f64,
    /// Decides the draws.
    pub key: u64,
}

const QUANTILE_BITS: u32 = 12;

/// Evenly spaced quantiles of the normal distribution, scaled to deviation 1. Picking one is several times faster
/// than an exact draw, which would take a fifth of a small network's step.
static QUANTILES: LazyLock<[f32; 1 << QUANTILE_BITS]> = LazyLock::new(|| {
    let count = f64::from(1 << QUANTILE_BITS);
    let quantiles: [f64; 1 << QUANTILE_BITS] = std::array::from_fn(|index| {
        let newton = |x: f64, _| {
            let excess = 0.5 * libm::erfc(-x / std::f64::consts::SQRT_2) - (index as f64 + 0.5) / count;
            x - excess * std::f64::consts::TAU.sqrt() * libm::exp(0.5 * x * x)
        };
        (0..16).fold(0.0, newton)
    });
    let deviation = crate::linalg::norm(&quantiles) / count.sqrt();
    quantiles.map(|quantile| (quantile / deviation) as f32)
});

impl Noise {
    /// Whether it leaves the inputs as they are.
    pub fn is_none(&self) -> bool {
        self.deviation == 0.0 && self.masking == 0.0
    }

    /// Corrupts the inputs of the row at `position` in its batch.
    pub fn apply<T: Real>(&self, position: usize, inputs: &mut [T]) {
        let mut state = mix(self.key ^ mix(position as u64));
        if self.deviation > 0.0 {
            let (deviation, quantiles) = (T::of(self.deviation), &*QUANTILES);
            with_draws(&mut state, inputs, |input, draw| {
                *input += deviation * T::of(quantiles[usize::from(draw >> (u16::BITS - QUANTILE_BITS))].into());
            });
        }
        if self.masking > 0.0 {
            let limit = (self.masking * 65_536.0).round() as u32;
            with_draws(&mut state, inputs, |input, draw| *input *= T::of(f64::from(u32::from(draw) >= limit)));
        }
    }
}

/// Gives each input 16 random bits, from the generator SplitMix64.
#[inline(always)]
fn with_draws<T>(state: &mut u64, inputs: &mut [T], change: impl Fn(&mut T, u16)) {
    for inputs in inputs.chunks_mut(4) {
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = mix(*state);
        inputs.iter_mut().enumerate().for_each(|(index, input)| change(input, (bits >> (16 * index)) as u16));
    }
}

#[inline(always)]
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{dot, mean};

    fn corrupted(noise: Noise, position: usize, start: f64) -> Vec<f64> {
        let mut inputs = vec![start; 100_001];
        noise.apply(position, &mut inputs);
        inputs
    }

    #[test]
    fn noise_has_the_moments_of_a_normal_and_is_fresh_for_each_row_and_batch() {
        let noise = Noise { deviation: 2.0, masking: 0.0, key: 1 };
        let (draws, count) = (corrupted(noise, 0, 0.0), 100_001_f64);
        let moment = |power| mean(&draws.iter().map(|draw| (draw / 2.0).powi(power)).collect::<Vec<_>>());
        // Each within four standard errors.
        for (power, expected, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
            assert!((moment(power) - expected).abs() < 4.0 * (variance / count).sqrt(), "{power}");
        }
        for other in [&corrupted(noise, 1, 0.0)[..], &corrupted(Noise { key: 2, ..noise }, 0, 0.0), &draws[1..]] {
            assert!(dot(&draws[..100_000], &other[..100_000]).abs() / 4.0 < 4.0 * count.sqrt());
        }
    }

    #[test]
    fn masking_zeroes_its_share_and_leaves_the_rest() {
        let inputs = corrupted(Noise { deviation: 0.0, masking: 0.3, key: 1 }, 0, 1.0);
        assert!(inputs.iter().all(|&input| input == 0.0 || input == 1.0));
        assert!((mean(&inputs) - 0.7).abs() < 4.0 * (0.21_f64 / 1e5).sqrt());
    }
}
