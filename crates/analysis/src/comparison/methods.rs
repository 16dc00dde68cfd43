//! Which method stands for the nonlinear side, and the best plain network beside it.

use std::collections::BTreeMap;

use autoassoc_api::{Cell, Tables, runs};
use autoassoc_core::{AFTER_TRAINING, PLAIN_NETWORK};
use autoassoc_figure::names;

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
