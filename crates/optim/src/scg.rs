use autoassoc_api::{Iterate, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::linalg::{add_scaled, dot, scale};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::descent::Descent;

/// Scaled conjugate gradient (Møller, 1993), MATLAB's `trainscg`: conjugate directions, with the length of
/// each step from one damped Hessian product instead of a line search.
#[derive(Deserialize, JsonSchema)]
pub struct ScaledConjugateGradient {}

impl Optimizer for ScaledConjugateGradient {
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        let (direction, damping) = (vec![0.0; at.params.len()], 1e-6 * problem.data().energy());
        Ok(Box::new(State { descent: Descent::new(problem), direction, damping, steps: 0 }))
    }
}

struct State {
    descent: Descent,
    direction: Vec<f64>,
    damping: f64,
    steps: usize,
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        let gradient = self.descent.gradient(at);
        if self.steps.is_multiple_of(gradient.len()) || dot(&self.direction, &gradient) >= 0.0 {
            self.direction = gradient.iter().map(|slope| -slope).collect();
        }
        self.steps += 1;
        let (fall, square) = (-dot(&self.direction, &gradient), dot(&self.direction, &self.direction));
        if self.descent.has_stalled(at) || square == 0.0 {
            return Ok(Progress::Stalled);
        }
        let mut product = vec![0.0; gradient.len()];
        self.descent.product(&self.direction, &mut product, |vector, product| {
            problem.hessian_product(&at.params, vector, product)
        });
        let curvature = dot(&self.direction, &product) / square;
        self.damping = self.damping.max(-2.0 * curvature);

        while self.damping < 1e20 * problem.data().energy() {
            let length = fall / ((curvature + self.damping) * square);
            let step: Vec<f64> = self.direction.iter().map(|entry| length * entry).collect();
            let (trial, decrease) = self.descent.try_step(problem, at, &step);
            let agreement = decrease / (0.5 * length * fall);
            if agreement >= 0.75 {
                self.damping = (0.25 * self.damping).max(1e-20 * problem.data().energy());
            } else if agreement < 0.25 || agreement.is_nan() {
                self.damping += (curvature + self.damping) * (1.0 - agreement.max(-10.0));
            }
            if decrease > 0.0 {
                *at = trial;
                let next = self.descent.gradient(at);
                scale(&mut self.direction, (dot(&next, &next) - dot(&next, &gradient)) / fall);
                add_scaled(&mut self.direction, -1.0, &next);
                return Ok(Progress::Evaluated);
            }
        }
        Ok(Progress::Stalled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toy::{Bowl, configured};

    #[test]
    fn a_few_steps_cross_a_canyon_that_descent_would_crawl_along() {
        let end = Bowl::new([1.0, 1e3]).descend(configured::<ScaledConjugateGradient>(serde_json::json!({})), 12);
        assert!(end.at.params.iter().all(|param| (param - 1.0).abs() < 1e-9), "{:?}", end.at.params);
    }
}
