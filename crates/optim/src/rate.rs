//! How a learning rate changes through a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The shape of the rate's fall, from its full value after the warm-up to 0 just after the last step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum RateSchedule {
    Constant,
    Cosine,
    Linear,
}

/// The learning rate of each step in turn.
pub struct Rates {
    pub peak: f64,
    schedule: RateSchedule,
    warmup: u64,
    /// The number of steps in all.
    pub steps: u64,
    taken: u64,
}

impl Rates {
    pub fn new(peak: f64, schedule: RateSchedule, warmup: u64) -> Self {
        Self { peak, schedule, warmup, steps: u64::MAX, taken: 0 }
    }

    pub fn advance(&mut self) -> f64 {
        self.taken += 1;
        if self.taken <= self.warmup {
            return self.peak * self.taken as f64 / self.warmup as f64;
        }
        let share = || ((self.taken - 1 - self.warmup) as f64 / self.steps.saturating_sub(self.warmup) as f64).min(1.0);
        self.peak
            * match self.schedule {
                RateSchedule::Constant => 1.0,
                RateSchedule::Cosine => 0.5 * (1.0 + libm::cos(std::f64::consts::PI * share())),
                RateSchedule::Linear => 1.0 - share(),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_rises_through_the_warm_up_and_then_falls() {
        let rates = |schedule| {
            let mut rates = Rates { steps: 6, ..Rates::new(8.0, schedule, 2) };
            [(); 6].map(|()| rates.advance())
        };
        assert_eq!(rates(RateSchedule::Constant), [4.0, 8.0, 8.0, 8.0, 8.0, 8.0]);
        assert_eq!(rates(RateSchedule::Linear), [4.0, 8.0, 8.0, 6.0, 4.0, 2.0]);
        assert!((rates(RateSchedule::Cosine)[3] - (4.0 + 8_f64.sqrt())).abs() < 1e-15);
    }
}
