use std::ops::{Add, Mul, Sub};

use burn::tensor::{Tensor, TensorData};

/// A matrix with its tangent: its rate of change along one direction in the parameters.
///
/// burn has no gradient of a gradient. An objective written in jets carries its own directional
/// derivative, and the gradient of that is an exact Hessian-vector product.
#[derive(Clone, Debug)]
pub struct Jet {
    /// The matrix.
    pub value: Tensor<2>,
    /// Its rate of change; `None` is zero.
    pub tangent: Option<Tensor<2>>,
}

impl From<Tensor<2>> for Jet {
    fn from(value: Tensor<2>) -> Self {
        Self { value, tangent: None }
    }
}

impl Jet {
    /// The matrix product.
    pub fn matmul(self, other: Self) -> Self {
        self.bilinear(other, Tensor::matmul)
    }

    /// The transpose.
    pub fn transpose(self) -> Self {
        self.linear(Tensor::transpose)
    }

    /// The sum of each row, as a column.
    pub fn row_sums(self) -> Self {
        self.linear(|tensor| tensor.sum_dim(1))
    }

    /// The sum of all entries, as a 1 × 1 matrix.
    pub fn sum(self) -> Self {
        self.linear(|tensor| tensor.sum().unsqueeze())
    }

    /// The square of each entry.
    pub fn square(self) -> Self {
        self.clone() * self
    }

    /// The magnitude of each entry, with slope 0 at 0.
    pub fn abs(self) -> Self {
        self.map(Tensor::abs, |value| value.detach().sign())
    }

    /// Applies `function` to each entry; `slope` is its derivative.
    pub fn map(
        self,
        function: impl FnOnce(Tensor<2>) -> Tensor<2>,
        slope: impl FnOnce(Tensor<2>) -> Tensor<2>,
    ) -> Self {
        let tangent = self.tangent.map(|tangent| tangent * slope(self.value.clone()));
        Self { value: function(self.value), tangent }
    }

    /// Each column times its own constant.
    pub fn scale_columns(self, factors: &[f64]) -> Self {
        let data = TensorData::new(factors.to_vec(), [1, factors.len()]);
        let factors = Tensor::<2>::from_data(data, (&self.value.device(), self.value.dtype()));
        self * Self::from(factors)
    }

    fn linear(self, function: impl Fn(Tensor<2>) -> Tensor<2>) -> Self {
        Self { value: function(self.value), tangent: self.tangent.map(function) }
    }

    fn bilinear(self, other: Self, product: impl Fn(Tensor<2>, Tensor<2>) -> Tensor<2>) -> Self {
        let left = self.tangent.map(|tangent| product(tangent, other.value.clone()));
        let right = other.tangent.map(|tangent| product(self.value.clone(), tangent));
        Self { value: product(self.value, other.value), tangent: left.into_iter().chain(right).reduce(Add::add) }
    }
}

impl Add for Jet {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let value = self.value + other.value;
        let tangent = self.tangent.into_iter().chain(other.tangent).reduce(Add::add);
        // A tangent that only a broadcast side has must still cover every entry.
        let tangent =
            tangent.map(|tangent| if tangent.dims() == value.dims() { tangent } else { tangent + value.zeros_like() });
        Self { value, tangent }
    }
}

impl Sub for Jet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        match other.tangent {
            None if self.value.dims() == other.value.dims() => Self { value: self.value - other.value, ..self },
            _ => self + other.linear(Tensor::neg),
        }
    }
}

impl Mul for Jet {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.bilinear(other, Mul::mul)
    }
}

impl Mul<f64> for Jet {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.linear(|tensor| tensor * factor)
    }
}
