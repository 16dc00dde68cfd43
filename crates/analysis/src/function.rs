//! What a network computes, in a form that two networks on the same data can be compared by.

use autoassoc_api::{Matrix, Trained, random};
use autoassoc_numerics::linalg::{centred_if, take_rows};
use rand::Rng;

/// The training rows on which networks are compared.
const PROBES: usize = 256;
/// The numbers in a sketch. Its distances are right to about an eighth.
const SKETCH: usize = 32;
/// Outputs that vary by less than this share of the targets' variation do not depend on the input.
const CONSTANT: f64 = 1e-3;

fn probe_rows(run: &Trained) -> Vec<usize> {
    random::sample_rows(run.data().rows(), PROBES)
}

/// A random sample of the training inputs, which is the same for every run on them.
pub fn probes(run: &Trained) -> Matrix {
    take_rows(run.data().inputs(), &probe_rows(run))
}

/// The outputs on the probes, scaled so that a distance between two is an RMS over that of the data.
pub fn outputs(run: &Trained) -> Matrix {
    let outputs = run.model.infer(&run.params, probes(run).as_ref()).output;
    let size = run.data().target_rms() * ((outputs.nrows() * outputs.ncols()) as f64).sqrt();
    outputs * size.recip()
}

/// A few sums of the [`outputs`] under random signs, which keep their distances and are small enough to store.
pub fn sketch(run: &Trained) -> Vec<f64> {
    let (mut sums, mut generator) = (vec![0.0; SKETCH], random::stream(0, "sketch"));
    for &value in outputs(run).col_iter().flat_map(|column| column.iter()) {
        sums[generator.random_range(0..SKETCH)] += if generator.random() { value } else { -value };
    }
    sums
}

/// Whether the network gives every row the same output, although their targets differ.
pub fn is_constant(run: &Trained) -> bool {
    let variation = |rows: Matrix| centred_if(true, rows.as_ref()).norm_l2();
    let wanted = variation(take_rows(run.data().targets(), &probe_rows(run)));
    let given = variation(run.model.infer(&run.params, probes(run).as_ref()).output);
    wanted > f64::EPSILON.sqrt() * run.data().target_rms() && given < CONSTANT * wanted
}
