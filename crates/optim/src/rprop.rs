use autoassoc_api::{Iterate, Optimizer, Problem, Progress, Result, Stepper};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::units::parameter_units;

/// Resilient backpropagation (Riedmiller and Braun, 1993), without backtracking: each weight has a step
/// that grows by 1.2 while its gradient keeps its sign, and halves when the sign changes.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Rprop {
    /// Each weight's first step, on data of unit RMS.
    #[schemars(extend("exclusiveMinimum" = 0))]
    first_step: f64,
    /// The most that one parameter may move in a step.
    #[schemars(extend("exclusiveMinimum" = 0))]
    longest_step: f64,
}

impl Default for Rprop {
    fn default() -> Self {
        Self { first_step: 0.01, longest_step: 50.0 }
    }
}

impl Optimizer for Rprop {
    fn start(&self, problem: &mut dyn Problem, _: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        let weight = |unit| Weight { unit, step: self.first_step, sign: 0.0 };
        let weights = parameter_units(problem.description(), problem.data()).into_iter().map(weight).collect();
        Ok(Box::new(State { weights, longest_step: self.longest_step }))
    }
}

struct Weight {
    unit: f64,
    step: f64,
    /// The sign of the gradient that it last moved by; 0 after a reversal.
    sign: f64,
}

struct State {
    weights: Vec<Weight>,
    longest_step: f64,
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        for ((param, &slope), weight) in at.params.iter_mut().zip(&at.gradient).zip(&mut self.weights) {
            let agreement = slope * weight.sign;
            weight.sign = if agreement < 0.0 || slope == 0.0 { 0.0 } else { slope.signum() };
            if agreement > 0.0 {
                weight.step = (1.2 * weight.step).min(self.longest_step);
            } else if agreement < 0.0 {
                weight.step = (0.5 * weight.step).max(f64::EPSILON);
            }
            *param -= weight.sign * weight.step * weight.unit;
        }
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toy::{Bowl, configured};

    #[test]
    fn signs_alone_lead_to_the_bottom_of_a_canyon() {
        let end = Bowl::new([1.0, 1e3]).descend(configured::<Rprop>(serde_json::json!({})), 300);
        assert!(end.at.params.iter().all(|param| (param - 1.0).abs() < 1e-9), "{:?}", end.at.params);
    }
}
