//! What the store holds. These are encoded by position: changing one needs a new format version and a migration.

use std::fmt;
use std::sync::Arc;

use autoassoc_api::{Cell, Scaler, Table};
use autoassoc_data::Part;
use autoassoc_optim::executor::Stop;
use serde::{Deserialize, Serialize};

/// The first eight bytes of the hash of a value's encoding.
pub fn digest(value: &impl Serialize) -> u64 {
    let hash = blake3::hash(&postcard::to_stdvec(value).expect("plain data always encodes"));
    u64::from_le_bytes(hash.as_bytes().as_chunks().0[0])
}

/// The hash of all that decides a run's training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId(u64);

impl RunId {
    /// The first digit is made a letter, so that no spreadsheet reads an id as a number.
    pub(crate) fn new(hash: u64) -> Self {
        Self(hash | 0xc << 60)
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

/// The key, among a recipe's dataset settings, of the number of networks in a bundle.
pub const BUNDLE_SIZE: &str = "bundle size";

/// All that decides training but the seed and the split. Settings are JSON, without those at their defaults.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recipe {
    pub numerics: u32,
    /// The digest of the dataset's contents.
    pub data: String,
    pub dataset: String,
    pub model: String,
    pub optimizer: String,
    pub engine: String,
}

/// What the runs of one configuration and split share: enough to use their models without the experiment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    pub(crate) recipe: Arc<Recipe>,
    /// Which split.
    pub part: Part,
    /// The model's kind and its own settings, as JSON.
    pub architecture: String,
    /// The model's other settings, as JSON.
    pub model_settings: String,
    /// The inputs' names.
    pub feature_names: Vec<String>,
    /// The inputs' scaler.
    pub scaler: Option<Scaler>,
    /// The targets' names and scaler, where they are other columns than the inputs.
    pub target_columns: Option<(Vec<String>, Scaler)>,
    /// The numbers of training, validation and test rows; the last two count normal rows only.
    pub rows: [usize; 3],
    /// The SIMD level that it was trained with.
    pub simd: String,
}

impl Context {
    /// The dataset's column that has a model for each of its values, if there is one.
    pub fn member_column(&self) -> Option<String> {
        self.dataset_setting("model_per").as_str().map(str::to_owned)
    }

    /// The number of networks in its bundle. Runs of numerics version 1 do not say.
    pub(crate) fn bundle_size(&self) -> Option<usize> {
        self.dataset_setting(BUNDLE_SIZE).as_u64().map(|size| size as usize)
    }

    fn dataset_setting(&self, key: &str) -> serde_json::Value {
        serde_json::from_str::<serde_json::Value>(&self.recipe.dataset).unwrap_or_default()[key].clone()
    }
}

/// The values at one step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Point {
    pub step: u64,
    pub cost: f64,
    pub objective: f64,
    pub grad_norm: f64,
    pub validation_cost: Option<f64>,
    pub test_cost: Option<f64>,
}

/// How one run's training went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub seed: u64,
    pub stop: Stop,
    pub error: Option<String>,
    pub steps: u64,
    pub evaluations: u64,
    pub seconds: f64,
    pub passed_step: Option<u64>,
    pub rate: Option<f64>,
    pub last_layer_solved: bool,
    /// The final point and the digest of its weights; `None` if the run diverged or failed.
    pub end: Option<(Point, u64)>,
    pub curve: Vec<Point>,
}

impl RunRecord {
    /// A run that has done nothing yet.
    pub fn empty(id: RunId, seed: u64, stop: Stop) -> Self {
        Self {
            id,
            seed,
            stop,
            error: None,
            steps: 0,
            evaluations: 0,
            seconds: 0.0,
            passed_step: None,
            rate: None,
            last_layer_solved: false,
            end: None,
            curve: vec![],
        }
    }
}

/// What an analysis found at one point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// In the order of the analysis's outputs.
    pub values: Vec<Cell>,
    pub tables: Vec<(String, Table)>,
    pub note: Option<String>,
}

/// What an analysis found in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindingsRecord {
    pub id: RunId,
    /// The analysis's key.
    pub key: u64,
    /// The digest of the weights that it saw, since a run that is trained again under a time limit ends elsewhere.
    pub weights: u64,
    /// The findings at the end, or the error.
    pub end: Result<Measurement, String>,
    /// The findings at each recorded step.
    pub samples: Vec<(u64, Measurement)>,
}

/// One item of a store file. A run belongs to the context of that number within its file, and its weights follow it.
#[derive(Serialize, Deserialize)]
pub enum Item {
    Context(Arc<Context>),
    Run { context: usize, record: RunRecord, weights: usize },
    Findings(FindingsRecord),
}
