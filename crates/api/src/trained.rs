use std::sync::{Arc, OnceLock};

use autoassoc_numerics::linalg::add_scaled;
use autoassoc_numerics::{Spectrum, TrainingData};

use crate::{Description, Errors, HeldOutPart, Model, Problem, Reduced, Result, Split};

/// Projection costs as much as many passes of training, so the cost of more training rows than this is estimated.
const MOST_PROJECTED_ROWS: usize = 10_000;
/// The rows that it is estimated from.
const SAMPLED_ROWS: usize = 2500;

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
    /// The network as it was trained, on the rows that it saw, where the model is more than that.
    pub network: Option<Arc<Trained>>,
    /// The model within its principal coordinates, if it has `components`.
    pub in_components: Option<Arc<InComponents>>,
    cost: OnceLock<f64>,
    errors: [OnceLock<Errors>; 2],
}

/// A model without its basis, on rows that are already in that.
pub struct InComponents {
    /// The rows, and what the basis leaves of them.
    pub reduced: Arc<Reduced>,
    /// The model on those rows. Its costs lack what is discarded.
    pub run: Trained,
}

impl Trained {
    /// A model at these parameters, of whose training nothing is known.
    pub fn new(model: Arc<dyn Model>, params: Vec<f64>, split: Arc<Split>) -> Self {
        Self {
            model,
            params,
            split,
            seed: 0,
            is_validated: false,
            last_layer_solved: false,
            regularisers: vec![],
            network: None,
            in_components: None,
            cost: OnceLock::new(),
            errors: Default::default(),
        }
    }

    /// The same run's model at other parameters.
    pub fn moved_to(&self, params: Vec<f64>) -> Self {
        let moved = Self::new(self.model.clone(), params, self.split.clone());
        Self { seed: self.seed, is_validated: self.is_validated, regularisers: self.regularisers.clone(), ..moved }
    }

    /// Whether [`cost`](Self::cost) is estimated from a sample, for that many steps of projection and training rows.
    pub fn samples_cost(projection_steps: usize, rows: usize) -> bool {
        projection_steps > 0 && rows > MOST_PROJECTED_ROWS
    }

    /// ½‖Y − targets‖² on the training rows, computed once.
    pub fn cost(&self) -> f64 {
        let on = |data: &TrainingData| self.model.cost(&self.params, data.inputs(), data.targets()) / data.share();
        *self.cost.get_or_init(|| match &self.in_components {
            Some(within) => within.run.cost() + within.reduced.discarded_cost,
            None if Self::samples_cost(self.model.projection_steps(), self.data().rows()) => {
                on(&self.data().sample(SAMPLED_ROWS))
            }
            None => on(self.data()),
        })
    }

    /// Its errors on that part of the rows, computed once.
    pub fn errors(&self, part: HeldOutPart) -> &Errors {
        let rows = self.split.held_out(part);
        self.errors[part as usize].get_or_init(|| match &self.in_components {
            // Gaps are in the original columns.
            Some(within) if rows.observed.is_none() => {
                let mut rows = within.run.errors(part).rows.clone();
                add_scaled(&mut rows, 1.0, within.reduced.discarded(part));
                Errors { rows, columns: vec![] }
            }
            _ => Errors::of(rows, |inputs, targets, observed| {
                self.model.infer_with_gaps(&self.params, inputs, observed).output - targets
            }),
        })
    }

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
