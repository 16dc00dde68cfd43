//! The output layer: from its activations to the loss and the deltas.

use autoassoc_api::{ActivationInfo, Evaluation, Loss};

use crate::blocks::Block;
use crate::simd::vectorised;

/// The output units' lines for one block.
pub struct Outputs<'a> {
    /// Activations on entry; the loss's derivatives by them on return.
    pub values: &'a mut [f64],
    pub slopes: &'a mut [f64],
    /// If asked for, the loss's second derivatives by the activations on return.
    pub bends: Option<&'a mut [f64]>,
}

/// Whether second derivatives are exact, or leave out the residuals' own curvature.
#[derive(Clone, Copy, PartialEq)]
pub enum Curvature {
    Hessian,
    GaussNewton,
}

/// Whether [`score`] has a shortcut that needs no slopes and gives no bends, since all are 1.
pub fn is_quadratic(loss: Loss, activation: &ActivationInfo) -> bool {
    loss == Loss::Squared && activation.is_linear()
}

/// The block's loss and squared cost.
pub fn score(
    loss: Loss,
    activation: &ActivationInfo,
    block: Block,
    outputs: Outputs,
    curvature: Curvature,
) -> Evaluation {
    let Outputs { values, slopes, mut bends } = outputs;
    if is_quadratic(loss, activation) {
        block.clear_padding(values);
        let cost = 0.5 * subtract_and_square(values, block.targets);
        return Evaluation { objective: cost, cost };
    }

    let mut total = Evaluation::default();
    let real_rows = |line: usize| line * block.width..line * block.width + block.rows;
    let lines = values.len() / block.width;
    if loss == Loss::CrossEntropy {
        // From the activations, since a saturated output has lost the digits that its logarithm needs.
        let term = |i: usize| values[i].max(0.0) - block.targets[i] * values[i] + (-values[i].abs()).exp().ln_1p();
        total.objective = (0..lines).flat_map(real_rows).map(term).sum();
    }
    activation.kernel.expect("planning checks for kernels")(values, slopes, bends.as_deref_mut());
    for line in 0..lines {
        for i in real_rows(line) {
            let (residual, slope) = (values[i] - block.targets[i], slopes[i]);
            let sign = if residual == 0.0 { 0.0 } else { residual.signum() };
            let (value, first, second) = match loss {
                Loss::Absolute => (residual.abs(), sign, 0.0),
                Loss::Huber(delta) if residual.abs() > delta => {
                    (delta * (residual.abs() - 0.5 * delta), delta * sign, 0.0)
                }
                Loss::Squared | Loss::Huber(_) => (0.5 * residual * residual, residual, 1.0),
                Loss::CrossEntropy => (0.0, 0.0, 0.0),
            };
            total.objective += value;
            total.cost += 0.5 * residual * residual;
            values[i] = if loss == Loss::CrossEntropy { residual } else { first * slope };
            if let Some(bends) = &mut bends {
                bends[i] = match (loss, curvature) {
                    (Loss::CrossEntropy, _) => slope,
                    (_, Curvature::Hessian) => second * slope * slope + first * bends[i],
                    (_, Curvature::GaussNewton) => second * slope * slope,
                };
            }
        }
    }
    block.clear_padding(values);
    total
}

vectorised! {
    /// Replaces outputs by residuals, and returns their sum of squares.
    fn subtract_and_square<S>(simd, outputs: &'a mut [f64], targets: &'a [f64]) -> f64 {
        let (outputs, last_outputs) = S::as_mut_simd_f64s(outputs).0.as_chunks_mut::<4>();
        let (targets, last_targets) = S::as_simd_f64s(targets).0.as_chunks::<4>();
        let mut sums = [simd.splat_f64s(0.0); 4];
        for (outputs, targets) in outputs.iter_mut().zip(targets) {
            for i in 0..4 {
                outputs[i] = simd.sub_f64s(outputs[i], targets[i]);
                sums[i] = simd.mul_add_e_f64s(outputs[i], outputs[i], sums[i]);
            }
        }
        for (output, target) in last_outputs.iter_mut().zip(last_targets) {
            *output = simd.sub_f64s(*output, *target);
            sums[0] = simd.mul_add_e_f64s(*output, *output, sums[0]);
        }
        simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3])))
    }
}
