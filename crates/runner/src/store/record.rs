//! What the store holds, and nothing else does.
//!
//! These types are encoded by position, so a change to any of them needs a new format version and a migration. That is
//! why they repeat types of other crates, which stay free to change.

use std::sync::Arc;

use autoassoc_api as api;
use serde::{Deserialize, Serialize};

use crate::plan::{self, BUNDLE_SIZE, RunId};

/// The key, among a context's model settings, of the width of the images that the model was built for.
pub const IMAGE_WIDTH: &str = "image width";

/// The key, among them too, of what was done to the rows beside scaling them.
pub const PREPARATION: &str = "row preparation";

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
    dataset: String,
    model: String,
    optimizer: String,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    pub(crate) recipe: Recipe,
    pub(crate) part: Part,
    /// The model's kind and its own settings, as JSON.
    pub architecture: String,
    /// The model's other settings, as JSON.
    pub model_settings: String,
    /// The inputs' names.
    pub feature_names: Vec<String>,
    pub(crate) scaler: Option<Scaler>,
    pub(crate) target_columns: Option<(Vec<String>, Scaler)>,
    pub(crate) rows: RowCounts,
    /// The SIMD level that it was trained with.
    pub(crate) simd: String,
}

impl Context {
    /// The inputs' scaler; `None` for a run whose split could not be made.
    pub fn scaler(&self) -> Option<api::Scaler> {
        self.scaler.clone().map(Into::into)
    }

    /// The targets' names and scaler, where they are other columns than the inputs.
    pub fn target_columns(&self) -> Option<(Vec<String>, api::Scaler)> {
        self.target_columns.clone().map(|(names, scaler)| (names, scaler.into()))
    }

    /// The width in pixels, if the model was built for images.
    pub fn image_width(&self) -> Option<usize> {
        setting(&self.model_settings, IMAGE_WIDTH).as_u64().map(|width| width as usize)
    }

    /// What was done to the rows beside scaling them.
    pub fn preparation(&self) -> api::Preparation {
        serde_json::from_value(setting(&self.model_settings, PREPARATION)).unwrap_or_default()
    }

    /// The value of `model_per` that the network is for.
    pub fn member(&self) -> Option<&str> {
        self.part.member.as_deref()
    }

    /// The dataset's column that has a model for each of its values, if there is one.
    pub fn member_column(&self) -> Option<String> {
        setting(&self.recipe.dataset, "model_per").as_str().map(str::to_owned)
    }

    /// The keys of its `[[dataset]]` that every kind has, of its `[[model]]` and of its `[[optimizer]]`.
    pub fn blocks(&self) -> api::Result<[api::Settings; 3]> {
        let damaged = |cause| api::Error::failure(format!("a stored run's settings are damaged: {cause}"));
        let choice = |text: &str| serde_json::from_str::<api::Choice>(text).map_err(damaged);
        let with_kind = |choice: api::Choice| -> api::Settings {
            [("kind".to_owned(), choice.kind.into())].into_iter().chain(choice.settings).collect()
        };
        let mut model = with_kind(choice(&self.architecture)?);
        model.extend(serde_json::from_str::<api::Settings>(&self.model_settings).map_err(damaged)?);
        let mut blocks = [choice(&self.recipe.dataset)?.settings, model, with_kind(choice(&self.recipe.optimizer)?)];
        for block in &mut blocks {
            block.retain(|key, _| ![IMAGE_WIDTH, PREPARATION, BUNDLE_SIZE, plan::CODE].contains(&key.as_str()));
        }
        Ok(blocks)
    }

    /// The number of networks in its bundle. Runs of numerics version 1 do not say.
    pub(crate) fn bundle_size(&self) -> Option<usize> {
        setting(&self.recipe.dataset, BUNDLE_SIZE).as_u64().map(|size| size as usize)
    }
}

fn setting(settings: &str, key: &str) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(settings).unwrap_or_default()[key].clone()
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

/// One item of a store file. A run belongs to the context of that number within its file, and its weights follow it.
#[derive(Serialize, Deserialize)]
pub enum Item {
    Context(Arc<Context>),
    Run { context: usize, record: RunRecord, weights: usize },
    Findings(FindingsRecord),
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
