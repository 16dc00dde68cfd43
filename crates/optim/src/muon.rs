use std::ops::Range;

use autoassoc_api::{Description, Iterate, Optimizer, Problem, Result, Slots, Stepper};
use autoassoc_kernels::{Number, orthogonalise, share, vectorised};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::adam::{AdamRule, AdamSettings};
use crate::entrywise::flushed;
use crate::first_order::{self, Batching, Rule};
use crate::rate::{RateSchedule, Rates};

/// The RMS of a matrix's step over the rate. It is about Adam's, so that one rate serves both.
const UPDATE_RMS: f64 = 0.2;
/// A bypass starts near its best, and every weight behind it depends on it.
const BYPASS_RATE: f64 = 0.1;

/// Muon (Jordan et al., 2024): each weight matrix steps along its Nesterov momentum, with the singular values
/// made nearly equal. Adam moves the biases, and at a tenth of the rate a bypass.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Muon {
    /// The learning rate: a weight moves about a fifth of this in a step.
    #[schemars(extend("exclusiveMinimum" = 0))]
    lr: f64,
    /// The share of the last direction that carries over.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    momentum: f64,
    /// The Newton-Schulz steps that equalise the singular values.
    #[schemars(range(min = 1, max = 100))]
    newton_schulz_steps: usize,
    /// Each step multiplies every parameter by 1 − its rate·this, apart from the objective.
    #[schemars(range(min = 0))]
    decoupled_decay: f64,
    /// Whether the rate stays, or how it falls to 0 over the run's steps. A step's length is fixed, so at
    /// a constant rate it never settles.
    schedule: RateSchedule,
    #[serde(flatten)]
    batching: Batching,
}

impl Default for Muon {
    fn default() -> Self {
        Self {
            lr: 1.5e-2,
            momentum: 0.9,
            newton_schulz_steps: 5,
            decoupled_decay: 0.0,
            schedule: RateSchedule::Linear,
            batching: Batching::default(),
        }
    }
}

impl Optimizer for Muon {
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        let adam = AdamRule::new(&AdamSettings::default(), self.decoupled_decay);
        let rule = MuonRule { settings: *self, adam, tensors: treatments(problem.description()) };
        first_order::start(
            rule,
            Rates::new(self.lr, self.schedule, self.batching.warmup),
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

#[derive(Clone, Copy)]
enum Treatment {
    /// As a matrix with lines of this length.
    Orthogonal(usize),
    /// By Adam, at this share of the rate.
    Adam(f64),
}

fn treatments(model: &Description) -> Vec<(Range<usize>, Treatment)> {
    let bypass = model.dense.as_ref().and_then(|dense| dense.bypass.as_ref());
    let treatment = |tensor: &autoassoc_api::TensorSlot| match tensor.range.start {
        _ if !tensor.is_weight() => Treatment::Adam(1.0),
        start if bypass.is_some_and(|bypass| start >= bypass.encoder.weight) => Treatment::Adam(BYPASS_RATE),
        _ => Treatment::Orthogonal(tensor.range.len() / tensor.shape[0]),
    };
    model.tensors.iter().map(|tensor| (tensor.range.clone(), treatment(tensor))).collect()
}

/// For a matrix, the first slot holds the momentum, and the second the direction of this step.
struct MuonRule {
    settings: Muon,
    adam: AdamRule,
    tensors: Vec<(Range<usize>, Treatment)>,
}

impl Rule for MuonRule {
    const IS_BY_TENSOR: bool = true;

    fn advance(&mut self) {
        self.adam.advance();
    }

    fn update<T: Number>(&self, rate: f64, slots: Slots<T>, gradient: &[T]) {
        match self.tensors[self.tensors.partition_point(|(range, _)| range.end <= slots.start)].1 {
            Treatment::Adam(share) => self.adam.update(share * rate, slots, gradient),
            Treatment::Orthogonal(_) => look_ahead(slots.first, slots.second, gradient, T::of(self.settings.momentum)),
        }
    }

    fn finish<T: Number>(&self, rate: f64, mut slots: Slots<T>) {
        const LEAST_SHARED_PARAMETERS: usize = 4000;
        let is_shared = slots.params.len() >= LEAST_SHARED_PARAMETERS;
        let tensors: Vec<_> =
            self.tensors.iter().map(|(range, treatment)| (slots.split_off(range.len()), *treatment)).collect();
        share(is_shared, tensors.into_iter(), |(slots, treatment)| {
            if let Treatment::Orthogonal(length) = treatment {
                orthogonalise(slots.second, length, self.settings.newton_schulz_steps);
                let longer_side = length.max(slots.params.len() / length) as f64;
                let shrink = 1.0 - rate * self.settings.decoupled_decay;
                descend(slots.params, slots.second, T::of(shrink), T::of(rate * UPDATE_RMS * longer_side.sqrt()));
            }
        });
    }
}

vectorised! {
    fn look_ahead<T, S>(_, velocities: &'a mut [T], directions: &'a mut [T], gradient: &'a [T], momentum: T) {
        for ((velocity, direction), &slope) in velocities.iter_mut().zip(directions).zip(gradient) {
            *velocity = flushed(momentum * *velocity + slope);
            *direction = slope + momentum * *velocity;
        }
    }
}

vectorised! {
    fn descend<T, S>(_, params: &'a mut [T], directions: &'a [T], shrink: T, length: T) {
        for (param, &direction) in params.iter_mut().zip(directions) {
            *param = shrink * *param - length * direction;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toy::Bowl;

    #[test]
    fn a_step_keeps_a_rank_one_gradients_direction_and_forgets_its_size() {
        let [small, large] = [1.0, 1e4].map(|size| Bowl::new([size, 3.0 * size]).descend(Muon::default(), 1).at.params);
        assert!(small[0] > 0.0 && (small[1] / small[0] - 3.0).abs() < 1e-9 && (large[0] / small[0] - 1.0).abs() < 1e-5);
    }
}
