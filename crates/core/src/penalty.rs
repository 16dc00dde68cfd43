//! Terms that are added to the cost, besides uniform weight decay.

use autoassoc_api::{Description, Term};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Jet, Pass};

/// A plugin that adds a term to the objective of a dense network.
pub trait Penalty: Send + Sync {
    /// A matrix whose entries add up to the penalty of these rows.
    ///
    /// They are the fraction `share` of all rows, so a term in the weights alone is multiplied by it.
    fn terms(&self, pass: &Pass, share: f64) -> Jet;

    /// The fused engine's name for this penalty, if it has one.
    fn kernel(&self) -> Option<Term> {
        None
    }

    /// Why it cannot apply to such a model, if it cannot.
    fn supports(&self, _model: &Description) -> Result<(), String> {
        Ok(())
    }
}

autoassoc_api::family!(Penalty, "penalty");

/// ½ Σ μᵢ (‖aᵢ‖² + ‖bᵢ‖²) over the weights into and out of bottleneck unit i (Bao et al., 2020).
#[derive(Deserialize, JsonSchema)]
pub struct UnitDecay {
    /// μᵢ, one for each unit of the bottleneck.
    #[schemars(inner(range(min = 0)))]
    decays: Vec<f64>,
}

impl Penalty for UnitDecay {
    fn terms(&self, pass: &Pass, share: f64) -> Jet {
        let charged = |weights: Jet| weights.square().scale_columns(&self.decays).sum();
        let (into, out_of) = (&pass.layers[pass.code_layer], &pass.layers[pass.code_layer + 1]);
        (charged(into.weights.clone().transpose()) + charged(out_of.weights.clone())) * (0.5 * share)
    }

    fn kernel(&self) -> Option<Term> {
        Some(Term::UnitDecay(self.decays.clone()))
    }

    fn supports(&self, model: &Description) -> Result<(), String> {
        let (given, units) = (self.decays.len(), model.bottleneck);
        if given == units { Ok(()) } else { Err(format!("it has {given} decays for {units} units")) }
    }
}

/// ½ strength · Σ b² over the biases, which `weight_decay` leaves out and PyTorch's does not.
#[derive(Deserialize, JsonSchema)]
pub struct BiasDecay {
    /// The term's weight in the objective.
    #[schemars(range(min = 0))]
    strength: f64,
}

impl Penalty for BiasDecay {
    fn terms(&self, pass: &Pass, share: f64) -> Jet {
        let squares = pass.layers.iter().filter_map(|layer| Some(layer.biases.clone()?.square().sum()));
        squares.reduce(std::ops::Add::add).expect("planning checks for biases") * (0.5 * self.strength * share)
    }

    fn supports(&self, model: &Description) -> Result<(), String> {
        if model.has_bias() { Ok(()) } else { Err("it needs biases".into()) }
    }
}

/// strength · Σ |h| over all rows and codes.
#[derive(Deserialize, JsonSchema)]
pub struct Sparsity {
    /// The term's weight in the objective.
    #[schemars(range(min = 0))]
    strength: f64,
}

impl Penalty for Sparsity {
    fn terms(&self, pass: &Pass, _share: f64) -> Jet {
        pass.layers[pass.code_layer].outputs.clone().abs() * self.strength
    }

    fn kernel(&self) -> Option<Term> {
        Some(Term::Sparsity(self.strength))
    }
}

/// ½ strength · Σ ‖∂h/∂x‖² over all rows, for the first hidden layer's outputs h.
#[derive(Deserialize, JsonSchema)]
pub struct Contraction {
    /// The term's weight in the objective.
    #[schemars(range(min = 0))]
    strength: f64,
}

impl Penalty for Contraction {
    fn terms(&self, pass: &Pass, _share: f64) -> Jet {
        let first = &pass.layers[0];
        let slopes =
            first.sums.clone().map(|sums| first.activation.slope(sums), |sums| first.activation.curvature(sums));
        slopes.square().matmul(first.weights.clone().square().row_sums()) * (0.5 * self.strength)
    }

    fn kernel(&self) -> Option<Term> {
        Some(Term::Contraction(self.strength))
    }
}
