//! Which method stands for the nonlinear side, and the best plain network beside it.

use std::collections::BTreeMap;

use autoassoc_api::{Cell, Tables, runs};
use autoassoc_core::{AFTER_TRAINING, PLAIN_NETWORK};
use autoassoc_figure::names;
use autoassoc_numerics::linalg::mean;

use super::linear_side::VALIDATION_BOUND;
use super::pairs::is_untrained_pca;

/// The `method` where nothing beat PCA.
pub const PCA_METHOD: &str = "pca";

/// Those of a contest's `selected` runs that have its most frequent method; none unless most of them beat PCA.
///
/// A model that beats PCA in only a few splits does so by luck, and is worse on new rows.
pub fn winners(tables: &Tables, selected: &[usize]) -> Vec<usize> {
    let has_won = |run: &usize| tables.select_by.is_none() || !is_untrained_pca(&tables.runs, *run);
    let won: Vec<usize> = selected.iter().copied().filter(has_won).collect();
    if 2 * won.len() <= selected.len() {
        return vec![];
    }
    // Of equally frequent ones, that of the earliest run.
    tables.grouped(&[runs::METHOD], &won).into_iter().rev().max_by_key(Vec::len).unwrap_or_default()
}

/// The run that stands for one bottleneck.
pub struct Champion {
    /// Its number of codes.
    pub bottleneck: usize,
    /// Its row in `runs`.
    pub run: usize,
    /// The nonlinear side's choice on the same split, which is that run unless PCA won.
    pub contender: Option<usize>,
    /// Each split's choice on the side that won, in the order of the seeds.
    pub side: Vec<usize>,
    /// Their mean validation cost.
    pub validation_cost: f64,
}

/// For each bottleneck among one dataset's `selected` runs, the run of the most frequent method that gained most on its
/// own validation rows. One that only just beat PCA there may gain nothing on new rows.
pub fn champions(tables: &Tables, selected: &[usize]) -> Vec<Champion> {
    let (table, mut selected) = (&tables.runs, selected.to_vec());
    selected.retain(|&run| table.number(runs::COST, run).is_some());
    selected.sort_by_key(|&run| table.get(runs::SEED, run));
    let champion = |own: Vec<usize>| {
        let bottleneck = table.number(runs::MODEL_BOTTLENECK, own[0])? as usize;
        let (linear, nonlinear): (Vec<usize>, Vec<usize>) =
            own.into_iter().partition(|&run| table.is(runs::LINEAR, run));
        let validation_cost = |side: &[usize]| mean(&table.numbers(runs::VALIDATION_COST, side));
        let share_of_linear = |run: usize| {
            let rival = linear.iter().find(|&&other| table.get(runs::SEED, other) == table.get(runs::SEED, run));
            validation_cost(&[run]) / validation_cost(rival.copied().as_slice())
        };
        let best =
            winners(tables, &nonlinear).into_iter().min_by(|&a, &b| share_of_linear(a).total_cmp(&share_of_linear(b)));
        let (run, contender) = (best.or(linear.first().copied())?, best.or(nonlinear.first().copied()));
        let side = if best.is_some() { nonlinear } else { linear };
        Some(Champion { bottleneck, run, contender, validation_cost: validation_cost(&side), side })
    };
    table.groups(&[runs::MODEL_BOTTLENECK], &selected).into_values().filter_map(champion).collect()
}

/// The trained nonlinear networks that nothing follows, with the best on the validation rows of each contest.
pub struct PlainNetworks<'a> {
    tables: &'a Tables,
    keys: Vec<String>,
    best: BTreeMap<Vec<&'a Cell>, usize>,
}

impl<'a> PlainNetworks<'a> {
    /// Those of these tables.
    pub fn of(tables: &'a Tables) -> Self {
        let table = &tables.runs;
        let mut keys = tables.answering_keys();
        keys.retain(|column| column != runs::MODEL_NAME.name() && !follows_training(tables, column));
        keys.extend([runs::SEED.name(), runs::DATA_ID.name()].map(String::from));
        let mut plain = table.rows();
        plain.retain(|&run| {
            is_plain(tables, run) && !table.is(runs::LINEAR, run) && table.number(runs::COST, run).is_some()
        });
        let best = table.groups(&keys, &plain).into_iter().filter_map(|(key, runs)| {
            Some((key, runs.into_iter().min_by_key(|&run| table.get(VALIDATION_BOUND, run))?))
        });
        Self { tables, best: best.collect(), keys }
    }

    /// The run itself if it is such a network, and otherwise the best that it was up against on its rows.
    pub fn beside(&self, run: usize) -> Option<usize> {
        if is_plain(self.tables, run) {
            return Some(run);
        }
        self.best.get(&Vec::from_iter(self.keys.iter().map(|key| self.tables.runs.get(key, run)))).copied()
    }
}

fn is_plain(tables: &Tables, run: usize) -> bool {
    tables.runs.text(runs::METHOD, run).is_none_or(|method| method == PLAIN_NETWORK)
        && !is_untrained_pca(&tables.runs, run)
}

/// Whether a column is a setting of the steps after training. A decoder's own start with its key, as a network's
/// `decoder_hidden` does too.
fn follows_training(tables: &Tables, column: &str) -> bool {
    let is_after = |key: &str| key != "decoder_hidden" && AFTER_TRAINING.iter().any(|after| key.starts_with(after));
    names::key(tables, column).is_some_and(is_after)
}
