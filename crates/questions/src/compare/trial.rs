//! Which bottlenecks are tried on one dataset: 1, 2, 4, 8, …, and then those around any bend in the cost.

use autoassoc_analysis::comparison::{Bend, CostCurve};

use super::recipe::Recipe;

/// The first round goes up to this many codes, and wider bottlenecks are tried only if it shows no bend.
const FIRST_WIDEST: usize = 8;
const WIDEST: usize = 32;

/// What a comparison tries on one dataset.
#[derive(Clone, Default)]
pub struct Trial {
    pub recipe: Recipe,
    /// Those so far, in ascending order.
    pub bottlenecks: Vec<usize>,
    /// The widest that a search may try; `None` if they were given.
    widest: Option<usize>,
}

impl Trial {
    /// Of the `given` bottlenecks; or without any, the start of a search on data of that `rank`.
    pub fn new(recipe: Recipe, given: &[usize], rank: usize) -> Self {
        // Beyond this, compression means little.
        let widest = (rank / 3).clamp(FIRST_WIDEST, WIDEST).min(rank - 1);
        let first = [1, 2, 4, FIRST_WIDEST].map(|width| width.min(widest));
        let mut bottlenecks = if given.is_empty() { first.to_vec() } else { given.to_vec() };
        bottlenecks.sort_unstable();
        bottlenecks.dedup();
        Self { recipe, bottlenecks, widest: given.is_empty().then_some(widest) }
    }

    /// Whether the bottlenecks are searched for.
    pub fn is_search(&self) -> bool {
        self.widest.is_some()
    }

    /// Adds the bottlenecks that the `curve` so far calls for, and says whether there are any.
    pub fn extend(&mut self, curve: &CostCurve) -> bool {
        let Some(widest) = self.widest else { return false };
        let mut wanted: Vec<usize> = match curve.bend() {
            Some(Bend { after, at }) => vec![(after + at).div_ceil(2)],
            None => (FIRST_WIDEST.ilog2()..=widest.ilog2()).map(|power| 1 << power).collect(),
        };
        wanted.retain(|width| !self.bottlenecks.contains(width));
        self.bottlenecks.extend(&wanted);
        self.bottlenecks.sort_unstable();
        !wanted.is_empty()
    }
}
