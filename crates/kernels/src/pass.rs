//! One block of rows through a network, forward and back.

use std::sync::Arc;

use autoassoc_api::{Evaluation, Layer};

use crate::blocks::Block;
use crate::elementwise::{add_scaled, dot, multiply_by, sign};
use crate::loss::{Curvature, Outputs, Wanted, is_quadratic, score};
use crate::narrow::{self, NarrowLayer};
use crate::network::{Link, Network, weights};
use crate::product::{Onto, Product};
use crate::{Buffer, Number, vectorised};

/// One layer's numbers for a block, a line for each unit. Each buffer grows when it is first needed.
#[derive(Default)]
pub struct Units<T> {
    /// The output layer's are replaced by its deltas.
    pub outputs: Buffer<T>,
    /// The activation's first three derivatives. For the output layer the second is the loss's, by the sums.
    pub derivatives: [Buffer<T>; 3],
    /// The objective's derivatives by the outputs, where they are needed apart from the deltas.
    pub errors: Buffer<T>,
    /// Its derivatives by the weighted sums.
    pub deltas: Buffer<T>,
}

pub struct Pass<T> {
    pub network: Arc<Network>,
    pub layers: Vec<Units<T>>,
    /// For the contraction: each first-layer unit's squared slopes, summed over the block.
    pub slope_energies: Vec<T>,
    /// How many numbers of the next block have been asked for.
    fetched: usize,
}

impl<T: Number> Pass<T> {
    pub fn new(network: &Arc<Network>) -> Self {
        let layers = network.dense.layers.iter().map(|_| Units::default()).collect();
        Self { network: network.clone(), layers, slope_energies: vec![], fetched: 0 }
    }

    /// What a link takes in.
    pub fn source<'a>(&'a self, link: &Link, block: Block<'a, T>) -> &'a [T] {
        &link.source.map_or(block.inputs, |index| &self.layers[index].outputs)[..link.layer.inputs * block.width]
    }

    /// The objective's derivatives by what a link gives out.
    pub fn signal(&self, link: &Link, block: Block<T>) -> &[T] {
        let units = &self.layers[link.sink];
        let signal = match link {
            Link { skips_activation: true, .. } => &units.errors,
            _ if link.sink == self.network.last() => &units.outputs,
            _ => &units.deltas,
        };
        &signal[..link.layer.outputs * block.width]
    }

    pub fn fetch_ahead(&mut self, block: Block<T>) {
        block.fetch_ahead(&mut self.fetched);
    }

    /// Through the first `count` layers. The output layer is left at its weighted sums.
    pub fn forward(&mut self, params: &[T], block: Block<T>, count: usize, wanted: Wanted) {
        let (network, width) = (&*self.network, block.width);
        self.fetched = 0;
        for (index, layer) in network.dense.layers[..count].iter().enumerate() {
            let (below, here) = self.layers.split_at_mut(index);
            let (Units { outputs, derivatives, .. }, size) = (&mut here[0], layer.outputs * width);
            let source = |link: &Link| link.source.map_or(block.inputs, |source| &below[source].outputs);
            let outputs = outputs.room_for(size);
            let product = Product::new(weights(layer, params), source(&network.links[index]), width);
            Product { onto: biases(layer, params, block), ..product }.write(outputs);
            block.fetch_ahead(&mut self.fetched);
            if index < network.last() && network.has_slopes(index) {
                // The contraction is a function of the slopes, so it needs one derivative more.
                let orders = 1
                    + usize::from(wanted == Wanted::Products(Curvature::Hessian))
                    + usize::from(index == 0 && network.contraction > 0.0);
                let mut order = 0..;
                let mut derivatives = derivatives
                    .each_mut()
                    .map(|buffer| buffer.room_for(if order.next() < Some(orders) { size } else { 0 }));
                let kernel = layer.activation.kernel.expect("planning checks for kernels");
                T::kernel(&kernel)(outputs, &mut derivatives[..orders]);
                block.fetch_ahead(&mut self.fetched);
            }
            for bypass in network.links[network.last() + 1..].iter().filter(|link| link.sink == index) {
                Product::new(weights(&bypass.layer, params), source(bypass), width).add_to(outputs);
            }
        }
    }

