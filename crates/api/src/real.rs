use num_traits::{Float, NumAssign};

use crate::{ActivationKernel, BatchEngine, BatchStep, Kernel};

/// A number type that networks are trained in: `f32` or `f64`.
pub trait Real: Float + NumAssign + Default + std::fmt::Debug + Send + Sync + 'static {
    /// The nearest number of this type.
    fn of(value: f64) -> Self;

    /// The same number as an `f64`.
    fn widen(self) -> f64;

    /// An activation's kernel for this type.
    fn kernel(kernels: &ActivationKernel) -> Kernel<Self>;

    /// An engine of this type, with its type erased.
    fn erase(engine: &mut dyn BatchStep<Self>) -> BatchEngine<'_>;

    /// The engine, if it is of this type.
    fn recover(engine: BatchEngine<'_>) -> Option<&mut dyn BatchStep<Self>>;
}

macro_rules! real {
    ($type:ident, $variant:ident) => {
        impl Real for $type {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn kernel(kernels: &ActivationKernel) -> Kernel<Self> {
                kernels.$type
            }

            fn erase(engine: &mut dyn BatchStep<Self>) -> BatchEngine<'_> {
                BatchEngine::$variant(engine)
            }

            fn recover(engine: BatchEngine<'_>) -> Option<&mut dyn BatchStep<Self>> {
                if let BatchEngine::$variant(engine) = engine { Some(engine) } else { None }
            }
        }
    };
}

real!(f32, F32);
real!(f64, F64);

/// Overwrites `target` with the numbers of `source`, rounded or widened.
pub fn convert<A: Real, B: Real>(source: &[A], target: &mut [B]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target = B::of(source.widen()));
}
