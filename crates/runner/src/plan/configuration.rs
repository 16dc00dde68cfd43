use std::sync::Arc;

use autoassoc_api::{Split, Trained};
use autoassoc_core::{Estimator, Weights};

use crate::plan::models::{CLOSED_FORM, PlannedModel, PlannedOptimizer};
use crate::plan::{NUMERICS_VERSION, PlannedDataset, Recipe, SettingValue};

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

/// How a configuration is related to the plan's others, which are known by their positions.
#[derive(Clone, Default)]
pub struct Standing {
    /// Whether it is run whatever other runs do.
    pub is_entrant: bool,
    /// Whether `[select]` may choose it. A plain network that only stands in for others in a race is none.
    pub is_candidate: bool,
    pub start: Start,
    /// The same with more steps, if it is a heat before the last.
    pub next_heat: Option<usize>,
    /// Those that add steps after training to this network, if it wins its race.
    pub refinements: Vec<usize>,
}

/// Where a configuration's network comes from. The other's run is taken from the store, or else done again.
#[derive(Clone, Copy, Default)]
pub enum Start {
    #[default]
    Afresh,
    /// It goes on training from where that one ended.
    After(usize),
    /// It has the same training as that one.
    WithNetworkOf(usize),
}

impl Standing {
    /// That of a configuration that is not raced.
    pub fn alone() -> Self {
        Self { is_entrant: true, is_candidate: true, ..Self::default() }
    }
}

impl Start {
    /// The configuration that it needs.
    pub fn earlier(self) -> Option<usize> {
        match self {
            Self::Afresh => None,
            Self::After(earlier) | Self::WithNetworkOf(earlier) => Some(earlier),
        }
    }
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
        let (digest, standing, is_validated) = (recipe.digest(), Standing::default(), selects || is_tuned);
        Self { dataset, model_settings, model, optimizer, recipe, digest, standing, is_tuned, is_validated }
    }

    /// Its settings, as columns.
    pub fn settings<'a>(&'a self, datasets: &'a [PlannedDataset]) -> impl Iterator<Item = &'a SettingValue> {
        datasets[self.dataset].columns.iter().chain(&self.model_settings.columns).chain(&self.optimizer.columns)
    }

    /// The same with another optimizer, and no standing yet.
    pub fn with_optimizer(&self, optimizer: &Arc<PlannedOptimizer>) -> Self {
        let recipe = Recipe { optimizer: optimizer.recipe.clone(), ..Recipe::clone(&self.recipe) };
        Self { optimizer: optimizer.clone(), ..self.with_recipe(recipe) }
    }

    /// The same with a model that has the same network and nothing after it.
    pub fn with_model(&self, model_settings: &Arc<PlannedModel>, model: Arc<Estimator>) -> Self {
        let recipe = Recipe { model: model_settings.recipe.clone(), ..Recipe::clone(&self.recipe) };
        let is_tuned = self.optimizer.training.monitoring.patience.is_some();
        Self { model_settings: model_settings.clone(), model, is_tuned, ..self.with_recipe(recipe) }
    }

    fn with_recipe(&self, recipe: Recipe) -> Self {
        Self { digest: recipe.digest(), recipe: Arc::new(recipe), standing: Standing::default(), ..self.clone() }
    }

    /// One of its runs at these weights, as analyses see it.
    pub fn trained(&self, seed: u64, split: &Arc<Split>, weights: &Weights, last_layer_solved: bool) -> Trained {
        self.model.trained(weights, split, |run| self.annotate(run, seed, last_layer_solved))
    }

    /// Tells a view of one of its runs how that was trained.
    pub fn annotate(&self, run: &mut Trained, seed: u64, last_layer_solved: bool) {
        (run.seed, run.is_validated, run.last_layer_solved) = (seed, self.is_validated, last_layer_solved);
        run.regularisers = self.optimizer.training.regularisers();
    }

    /// Whether a run on that many rows ends without the f64 gradient on all of them, and has a sample to stand in.
    pub fn estimates_gradient(&self, rows: usize) -> bool {
        let lacks_gradient = !self.model.is_exact() || self.optimizer.training.is_stochastic(rows);
        lacks_gradient && crate::plan::sample::size(self.model.description(), rows).is_some()
    }
}
