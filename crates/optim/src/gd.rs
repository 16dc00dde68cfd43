use autoassoc_api::linalg::max_abs;
use autoassoc_api::{Iterate, Lanczos, Optimizer, Problem, Progress, Result, Stepper, random};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::batches::Gradients;

/// Gradient descent: v ← momentum·v + g, then w ← w − lr·v.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GradientDescent {
    /// The rate, on a cost that is a sum over rows. By default it comes from the curvature.
    #[schemars(extend("exclusiveMinimum" = 0))]
    lr: Option<f64>,
    /// The share of the last step that carries over.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    momentum: f64,
    /// Steps along g + momentum·v instead.
    nesterov: bool,
    /// Rows in a mini-batch; by default all.
    #[schemars(range(min = 1))]
    batch_size: Option<usize>,
}

impl GradientDescent {
    /// One over the sharpest curvature to expect: that at the start, or that at the linear network's minimum.
    fn safe_rate(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<f64> {
        let mut lanczos = Lanczos::new(random::normals(&mut random::stream(seed, "curvature"), at.params.len()));
        lanczos.extend(12, |vector, product| problem.hessian_product(&at.params, vector, product));
        let data = problem.data();
        let rows = data.rows() as f64;
        // A bias, or a bounded unit's output, is an input of size 1 in every row.
        let offsets = if problem.description().is_linear() && !problem.description().has_bias() { 0.0 } else { 1.0 };
        let at_minimum = 2.0 * (data.spectrum(false)?.eigenvalue(0) + offsets * rows);
        let mut curvature = at_minimum.max(max_abs(&lanczos.ritz_pairs()?.0));
        if let Some(size) = self.batch_size.filter(|&size| size < data.rows()) {
            let longest = data.inputs().row_iter().map(|row| row.squared_norm_l2()).fold(0.0, f64::max);
            curvature += 2.0 * (longest + offsets) * rows / size as f64;
        }
        Ok(1.0 / curvature.max(f64::MIN_POSITIVE))
    }
}

impl Optimizer for GradientDescent {
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(State {
            rate: self.lr.map_or_else(|| self.safe_rate(problem, at, seed), Ok)?,
            momentum: self.momentum,
            nesterov: self.nesterov,
            velocity: vec![0.0; at.params.len()],
            gradients: Gradients::new(self.batch_size, problem.data().rows(), seed),
        }))
    }
}

struct State {
    rate: f64,
    momentum: f64,
    nesterov: bool,
    velocity: Vec<f64>,
    gradients: Gradients,
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        self.gradients.step(problem, at, |params, gradient| {
            for ((param, slope), velocity) in params.iter_mut().zip(gradient).zip(&mut self.velocity) {
                *velocity = self.momentum * *velocity + slope;
                *param -= self.rate * if self.nesterov { slope + self.momentum * *velocity } else { *velocity };
            }
        })
    }

    fn rate(&self) -> Option<f64> {
        Some(self.rate)
    }
}
