//! A network's costs beside the linear side's, seed by seed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use autoassoc_api::{Cell, Column, RunRows, Table, Tables, runs};
use autoassoc_numerics::linalg::{add_scaled, mean};
use autoassoc_numerics::statistics::{Pair, paired_half_width};

use super::linear_side::{HELD_OUT_ID, HELD_OUT_RATIO, IS_LINEAR_SIDE, blocks};
use super::table::Metric;
use crate::{pca, test_blocks};

/// The costs of one run, or the sum of several, block by block.
#[derive(Default)]
struct Costs {
    network: Vec<f64>,
    linear: Vec<f64>,
    /// NaN where there is none.
    pca: f64,
    mean: f64,
}

impl Costs {
    fn add(&mut self, other: &Self, weight: f64) {
        for (sums, values) in [(&mut self.network, &other.network), (&mut self.linear, &other.linear)] {
            sums.resize(sums.len().max(values.len()), 0.0);
            add_scaled(sums, weight, values);
        }
        self.pca += weight * other.pca;
        self.mean += weight * other.mean;
    }
}

/// Whether a run is PCA under a network's name: one that starts as PCA and takes no step, which a selection can fall
/// back on.
pub fn is_untrained_pca(table: &Table, run: usize) -> bool {
    table.is(IS_LINEAR_SIDE, run) && table.number(runs::STEPS, run) == Some(0.0) && !table.is(runs::LINEAR, run)
}

/// Finds the linear side of each run on one dataset.
pub struct Pairing<'a> {
    tables: &'a Tables,
    metric: Metric,
    /// The best linear run on each split at each bottleneck, with and without regard to the seed.
    rivals: BTreeMap<Vec<&'a Cell>, usize>,
}

const RIVAL_KEYS: [&str; 3] = [runs::DATA_ID.name(), runs::SEED.name(), runs::MODEL_BOTTLENECK.name()];

impl<'a> Pairing<'a> {
    /// `all` are the answering runs on the dataset.
    pub fn new(tables: &'a Tables, metric: Metric, all: &[usize]) -> Self {
        let cost = |run: usize| tables.runs.get(metric.column(), run);
        let is_rival = |run: &usize| tables.runs.is(runs::LINEAR, *run) && !cost(*run).is_null();
        let linear: Vec<usize> = all.iter().copied().filter(is_rival).collect();
        let groups = tables.runs.groups(&RIVAL_KEYS, &linear).into_iter();
        let best = groups.filter_map(|(key, runs)| Some((key, runs.into_iter().min_by_key(|&run| cost(run))?)));
        Self { tables, metric, rivals: best.collect() }
    }

    /// One configuration's runs beside the linear side; `None` if those that finished have none.
    pub fn pair(&self, own: &[usize]) -> Option<Pairs<'a>> {
        let table = &self.tables.runs;
        // Folds have the same test rows, but validation rows of their own.
        let keys: &[_] = if self.metric == Metric::Validation { &[runs::SEED, runs::FOLD] } else { &[runs::SEED] };
        let (mut pairs, mut lost) = (vec![], 0);
        for bundle in table.groups(keys, own).into_values() {
            if table.numbers(self.metric.column(), &bundle).is_empty()
                || table.numbers(runs::COST, &bundle).len() < bundle.len()
            {
                lost += 1;
                continue;
            }
            let folds = table.groups(&[runs::FOLD], &bundle).len();
            let mut total = Costs::default();
            // A member that has no held-out rows adds nothing.
            for &run in bundle.iter().filter(|&&run| table.number(self.metric.column(), run).is_some()) {
                total.add(&self.exact(run).or_else(|| self.measured(run))?, 1.0 / folds as f64);
            }
            pairs.push((bundle.iter().map(|&run| self.held_out(run)).collect(), total));
        }
        let held_out = if self.metric == Metric::Test { runs::TEST_ROWS } else { runs::VALIDATION_ROWS };
        let ratios = table.numbers(HELD_OUT_RATIO, own);
        let counted = || mean(&table.numbers(held_out, own)) / mean(&table.numbers(runs::ROWS, own));
        Some(Pairs { pairs, lost, overlap: if ratios.is_empty() { counted() } else { mean(&ratios) } })
    }

    fn exact(&self, run: usize) -> Option<Costs> {
        let RunRows { table, rows } = self.tables.rows_of(blocks::TABLE, run)?;
        let total = |column: Column<f64>| table.numbers(column, rows).into_iter().reduce(Add::add).unwrap_or(f64::NAN);
        Some(Costs {
            network: table.numbers(blocks::COST, rows),
            linear: table.numbers(blocks::LINEAR_COST, rows),
            pca: total(blocks::PCA_COST),
            mean: total(blocks::MEAN_COST),
        })
    }

    /// For a run that `linear_side` has not seen: the sweep's best linear run, unless PCA is known to be better.
    fn measured(&self, run: usize) -> Option<Costs> {
        /// A linear run this near PCA is PCA.
        const AS_GOOD: f64 = 1.001;
        let (table, column) = (&self.tables.runs, self.metric.column());
        let pca = match self.metric {
            Metric::Test => table.number(pca::TEST_COST, run),
            Metric::Validation => None,
            Metric::Training => table.number(pca::FLOOR, run),
        };
        let rival = self.rivals.get(&RIVAL_KEYS.map(|key| table.get(key, run))[..]).copied();
        let rival = rival.filter(|&rival| pca.is_none_or(|pca| table.number(column, rival) <= Some(AS_GOOD * pca)));
        let in_blocks = |run: usize| {
            let RunRows { table, rows } = self.tables.rows_of(test_blocks::blocks::TABLE, run)?;
            Some(table.numbers(test_blocks::blocks::BLOCK_COST, rows))
        };
        let (network, linear) = match in_blocks(run).zip(rival.and_then(in_blocks)) {
            Some(both) => both,
            None => (vec![table.number(column, run)?], vec![rival.map_or(pca, |rival| table.number(column, rival))?]),
        };
        Some(Costs { network, linear, pca: pca.unwrap_or(f64::NAN), mean: f64::NAN })
    }

    /// What runs share if they are judged on the same rows.
    fn held_out(&self, run: usize) -> &'a Cell {
        let table = &self.tables.runs;
        let is_fixed = self.metric == Metric::Training || table.is(runs::FIXED_TEST, run);
        match table.get(HELD_OUT_ID, run) {
            Cell::Null if !is_fixed => table.get(runs::DATA_ID, run),
            id => id,
        }
    }
}

