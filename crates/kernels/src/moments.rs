//! The sums from which the best output layer follows.

use autoassoc_api::{Layer, Matrix, Moments};
use autoassoc_numerics::linalg::{add_scaled, scale};

use crate::Number;
use crate::blocks::Block;
use crate::loss::Wanted;
use crate::outer_sum::{OuterSum, add_dots};
use crate::pass::Pass;

/// With G the last hidden outputs less a shift and D the targets: G′G, G′D, G′1 and D′1, each row by row.
pub struct MomentSums<T> {
    gram: OuterSum<T>,
    cross: OuterSum<T>,
}

/// How many sums there are for that output layer.
pub fn count(output: &Layer) -> usize {
    (output.inputs + 1) * (output.inputs + output.outputs)
}

fn divide<'a, T>(output: &Layer, sums: &'a mut [T]) -> [&'a mut [T]; 4] {
    let (products, means) = sums.split_at_mut(output.inputs * (output.inputs + output.outputs));
    let ((gram, cross), (hidden, targets)) =
        (products.split_at_mut(output.inputs * output.inputs), means.split_at_mut(output.inputs));
    [gram, cross, hidden, targets]
}

/// The last hidden outputs of the block's first row, per unit of bias.
///
/// A sigmoid in its linear range is ½ plus a little. Sums about a typical row keep the little.
pub fn shift(pass: &mut Pass<f64>, params: &[f64], block: Block<f64>) -> Vec<f64> {
    let (last, units) = (pass.network.last(), pass.network.dense.last().inputs);
    if pass.network.dense.last().bias.is_none() {
        return vec![0.0; units];
    }
    pass.forward(params, block, last, Wanted::Objective);
    (0..units).map(|unit| pass.layers[last - 1].outputs[unit * block.width] / block.ones[0]).collect()
}

impl<T: Number> MomentSums<T> {
    pub fn new(output: &Layer) -> Self {
        Self { gram: OuterSum::new(output.inputs, output.inputs), cross: OuterSum::new(output.inputs, output.outputs) }
    }

    pub fn add(&mut self, pass: &mut Pass<T>, params: &[T], shift: &[T], block: Block<T>, sums: &mut [T]) {
        let (last, width) = (pass.network.last(), block.width);
        pass.forward(params, block, last, Wanted::Objective);
        let hidden = &mut pass.layers[last - 1].outputs[..shift.len() * width];
        for (line, &shift) in hidden.chunks_exact_mut(width).zip(shift) {
            line.iter_mut().zip(block.ones).for_each(|(output, &one)| *output -= shift * one);
        }
        block.clear_padding(hidden);
        let [gram, cross, hidden_sums, target_sums] = divide(pass.network.dense.last(), sums);
        self.gram.add(gram, hidden, hidden, block);
        self.cross.add(cross, hidden, block.targets, block);
        add_dots(hidden_sums, (1, 0), hidden, block.ones, width);
        add_dots(target_sums, (1, 0), block.targets, block.ones, width);
    }

    pub fn drain_into(&mut self, output: &Layer, sums: &mut [T]) {
        let [gram, cross, ..] = divide(output, sums);
        self.gram.drain_into(gram);
        self.cross.drain_into(cross);
    }
}

/// The centred moments, from the sums over that many rows.
pub fn centre(output: &Layer, mut shift: Vec<f64>, sums: &mut [f64], rows: f64) -> Moments {
    let (units, targets) = (output.inputs, output.outputs);
    let [gram, cross, offset, target_mean] = divide(output, sums);
    for means in [&mut *offset, &mut *target_mean] {
        scale(means, if output.bias.is_some() { 1.0 / rows } else { 0.0 });
    }
    add_scaled(&mut shift, 1.0, offset);
    Moments {
        gram: Matrix::from_fn(units, units, |i, j| gram[i * units + j] - rows * offset[i] * offset[j]),
        cross: Matrix::from_fn(units, targets, |i, j| cross[i * targets + j] - rows * offset[i] * target_mean[j]),
        hidden_mean: shift,
        target_mean: target_mean.to_vec(),
    }
}
