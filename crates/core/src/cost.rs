//! How far outputs are from targets. Every cost is a sum over rows.

use autoassoc_api::{Dense, Loss};
use burn::tensor::activation::sigmoid;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::activation::softplus;
use crate::{Jet, Pass};

/// A plugin that scores a forward pass.
pub trait Cost: Send + Sync {
    /// A matrix whose entries add up to the cost of these rows.
    fn terms(&self, pass: &Pass, targets: Jet) -> Jet;

    /// The fused engine's name for this cost, if it has one.
    fn kernel(&self) -> Option<Loss> {
        None
    }

    /// Why it cannot score such a network, if it cannot.
    fn supports(&self, _network: Option<&Dense>) -> Result<(), String> {
        Ok(())
    }
}

autoassoc_api::family!(Cost, "cost");

/// Half of the summed squared errors, ½ Σ (y − x)². The theory of linear networks is about this cost.
#[derive(Deserialize, JsonSchema)]
pub struct Squared {}

impl Cost for Squared {
    fn terms(&self, pass: &Pass, targets: Jet) -> Jet {
        (pass.output.clone() - targets).square().sum() * 0.5
    }

    fn kernel(&self) -> Option<Loss> {
        Some(Loss::Squared)
    }
}

/// Σ |y − x|. Its minima lie on kinks, where the gradient does not vanish.
#[derive(Deserialize, JsonSchema)]
pub struct Absolute {}

impl Cost for Absolute {
    fn terms(&self, pass: &Pass, targets: Jet) -> Jet {
        (pass.output.clone() - targets).abs()
    }

    fn kernel(&self) -> Option<Loss> {
        Some(Loss::Absolute)
    }
}

/// ½r² for residuals up to δ, and δ(|r| − ½δ) beyond.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Huber {
    /// δ, in the units of the scaled data.
    #[schemars(extend("exclusiveMinimum" = 0))]
    delta: f64,
}

impl Default for Huber {
    fn default() -> Self {
        Self { delta: 1.0 }
    }
}

impl Cost for Huber {
    fn terms(&self, pass: &Pass, targets: Jet) -> Jet {
        let clipped = |residuals: burn::tensor::Tensor<2>| residuals.clamp(-self.delta, self.delta);
        (pass.output.clone() - targets).map(|r| clipped(r.clone()) * (r.clone() - clipped(r) * 0.5), clipped)
    }

    fn kernel(&self) -> Option<Loss> {
        Some(Loss::Huber(self.delta))
    }
}

/// −Σ x ln y + (1 − x) ln(1 − y), for sigmoid outputs.
#[derive(Deserialize, JsonSchema)]
pub struct CrossEntropy {}

impl Cost for CrossEntropy {
    fn terms(&self, pass: &Pass, targets: Jet) -> Jet {
        // From the sums, since a saturated output has lost the digits that its logarithm needs.
        let sums = pass.layers[pass.layers.len() - 1].sums.clone();
        sums.clone().map(softplus, sigmoid) - sums * targets
    }

    fn kernel(&self) -> Option<Loss> {
        Some(Loss::CrossEntropy)
    }

    fn supports(&self, network: Option<&Dense>) -> Result<(), String> {
        let squashed = network.is_some_and(|dense| dense.last().activation.is_sigmoid());
        if squashed { Ok(()) } else { Err("it needs output = \"sigmoid\"".into()) }
    }
}

/// The squared cost of the first 1, 2, … p units, added up, which puts the units in order (Oftadeh et al., 2020).
#[derive(Deserialize, JsonSchema)]
pub struct Nested {}

impl Cost for Nested {
    fn terms(&self, pass: &Pass, targets: Jet) -> Jet {
        let (codes, decoder) = (&pass.layers[0].outputs, &pass.layers[1]);
        let units = codes.value.dims()[1];
        let offsets = decoder.biases.iter().fold(targets, |targets, biases| targets - biases.clone());
        let first_units = |count: usize| {
            let kept: Vec<f64> = (0..units).map(|unit| f64::from(unit < count)).collect();
            let output = codes.clone().scale_columns(&kept).matmul(decoder.weights.clone().transpose());
            (output - offsets.clone()).square().sum()
        };
        (2..=units).fold(first_units(1), |sum, count| sum + first_units(count)) * 0.5
    }

    fn supports(&self, network: Option<&Dense>) -> Result<(), String> {
        let fits = network.is_some_and(|dense| dense.is_shallow() && dense.has_linear_output());
        if fits { Ok(()) } else { Err("it needs one hidden layer and a linear output".into()) }
    }
}
