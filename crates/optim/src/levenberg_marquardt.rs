use autoassoc_api::{Description, Error, Iterate, Matrix, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::faer::linalg::solvers::Solve;
use autoassoc_numerics::faer::{Col, Side};
use autoassoc_numerics::linalg::{dot, matrix_of};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::descent::Descent;

const MOST_PARAMETERS: usize = 2500;

/// Levenberg-Marquardt, MATLAB's `trainlm`: solves (J′J + λI) step = −g, with λ falling while steps keep their promise.
#[derive(Deserialize, JsonSchema)]
pub struct LevenbergMarquardt {}

impl Optimizer for LevenbergMarquardt {
    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        model.layers()?;
        if !model.objective.is_ridge() {
            Err("it needs the squared cost, with no penalty but weight_decay".into())
        } else if model.size() > MOST_PARAMETERS {
            Err(format!("it forms J′J, which is too slow above {MOST_PARAMETERS} parameters"))
        } else {
            Ok(())
        }
    }

    fn memory(&self, model: &Description) -> f64 {
        5.0 * (model.size() as f64).powi(2)
    }

    fn start(&self, problem: &mut dyn Problem, _: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(State { descent: Descent::new(problem), damping: 1e-2 }))
    }
}

struct State {
    descent: Descent,
    /// λ over ‖X‖².
    damping: f64,
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        if self.descent.has_stalled(at) {
            return Ok(Progress::Stalled);
        }
        let (size, energy, gradient) = (at.params.len(), problem.data().energy(), self.descent.gradient(at));
        let squares = problem.gauss_newton().ok_or_else(|| Error::failure("the engine has no Jacobian products"))?;
        let normal = matrix_of(size, |vector, product| {
            self.descent
                .product(vector, product, |vector, product| squares.gauss_newton_product(&at.params, vector, product));
        });
        while self.damping < 1e20 {
            let damping = self.damping * energy;
            if let Ok(factor) = (&normal + Matrix::identity(size, size) * damping).llt(Side::Lower) {
                let step: Vec<f64> = factor.solve(Col::from_fn(size, |i| -gradient[i])).iter().copied().collect();
                let promised = 0.5 * (damping * dot(&step, &step) - dot(&step, &gradient));
                let (trial, decrease) = self.descent.try_step(problem, at, &step);
                if decrease > 0.0 {
                    let factor = (1.0 - (2.0 * decrease / promised - 1.0).powi(3)).max(1.0 / 3.0);
                    self.damping = (self.damping * factor).max(1e-18);
                    *at = trial;
                    return Ok(Progress::Evaluated);
                }
            }
            self.damping *= 4.0;
        }
        Ok(Progress::Stalled)
    }
}
