//! One thread's passes over a chunk of blocks.

use std::ops::Range;

use autoassoc_api::{Dense, Evaluation, Layer, Loss};

use crate::blocks::{Block, Blocks};
use crate::loss::{Curvature, Outputs, is_quadratic, score};
use crate::narrow::{self, NarrowLayer};
use crate::outer_sum::OuterSum;
use crate::product::{Onto, Strided, multiply};
use crate::simd::{Buffer, vectorised};

/// What a sweep over the rows adds up.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Gradient,
    /// The curvature times this direction.
    Product(&'a [f64], Curvature),
    /// With G the last hidden outputs less this shift: G′G, G′D, G′1 and D′1, each row by row.
    Moments(&'a [f64]),
}

/// One layer's lines for a block, and its running sums for a chunk.
struct Lines {
    outputs: Buffer,
    slopes: Buffer,
    /// The objective's derivatives by the activations. The output layer keeps them in `outputs`.
    deltas: Buffer,
    weight_sum: OuterSum,
    bias_sum: OuterSum,
}

/// A layer's rates of change along a direction.
struct Tangents {
    /// Second derivatives of the activation, and then their products with the activations' rates.
    bends: Buffer,
    outputs: Buffer,
    deltas: Buffer,
}

/// All the memory that a thread needs; nothing is allocated after a task's first use.
pub struct Sweeper {
    dense: Dense,
    loss: Loss,
    block_rows: usize,
    lines: Vec<Lines>,
    tangents: Vec<Tangents>,
    gram: Option<(OuterSum, OuterSum)>,
    /// How many numbers of the next block have been asked for.
    fetched: usize,
}

impl Sweeper {
    pub fn new(dense: &Dense, loss: Loss, block_rows: usize) -> Self {
        let lines = dense.layers.iter().map(|layer| Lines {
            outputs: Buffer::new(layer.outputs * block_rows),
            slopes: Buffer::new(layer.outputs * block_rows),
            deltas: Buffer::new(layer.outputs * block_rows),
            weight_sum: OuterSum::new(layer.outputs, layer.inputs, block_rows),
            bias_sum: OuterSum::new(layer.outputs, 1, block_rows),
        });
        Self {
            dense: dense.clone(),
            loss,
            block_rows,
            lines: lines.collect(),
            tangents: vec![],
            gram: None,
            fetched: 0,
        }
    }

    /// Adds the task's sum over the blocks in `chunk` to `total`.
    pub fn sweep(
        &mut self,
        task: Task,
        params: &[f64],
        blocks: &Blocks,
        chunk: Range<usize>,
        total: &mut [f64],
    ) -> Evaluation {
        let mut value = Evaluation::default();
        for block in chunk.map(|index| blocks.block(index)) {
            self.fetched = 0;
            match task {
                Task::Gradient => {
                    let part = self.add_gradient(params, block);
                    value.objective += part.objective;
                    value.cost += part.cost;
                }
                Task::Product(direction, curvature) => self.add_product(params, direction, curvature, block),
                Task::Moments(shift) => self.add_moments(params, shift, block),
            }
        }
        match task {
            Task::Moments(_) => self.drain_moments(total),
            _ => self.drain_layers(total),
        }
        value
    }

    /// Overwrites `shift` with the last hidden outputs of the block's first row.
    pub fn first_hidden_outputs(&mut self, params: &[f64], block: Block, shift: &mut [f64]) {
        self.forward(params, block, self.lines.len() - 1, false);
        let outputs = &self.lines[self.lines.len() - 2].outputs;
        for (unit, shift) in shift.iter_mut().enumerate() {
            *shift = outputs[unit * block.width];
        }
    }

    /// Through the first `count` layers. The output layer is left at its activations.
    fn forward(&mut self, params: &[f64], block: Block, count: usize, with_bends: bool) {
        let last = self.lines.len() - 1;
        for (index, layer) in self.dense.layers[..count].iter().enumerate() {
            let (below, here) = self.lines.split_at_mut(index);
            let inputs = below.last().map_or(block.inputs, |below| &below.outputs);
            let outputs = &mut here[0].outputs[..layer.outputs * block.width];
            multiply(outputs, biases(layer, params, block), weights(layer, params), inputs, block.width);
            block.fetch_ahead(&mut self.fetched);
            if index < last && !layer.activation.is_linear() {
                let bends = with_bends.then(|| &mut self.tangents[index].bends[..]);
                layer.activation.kernel.expect("planning checks for kernels")(outputs, &mut here[0].slopes, bends);
                block.fetch_ahead(&mut self.fetched);
            }
        }
    }

    /// Forward through every layer, leaving the output layer's deltas in its `outputs`.
    fn score(&mut self, params: &[f64], block: Block, curvature: Option<Curvature>) -> Evaluation {
        let last = self.lines.len() - 1;
        self.forward(params, block, last + 1, curvature.is_some());
        let layer = self.dense.last();
        let Lines { outputs, slopes, .. } = &mut self.lines[last];
        let bends = curvature.map(|_| &mut self.tangents[last].bends[..]);
        let outputs = Outputs { values: &mut outputs[..layer.outputs * block.width], slopes, bends };
        score(self.loss, &layer.activation, block, outputs, curvature.unwrap_or(Curvature::Hessian))
    }

    fn add_gradient(&mut self, params: &[f64], block: Block) -> Evaluation {
        let (last, output) = (self.lines.len() - 1, self.dense.last());
        let (value, layers_left) = if output.inputs <= narrow::MOST_UNITS && is_quadratic(self.loss, &output.activation)
        {
            (self.add_narrow_output(params, block), last)
        } else {
            (self.score(params, block, None), last + 1)
        };
        for (index, layer) in self.dense.layers[..layers_left].iter().enumerate().rev() {
            let (below, here) = self.lines.split_at_mut(index);
            let Lines { outputs, deltas, weight_sum, bias_sum, .. } = &mut here[0];
            let deltas: &[f64] = if index == last { outputs } else { deltas };
            block.fetch_ahead(&mut self.fetched);
            weight_sum.add(deltas, below.last().map_or(block.inputs, |below| &below.outputs), block.width);
            block.fetch_ahead(&mut self.fetched);
            if layer.bias.is_some() {
                bias_sum.add(deltas, block.ones, block.width);
            }
            if let Some(below) = below.last_mut() {
                let passed = &mut below.deltas[..layer.inputs * block.width];
                block.fetch_ahead(&mut self.fetched);
                multiply(passed, Onto::Zero, weights(layer, params).transposed(), deltas, block.width);
                if !self.dense.layers[index - 1].activation.is_linear() {
                    multiply_by(passed, &below.slopes);
                }
            }
        }
        value
    }

    /// Forward through every layer and back through the output layer, leaving the deltas of the one below it.
    fn add_narrow_output(&mut self, params: &[f64], block: Block) -> Evaluation {
        let last = self.lines.len() - 1;
        self.forward(params, block, last, false);
        let (layer, (below, here)) = (self.dense.last(), self.lines.split_at_mut(last));
        let (Lines { outputs, slopes, deltas, .. }, size) = (&mut below[last - 1], layer.inputs * block.width);
        block.clear_padding(&mut outputs[..size]);
        let narrow = NarrowLayer {
            weights: weights(layer, params),
            biases: layer.bias.map(|_| &params[layer.bias_range()]),
            weight_sum: &mut here[0].weight_sum,
            bias_sum: &mut here[0].bias_sum,
        };
        let cost = narrow::backpropagate(narrow, block, outputs, &mut deltas[..size]);
        if !self.dense.layers[last - 1].activation.is_linear() {
            multiply_by(&mut deltas[..size], slopes);
        }
        Evaluation { objective: cost, cost }
    }

    /// Differentiates the forward and backward passes along `direction`.
    fn add_product(&mut self, params: &[f64], direction: &[f64], curvature: Curvature, block: Block) {
        if self.tangents.is_empty() {
            let buffer = |layer: &Layer| Buffer::new(layer.outputs * self.block_rows);
            let tangents = |layer| Tangents { bends: buffer(layer), outputs: buffer(layer), deltas: buffer(layer) };
            self.tangents = self.dense.layers.iter().map(tangents).collect();
        }
        self.score(params, block, Some(curvature));
        self.push_tangents(params, direction, block);
        let (last, width, exact) = (self.lines.len() - 1, block.width, curvature == Curvature::Hessian);
        for (index, layer) in self.dense.layers.iter().enumerate().rev() {
            let (below, here) = self.lines.split_at_mut(index);
            let (tangents_below, tangents_here) = self.tangents.split_at_mut(index);
            let Lines { outputs, deltas, weight_sum, bias_sum, .. } = &mut here[0];
            let (deltas, delta_rates): (&[f64], &[f64]) =
                if index == last { (outputs, &tangents_here[0].outputs) } else { (deltas, &tangents_here[0].deltas) };
            weight_sum.add(delta_rates, below.last().map_or(block.inputs, |below| &below.outputs), width);
            if layer.bias.is_some() {
                bias_sum.add(delta_rates, block.ones, width);
            }
            let (Some(below), Some(rates)) = (below.last_mut(), tangents_below.last_mut()) else { continue };
            let (size, bent) = (layer.inputs * width, !self.dense.layers[index - 1].activation.is_linear());
            let (passed, passed_rates) = (&mut below.deltas[..size], &mut rates.deltas[..size]);
            multiply(passed_rates, Onto::Zero, weights(layer, params).transposed(), delta_rates, width);
            if exact {
                weight_sum.add(deltas, &rates.outputs, width);
                multiply(passed_rates, Onto::Output, weights(layer, direction).transposed(), deltas, width);
                multiply(passed, Onto::Zero, weights(layer, params).transposed(), deltas, width);
            }
            if bent {
                multiply_by(passed_rates, &below.slopes);
            }
            if bent && exact {
                add_products(passed_rates, passed, &rates.bends);
                multiply_by(passed, &below.slopes);
            }
        }
    }

    /// The rate of each layer's outputs, and for the output layer that of its deltas.
    fn push_tangents(&mut self, params: &[f64], direction: &[f64], block: Block) {
        let (last, width) = (self.lines.len() - 1, block.width);
        for (index, layer) in self.dense.layers.iter().enumerate() {
            let (below, here) = self.tangents.split_at_mut(index);
            let Tangents { bends, outputs, .. } = &mut here[0];
            let rates = &mut outputs[..layer.outputs * width];
            let inputs = if index == 0 { block.inputs } else { &self.lines[index - 1].outputs };
            multiply(rates, biases(layer, direction, block), weights(layer, direction), inputs, width);
            if let Some(below) = below.last() {
                multiply(rates, Onto::Output, weights(layer, params), &below.outputs, width);
            }
            if index == last {
                if !is_quadratic(self.loss, &layer.activation) {
                    multiply_by(rates, bends);
                }
                block.clear_padding(rates);
            } else if !layer.activation.is_linear() {
                multiply_by(bends, rates);
                multiply_by(rates, &self.lines[index].slopes);
            }
        }
    }

    fn add_moments(&mut self, params: &[f64], shift: &[f64], block: Block) {
        let (last, width, units) = (self.lines.len() - 1, block.width, shift.len());
        self.forward(params, block, last, false);
        let (below, here) = self.lines.split_at_mut(last);
        let hidden = &mut below[last - 1].outputs;
        for (line, shift) in hidden.chunks_exact_mut(width).zip(shift) {
            line.iter_mut().zip(block.ones).for_each(|(output, one)| *output -= shift * one);
            block.clear_padding(line);
        }
        let (gram, hidden_sum) = self.gram.get_or_insert_with(|| {
            (OuterSum::new(units, units, self.block_rows), OuterSum::new(units, 1, self.block_rows))
        });
        gram.add(hidden, hidden, width);
        hidden_sum.add(hidden, block.ones, width);
        here[0].weight_sum.add(block.targets, hidden, width);
        here[0].bias_sum.add(block.targets, block.ones, width);
    }

    fn drain_layers(&mut self, total: &mut [f64]) {
        for (layer, lines) in self.dense.layers.iter().zip(&mut self.lines) {
            lines.weight_sum.drain_into(&mut total[layer.weight_range()], layer.strides());
            if layer.bias.is_some() {
                lines.bias_sum.drain_into(&mut total[layer.bias_range()], (1, 1));
            }
        }
    }

    fn drain_moments(&mut self, total: &mut [f64]) {
        let (units, targets) = (self.dense.last().inputs, self.dense.last().outputs);
        let (Some((gram, hidden_sum)), Some(last)) = (&mut self.gram, self.lines.last_mut()) else { return };
        gram.drain_into(total, (units, 1));
        last.weight_sum.drain_into(&mut total[units * units..], (1, targets));
        hidden_sum.drain_into(&mut total[units * (units + targets)..], (1, 1));
        last.bias_sum.drain_into(&mut total[units * (units + targets + 1)..], (1, 1));
    }
}

fn weights<'a>(layer: &Layer, params: &'a [f64]) -> Strided<'a> {
    let (row_stride, depth_stride) = layer.strides();
    Strided {
        entries: &params[layer.weight_range()],
        rows: layer.outputs,
        depth: layer.inputs,
        row_stride,
        depth_stride,
    }
}

fn biases<'a>(layer: &Layer, params: &'a [f64], block: Block<'a>) -> Onto<'a> {
    if layer.bias.is_some() { Onto::Bias(&params[layer.bias_range()], block.ones) } else { Onto::Zero }
}

vectorised! {
    fn multiply_by<S>(_, values: &'a mut [f64], factors: &'a [f64]) {
        for (value, factor) in values.iter_mut().zip(factors) {
            *value *= factor;
        }
    }
}

vectorised! {
    fn add_products<S>(_, values: &'a mut [f64], left: &'a [f64], right: &'a [f64]) {
        for ((value, left), right) in values.iter_mut().zip(left).zip(right) {
            *value += left * right;
        }
    }
}
