use autoassoc_numerics::Real;

use crate::{ActivationKernel, BatchEngine, BatchStep, Kernel};

/// Picks the kernel or the engine of one precision from those of both.
pub trait Scalar: Real {
    /// An activation's kernel for this type.
    fn kernel(kernels: &ActivationKernel) -> Kernel<Self>;

    /// An engine of this type, with its type erased.
    fn erase(engine: &mut dyn BatchStep<Self>) -> BatchEngine<'_>;

    /// The engine, if it is of this type.
    fn recover(engine: BatchEngine<'_>) -> Option<&mut dyn BatchStep<Self>>;
}

macro_rules! scalar {
    ($type:ident, $variant:ident) => {
        impl Scalar for $type {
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

scalar!(f32, F32);
scalar!(f64, F64);
