//! What a model was fitted with, as its file keeps it.

use autoassoc_api::Settings;
use serde::{Deserialize, Serialize};

/// The settings that a model was fitted with. A key that is absent had its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Training {
    /// The keys of `[[dataset]]` that every kind has, such as `scale`.
    pub dataset: Settings,
    /// The keys of `[[model]]`; none for a detector.
    pub model: Settings,
    /// The keys of `[[optimizer]]`; none for a detector.
    pub optimizer: Settings,
    /// The analyses, where `fit` was given any.
    pub analyses: Option<Vec<String>>,
    /// Whether a detector allowed for outliers among its rows.
    pub contaminated: bool,
    /// The seed of the initial weights and of the split.
    pub seed: u64,
}