    /// Forward through every layer, leaving the output layer's deltas. The objective is right only if it is wanted.
    pub fn score(&mut self, params: &[T], block: Block<T>, wanted: Wanted) -> Evaluation {
        let last = self.network.last();
        self.forward(params, block, last + 1, wanted);
        let (network, layer) = (&*self.network, self.network.dense.last());
        let Units { outputs, derivatives: [slopes, curvatures, _], errors, .. } = &mut self.layers[last];
        let size = layer.outputs * block.width;
        let room = if is_quadratic(network.loss, &layer.activation) { 0 } else { size };
        let outputs = Outputs {
            values: &mut outputs[..size],
            slopes: slopes.room_for(room),
            scratch: errors.room_for(room),
            curvatures: matches!(wanted, Wanted::Products(_)).then(|| curvatures.room_for(room)),
        };
        let mut value = score(network.loss, &layer.activation, block, outputs, wanted);
        if network.sparsity > 0.0 && wanted == Wanted::Objective {
            let code = network.dense.code_layer;
            let codes = &self.layers[code].outputs[..network.dense.layers[code].outputs * block.width];
            value.objective += network.sparsity * sum_of_magnitudes(codes, block.ones).widen();
        }
        if network.contraction > 0.0 {
            let first = &network.dense.layers[0];
            let slopes = &mut self.layers[0].derivatives[0][..first.outputs * block.width];
            block.clear_padding(slopes);
            self.slope_energies.clear();
            self.slope_energies.extend(slopes.chunks_exact(block.width).map(|line| dot(line, line)));
            let terms = incoming(first, params).zip(&self.slope_energies).map(|(row, &energy)| dot(row, row) * energy);
            value.objective += 0.5 * network.contraction * terms.map(T::widen).sum::<f64>();
        }
        value
    }

    /// From the deltas of the layer at `top` to those of every layer below it.
    pub fn backpropagate(&mut self, params: &[T], block: Block<T>, top: usize, wanted: Wanted) {
        let (network, width) = (&*self.network, block.width);
        for (index, layer) in network.dense.layers[..top].iter().enumerate().rev() {
            let (here, above) = self.layers[index..].split_first_mut().expect("the index is a layer's");
            let size = layer.outputs * width;
            let passed = |link: &Link| {
                let units = &above[link.sink - index - 1];
                let deltas = if link.sink == network.last() { &units.outputs } else { &units.deltas };
                Product::new(weights(&link.layer, params).transposed(), deltas, width)
            };
            let (slopes, deltas) =
                (network.has_slopes(index).then(|| &here.derivatives[0][..]), here.deltas.room_for(size));
            let is_code = index == network.dense.code_layer;
            let has_other_errors = is_code && (network.dense.bypass.is_some() || network.sparsity > 0.0);
            block.fetch_ahead(&mut self.fetched);
            if has_other_errors || wanted == Wanted::Products(Curvature::Hessian) {
                let errors = here.errors.room_for(size);
                passed(&network.links[index + 1]).write(errors);
                for bypass in network.links[network.last() + 1..].iter().filter(|link| link.source == Some(index)) {
                    passed(bypass).add_to(errors);
                }
                if is_code && network.sparsity > 0.0 {
                    add_signs(errors, &here.outputs, block.ones, T::of(network.sparsity * wanted.weight()));
                }
                deltas.copy_from_slice(errors);
                slopes.into_iter().for_each(|slopes| multiply_by(deltas, slopes));
            } else {
                Product { factors: slopes, ..passed(&network.links[index + 1]) }.write(deltas);
            }
            if index == 0 && network.contraction > 0.0 {
                let [slopes, curvatures, _] = &here.derivatives;
                for (unit, (deltas, row)) in deltas.chunks_exact_mut(width).zip(incoming(layer, params)).enumerate() {
                    let factor = T::of(network.contraction * wanted.weight()) * dot(row, row);
                    add_scaled_products(deltas, factor, &slopes[unit * width..], &curvatures[unit * width..]);
                }
            }
        }
    }

