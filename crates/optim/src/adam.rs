use autoassoc_api::{Iterate, Optimizer, Problem, Progress, Result, Stepper};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::batches::Gradients;

/// Adam (Kingma and Ba, 2015): w ← w − lr·m / (√v + ε), for unbiased running means m of g and v of g².
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Adam {
    /// The rate.
    #[schemars(extend("exclusiveMinimum" = 0))]
    lr: f64,
    /// How slowly m forgets.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    beta1: f64,
    /// How slowly v forgets.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    beta2: f64,
    /// ε.
    #[schemars(extend("exclusiveMinimum" = 0))]
    epsilon: f64,
    /// Rows in a mini-batch; by default all.
    #[schemars(range(min = 1))]
    batch_size: Option<usize>,
}

impl Default for Adam {
    fn default() -> Self {
        Self { lr: 1e-3, beta1: 0.9, beta2: 0.999, epsilon: 1e-8, batch_size: None }
    }
}

impl Optimizer for Adam {
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(State {
            settings: *self,
            means: vec![0.0; at.params.len()],
            squares: vec![0.0; at.params.len()],
            powers: (1.0, 1.0),
            gradients: Gradients::new(self.batch_size, problem.data().rows(), seed),
        }))
    }
}

struct State {
    settings: Adam,
    means: Vec<f64>,
    squares: Vec<f64>,
    /// β₁ᵗ and β₂ᵗ.
    powers: (f64, f64),
    gradients: Gradients,
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        let Adam { lr, beta1, beta2, epsilon, .. } = self.settings;
        // Stopping short of the subnormal range, where multiplying is slow, changes no 1 − βᵗ.
        self.powers = ((self.powers.0 * beta1).max(1e-30), (self.powers.1 * beta2).max(1e-30));
        let (rate, unbias) = (lr / (1.0 - self.powers.0), 1.0 / (1.0 - self.powers.1));
        self.gradients.step(problem, at, |params, gradient| {
            for (((param, slope), mean), square) in
                params.iter_mut().zip(gradient).zip(&mut self.means).zip(&mut self.squares)
            {
                *mean = beta1 * *mean + (1.0 - beta1) * slope;
                *square = beta2 * *square + (1.0 - beta2) * slope * slope;
                *param -= rate * *mean / ((*square * unbias).sqrt() + epsilon);
            }
        })
    }

    fn rate(&self) -> Option<f64> {
        Some(self.settings.lr)
    }
}
