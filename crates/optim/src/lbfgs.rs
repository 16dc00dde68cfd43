use std::collections::VecDeque;

use autoassoc_api::{Description, Iterate, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::linalg::{add_scaled, dot, scale};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::descent::Descent;
use crate::line_search::search;

/// Limited-memory BFGS (Liu and Nocedal, 1989), with a line search that goes by slopes once values are
/// lost in rounding.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Lbfgs {
    /// How many past steps shape the next.
    #[schemars(range(min = 1))]
    memory: usize,
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self { memory: 20 }
    }
}

impl Optimizer for Lbfgs {
    fn memory(&self, model: &Description) -> f64 {
        QuasiNewton::numbers(self.memory, model)
    }
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(QuasiNewton::new(problem, self.memory, at.params.len())))
    }
}

impl Stepper for QuasiNewton {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        let evaluate = |point: &mut Iterate| {
            point.evaluate(problem);
            Ok(())
        };
        self.descend(at, evaluate, |_| ())
    }
}

/// A past step, the change of gradient over it, and their inner product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// L-BFGS on the first `size` parameters.
pub struct QuasiNewton {
    descent: Descent,
    history: VecDeque<Secant>,
    memory: usize,
    size: usize,
}

impl QuasiNewton {
    pub fn new(problem: &dyn Problem, memory: usize, size: usize) -> Self {
        Self { descent: Descent::new(problem), history: VecDeque::new(), memory, size }
    }

    /// The numbers in a full history.
    pub fn numbers(memory: usize, model: &Description) -> f64 {
        2.0 * memory as f64 * model.size() as f64
    }

    /// One step. `precondition` multiplies by a first guess at the inverse Hessian in the unit-free parameters.
    pub fn descend(
        &mut self,
        at: &mut Iterate,
        mut evaluate: impl FnMut(&mut Iterate) -> Result<()>,
        precondition: impl Fn(&mut [f64]),
    ) -> Result<Progress> {
        if self.descent.has_stalled(at) {
            return Ok(Progress::Stalled);
        }
        let next = loop {
            let direction = self.direction(&at.gradient[..self.size], &precondition);
            match search(&self.descent, at, &direction, &mut evaluate)? {
                Some(next) => break next,
                None if self.history.is_empty() => return Ok(Progress::Stalled),
                None => self.history.clear(),
            }
        };
        let difference =
            |new: &[f64], old: &[f64]| new[..self.size].iter().zip(old).map(|(new, old)| new - old).collect();
        let (step, change): (Vec<f64>, Vec<f64>) =
            (difference(&next.params, &at.params), difference(&next.gradient, &at.gradient));
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            if self.history.len() == self.memory {
                self.history.pop_front();
            }
            self.history.push_back(Secant { step, change, curvature });
        }
        *at = next;
        Ok(Progress::Evaluated)
    }

    /// The two-loop recursion.
    fn direction(&self, gradient: &[f64], precondition: impl Fn(&mut [f64])) -> Vec<f64> {
        let guess = |vector: &[f64]| {
            let mut image = vec![0.0; self.size];
            self.descent.product(vector, &mut image, |vector, image| {
                image.copy_from_slice(vector);
                precondition(image);
            });
            image
        };
        let mut rest = gradient.to_vec();
        let mut shares = Vec::with_capacity(self.history.len());
        for secant in self.history.iter().rev() {
            let share = dot(&secant.step, &rest) / secant.curvature;
            add_scaled(&mut rest, -share, &secant.change);
            shares.push(share);
        }
        let mut direction = guess(&rest);
        let factor = match self.history.back() {
            Some(last) => last.curvature / dot(&last.change, &guess(&last.change)),
            // With nothing known, try a step of length 1 in the guess's own metric.
            None => dot(&rest, &direction).sqrt().recip(),
        };
        scale(&mut direction, factor);
        for (secant, share) in self.history.iter().zip(shares.into_iter().rev()) {
            let correction = share - dot(&secant.change, &direction) / secant.curvature;
            add_scaled(&mut direction, correction, &secant.step);
        }
        scale(&mut direction, -1.0);
        direction
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toy::{Bowl, configured};

    #[test]
    fn a_few_steps_cross_a_canyon_that_descent_would_crawl_along() {
        let end = Bowl::new([1.0, 1e3]).descend(configured::<Lbfgs>(serde_json::json!({})), 12);
        assert!(end.at.params.iter().all(|param| (param - 1.0).abs() < 1e-9), "{:?}", end.at.params);
    }
}