    /// Whether [`narrow_output`](Self::narrow_output) applies.
    pub fn has_narrow_output(&self) -> bool {
        let (network, output) = (&*self.network, self.network.dense.last());
        output.inputs <= narrow::MOST_UNITS
            && is_quadratic(network.loss, &output.activation)
            && network.links.len() == network.last() + 1
            && network.last() > 0
            && !network.penalises_rows()
    }

    /// Forward through every layer and back through the output layer, whose part it adds to the `gradient`.
    pub fn narrow_output(&mut self, params: &[T], block: Block<T>, gradient: &mut [T]) -> Evaluation {
        let last = self.network.last();
        self.forward(params, block, last, Wanted::Objective);
        let layer = self.network.dense.last();
        let (Units { outputs, derivatives, deltas, .. }, size) =
            (&mut self.layers[last - 1], layer.inputs * block.width);
        block.clear_padding(&mut outputs[..size]);
        let deltas = deltas.room_for(size);
        let cost = narrow::backpropagate(NarrowLayer { layer, params, gradient }, block, outputs, deltas);
        if self.network.has_slopes(last - 1) {
            multiply_by(deltas, &derivatives[0]);
        }
        Evaluation { objective: cost, cost }
    }

    /// Adds the contraction's own part to some `lines` of the first layer's gradient, from the unit `first`.
    pub fn add_contraction(&self, weights: &[T], lines: &mut [T], first: usize, weight: f64) {
        let length = self.network.dense.layers[0].inputs;
        let pairs = lines.chunks_exact_mut(length).zip(weights.chunks_exact(length));
        for ((line, weights), &energy) in pairs.zip(self.slope_energies.iter().skip(first)) {
            add_scaled(line, T::of(self.network.contraction * weight) * energy, weights);
        }
    }
}

/// The weights into each unit of a layer that has its own.
pub fn incoming<'a, T>(layer: &Layer, params: &'a [T]) -> impl Iterator<Item = &'a [T]> + use<'a, T> {
    params[layer.weight_range()].chunks_exact(layer.inputs)
}

pub fn biases<'a, T>(layer: &Layer, params: &'a [T], block: Block<'a, T>) -> Onto<'a, T> {
    if layer.bias.is_some() { Onto::Bias(&params[layer.bias_range()], block.ones) } else { Onto::Zero }
}

vectorised! {
    /// Σ|codes|, over the rows in which `ones` is 1.
    fn sum_of_magnitudes<T, S>(_, codes: &'a [T], ones: &'a [T]) -> T {
        let mut sums = [T::zero(); 16];
        for line in codes.chunks_exact(ones.len()) {
            for (codes, ones) in line.chunks_exact(T::LANES).zip(ones.chunks_exact(T::LANES)) {
                for lane in 0..T::LANES {
                    sums[lane] += codes[lane].abs() * ones[lane];
                }
            }
        }
        sums.into_iter().fold(T::zero(), |total, sum| total + sum)
    }
}

vectorised! {
    /// Adds `strength` times each code's sign, in the rows in which `ones` is 1.
    fn add_signs<T, S>(_, errors: &'a mut [T], codes: &'a [T], ones: &'a [T], strength: T) {
        for (errors, codes) in errors.chunks_exact_mut(ones.len()).zip(codes.chunks_exact(ones.len())) {
            for ((error, &code), &one) in errors.iter_mut().zip(codes).zip(ones) {
                *error += strength * one * sign(code);
            }
        }
    }
}

vectorised! {
    fn add_scaled_products<T, S>(_, values: &'a mut [T], factor: T, left: &'a [T], right: &'a [T]) {
        for ((value, &left), &right) in values.iter_mut().zip(left).zip(right) {
            *value += factor * left * right;
        }
    }
}
