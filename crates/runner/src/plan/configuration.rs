use std::sync::Arc;

use autoassoc_api::{Split, Trained};
use autoassoc_core::{Estimator, Weights};

use crate::plan::models::{CLOSED_FORM, PlannedModel, PlannedOptimizer};
use crate::plan::{NUMERICS_VERSION, PlannedDataset, Recipe, Run, SettingValue};

/// One dataset, model and optimizer.
#[derive(Clone)]
pub struct Configuration {
    /// Its position among the plan's.
    pub dataset: usize,
    pub model_settings: Arc<PlannedModel>,
    pub model: Arc<Estimator>,
    pub optimizer: Arc<PlannedOptimizer>,
    pub recipe: Arc<Recipe>,
    pub digest: u64,
    pub standing: Standing,
    /// Whether its own fit looks at the validation rows.
    pub is_tuned: bool,
    /// Whether they have a say in which model a run of it stands for, in that way or through `[select]`.
    pub is_validated: bool,
}

/// A configuration's place in a race.
#[derive(Clone, Copy)]
pub struct Standing {
    /// Whether it is run whatever other runs do.
    pub is_entrant: bool,
    /// Whether the plan's next configuration is the same one with more steps.
    pub goes_on: bool,
}

impl Standing {
    /// That of every configuration where there is no race.
    pub const ALONE: Self = Self { is_entrant: true, goes_on: false };
}

impl Configuration {
    /// `dataset` is its position among the plan's, and itself. `selects` says whether the experiment has `[select]`.
    pub fn new(
        (dataset, data): (usize, &PlannedDataset),
        model_settings: Arc<PlannedModel>,
        model: Arc<Estimator>,
        optimizer: Arc<PlannedOptimizer>,
        selects: bool,
    ) -> Self {
        let recipe = Arc::new(Recipe {
            numerics: NUMERICS_VERSION,
            data: data.key.clone(),
            dataset: data.recipe.clone(),
            model: model_settings.recipe.clone(),
            optimizer: optimizer.recipe.clone(),
            engine: model
                .network()
                .map_or(CLOSED_FORM.into(), |network| format!("{:?}", network.engine()).to_lowercase()),
        });
        let is_tuned = optimizer.training.monitoring.patience.is_some()
            || model.description().is_solved && data.splitter.has_validation();
        let (digest, standing, is_validated) = (recipe.digest(), Standing::ALONE, selects || is_tuned);
        Self { dataset, model_settings, model, optimizer, recipe, digest, standing, is_tuned, is_validated }
    }

    /// Its settings, as columns.
    pub fn settings<'a>(&'a self, datasets: &'a [PlannedDataset]) -> impl Iterator<Item = &'a SettingValue> {
        datasets[self.dataset].columns.iter().chain(&self.model_settings.columns).chain(&self.optimizer.columns)
    }

    /// One of its runs at these weights, as analyses see it.
    pub fn trained(&self, run: &Run, split: Arc<Split>, weights: Weights, last_layer_solved: bool) -> Trained {
        let regularisers = self.optimizer.training.regularisers();
        let (model, is_validated) = (self.model.model(&weights.solved), self.is_validated);
        Trained { model, params: weights.params, split, seed: run.seed, is_validated, last_layer_solved, regularisers }
    }

    /// Whether a run on that many rows ends without the f64 gradient on all of them, and has a sample to stand in.
    pub fn estimates_gradient(&self, rows: usize) -> bool {
        let lacks_gradient = !self.model.is_exact() || self.optimizer.training.is_stochastic(rows);
        lacks_gradient && crate::plan::sample::size(self.model.description(), rows).is_some()
    }
}
