//! A linear output layer on one or two units, forward and back in one pass.
//!
//! Its products have so few terms that storing and reloading the residuals would cost more than computing them.

use autoassoc_api::Layer;
use pulp::Simd;

use crate::blocks::Block;
use crate::number::lanes;
use crate::{Number, vectorised};

/// With more units below the layer, separate products are as fast.
pub const MOST_UNITS: usize = 2;

/// An output layer under the squared cost, and where its gradient is summed.
pub struct NarrowLayer<'a, T> {
    pub layer: &'a Layer,
    pub params: &'a [T],
    pub gradient: &'a mut [T],
}

vectorised! {
    /// Adds to the layer's gradient, overwrites `passed` with the derivatives by `hidden`, and returns the cost.
    /// `hidden` must be zero past the block's last row.
    pub fn backpropagate<T, S>(
        simd, narrow: NarrowLayer<'a, T>, block: Block<'a, T>, hidden: &'a [T], passed: &'a mut [T],
    ) -> f64 {
        passed.fill(T::zero());
        if narrow.layer.inputs == 1 {
            pass::<T, S, 1>(simd, narrow, block, hidden, passed)
        } else {
            pass::<T, S, MOST_UNITS>(simd, narrow, block, hidden, passed)
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
fn pass<T: Number, S: Simd, const UNITS: usize>(
    simd: S,
    narrow: NarrowLayer<T>,
    block: Block<T>,
    hidden: &[T],
    passed: &mut [T],
) -> f64 {
    let NarrowLayer { layer, params, gradient } = narrow;
    let (vectors, zero) = (block.width / lanes::<T, S>(), T::splat(simd, T::zero()));
    let line = |lines, index: usize| &T::vectors::<S>(lines)[index * vectors..][..vectors];
    let (ones, mut rest) = (line(block.ones, 0), T::vectors_mut::<S>(passed));
    let mut units = [ones; UNITS];
    let mut passed: [&mut [T::Vector<S>]; UNITS] = std::array::from_fn(|_| Default::default());
    for j in 0..UNITS {
        units[j] = line(hidden, j);
        (passed[j], rest) = rest.split_at_mut(vectors);
    }
    let mut squares = zero;
    for i in 0..layer.outputs {
        let (targets, bias) =
            (line(block.targets, i), T::splat(simd, layer.bias.map_or(T::zero(), |start| params[start + i])));
        let (mut weights, mut weight_sums, mut bias_sum) = ([zero; UNITS], [zero; UNITS], zero);
        for j in 0..UNITS {
            weights[j] = T::splat(simd, params[layer.weight_index(i, j)]);
        }
        for k in 0..vectors {
            let mut output = T::times(simd, bias, ones[k]);
            for j in 0..UNITS {
                output = T::times_plus(simd, weights[j], units[j][k], output);
            }
            let residual = T::minus(simd, output, targets[k]);
            squares = T::times_plus(simd, residual, residual, squares);
            bias_sum = T::times_plus(simd, residual, ones[k], bias_sum);
            for j in 0..UNITS {
                weight_sums[j] = T::times_plus(simd, residual, units[j][k], weight_sums[j]);
                passed[j][k] = T::times_plus(simd, weights[j], residual, passed[j][k]);
            }
        }
        for j in 0..UNITS {
            gradient[layer.weight_index(i, j)] += T::total(simd, weight_sums[j]);
        }
        if let Some(start) = layer.bias {
            gradient[start + i] += T::total(simd, bias_sum);
        }
    }
    0.5 * T::total(simd, squares).widen()
}
