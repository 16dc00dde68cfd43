//! An activation as one vectorised operation of burn's on the CPU, with its own backward step.
//!
//! It runs the fused engine's kernels, so it is off wherever burn is the reference for that engine.

use std::cell::Cell;

use autoassoc_api::{ActivationKernel, Kernel};
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::flex::FlexTensor;
use burn::backend::ops::FloatTensorOps;
use burn::backend::{Autodiff, Flex, TensorMetadata};
use burn::tensor::{DType, Tensor};

thread_local! {
    // A module is a plugin's own code, so this cannot be handed down to its activations.
    static USES_KERNELS: Cell<bool> = const { Cell::new(false) };
}

/// Does `work`, whose activations run on their kernels if that `is_wanted`.
pub(crate) fn with_kernels<T>(is_wanted: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            USES_KERNELS.set(self.0);
        }
    }

    let _restore = Restore(USES_KERNELS.replace(is_wanted));
    work()
}

/// The units' outputs: by the `kernel` where that is wanted and the sums are on the CPU, and otherwise by `definition`.
pub(crate) fn activate(
    kernel: ActivationKernel,
    sums: Tensor<2>,
    definition: impl FnOnce(Tensor<2>) -> Tensor<2>,
) -> Tensor<2> {
    if !USES_KERNELS.get() {
        return definition(sums);
    }
    // The original is dropped, so that the kernel can write in place.
    if let Ok(tracked) = sums.clone().try_into_primitive::<Autodiff<Flex>>() {
        drop(sums);
        let (sums, node) = tracked.into_parts();
        let (outputs, slopes) = outputs_and_slopes(kernel, sums);
        let outputs = match ActivationStep.prepare::<NoCheckpointing>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(slopes, outputs),
            OpsKind::UnTracked(step) => step.finish(outputs),
        };
        return Tensor::from_primitive::<Autodiff<Flex>>(outputs);
    }
    if let Ok(plain) = sums.clone().try_into_primitive::<Flex>() {
        drop(sums);
        return Tensor::from_primitive::<Flex>(outputs_and_slopes(kernel, plain).0);
    }
    definition(sums)
}

fn outputs_and_slopes(kernel: ActivationKernel, sums: FlexTensor) -> (FlexTensor, FlexTensor) {
    /// A kernel makes several passes, so it is given no more than stays in cache.
    fn run<T>(kernel: Kernel<T>, values: &mut [T], slopes: &mut [T]) {
        const PIECE: usize = 2048;
        for (values, slopes) in values.chunks_mut(PIECE).zip(slopes.chunks_mut(PIECE)) {
            kernel(values, &mut [slopes]);
        }
    }

    let (shape, dtype) = (sums.shape(), sums.dtype());
    let count = shape.num_elements();
    let mut values = sums.to_contiguous();
    drop(sums);
    let mut slopes = FlexTensor::empty(shape, dtype);
    if dtype == DType::F64 {
        run(kernel.f64, &mut values.storage_mut()[..count], slopes.storage_mut());
    } else {
        run(kernel.f32, &mut values.storage_mut()[..count], slopes.storage_mut());
    }
    (values, slopes)
}

#[derive(Debug)]
struct ActivationStep;

impl Backward<Flex, 1> for ActivationStep {
    /// The slopes.
    type State = FlexTensor;

    fn backward(self, ops: Ops<FlexTensor, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        unary::<Flex, _>(ops.parents, ops.node, gradients, |gradient| Flex::float_mul(ops.state, gradient));
    }
}

#[cfg(test)]
mod tests {
    use autoassoc_api::Matrix;

    use super::*;
    use crate::Activation;
    use crate::activation::{Gelu, Relu, Sigmoid, Silu, Softplus, Tanh};
    use crate::device::{Place, to_matrix};

    #[test]
    fn a_kernel_gives_the_definitions_outputs_and_gradient_on_any_view() {
        let activations: [&dyn Activation; 6] = [&Sigmoid {}, &Tanh {}, &Relu {}, &Softplus {}, &Silu {}, &Gelu {}];
        let sums = Matrix::from_fn(70, 50, |row, column| 6.0 * ((row * 50 + column) as f64).sin());
        let views: [fn(Tensor<2>) -> Tensor<2>; 3] = [|sums| sums, Tensor::transpose, |sums| sums.narrow(0, 3, 40)];
        for (activation, view) in activations.into_iter().flat_map(|own| views.map(|view| (own, view))) {
            let [by_definition, by_kernel] = [false, true].map(|is_wanted| {
                let leaf = Place::exact().with_autodiff().matrix(sums.as_ref()).require_grad();
                let outputs = with_kernels(is_wanted, || activation.apply(view(leaf.clone())));
                let gradients = (outputs.clone() * view(leaf.clone())).sum().backward();
                [to_matrix(outputs), to_matrix(leaf.grad(&gradients).unwrap())]
            });
            for (wanted, found) in by_definition.iter().zip(&by_kernel) {
                assert!((wanted - found).norm_max() < 1e-13, "{activation:?}");
            }
        }
    }
}
