//! What ends a run.

use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::Optimizer;
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_MAX_STEPS: u64 = 10_000;

/// When one optimizer stops.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stopping {
    /// The most steps to take. With `batch_size`, a step is one batch.
    pub max_steps: u64,
    /// The most passes over the rows. When this is set, `patience` counts passes too, and the default `max_steps` is no
    /// limit.
    #[schemars(range(min = 1))]
    pub epochs: Option<u64>,
    /// Stops as converged once the gradient's norm is below this share of the data's energy ‖X‖²; 0 runs every step.
    #[schemars(range(min = 0))]
    pub tolerance: f64,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { max_steps: DEFAULT_MAX_STEPS, epochs: None, tolerance: 1e-12 }
    }
}

impl Stopping {
    /// The most steps, where that many make one pass over the rows.
    pub fn steps(&self, per_epoch: u64) -> u64 {
        match self.epochs {
            None => self.max_steps,
            Some(epochs) if self.max_steps == DEFAULT_MAX_STEPS => epochs.saturating_mul(per_epoch),
            Some(epochs) => epochs.saturating_mul(per_epoch).min(self.max_steps),
        }
    }
}

/// The steps in which an optimizer passes once over that many rows.
pub fn steps_per_epoch(optimizer: &dyn Optimizer, rows: usize) -> u64 {
    optimizer.batch_size(rows).map_or(1, |size| rows.div_ceil(size) as u64)
}

/// What else ends a run, and what is noted on the way.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Monitoring {
    /// Stops once `pca_gap` is below this, where the floor is a bound.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub target_gap: Option<f64>,
    /// Stops after the step in which this many gradients and Hessian products are reached.
    #[schemars(range(min = 1))]
    pub max_evaluations: Option<u64>,
    /// Stops after this many seconds of training.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub time_limit: Option<f64>,
    /// Stops when the validation cost has not fallen for this many steps, or `epochs`, and keeps the
    /// weights where it was least.
    #[schemars(range(min = 1))]
    pub patience: Option<u64>,
    /// The column `passed_step` is the first step with a cost below this.
    pub passing_cost: Option<f64>,
    /// Steps between rows of `curves`; by default they are spaced logarithmically.
    #[schemars(range(min = 1))]
    pub record_every: Option<u64>,
}

/// The optimizers of one run, in the order in which they take over.
#[derive(Clone)]
pub struct TrainingSettings {
    /// At least one optimizer, each with its own limits.
    pub stages: Vec<(Arc<dyn Optimizer>, Stopping)>,
    /// What holds for the whole run.
    pub monitoring: Monitoring,
}

impl TrainingSettings {
    /// The most steps of a whole run on that many rows.
    pub fn steps(&self, rows: usize) -> u64 {
        let steps = self.stages.iter().map(|(optimizer, stopping)| stopping.steps(steps_per_epoch(&**optimizer, rows)));
        steps.fold(0, u64::saturating_add)
    }

    /// Cuts every limit on steps, epochs, evaluations and time to what lies between two `shares` of it, each rounded up.
    /// Returns whether any has something left beyond the second.
    pub fn cut_to(&mut self, shares: Range<f64>) -> bool {
        let Monitoring { max_evaluations, time_limit, .. } = &mut self.monitoring;
        let mut has_rest = shares.end < 1.0 && time_limit.is_some();
        if let Some(seconds) = time_limit {
            *seconds *= shares.end - shares.start;
        }
        let mut cut = |limit: &mut u64| {
            let [start, end] =
                [shares.start, shares.end].map(|share| (*limit).min((*limit as f64 * share).ceil() as u64));
            has_rest |= end < *limit;
            *limit = end - start;
        };
        if let Some(most) = max_evaluations {
            cut(most);
        }
        for (_, Stopping { max_steps, epochs, .. }) in &mut self.stages {
            if epochs.is_none() || *max_steps != DEFAULT_MAX_STEPS {
                cut(max_steps);
            }
            if let Some(epochs) = epochs {
                cut(epochs);
            }
        }
        has_rest
    }

    /// Whether any stage steps by batches of that many rows.
    pub fn is_stochastic(&self, rows: usize) -> bool {
        self.stages.iter().any(|(optimizer, _)| optimizer.batch_size(rows).is_some())
    }

    /// The last stage's [`Optimizer::regularisers`].
    pub fn regularisers(&self) -> Vec<&'static str> {
        self.stages.last().map_or(vec![], |(optimizer, _)| optimizer.regularisers())
    }
}
