use autoassoc_api::{Iterate, Optimizer, Problem, Result, Slots, Stepper};
use autoassoc_kernels::{Number, vectorised};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::entrywise::{self, Entries, Formula, flushed};
use crate::first_order::{self, Batching, Rule};
use crate::rate::{RateSchedule, Rates};

/// Adam (Kingma and Ba, 2015): w ← w − lr·m / (√v + ε), for unbiased running means m of g and v of g².
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Adam {
    /// All but the decay.
    #[serde(flatten)]
    pub settings: AdamSettings,
    /// Each step multiplies every parameter by 1 − lr·this, apart from the objective.
    #[schemars(range(min = 0))]
    pub decoupled_decay: f64,
}

/// AdamW (Loshchilov and Hutter, 2019): Adam with decoupled decay, at PyTorch's defaults.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AdamW {
    #[serde(flatten)]
    settings: AdamSettings,
    /// Each step multiplies every parameter by 1 − lr·this, apart from the objective.
    #[schemars(range(min = 0))]
    decoupled_decay: f64,
}

impl Default for AdamW {
    fn default() -> Self {
        Self { settings: AdamSettings::default(), decoupled_decay: 0.01 }
    }
}

/// The settings that Adam and AdamW share.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AdamSettings {
    /// The learning rate: about how far a parameter moves in a step.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub lr: f64,
    /// How slowly the running mean of the gradient forgets.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub beta1: f64,
    /// How slowly the running mean of its square forgets.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub beta2: f64,
    /// What is added to √v, so that a gradient far below it moves nothing.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub epsilon: f64,
    /// Whether the rate stays, or how it falls to 0 over the run's steps.
    pub schedule: RateSchedule,
    /// Batches, noise and warm-up.
    #[serde(flatten)]
    pub batching: Batching,
}

impl Default for AdamSettings {
    fn default() -> Self {
        Self {
            lr: 1e-3,
            beta1: 0.9,
            beta2: 0.999,
            epsilon: 1e-8,
            schedule: RateSchedule::Constant,
            batching: Batching::default(),
        }
    }
}

macro_rules! adam_optimizer {
    ($name:ident) => {
        impl Optimizer for $name {
            fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
                let AdamSettings { lr, schedule, batching, .. } = self.settings;
                let rule = AdamRule::new(&self.settings, self.decoupled_decay);
                first_order::start(rule, Rates::new(lr, schedule, batching.warmup), batching, problem, at, seed)
            }

            fn batch_size(&self, rows: usize) -> Option<usize> {
                self.settings.batching.size(rows)
            }

            fn regularisers(&self) -> Vec<&'static str> {
                self.settings.batching.regularisers(self.decoupled_decay)
            }
        }
    };
}

adam_optimizer!(Adam);
adam_optimizer!(AdamW);

#[derive(Clone, Copy)]
pub(crate) struct AdamRule {
    betas: [f64; 2],
    /// β₁ᵗ and β₂ᵗ.
    powers: [f64; 2],
    epsilon: f64,
    decay: f64,
}

impl AdamRule {
    pub fn new(settings: &AdamSettings, decay: f64) -> Self {
        Self { betas: [settings.beta1, settings.beta2], powers: [1.0; 2], epsilon: settings.epsilon, decay }
    }

    fn step(&self, rate: f64) -> AdamStep {
        // The correction of v's bias is moved out of the root.
        let unbias = (1.0 - self.powers[1]).sqrt();
        let length = rate * unbias / (1.0 - self.powers[0]);
        AdamStep { betas: self.betas, length, epsilon: self.epsilon * unbias, shrink: 1.0 - rate * self.decay }
    }
}

impl Rule for AdamRule {
    fn advance(&mut self) {
        self.powers = [0, 1].map(|index| flushed(self.powers[index] * self.betas[index]));
    }

    fn update<T: Number>(&self, rate: f64, slots: Slots<T>, gradient: &[T]) {
        update(slots.params, slots.first, slots.second, gradient, self.step(rate));
    }

    fn formula(&self, rate: f64) -> Option<impl Formula> {
        Some(self.step(rate))
    }
}

#[derive(Clone, Copy)]
struct AdamStep {
    betas: [f64; 2],
    length: f64,
    epsilon: f64,
    shrink: f64,
}

impl Formula for AdamStep {
    #[inline(always)]
    fn moved<E: Entries>(&self, [param, mean, square]: [E; 3], slope: E) -> [E; 3] {
        let [beta1, beta2] = self.betas;
        let mean = mean.scaled(beta1).plus(slope.clone().scaled(1.0 - beta1)).flushed();
        let square = square.scaled(beta2).plus(slope.clone().scaled(1.0 - beta2).times(slope)).flushed();
        let change = mean.clone().scaled(-self.length).over(square.clone().root().shifted(self.epsilon));
        [param.scaled(self.shrink).plus(change), mean, square]
    }
}

vectorised! {
    fn update<T, S>(_, params: &'a mut [T], first: &'a mut [T], second: &'a mut [T], gradient: &'a [T], step: AdamStep) {
        entrywise::apply(step, Slots { start: 0, params, first, second }, gradient);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::toy::{Bowl, configured};

    #[test]
    fn the_first_step_is_the_rate_whatever_the_gradient() {
        let end = Bowl::new([1.0, 1e4]).descend(configured::<Adam>(json!({ "lr": 0.25 })), 1);
        assert!(end.at.params.iter().all(|param| (param - 0.25).abs() < 1e-8));
    }
}
