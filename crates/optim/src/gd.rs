use autoassoc_api::{Iterate, Optimizer, Problem, Result, Slots, Stepper, random};
use autoassoc_kernels::{Number, vectorised};
use autoassoc_numerics::Lanczos;
use autoassoc_numerics::linalg::max_abs;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::entrywise::{self, Entries, Formula};
use crate::first_order;
use crate::first_order::{Batching, Rule};
use crate::rate::{RateSchedule, Rates};

/// Gradient descent: v ← momentum·v + g, then w ← w − lr·v.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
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
    /// Each step multiplies every parameter by 1 − lr·this, apart from the objective.
    #[schemars(range(min = 0))]
    decoupled_decay: f64,
    /// Whether the rate stays, or how it falls to 0 over the run's steps.
    schedule: RateSchedule,
    #[serde(flatten)]
    batching: Batching,
}

impl Default for GradientDescent {
    fn default() -> Self {
        Self {
            lr: None,
            momentum: 0.0,
            nesterov: false,
            decoupled_decay: 0.0,
            schedule: RateSchedule::Constant,
            batching: Batching::default(),
        }
    }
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
        if let Some(size) = self.batching.batch_size.filter(|&size| size < data.rows()) {
            let longest = data.inputs().row_iter().map(|row| row.squared_norm_l2()).fold(0.0, f64::max);
            curvature += 2.0 * (longest + offsets) * rows / size as f64;
        }
        Ok(1.0 / curvature.max(f64::MIN_POSITIVE))
    }
}

impl Optimizer for GradientDescent {
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        let rate = self.lr.map_or_else(|| self.safe_rate(problem, at, seed), Ok)?;
        first_order::start(
            *self,
            Rates::new(rate, self.schedule, self.batching.warmup),
            self.batching,
            problem,
            at,
            seed,
        )
    }

    fn batch_size(&self, rows: usize) -> Option<usize> {
        self.batching.size(rows)
    }

    fn regularisers(&self) -> Vec<&'static str> {
        self.batching.regularisers(self.decoupled_decay)
    }
}

impl Rule for GradientDescent {
    fn update<T: Number>(&self, rate: f64, slots: Slots<T>, gradient: &[T]) {
        update(slots.params, slots.first, slots.second, gradient, DescentStep { rule: *self, rate });
    }

    fn formula(&self, rate: f64) -> Option<impl Formula> {
        Some(DescentStep { rule: *self, rate })
    }
}

#[derive(Clone, Copy)]
struct DescentStep {
    rule: GradientDescent,
    rate: f64,
}

impl Formula for DescentStep {
    #[inline(always)]
    fn moved<E: Entries>(&self, [param, velocity, unused]: [E; 3], slope: E) -> [E; 3] {
        let GradientDescent { momentum, nesterov, decoupled_decay, .. } = self.rule;
        let velocity = velocity.scaled(momentum).plus(slope.clone()).flushed();
        let direction = if nesterov { slope.plus(velocity.clone().scaled(momentum)) } else { velocity.clone() };
        [param.scaled(1.0 - self.rate * decoupled_decay).plus(direction.scaled(-self.rate)), velocity, unused]
    }
}

vectorised! {
    fn update<T, S>(
        _, params: &'a mut [T], first: &'a mut [T], second: &'a mut [T], gradient: &'a [T], step: DescentStep,
    ) {
        entrywise::apply(step, Slots { start: 0, params, first, second }, gradient);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::toy::{Bowl, configured};

    #[test]
    fn each_error_shrinks_by_one_less_the_rate_times_its_curvature() {
        let end = Bowl::new([1.0, 4.0]).descend(configured::<GradientDescent>(json!({ "lr": 0.125 })), 3);
        assert_eq!(end.at.params, [1.0 - 0.875_f64.powi(3), 1.0 - 0.5_f64.powi(3)]);
    }
}
