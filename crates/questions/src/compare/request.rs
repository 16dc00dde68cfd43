//! What a comparison is asked for.

use super::recipe::Effort;
use crate::request::Request;

/// A request to compare nonlinear networks with the linear optimum on some data.
pub type Compare = Request<Comparison>;

/// The policy of `compare`, with its options.
#[derive(Clone, Default)]
pub struct Comparison {
    pub(super) bottlenecks: Vec<usize>,
    pub(super) seeds: Option<usize>,
    pub(super) first_seed: u64,
    pub(super) effort: Effort,
    pub(super) skips_surrogates: bool,
}

impl Compare {
    /// The bottlenecks to try; by default 1, 2, 4, 8, …, and then those around any bend in the cost.
    pub fn bottlenecks(mut self, widths: &[usize]) -> Self {
        self.policy.bottlenecks = widths.to_vec();
        self
    }

    /// How many splits and initial weights to pair over; by default 10, or fewer for large data.
    pub fn seeds(mut self, count: impl Into<Option<usize>>) -> Self {
        self.policy.seeds = count.into();
        self
    }

    /// The seed that the others count up from; by default 0.
    pub fn first_seed(mut self, seed: u64) -> Self {
        self.policy.first_seed = seed;
        self
    }

    /// Whether a gain is held against surrogates, to tell what it shows; by default it is.
    pub fn surrogates(mut self, is_wanted: bool) -> Self {
        self.policy.skips_surrogates = !is_wanted;
        self
    }

    /// How much time is spent on the networks; by default [`Effort::Normal`].
    pub fn effort(mut self, effort: Effort) -> Self {
        self.policy.effort = effort;
        self
    }
}
