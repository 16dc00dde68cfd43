//! What analyses and engines know of a unit's activation.

/// Replaces weighted sums by the units' outputs, and writes the first one, two or three derivatives there.
pub type Kernel<T> = fn(values: &mut [T], derivatives: &mut [&mut [T]]);

/// An activation's [`Kernel`] in each precision.
#[derive(Clone, Copy, Debug)]
pub struct ActivationKernel {
    /// In single precision.
    pub f32: Kernel<f32>,
    /// In double precision.
    pub f64: Kernel<f64>,
}

/// What can be done to a unit's weights without changing the network's function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// Any invertible mixing of the layer's units: f(a) = a.
    Linear,
    /// Scaling by a positive number: f(ca) = c f(a).
    Homogeneous,
    /// A change of sign: f(−a) + f(a) is constant.
    Odd,
    /// Only the exchange of units.
    Permutation,
}

/// What analyses and engines need to know of an activation.
#[derive(Clone, Copy, Debug)]
pub struct ActivationInfo {
    /// The least and greatest output, which may be infinite.
    pub bounds: (f64, f64),
    /// The greatest slope, against which saturation is measured.
    pub max_slope: f64,
    /// Its symmetry.
    pub symmetry: Symmetry,
    /// Lets the fused engine train it.
    pub kernel: Option<ActivationKernel>,
}

impl ActivationInfo {
    /// Whether this is the identity.
    #[inline]
    pub fn is_linear(&self) -> bool {
        self.symmetry == Symmetry::Linear
    }

    /// Whether this is the logistic function, the one that squashes to (0, 1) with slope ¼ at most.
    pub fn is_sigmoid(&self) -> bool {
        self.bounds == (0.0, 1.0) && self.max_slope == 0.25 && self.symmetry == Symmetry::Odd
    }

    /// The greatest magnitude of an output, if there is one.
    pub fn magnitude(&self) -> Option<f64> {
        Some(self.bounds.0.abs().max(self.bounds.1.abs())).filter(|bound| bound.is_finite())
    }
}
