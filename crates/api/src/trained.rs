use std::sync::Arc;

use autoassoc_numerics::{Spectrum, TrainingData};

use crate::{Description, Model, Problem, Result, Split};

/// One network at one point, with its data.
#[derive(Clone)]
pub struct Trained {
    /// The network and its objective.
    pub model: Arc<dyn Model>,
    /// Its parameters.
    pub params: Vec<f64>,
    /// Its data.
    pub split: Arc<Split>,
    /// The run's seed, for an analysis that draws random numbers.
    pub seed: u64,
    /// Whether the validation rows had a say in which network this is, through `patience` or `[select]`.
    pub is_validated: bool,
    /// Whether the optimizer solved for the output layer.
    pub last_layer_solved: bool,
    /// The optimizer's settings that shaped training and are no part of the objective, such as `noise`.
    pub regularisers: Vec<&'static str>,
}

impl Trained {
    /// The model's shape and objective.
    pub fn description(&self) -> &Description {
        self.model.description()
    }

    /// The training rows.
    pub fn data(&self) -> &Arc<TrainingData> {
        &self.split.train
    }

    /// Its objective on the training rows; `None` for a model without gradients.
    pub fn problem(&self) -> Option<Box<dyn Problem>> {
        Some(self.model.differentiable()?.problem(self.data()))
    }

    /// What a finding about the objective must say of such regularisers, if there are any.
    pub fn objective_note(&self) -> Option<String> {
        let names = self.regularisers.join("` and `");
        (!names.is_empty()).then(|| format!("it judges the fixed objective, without the optimizer's `{names}`"))
    }

    /// The principal components that theory holds this model to: centred if it has biases.
    pub fn spectrum(&self) -> Result<&Spectrum> {
        Ok(self.data().spectrum(self.description().has_bias())?)
    }
}
