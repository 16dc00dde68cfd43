//! A linear output layer on one or two units, forward and back in one pass.
//!
//! Its products have so few terms that storing and reloading the residuals would cost more than computing them.

use pulp::Simd;

use crate::blocks::Block;
use crate::outer_sum::OuterSum;
use crate::product::Strided;
use crate::simd::vectorised;

/// With more units below the layer, separate products are as fast.
pub const MOST_UNITS: usize = 2;

/// An output layer under the squared cost, and where its gradient is summed.
pub struct NarrowLayer<'a> {
    pub weights: Strided<'a>,
    pub biases: Option<&'a [f64]>,
    pub weight_sum: &'a mut OuterSum,
    pub bias_sum: &'a mut OuterSum,
}

vectorised! {
    /// Adds to the layer's gradient, overwrites `passed` with the derivatives by `hidden`, and returns the cost.
    /// `hidden` must be zero past the block's last row.
    pub fn backpropagate<S>(simd, layer: NarrowLayer<'a>, block: Block<'a>, hidden: &'a [f64], passed: &'a mut [f64]) -> f64 {
        passed.fill(0.0);
        if layer.weights.depth == 1 {
            pass::<S, 1>(simd, layer, block, hidden, passed)
        } else {
            pass::<S, MOST_UNITS>(simd, layer, block, hidden, passed)
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
fn pass<S: Simd, const UNITS: usize>(
    simd: S,
    layer: NarrowLayer,
    block: Block,
    hidden: &[f64],
    passed: &mut [f64],
) -> f64 {
    let (vectors, zero) = (block.width / S::F64_LANES, simd.splat_f64s(0.0));
    let line = |lines, index: usize| &S::as_simd_f64s(lines).0[index * vectors..][..vectors];
    let (ones, mut rest) = (line(block.ones, 0), S::as_mut_simd_f64s(passed).0);
    let mut units = [ones; UNITS];
    let mut passed: [&mut [S::f64s]; UNITS] = std::array::from_fn(|_| Default::default());
    for j in 0..UNITS {
        units[j] = line(hidden, j);
        (passed[j], rest) = rest.split_at_mut(vectors);
    }
    let Strided { entries, rows: outputs, row_stride, depth_stride, .. } = layer.weights;
    let mut squares = zero;
    for i in 0..outputs {
        let (targets, bias) = (line(block.targets, i), simd.splat_f64s(layer.biases.map_or(0.0, |biases| biases[i])));
        let (mut weights, mut weight_sums, mut bias_sum) = ([zero; UNITS], [zero; UNITS], zero);
        for j in 0..UNITS {
            weights[j] = simd.splat_f64s(entries[i * row_stride + j * depth_stride]);
        }
        for k in 0..vectors {
            let mut output = simd.mul_f64s(bias, ones[k]);
            for j in 0..UNITS {
                output = simd.mul_add_e_f64s(weights[j], units[j][k], output);
            }
            let residual = simd.sub_f64s(output, targets[k]);
            squares = simd.mul_add_e_f64s(residual, residual, squares);
            bias_sum = simd.mul_add_e_f64s(residual, ones[k], bias_sum);
            for j in 0..UNITS {
                weight_sums[j] = simd.mul_add_e_f64s(residual, units[j][k], weight_sums[j]);
                passed[j][k] = simd.mul_add_e_f64s(weights[j], residual, passed[j][k]);
            }
        }
        for j in 0..UNITS {
            layer.weight_sum.add_entry(i, j, simd.reduce_sum_f64s(weight_sums[j]));
        }
        if layer.biases.is_some() {
            layer.bias_sum.add_entry(i, 0, simd.reduce_sum_f64s(bias_sum));
        }
    }
    0.5 * simd.reduce_sum_f64s(squares)
}
