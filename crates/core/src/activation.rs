//! What a unit does with its weighted sum.

use autoassoc_api::{ActivationInfo, ActivationKernel, Matrix, Symmetry};
use autoassoc_kernels::activations as kernels;
use burn::tensor::{Tensor, activation as functions};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::activation_step::activate;
use crate::graph::{Graph, Value};

/// A function applied to each entry, with its derivatives in burn's operations.
pub trait Activation: std::fmt::Debug + Send + Sync {
    /// Its bounds and symmetry, and its kernel if it has one.
    fn info(&self) -> ActivationInfo;

    /// The units' outputs f(a) for their weighted sums a, entry by entry.
    fn apply(&self, sums: Tensor<2>) -> Tensor<2>;

    /// The first derivative f′(a), in tensor operations, so that autodiff can go through it.
    fn slope(&self, sums: Tensor<2>) -> Tensor<2>;

    /// The second derivative f″(a), which Hessian products of the contraction penalty need.
    fn curvature(&self, sums: Tensor<2>) -> Tensor<2>;

    /// The same function in ONNX's operators, without which a model that uses it cannot be exported as a graph.
    fn in_graph(&self, _graph: &Graph, _sums: Value) -> Option<Value> {
        None
    }
}

autoassoc_api::family!(Activation, "activation");

const UNBOUNDED: f64 = f64::INFINITY;

fn info(bounds: (f64, f64), max_slope: f64, symmetry: Symmetry, kernel: ActivationKernel) -> ActivationInfo {
    ActivationInfo { bounds, max_slope, symmetry, kernel: Some(kernel) }
}

/// ln(1 + eᵃ). burn's own switches to a at a threshold, and divides in f32.
pub(crate) fn softplus(sums: Tensor<2>) -> Tensor<2> {
    -functions::log_sigmoid(-sums)
}

/// The sigmoid, taken from its lower tail on both sides. burn's slope is y(1 − y), which is lost where y rounds to 1.
fn sigmoid(sums: Tensor<2>) -> Tensor<2> {
    let is_upper = sums.clone().greater_elem(0.0);
    let tail = functions::sigmoid(sums.clone().mask_where(is_upper.clone(), -sums));
    tail.clone().mask_where(is_upper, -tail + 1.0)
}

/// `numerator` / (1 + e⁻ᵃ). Runtimes would fuse their own sigmoid into operators that have no f64.
fn over_one_plus_exp(graph: &Graph, numerator: Value, sums: Value) -> Value {
    let tail = graph.apply("Exp", &[graph.apply("Neg", &[sums])]);
    graph.apply("Div", &[numerator, graph.apply("Add", &[tail, graph.number(1.0)])])
}

/// f(a) = a: a linear unit.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Identity {}

impl Activation for Identity {
    fn info(&self) -> ActivationInfo {
        info((-UNBOUNDED, UNBOUNDED), 1.0, Symmetry::Linear, kernels::IDENTITY)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        sums
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        sums.ones_like()
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        sums.zeros_like()
    }

    fn in_graph(&self, _: &Graph, sums: Value) -> Option<Value> {
        Some(sums)
    }
}

/// f(a) = 1 / (1 + e⁻ᵃ), between 0 and 1.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Sigmoid {}

impl Activation for Sigmoid {
    fn info(&self) -> ActivationInfo {
        info((0.0, 1.0), 0.25, Symmetry::Odd, kernels::SIGMOID)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        activate(kernels::SIGMOID, sums, sigmoid)
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        functions::sigmoid(sums.clone()) * functions::sigmoid(-sums)
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        self.slope(sums.clone()) * (self.apply(sums) * -2.0 + 1.0)
    }

    fn in_graph(&self, graph: &Graph, sums: Value) -> Option<Value> {
        Some(over_one_plus_exp(graph, graph.number(1.0), sums))
    }
}

/// f(a) = tanh a, between −1 and 1.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Tanh {}

impl Activation for Tanh {
    fn info(&self) -> ActivationInfo {
        info((-1.0, 1.0), 1.0, Symmetry::Odd, kernels::TANH)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        activate(kernels::TANH, sums, |sums| {
            // burn's tanh keeps the small outputs, and the sigmoid the small slopes.
            let is_steep = sums.clone().abs().lower_elem(1.0);
            (sigmoid(sums.clone() * 2.0) * 2.0 - 1.0).mask_where(is_steep, sums.tanh())
        })
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        Sigmoid {}.slope(sums * 2.0) * 4.0
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        self.slope(sums.clone()) * sums.tanh() * -2.0
    }

    fn in_graph(&self, graph: &Graph, sums: Value) -> Option<Value> {
        Some(graph.apply("Tanh", &[sums]))
    }
}

