use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Cell, Matrix, MatrixRef, TrainingData};

/// The map x ↦ (x − offset) / spread, column by column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    /// What is subtracted.
    pub offset: Vec<f64>,
    /// What is divided by; never 0.
    pub spread: Vec<f64>,
}

impl Scaler {
    /// From original units to the network's.
    pub fn apply(&self, rows: MatrixRef) -> Matrix {
        Matrix::from_fn(rows.nrows(), rows.ncols(), |i, j| (rows[(i, j)] - self.offset[j]) / self.spread[j])
    }

    /// From the network's units to the original ones.
    pub fn undo(&self, rows: MatrixRef) -> Matrix {
        Matrix::from_fn(rows.nrows(), rows.ncols(), |i, j| rows[(i, j)] * self.spread[j] + self.offset[j])
    }
}

/// Scaled rows that are not trained on.
pub struct HeldOut {
    /// The inputs; the `normal_rows` come first.
    pub inputs: Matrix,
    /// The targets, unless they are the inputs.
    pub targets: Option<Matrix>,
    /// How many rows are of the kind that the model should accept. The rest are anomalies.
    pub normal_rows: usize,
    /// For each row, a number that it shares with the rows that it is scored together with.
    pub cases: Vec<usize>,
}

impl HeldOut {
    /// Inputs and targets of the normal rows, if there are any.
    pub fn normal(&self) -> Option<(MatrixRef<'_>, MatrixRef<'_>)> {
        let targets = self.targets.as_ref().unwrap_or(&self.inputs);
        let rows = self.normal_rows;
        (rows > 0).then(|| (self.inputs.subrows(0, rows), targets.subrows(0, rows)))
    }
}

/// A dataset, divided and scaled for one seed.
pub struct Split {
    /// The rows that are trained on.
    pub train: Arc<TrainingData>,
    /// The class of each training row; empty without labels.
    pub train_labels: Vec<Cell>,
    /// The rows that settings and thresholds are chosen on.
    pub validation: HeldOut,
    /// The rows that play no part until the end.
    pub test: HeldOut,
    /// The inputs' scaler.
    pub scaler: Scaler,
    /// The inputs' names.
    pub feature_names: Vec<String>,
    /// The targets' names and scaler, where they are other columns than the inputs.
    pub target_columns: Option<(Vec<String>, Scaler)>,
    /// The width in pixels, if each row is an image.
    pub image_width: Option<usize>,
}
