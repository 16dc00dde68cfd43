//! What the store holds, and nothing else does.
//!
//! These types are encoded by position, so a change to any of them needs a new format version and a migration. That is
//! why they repeat types of other crates, which stay free to change.

use std::sync::Arc;

use autoassoc_api as api;
use serde::{Deserialize, Serialize};

use crate::plan::{self, RunId};

/// Declares an enum with the variants of another, in an order of its own, and the conversions both ways.
macro_rules! mirror {
    ($name:ident { $($variant:ident $(($value:ident: $type:ty))?),* $(,)? }) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum $name {
            $($variant $(($type))?),*
        }

        impl From<api::$name> for $name {
            fn from(live: api::$name) -> Self {
                match live {
                    $(api::$name::$variant $(($value))? => Self::$variant $(($value))?),*
                }
            }
        }

        impl From<$name> for api::$name {
            fn from(stored: $name) -> Self {
                match stored {
                    $($name::$variant $(($value))? => Self::$variant $(($value))?),*
                }
            }
        }
    };
}

mirror!(Stop { Converged, MaxSteps, Target, Stalled, Diverged, Timeout, Early, Failed });
mirror!(CellType { Bool, Int, Float, Text });
mirror!(Cell { Null, Bool(value: bool), Int(value: i64), Float(value: f64), Text(value: Arc<String>) });

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Column {
    name: String,
    declared: Option<CellType>,
    cells: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    columns: Vec<Column>,
    height: usize,
}

impl From<&api::Table> for Table {
    fn from(table: &api::Table) -> Self {
        let column = |(name, _, cells): (&str, _, &[api::Cell])| Column {
            name: name.to_owned(),
            declared: None,
            cells: cells.iter().cloned().map(Cell::from).collect(),
        };
        Self { columns: table.columns().map(column).collect(), height: table.height() }
    }
}

impl Table {
    /// Appends its rows to `table`, each after the same `keys`.
    pub fn append_to(&self, table: &mut api::Table, keys: &[(&str, api::Cell)]) {
        for row in 0..self.height {
            let cells = self.columns.iter().map(|column| (column.name.as_str(), column.cells[row].clone().into()));
            table.push(keys.iter().cloned().chain(cells));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recipe {
    numerics: u32,
    data: String,
    pub dataset: String,
    model: String,
    pub optimizer: String,
    pub engine: String,
}

impl From<plan::Recipe> for Recipe {
    fn from(plan::Recipe { numerics, data, dataset, model, optimizer, engine }: plan::Recipe) -> Self {
        Self { numerics, data, dataset, model, optimizer, engine }
    }
}

impl From<Recipe> for plan::Recipe {
    fn from(Recipe { numerics, data, dataset, model, optimizer, engine }: Recipe) -> Self {
        Self { numerics, data, dataset, model, optimizer, engine }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    seed: u64,
    pub fold: Option<usize>,
    pub member: Option<String>,
    pub refit: bool,
}

impl From<autoassoc_data::Part> for Part {
    fn from(autoassoc_data::Part { seed, fold, member, refit }: autoassoc_data::Part) -> Self {
        Self { seed, fold, member, refit }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    offset: Vec<f64>,
    spread: Vec<f64>,
}

impl From<api::Scaler> for Scaler {
    fn from(api::Scaler { offset, spread }: api::Scaler) -> Self {
        Self { offset, spread }
    }
}

impl From<Scaler> for api::Scaler {
    fn from(Scaler { offset, spread }: Scaler) -> Self {
        Self { offset, spread }
    }
}

/// How many rows a split has. Of the held-out ones, only the normal count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RowCounts {
    pub train: usize,
    pub validation: usize,
    pub test: usize,
}

/// What the runs of one configuration and split share: enough to use their models without the experiment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    pub recipe: Recipe,
    pub part: Part,
    /// The model's kind and its own settings.
    #[serde(with = "json")]
    pub architecture: api::Choice,
    /// The settings that every kind of model has.
    #[serde(with = "json")]
    pub model_settings: api::Settings,
    /// The settings that every kind of dataset has.
    #[serde(with = "json")]
    pub dataset_settings: api::Settings,
    #[serde(with = "json")]
    pub optimizer_settings: api::Settings,
    #[serde(with = "json")]
    pub preparation: api::Preparation,
    pub image_width: Option<usize>,
    /// The dataset's `model_per`.
    pub member_column: Option<String>,
    /// The number of networks in its bundle. Runs of numerics version 1 do not say.
    pub bundle_size: Option<usize>,
    pub feature_names: Arc<[String]>,
    /// `None` for a run whose split could not be made.
    pub scaler: Option<Arc<Scaler>>,
    /// The targets' names and scaler, where they are other columns than the inputs.
    pub target_columns: Option<(Vec<String>, Scaler)>,
    pub rows: RowCounts,
    /// The SIMD level that it was trained with.
    pub simd: String,
}

/// Encodes a field as JSON text, for types that have open keys or may gain fields.
mod json {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::to_string(value).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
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
    /// The evaluations and the seconds so far. They are an item of their own in a file, and format 1 has none.
    #[serde(skip)]
    pub effort: Option<(u64, f64)>,
}

/// Where a run ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct End {
    pub point: Point,
    /// The digest of its weights.
    pub weights: u64,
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
    /// `None` if the run diverged or failed.
    pub end: Option<End>,
    pub curve: Vec<Point>,
}

impl RunRecord {
    /// A run that has done nothing yet.
    pub fn empty(id: RunId, seed: u64, stop: api::Stop) -> Self {
        Self {
            id,
            seed,
            stop: stop.into(),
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

    /// Why it ended, as the tables say it.
    pub fn stop_name(&self) -> &'static str {
        api::Stop::from(self.stop.clone()).name()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enums_are_encoded_as_in_format_1() {
        use api::Stop::*;
        let stops = [Converged, MaxSteps, Target, Stalled, Diverged, Timeout, Early, Failed].map(Stop::from);
        assert_eq!(postcard::to_stdvec(&stops).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7]);
        let cells = [api::Cell::Null, true.into(), 3_usize.into(), 0.0.into(), "a".into()].map(Cell::from);
        assert_eq!(postcard::to_stdvec(&cells).unwrap(), [0, 1, 1, 2, 6, 3, 0, 0, 0, 0, 0, 0, 0, 0, 4, 1, b'a']);
    }
}
