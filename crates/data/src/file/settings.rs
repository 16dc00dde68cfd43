//! What a user may say of a file.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::read::Format;

/// What becomes of a row with a missing feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Missing {
    #[default]
    Drop,
    Fill,
    Error,
}

/// A table or arrays in a file: CSV, TSV or whitespace, gzipped or not; ARFF; Parquet; Arrow; xlsx; netCDF; HDF5; .mat;
/// .npy; .npz; IDX.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct File {
    /// The file, relative to the experiment.
    pub path: PathBuf,
    /// Further files with the same columns, whose rows are appended. The column `file` names each row's file.
    #[serde(default)]
    pub append_path: Vec<PathBuf>,
    /// The column of classes. A column is given by its name, or its number from 1.
    #[schemars(extend("format" = "text"))]
    pub label: Option<String>,
    /// A file with the classes as its only column, as beside IDX images.
    pub label_path: Option<PathBuf>,
    /// A file of test rows, with the same columns. All rows of `path` are then for training and validation.
    pub test_path: Option<PathBuf>,
    /// A file with the classes of those rows as its only column.
    pub test_label_path: Option<PathBuf>,
    /// The features, with ranges such as `3-26`; by default every numeric column that has no other role.
    #[schemars(extend("format" = "text"))]
    pub columns: Option<Vec<String>>,
    /// Columns to leave out.
    #[serde(default)]
    #[schemars(extend("format" = "text"))]
    pub exclude: Vec<String>,
    /// Leaves out columns that rise by a nearly constant step, as a counter or a clock does, unless `columns` names
    /// them. `compare` and `detect` set it.
    #[serde(default)]
    pub exclude_counters: bool,
    /// Columns of categories, each of which becomes a feature of 0 and 1 for each of its levels.
    #[serde(default)]
    #[schemars(extend("format" = "text"))]
    pub categorical: Vec<String>,
    /// The column that puts the rows in order of time; by default the first column of dates.
    #[schemars(extend("format" = "text"))]
    pub time: Option<String>,
    /// The column that colours the plots of the codes; by default the label, or else the time. The column stays a
    /// feature unless it is also in `exclude`.
    #[schemars(extend("format" = "text"))]
    pub colour_by: Option<String>,
    /// A row with a missing feature is dropped, is filled from its other values, or is an error.
    #[serde(default)]
    pub missing: Missing,
    /// A weight for each column in the cost: a list of numbers, the name of a variable in the file, or `cos_latitude`.
    /// It multiplies the column's squared error, in scaled units.
    #[serde(default)]
    #[schemars(extend("format" = "text", "x-takes-one" = true))]
    pub column_weights: Vec<String>,
    /// A file that holds those weights and nothing else.
    pub column_weights_path: Option<PathBuf>,
    /// The width in pixels, if each row is an image.
    #[schemars(range(min = 1))]
    pub image_width: Option<usize>,
    /// How the file is laid out, where that cannot be seen.
    #[serde(flatten)]
    pub format: Format,
}

impl File {
    /// Whether that key of `[[dataset]]` is a file's own.
    pub fn takes(key: &str) -> bool {
        schemars::schema_for!(Self).as_value()["properties"].get(key).is_some()
    }

    /// The file with every other setting at its default.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}
