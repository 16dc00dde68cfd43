//! The keys that every `[[dataset]]` takes, in four groups that can each be understood alone.

use autoassoc_api::Request;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scale::Scale;
use crate::surrogate::Surrogate;

/// The settings that every kind of dataset has.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DataSettings {
    /// Scaling on the training rows: `standard` gives mean 0 and deviation 1, and `minmax` the range 0 to 1.
    /// `common` and `common_minmax` do the same with one factor for all columns, as pixels and spectra need.
    pub scale: Scale,
    /// Which rows are held out.
    #[serde(flatten)]
    pub hold_out: HoldOut,
    /// Which rows belong together.
    #[serde(flatten)]
    pub grouping: Grouping,
    /// Which rows are anomalies.
    #[serde(flatten)]
    pub anomalies: Anomalies,
    /// How rows become inputs and targets.
    #[serde(flatten)]
    pub inputs: InputSettings,
    /// Replaces the rows by random rows that resemble them, drawn anew for each seed. `gaussian` keeps their covariance
    /// and the
    /// dependence between neighbours, and `marginals` each column's values too. `none` is the real rows.
    pub surrogate: Surrogate,
    /// How many surrogates are drawn, by seeds that count up from the first; by default one for each seed.
    #[schemars(range(min = 1, max = 10_000))]
    pub surrogate_draws: Option<u64>,
}

impl DataSettings {
    /// The columns that these settings need as text.
    pub fn request(&self) -> Request {
        let Grouping { group, series, score_by, model_per } = &self.grouping;
        let columns = [&self.hold_out.split_column, group, score_by, model_per, series];
        Request { role_columns: columns.into_iter().flatten().cloned().collect() }
    }
}

/// How rows are held out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum SplitMethod {
    #[default]
    Auto,
    Random,
    Stratified,
    Grouped,
    Blocks,
    Chronological,
    Given,
}

/// How many rows are held out, and by which method.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HoldOut {
    /// The share of the rows that is held out for testing.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub test_fraction: f64,
    /// The share of the rows that is held out for choosing settings.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub validation_fraction: f64,
    /// The share of the rows that is held out for setting thresholds. Without any, validation rows serve, unless they
    /// chose the network.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub calibration_fraction: f64,
    /// Cross-validates instead: a run for each of this many folds of the rows that are not for testing.
    #[schemars(range(min = 2, max = 1000))]
    pub folds: Option<usize>,
    /// `auto` is `given` with a `split_column` or a `test_path`, and `chronological` with a time column or a `window`.
    /// Rows that resemble their neighbours are a recording, which gets `blocks`, or for a detector `chronological`.
    /// Other rows get `stratified` with `normal` or `model_per`, and otherwise `random`.
    pub split: SplitMethod,
    /// A fixed seed for the split and any `corruption`, so that the runs' seeds are restarts on the same rows.
    pub split_seed: Option<u64>,
    /// The column that marks each row as `train`, `validation` or `test`.
    #[schemars(extend("format" = "text"))]
    pub split_column: Option<String>,
}

impl HoldOut {
    /// Whether any rows are held out by a share or a fold, and not by a mark.
    pub fn draws_rows(&self) -> bool {
        self.test_fraction + self.validation_fraction + self.calibration_fraction > 0.0 || self.folds.is_some()
    }
}

/// The columns that say which rows belong together.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Grouping {
    /// A column such as a patient's id. Rows that share a value are all trained on, or all held out together.
    #[schemars(extend("format" = "text"))]
    pub group: Option<String>,
    /// A column that tells time series apart, such as a machine's id. No `window` mixes two series. Unlike a `group`,
    /// each series has its early rows in training and its later rows held out.
    #[schemars(extend("format" = "text"))]
    pub series: Option<String>,
    /// A column such as an utterance's id. Rows that share a value get one score, their mean.
    #[schemars(extend("format" = "text"))]
    pub score_by: Option<String>,
    /// Trains a model for each value of this column. Without `normal`, the other values' rows are its anomalies.
    #[schemars(extend("format" = "text"))]
    pub model_per: Option<String>,
}

/// Which rows are anomalies, and where they go.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Anomalies {
    /// The label of the rows to train on; rows with any other are anomalies.
    #[schemars(extend("format" = "text"))]
    pub normal: Option<String>,
    /// Leaves the anomalies among the training rows.
    pub contaminated: bool,
    /// Tests on every anomaly, and splits the normal rows alone. In time, training ends before the first anomaly.
    pub test_anomalies: bool,
}

/// How rows become a network's inputs and targets.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InputSettings {
    /// Joins this many consecutive rows into each input, which takes the last row's label. A window stays within one
    /// group and one part of the split.
    #[schemars(range(min = 1, max = 10_000))]
    pub window: usize,
    /// Features to use as targets and not as inputs. By default the inputs are the targets.
    pub targets: Vec<String>,
    /// Denoising: the deviation of normal noise on the scaled training inputs, whose targets stay clean.
    #[schemars(range(min = 0))]
    pub corruption: f64,
    /// How many differently corrupted copies of each training row there are.
    #[schemars(range(min = 1))]
    pub corrupted_copies: usize,
}

impl Default for InputSettings {
    fn default() -> Self {
        Self { window: 1, targets: vec![], corruption: 0.0, corrupted_copies: 5 }
    }
}

impl InputSettings {
    /// How many rows are trained on for each row that is read, at most.
    pub fn copies(&self) -> usize {
        if self.corruption > 0.0 { self.corrupted_copies } else { 1 }
    }
}
