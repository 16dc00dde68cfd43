//! What a caller decides beyond the experiment.

use std::collections::BTreeSet;
use std::str::FromStr;

use autoassoc_tables::Overwrite;

use crate::Plan;
use crate::plan::Run;

/// Every `count`-th run of a plan, from the one at `index`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// Which, from 0.
    pub index: usize,
    /// Of how many.
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| shard.index < shard.count)
            .ok_or_else(|| "expected I/N with I from 0 to N − 1, such as 0/4".into())
    }
}

/// How a sweep is run, and what its manifest says of that.
#[derive(Clone, Default)]
pub struct Options {
    /// Stops once more than this many runs have failed.
    pub max_failures: Option<usize>,
    /// A shell command that repeats this one, for the manifest.
    pub command: String,
    /// The commit that the program was built from, for the manifest.
    pub commit: Option<String>,
    /// Which files it may replace. The experiment's own inputs need not be named.
    pub overwrite: Overwrite,
    /// Whether a larger experiment will follow in the same folder, so that the tables are not worth writing yet.
    pub is_interim: bool,
}

/// The shards, of `count`, that have a run which `is_missing`.
pub(crate) fn missing_shards(plan: &Plan, count: usize, is_missing: impl Fn(&Run) -> bool) -> BTreeSet<usize> {
    plan.runs.iter().enumerate().filter(|(_, run)| is_missing(run)).map(|(index, _)| index % count).collect()
}
