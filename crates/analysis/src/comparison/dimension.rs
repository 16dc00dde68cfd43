//! The number of codes beyond which more stop paying.
//!
//! A further code takes a little even from noise, since it covers one of the directions that are left. So the curve is of
//! the cost for each direction that is left, which noise keeps nearly level.

use std::collections::BTreeMap;

use autoassoc_api::{RunRows, Tables, runs};
use autoassoc_numerics::linalg::mean;

use super::linear_side::{VALIDATION_UNEXPLAINED, blocks};

/// The last code that is needed divides the cost by at least this.
const LEAST_DROP: f64 = 2.5;
/// Further codes pay if each leaves less than the first share of the cost, or if together they leave less than the second.
const PAYING_SHARES: [f64; 2] = [0.75, 0.4];
/// After a very sharp drop they must also gain this share of its orders of magnitude, since a model that is short of exact
/// always gains a little from more codes.
const PAYING_ORDERS: f64 = 0.25;
/// Where less than this share of the variance is left, the data may have no noise, and the error is that of interpolation.
/// Further codes lower that too, so no drop from there counts.
const NEARLY_EXACT: f64 = 1e-4;
/// A drop to there by this factor for each code is the bend, whatever follows.
const DECISIVE_DROP: f64 = 10.0;
/// Below this share, what is left is rounding, and nothing pays.
const EXACT: f64 = 1e-12;

/// The least cost at each bottleneck that was tried on one dataset.
pub struct CostCurve {
    /// Each bottleneck with the share of the variance that it leaves, from none on.
    points: Vec<(usize, f64)>,
    features: f64,
}

/// Two neighbours among the bottlenecks that were tried, between which the cost drops for the last time.
#[derive(Debug, PartialEq)]
pub struct Bend {
    /// The one before the drop.
    pub after: usize,
    /// The one from which more codes stop paying.
    pub at: usize,
}

impl CostCurve {
    /// That of one dataset's answering `runs`, on their validation rows if they have any, so that test rows choose nothing.
    pub fn of(tables: &Tables, runs: &[usize]) -> Self {
        let table = &tables.runs;
        let on_test_rows = |run: usize| {
            let RunRows { table, rows } = tables.rows_of(blocks::TABLE, run)?;
            let [cost, whole] = [blocks::COST, blocks::MEAN_COST].map(|column| mean(&table.numbers(column, rows)));
            Some(cost / whole)
        };
        let logarithm = |&run: &usize| {
            Some(table.number(VALIDATION_UNEXPLAINED, run).or_else(|| on_test_rows(run))?.max(EXACT).ln())
        };
        let mut least = BTreeMap::from([(0, 1.0_f64)]);
        for own in tables.grouped(&tables.answering_keys(), runs) {
            let width =
                table.number(runs::MODEL_BOTTLENECK, own[0]).filter(|_| !table.varies(runs::MODEL_BOTTLENECK, &own));
            // The geometric mean, so that one split with an outlier does not hide a drop.
            let share = mean(&own.iter().filter_map(logarithm).collect::<Vec<f64>>()).exp();
            if let Some(width) = width.filter(|_| share.is_finite()) {
                least.entry(width as usize).and_modify(|other| *other = other.min(share)).or_insert(share);
            }
        }
        let features = runs.first().and_then(|&run| table.number(runs::FEATURES, run)).unwrap_or(0.0);
        Self { points: least.into_iter().filter(|(width, _)| (*width as f64) < features).collect(), features }
    }

    /// The bottleneck whose last code is the last that pays, if the curve shows one.
    pub fn dimension(&self) -> Option<usize> {
        self.bend().filter(|bend| bend.after + 1 == bend.at).map(|bend| bend.at)
    }

    /// The first sharp drop after which the curve is level.
    pub fn bend(&self) -> Option<Bend> {
        let level = |&(width, share): &(usize, f64)| share / (self.features - width as f64);
        (1..self.points.len()).find_map(|index| {
            let (before, here, later) = (&self.points[index - 1], &self.points[index], &self.points[index + 1..]);
            let (drop, added) = (level(before) / level(here), (here.0 - before.0) as f64);
            let each = drop.powf(-PAYING_ORDERS / added).min(PAYING_SHARES[0]);
            let together = each.min(PAYING_SHARES[1]);
            let pays =
                |other: &(usize, f64)| level(other) / level(here) < each.powf((other.0 - here.0) as f64).max(together);
            let is_level = !later.is_empty() && !later.iter().any(pays);
            let is_decisive = here.1 < NEARLY_EXACT && drop >= DECISIVE_DROP.powf(added);
            let is_bend = before.1 >= NEARLY_EXACT && (is_decisive || drop >= LEAST_DROP && is_level);
            is_bend.then_some(Bend { after: before.0, at: here.0 })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(features: f64, points: &[(usize, f64)]) -> CostCurve {
        CostCurve { points: [&[(0, 1.0)], points].concat(), features }
    }

    #[test]
    fn a_bend_needs_a_sharp_drop_and_a_level_stretch_after_it() {
        assert_eq!(curve(20.0, &[(1, 0.3), (2, 0.01), (4, 0.0085)]).dimension(), Some(2));
        assert_eq!(curve(20.0, &[(1, 0.3), (2, 0.01)]).dimension(), None);
        assert_eq!(curve(20.0, &[(1, 0.2), (2, 0.1), (4, 0.03), (8, 0.004)]).bend(), None);
        let unsearched = curve(20.0, &[(1, 0.5), (2, 0.2), (4, 0.01), (8, 0.007)]);
        assert_eq!((unsearched.bend(), unsearched.dimension()), (Some(Bend { after: 2, at: 4 }), None));
    }

    #[test]
    fn noise_has_none_and_a_better_interpolation_is_no_further_dimension() {
        assert_eq!(curve(6.0, &[(1, 5.0 / 6.0), (2, 4.0 / 6.0), (4, 2.0 / 6.0), (5, 1.0 / 6.0)]).bend(), None);
        assert_eq!(curve(24.0, &[(1, 0.17), (2, 1e-3), (4, 4e-4), (8, 3e-4)]).dimension(), Some(2));
        assert_eq!(curve(24.0, &[(1, 0.1), (2, 0.06), (4, 0.02), (8, 3e-3)]).dimension(), None);
        // A pulse of any place and width, without noise.
        assert_eq!(curve(60.0, &[(1, 0.016), (2, 6e-5), (3, 2e-6), (4, 7e-7), (8, 5e-7)]).dimension(), Some(2));
        assert_eq!(curve(500.0, &[(1, 1e-8), (2, 1e-9), (4, 1e-11)]).dimension(), Some(1));
    }
}
