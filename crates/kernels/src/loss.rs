//! The output layer: from its weighted sums to the loss and the deltas.

use autoassoc_api::{ActivationInfo, Evaluation, Loss};

use crate::blocks::Block;
use crate::elementwise::{dot, multiply_by, sign};
use crate::{Number, activations, vectorised};

/// The output units' lines for one block.
pub struct Outputs<'a, T> {
    /// The weighted sums on entry; the loss's derivatives by them on return.
    pub values: &'a mut [T],
    pub slopes: &'a mut [T],
    /// Room to work in.
    pub scratch: &'a mut [T],
    /// If asked for, the loss's second derivatives by the sums on return.
    pub curvatures: Option<&'a mut [T]>,
}

/// Whether second derivatives are exact, or leave out the residuals' own curvature.
#[derive(Clone, Copy, PartialEq)]
pub enum Curvature {
    Hessian,
    GaussNewton,
}

/// What is wanted of a block besides its squared cost and deltas.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Objective,
    Products(Curvature),
    /// Nothing; and the deltas are multiplied by this.
    Step {
        weight: f64,
    },
}

impl Wanted {
    pub fn weight(self) -> f64 {
        if let Self::Step { weight } = self { weight } else { 1.0 }
    }
}

/// Whether [`score`] has a shortcut that needs no slopes and gives no curvatures, since all are 1.
pub fn is_quadratic(loss: Loss, activation: &ActivationInfo) -> bool {
    loss == Loss::Squared && activation.is_linear()
}

/// The block's squared cost, and its loss if that is wanted.
pub fn score<T: Number>(
    loss: Loss,
    activation: &ActivationInfo,
    block: Block<T>,
    outputs: Outputs<T>,
    wanted: Wanted,
) -> Evaluation {
    let Outputs { values, slopes, scratch, mut curvatures } = outputs;
    let mut objective = None;
    if loss == Loss::CrossEntropy && wanted == Wanted::Objective {
        // From the sums, since a saturated output has lost the digits that its logarithm needs.
        scratch.copy_from_slice(values);
        T::kernel(&activations::SOFTPLUS)(scratch, &mut [slopes]);
        subtract_products(scratch, values, block.targets);
        objective = Some(sum_of_rows(scratch, block));
    }
    if !is_quadratic(loss, activation) {
        let kernel = T::kernel(&activation.kernel.expect("planning checks for kernels"));
        match &mut curvatures {
            Some(curvatures) => kernel(values, &mut [slopes, curvatures]),
            None => kernel(values, &mut [slopes]),
        }
    }
    block.clear_padding(values);
    // The loss's slope is the residual clipped to this, or for the absolute loss its sign.
    let limit = match loss {
        Loss::Huber(delta) => Some(T::of(delta)),
        Loss::Absolute => Some(T::zero()),
        Loss::Squared | Loss::CrossEntropy => None,
    };
    let weight = T::of(wanted.weight());
    let cost =
        0.5 * subtract_and_square(values, block.targets, if limit.is_some() { T::one() } else { weight }).widen();
    if let Some(limit) = limit {
        let is_inside = |residual: T| loss != Loss::Absolute && residual.abs() <= limit;
        scratch.copy_from_slice(values);
        clip(values, limit, weight);
        if wanted == Wanted::Objective {
            let overlap = dot(values, scratch).widen();
            objective =
                Some(if loss == Loss::Absolute { overlap } else { overlap - 0.5 * dot(values, values).widen() });
        }
        if curvatures.is_some() {
            scratch.iter_mut().for_each(|residual| *residual = T::of(is_inside(*residual).into()));
        }
    }
    if let Some(curvatures) = curvatures.filter(|_| !is_quadratic(loss, activation)) {
        let exact = T::of((wanted == Wanted::Products(Curvature::Hessian)).into());
        for (index, curvature) in curvatures.iter_mut().enumerate() {
            let (slope, second) = (slopes[index], if limit.is_some() { scratch[index] } else { T::one() });
            *curvature = if loss == Loss::CrossEntropy {
                slope
            } else {
                second * slope * slope + exact * values[index] * *curvature
            };
        }
    }
    if loss != Loss::CrossEntropy && !activation.is_linear() {
        multiply_by(values, slopes);
    }
    Evaluation { objective: objective.unwrap_or(cost), cost }
}

/// The sum of the lines' entries, without the padding.
fn sum_of_rows<T: Number>(lines: &[T], block: Block<T>) -> f64 {
    lines.chunks_exact(block.width).map(|line| dot(line, block.ones).widen()).sum()
}

vectorised! {
    fn subtract_products<T, S>(_, values: &'a mut [T], left: &'a [T], right: &'a [T]) {
        for ((value, &left), &right) in values.iter_mut().zip(left).zip(right) {
            *value -= left * right;
        }
    }
}

vectorised! {
    /// Replaces each residual by `weight` times itself clipped to `limit`, or with a limit of 0 times its sign.
    fn clip<T, S>(_, residuals: &'a mut [T], limit: T, weight: T) {
        let slope = if limit == T::zero() { T::one() } else { limit };
        for residual in residuals {
            *residual = weight * if residual.abs() > limit { slope * sign(*residual) } else { *residual };
        }
    }
}

vectorised! {
    /// Replaces outputs by `weight` times their residuals, and returns the residuals' sum of squares.
    fn subtract_and_square<T, S>(simd, outputs: &'a mut [T], targets: &'a [T], weight: T) -> T {
        let (outputs, last_outputs) = T::vectors_mut::<S>(outputs).as_chunks_mut::<4>();
        let (targets, last_targets) = T::vectors::<S>(targets).as_chunks::<4>();
        let (mut sums, weight) = ([T::splat(simd, T::zero()); 4], T::splat(simd, weight));
        for (outputs, targets) in outputs.iter_mut().zip(targets) {
            for i in 0..4 {
                let residual = T::minus(simd, outputs[i], targets[i]);
                sums[i] = T::times_plus(simd, residual, residual, sums[i]);
                outputs[i] = T::times(simd, residual, weight);
            }
        }
        for (output, &target) in last_outputs.iter_mut().zip(last_targets) {
            let residual = T::minus(simd, *output, target);
            sums[0] = T::times_plus(simd, residual, residual, sums[0]);
            *output = T::times(simd, residual, weight);
        }
        T::total(simd, T::plus(simd, T::plus(simd, sums[0], sums[1]), T::plus(simd, sums[2], sums[3])))
    }
}
