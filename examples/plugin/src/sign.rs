//! An optimizer.

use autoassoc::api::{Iterate, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc::schemars::{self, JsonSchema};
use autoassoc::serde::Deserialize;

/// Sign descent: every weight moves by the same length, which shrinks at each step.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde", default)]
pub struct SignDescent {
    /// The first step's length.
    #[schemars(extend("exclusiveMinimum" = 0))]
    length: f64,
    /// What the length is multiplied by after each step.
    #[schemars(range(min = 0, max = 1))]
    shrink: f64,
}

impl Default for SignDescent {
    fn default() -> Self {
        Self { length: 0.01, shrink: 0.999 }
    }
}

impl Optimizer for SignDescent {
    fn start(&self, _: &mut dyn Problem, _: &Iterate, _seed: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(*self))
    }
}

impl Stepper for SignDescent {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        for (param, slope) in at.params.iter_mut().zip(&at.gradient) {
            *param -= self.length * slope.signum();
        }
        self.length *= self.shrink;
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }
}