/// f(a) = max(0, a).
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Relu {}

impl Activation for Relu {
    fn info(&self) -> ActivationInfo {
        info((0.0, UNBOUNDED), 1.0, Symmetry::Homogeneous, kernels::RELU)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        activate(kernels::RELU, sums, functions::relu)
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        sums.zeros_like().mask_fill(sums.greater_elem(0.0), 1.0)
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        sums.zeros_like()
    }

    fn in_graph(&self, graph: &Graph, sums: Value) -> Option<Value> {
        Some(graph.apply("Max", &[sums, graph.number(0.0)]))
    }
}

/// f(a) = ln(1 + eᵃ), a smooth ReLU.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Softplus {}

impl Activation for Softplus {
    fn info(&self) -> ActivationInfo {
        info((0.0, UNBOUNDED), 1.0, Symmetry::Permutation, kernels::SOFTPLUS)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        activate(kernels::SOFTPLUS, sums, softplus)
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        functions::sigmoid(sums)
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        Sigmoid {}.slope(sums)
    }

    fn in_graph(&self, graph: &Graph, sums: Value) -> Option<Value> {
        let tail = graph.apply("Exp", &[graph.apply("Neg", &[graph.apply("Abs", &[sums])])]);
        let rounding = graph.apply("Log", &[graph.apply("Add", &[tail, graph.number(1.0)])]);
        Some(graph.apply("Add", &[Relu {}.in_graph(graph, sums)?, rounding]))
    }
}

/// f(a) = a / (1 + e⁻ᵃ), also called swish.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Silu {}

impl Activation for Silu {
    fn info(&self) -> ActivationInfo {
        info((-0.278_464_543, UNBOUNDED), 1.099_839_321, Symmetry::Permutation, kernels::SILU)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        activate(kernels::SILU, sums, |sums| sums.clone() * sigmoid(sums))
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        sigmoid(sums.clone()) + sums.clone() * Sigmoid {}.slope(sums)
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        Sigmoid {}.slope(sums.clone()) * 2.0 + sums.clone() * Sigmoid {}.curvature(sums)
    }

    fn in_graph(&self, graph: &Graph, sums: Value) -> Option<Value> {
        Some(over_one_plus_exp(graph, sums, sums))
    }
}

/// f(a) = a Φ(a), with the normal distribution's exact Φ, as in PyTorch.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Gelu {}

impl Gelu {
    fn distribution(sums: Tensor<2>) -> Tensor<2> {
        (sums * std::f64::consts::FRAC_1_SQRT_2).erf() * 0.5 + 0.5
    }

    fn density(sums: Tensor<2>) -> Tensor<2> {
        (sums.clone() * sums * -0.5).exp() * std::f64::consts::TAU.sqrt().recip()
    }
}

impl Activation for Gelu {
    fn info(&self) -> ActivationInfo {
        info((-0.169_971_208, UNBOUNDED), 1.128_904_146, Symmetry::Permutation, kernels::GELU)
    }

    fn apply(&self, sums: Tensor<2>) -> Tensor<2> {
        activate(kernels::GELU, sums, |sums| sums.clone() * Self::distribution(sums))
    }

    fn slope(&self, sums: Tensor<2>) -> Tensor<2> {
        Self::distribution(sums.clone()) + sums.clone() * Self::density(sums)
    }

    fn curvature(&self, sums: Tensor<2>) -> Tensor<2> {
        Self::density(sums.clone()) * (-(sums.clone() * sums) + 2.0)
    }

    fn in_graph(&self, graph: &Graph, sums: Value) -> Option<Value> {
        // Runtimes have no erf in f64. Within ±REACH, Φ is a square wave smoothed by the normal density, to rounding.
        const REACH: f64 = 8.5;
        const TERMS: usize = 24;
        let frequency = |term: usize| (2 * term + 1) as f64 * std::f64::consts::FRAC_PI_2 / REACH;
        let amplitude = |term: usize| libm::exp(-0.5 * frequency(term).powi(2)) / (frequency(term) * REACH);
        let within = graph.apply("Min", &[graph.apply("Max", &[sums, graph.number(-REACH)]), graph.number(REACH)]);
        let [frequencies, amplitudes] = [&frequency as &dyn Fn(usize) -> f64, &amplitude]
            .map(|of| graph.matrix(Matrix::from_fn(1, TERMS, |_, term| of(term)).as_ref()));
        let waves = graph.apply("Sin", &[graph.apply("Mul", &[graph.with_axis(within, 2), frequencies])]);
        let distribution =
            graph.apply("Add", &[graph.sums(graph.apply("Mul", &[waves, amplitudes]), 2), graph.number(0.5)]);
        Some(graph.apply("Mul", &[sums, distribution]))
    }
}
