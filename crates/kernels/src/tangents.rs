//! A pass's tangents, or rates of change, along a direction in the parameters, from which come exact Hessian products.

use crate::blocks::Block;
use crate::elementwise::{add_products, add_scaled, dot, multiply_by};
use crate::loss::{Curvature, is_quadratic};
use crate::network::{Link, weights};
use crate::pass::{Pass, biases, incoming};
use crate::product::{Onto, Product};
use crate::{Buffer, Number};

/// The tangents of one layer's numbers.
#[derive(Default)]
struct Rates<T> {
    sums: Buffer<T>,
    outputs: Buffer<T>,
    errors: Buffer<T>,
    deltas: Buffer<T>,
}

#[derive(Default)]
pub struct Tangents<T>(Vec<Rates<T>>);

/// A pass at some parameters, and the direction in which they change.
#[derive(Clone, Copy)]
pub struct Motion<'a, T> {
    pub pass: &'a Pass<T>,
    pub block: Block<'a, T>,
    pub params: &'a [T],
    pub direction: &'a [T],
    pub curvature: Curvature,
}

impl<T: Number> Tangents<T> {
    /// The tangent of what a link takes in; `None` for the inputs, which stay.
    pub fn source(&self, link: &Link) -> Option<&[T]> {
        link.source.map(|index| &self.0[index].outputs[..])
    }

    /// The tangent of the link's [`Pass::signal`].
    pub fn signal(&self, link: &Link) -> &[T] {
        let tangents = &self.0[link.sink];
        if link.skips_activation { &tangents.errors } else { &tangents.deltas }
    }

    /// The tangent of each layer's outputs, and for the output layer that of its deltas.
    pub fn forward(&mut self, motion: Motion<T>) {
        let Motion { pass, block, params, direction, .. } = motion;
        let (network, width) = (&*pass.network, block.width);
        self.0.resize_with(network.last() + 1, Rates::default);
        for (index, layer) in network.dense.layers.iter().enumerate() {
            let (below, here) = self.0.split_at_mut(index);
            let (Rates { sums, outputs, deltas, .. }, size) = (&mut here[0], layer.outputs * width);
            let feed = |link: &Link, onto, tangents: &mut [T]| {
                Product { onto, ..Product::new(weights(&link.layer, direction), pass.source(link, block), width) }
                    .write(tangents);
                if let Some(source) = link.source {
                    Product::new(weights(&link.layer, params), &below[source].outputs, width).add_to(tangents);
                }
            };
            let tangents = if index == network.last() { deltas } else { outputs }.room_for(size);
            feed(&network.links[index], biases(layer, direction, block), tangents);
            let [slopes, curvatures, _] = &pass.layers[index].derivatives;
            if index < network.last() && network.has_slopes(index) {
                sums.room_for(size).copy_from_slice(tangents);
                multiply_by(tangents, slopes);
            }
            for bypass in network.links[network.last() + 1..].iter().filter(|link| link.sink == index) {
                feed(bypass, Onto::Output, tangents);
            }
            if index == network.last() {
                if !is_quadratic(network.loss, &layer.activation) {
                    multiply_by(tangents, curvatures);
                }
                block.clear_padding(tangents);
            }
        }
    }

    /// The tangent of each hidden layer's deltas. Adds the contraction's own part to the `product`.
    pub fn backward(&mut self, motion: Motion<T>, product: &mut [T]) {
        let Motion { pass, block, params, direction, curvature } = motion;
        let (network, width, is_exact) = (&*pass.network, block.width, curvature == Curvature::Hessian);
        for (index, layer) in network.dense.hidden().iter().enumerate().rev() {
            let (here, above) = self.0[index..].split_first_mut().expect("the index is a layer's");
            let (units, size) = (&pass.layers[index], layer.outputs * width);
            let (deltas, mut onto) = (here.deltas.room_for(size), Onto::Zero);
            for link in network.links.iter().filter(|link| link.source == Some(index)) {
                let tangents = &above[link.sink - index - 1].deltas;
                Product { onto, ..Product::new(weights(&link.layer, params).transposed(), tangents, width) }
                    .write(deltas);
                if is_exact {
                    Product::new(weights(&link.layer, direction).transposed(), pass.signal(link, block), width)
                        .add_to(deltas);
                }
                onto = Onto::Output;
            }
            if index == network.dense.code_layer && network.dense.bypass.is_some() {
                here.errors.room_for(size).copy_from_slice(deltas);
            }
            if !network.has_slopes(index) {
                continue;
            }
            multiply_by(deltas, &units.derivatives[0]);
            if is_exact {
                if index == 0 && network.contraction > 0.0 {
                    contract(motion, &here.sums, deltas, &mut product[layer.weight_range()]);
                }
                multiply_by(&mut here.sums[..size], &units.derivatives[1]);
                add_products(deltas, &units.errors, &here.sums);
            }
        }
    }
}

/// The tangents of the contraction's parts: c‖w‖² f′f″ in a unit's deltas, and c w Σf′² in its weights' gradient.
fn contract<T: Number>(motion: Motion<T>, sum_tangents: &[T], delta_tangents: &mut [T], product: &mut [T]) {
    let Motion { pass, block, params, direction, .. } = motion;
    let (layer, strength, two) = (&pass.network.dense.layers[0], T::of(pass.network.contraction), T::of(2.0));
    let rows = incoming(layer, params).zip(incoming(layer, direction)).zip(product.chunks_exact_mut(layer.inputs));
    for (unit, ((weights, tangents), product)) in rows.enumerate() {
        let line = unit * block.width..unit * block.width + block.rows;
        let [first, second, third] = pass.layers[0].derivatives.each_ref().map(|derivative| &derivative[line.clone()]);
        let (square, square_tangent, mut energy_tangent) =
            (dot(weights, weights), two * dot(weights, tangents), T::zero());
        for (row, (delta_tangent, &sum_tangent)) in
            delta_tangents[line.clone()].iter_mut().zip(&sum_tangents[line.clone()]).enumerate()
        {
            let (both, both_tangent) =
                (first[row] * second[row], (second[row] * second[row] + first[row] * third[row]) * sum_tangent);
            *delta_tangent += strength * (square_tangent * both + square * both_tangent);
            energy_tangent += two * both * sum_tangent;
        }
        add_scaled(product, strength * energy_tangent, weights);
        add_scaled(product, strength * pass.slope_energies[unit], tangents);
    }
}
