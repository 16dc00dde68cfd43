use num_traits::{Float, NumAssign};

/// A number type that networks are trained in: `f32` or `f64`.
pub trait Real: Float + NumAssign + Default + std::fmt::Debug + Send + Sync + 'static {
    /// The nearest number of this type.
    fn of(value: f64) -> Self;

    /// The same number as an `f64`.
    fn widen(self) -> f64;
}

macro_rules! real {
    ($type:ident) => {
        impl Real for $type {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
        }
    };
}

real!(f32);
real!(f64);

/// Overwrites `target` with the numbers of `source`, rounded or widened.
pub fn convert<A: Real, B: Real>(source: &[A], target: &mut [B]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target = B::of(source.widen()));
}