/// The costs of each seed, or each fold, with the rows that they are from.
pub struct Pairs<'a> {
    pairs: Vec<(BTreeSet<&'a Cell>, Costs)>,
    /// How many more there would be if no run had diverged or failed.
    pub lost: usize,
    overlap: f64,
}

impl Pairs<'_> {
    pub fn count(&self) -> usize {
        self.pairs.len()
    }

    pub fn network_cost(&self) -> f64 {
        self.mean(|costs| costs.network.iter().sum())
    }

    pub fn linear_cost(&self) -> f64 {
        self.mean(|costs| costs.linear.iter().sum())
    }

    pub fn pca_cost(&self) -> f64 {
        self.mean(|costs| costs.pca)
    }

    /// The cost of predicting the training mean.
    pub fn mean_cost(&self) -> f64 {
        self.mean(|costs| costs.mean)
    }

    /// Whether the interval leaves out the choice of held-out rows, having one set of them and no blocks.
    pub fn is_for_these_rows(&self) -> bool {
        self.pairs.iter().all(|(rows, costs)| *rows == self.pairs[0].0 && costs.network.len() == 1)
    }

    /// Half the width of the interval for the `ratio` of the network's mean cost to the linear side's.
    ///
    /// It is the jackknife's. The delta method's is too narrow where one split, or one block, makes most of both
    /// costs, since that one then sets the ratio and seems to agree with it.
    pub fn half_width(&self, ratio: f64, comparisons: usize) -> Option<f64> {
        let has_one_split = self.pairs.iter().all(|(rows, _)| *rows == self.pairs[0].0);
        let part_of = |rows, block: usize| if has_one_split { (None, block) } else { (Some(rows), 0) };
        let mut linear_costs: BTreeMap<_, f64> = BTreeMap::new();
        for (rows, costs) in &self.pairs {
            for (block, cost) in costs.linear.iter().enumerate() {
                *linear_costs.entry(part_of(rows, block)).or_default() += cost;
            }
        }
        let (parts, total) = (linear_costs.len() as f64, linear_costs.values().sum::<f64>());

        let mut pairs = vec![];
        for (rows, costs) in &self.pairs {
            let influence = |block: usize| {
                let others = (1.0 - linear_costs[&part_of(rows, block)] / total).max(f64::EPSILON);
                let inflation = if parts > 1.0 { (1.0 - 1.0 / parts) / others } else { 1.0 };
                inflation * (costs.network[block] - ratio * costs.linear[block])
            };
            pairs.push(Pair { held_out: rows, blocks: (0..costs.linear.len()).map(influence).collect() });
        }
        Some(paired_half_width(&pairs, self.overlap, comparisons)? / self.linear_cost())
    }

    fn mean(&self, value: impl Fn(&Costs) -> f64) -> f64 {
        mean(&self.pairs.iter().map(|(_, costs)| value(costs)).collect::<Vec<_>>())
    }
}
