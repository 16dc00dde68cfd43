//! What an experiment may have at its top.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most runs that an experiment may have.
pub const MOST_RUNS: usize = 2_000_000;

/// The blocks whose keys are a plugin's.
pub const FAMILIES: [&str; 5] = ["dataset", "model", "optimizer", "analysis", "study"];

/// The other keys that may have many blocks.
pub const LISTS: [&str; 2] = ["exclude", "check"];

/// The plain keys at the top of an experiment.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Heading {
    /// The experiment's name; by default the file's stem.
    pub name: Option<String>,
    /// The question that it asks, for the report.
    pub description: Option<String>,
    /// A number that is added to every seed.
    pub first_seed: u64,
    /// Runs only this many configurations, drawn at random from all.
    #[schemars(range(min = 1))]
    pub sample: Option<usize>,
    /// Decides `sample`, and ranges with `random`.
    pub sample_seed: u64,
    /// Further columns of `runs` for the summary.
    pub show: Vec<String>,
    /// The claim that its checks test; by default its name.
    pub claim: Option<String>,
    /// Who made that claim.
    pub source: Option<String>,
    /// The kind of figure that its report opens with: the start of a name in `figures/`.
    pub figure: Option<String>,
    /// How the report presents the experiment's claim.
    #[serde(flatten)]
    pub account: autoassoc_api::Account,
}
