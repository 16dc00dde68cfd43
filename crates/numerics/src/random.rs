//! Generators that belong to one run and one purpose, so that no draw depends on another.

use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

/// The generator behind every random choice.
pub type Generator = rand_chacha::ChaCha8Rng;

/// An independent stream for each pair of seed and purpose.
pub fn stream(seed: u64, purpose: &str) -> Generator {
    let digest = blake3::Hasher::new().update(&seed.to_le_bytes()).update(purpose.as_bytes()).finalize();
    Generator::from_seed(*digest.as_bytes())
}

/// One standard normal number, the same on every machine.
pub fn normal(generator: &mut Generator) -> f64 {
    // Beyond 3.65 the sampler takes the system's logarithm, whose last bit depends on the processor and the C library.
    const TAIL: f64 = 3.6;
    let value: f64 = StandardNormal.sample(generator);
    if value.abs() > TAIL { f64::from(value as f32) } else { value }
}

/// `count` standard normal numbers.
pub fn normals(generator: &mut Generator, count: usize) -> Vec<f64> {
    (0..count).map(|_| normal(generator)).collect()
}

/// `count` of `rows` row numbers, ascending and always the same: one from each of that many equal stretches.
pub fn sample_rows(rows: usize, count: usize) -> Vec<usize> {
    // Even spacing alone could fall in step with a period of the data.
    let (count, mut generator) = (count.min(rows), stream(0, "sample of rows"));
    (0..count).map(|index| generator.random_range(index * rows / count..(index + 1) * rows / count)).collect()
}
