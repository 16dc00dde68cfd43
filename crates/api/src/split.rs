use std::ops::Range;
use std::sync::Arc;

use autoassoc_numerics::linalg::{discount_gaps, row_blocks, take_rows};

use crate::{Cell, Matrix, MatrixRef, Model, Preparation, Scaler, Tags, TrainingData};

/// Scaled rows that are not trained on.
#[derive(Clone)]
pub struct HeldOut {
    /// The inputs; the `normal_rows` come first. A column to which training gave no unit is 0, as it was there.
    pub inputs: Matrix,
    /// The inputs with departures in such columns marked, where any row departs from training in one. See
    /// [`scored`](Self::scored).
    pub departures: Option<Matrix>,
    /// The targets, unless they are the inputs.
    pub targets: Option<Matrix>,
    /// 1 for each target that was observed and 0 for each that was filled, if any was. Only the first are scored.
    pub observed: Option<Matrix>,
    /// How many rows are of the kind that the model should accept. The rest are anomalies.
    pub normal_rows: usize,
    /// For each row, a number that it shares with the rows that it is scored together with.
    pub cases: Vec<usize>,
    /// Whether each row is identical to an earlier one of these, and so tells a threshold nothing new.
    pub is_copy: Vec<bool>,
    /// For each row, its place in time or else in the dataset. Rows that depend on each other share one: those of a
    /// `group`, identical rows, and a short stretch of a recording.
    pub places: Vec<usize>,
    /// Each row's number among its file's rows of data, from 1.
    pub numbers: Vec<usize>,
    /// Each row's position in the dataset, by which its [`Tags`] are found.
    pub positions: Vec<usize>,
    /// With `model_per` and no `normal`, the other members' rows are the anomalies, and are kept here.
    pub rivals: Option<Rivals>,
}

/// The held-out rows of a whole bundle, which its members share.
#[derive(Clone)]
pub struct Rivals {
    /// Each member's own rows.
    pub members: Arc<Vec<HeldOut>>,
    /// Which of them is no rival.
    pub own: usize,
}

impl HeldOut {
    /// The rows as a detector sees them, to which a change in a constant column is evidence and no cost.
    pub fn scored(&self) -> &Matrix {
        self.departures.as_ref().unwrap_or(&self.inputs)
    }

    /// The number of other members in the bundle.
    pub fn rival_count(&self) -> usize {
        self.rivals.as_ref().map_or(0, |rivals| rivals.members.len() - 1)
    }

    /// Which targets of those rows were [`observed`](Self::observed).
    pub fn observed_in(&self, rows: Range<usize>) -> Option<MatrixRef<'_>> {
        self.observed.as_ref().map(|observed| observed.get(rows, ..))
    }

    /// A model's ½‖Y − targets‖² on those rows, over the targets that were observed.
    pub fn cost(&self, model: &dyn Model, params: &[f64], rows: Range<usize>) -> f64 {
        let targets = self.targets.as_ref().unwrap_or(&self.inputs);
        if self.observed.is_none() {
            return model.cost(params, self.inputs.get(rows.clone(), ..), targets.get(rows, ..));
        }
        let of_block = |block: Range<usize>| {
            let block = rows.start + block.start..rows.start + block.end;
            let observed = self.observed_in(block.clone());
            let outputs = model.infer_with_gaps(params, self.inputs.get(block.clone(), ..), observed).output;
            0.5 * discount_gaps(outputs - targets.get(block, ..), observed).squared_norm_l2()
        };
        row_blocks(rows.len()).map(of_block).sum()
    }

    /// Those of the normal rows alone.
    pub fn sample(&self, rows: &[usize]) -> Self {
        let take = |matrix: &Matrix| take_rows(matrix.as_ref(), rows);
        let pick = |values: &[usize]| rows.iter().map(|&row| values[row]).collect();
        Self {
            inputs: take(&self.inputs),
            departures: self.departures.as_ref().map(take),
            targets: self.targets.as_ref().map(take),
            observed: self.observed.as_ref().map(take),
            normal_rows: rows.len(),
            cases: pick(&self.cases),
            is_copy: rows.iter().map(|&row| self.is_copy[row]).collect(),
            places: pick(&self.places),
            numbers: pick(&self.numbers),
            positions: pick(&self.positions),
            rivals: None,
        }
    }

    /// The same rows in other coordinates, as their own targets.
    pub(crate) fn with_inputs(&self, inputs: Matrix) -> Self {
        Self {
            inputs,
            departures: None,
            targets: None,
            observed: None,
            normal_rows: self.normal_rows,
            cases: self.cases.clone(),
            is_copy: self.is_copy.clone(),
            places: self.places.clone(),
            numbers: self.numbers.clone(),
            positions: self.positions.clone(),
            rivals: None,
        }
    }

    /// Inputs and targets of the normal rows, if there are any.
    pub fn normal(&self) -> Option<(MatrixRef<'_>, MatrixRef<'_>)> {
        let targets = self.targets.as_ref().unwrap_or(&self.inputs);
        let rows = self.normal_rows;
        (rows > 0).then(|| (self.inputs.subrows(0, rows), targets.subrows(0, rows)))
    }
}

/// One of the two parts of a split on which costs are reported.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum HeldOutPart {
    /// The rows that settings are chosen on.
    Validation,
    /// The rows that play no part until the end.
    Test,
}

/// A dataset, divided and scaled for one seed.
pub struct Split {
    /// The rows that are trained on.
    pub train: Arc<TrainingData>,
    /// Which of their targets were [observed](HeldOut::observed). A network is trained on the filled ones too.
    pub train_observed: Option<Matrix>,
    /// How many times each of the dataset's rows is among those, with `corruption`; otherwise 1.
    pub copies: usize,
    /// The class of each training row; empty without labels.
    pub train_labels: Vec<Cell>,
    /// Each training row's number among its file's rows of data, from 1.
    pub train_numbers: Vec<usize>,
    /// Each training row's position in the dataset.
    pub train_positions: Vec<usize>,
    /// What the dataset says of each of its rows.
    pub tags: Arc<Tags>,
    /// The rows that settings are chosen on.
    pub validation: HeldOut,
    /// The rows that thresholds are set on, and that decide nothing else. All count as normal.
    pub calibration: HeldOut,
    /// The rows that play no part until the end.
    pub test: HeldOut,
    /// The inputs' scaler.
    pub scaler: Scaler,
    /// What else was done to the inputs.
    pub preparation: Preparation,
    /// The inputs' names.
    pub feature_names: Vec<String>,
    /// The targets' names and scaler, where they are other columns than the inputs.
    pub target_columns: Option<(Vec<String>, Scaler)>,
    /// The width in pixels, if each row is an image.
    pub image_width: Option<usize>,
}

impl Split {
    /// The rows that a model is judged on: the test rows, or without any the validation rows.
    pub fn judged_part(&self) -> HeldOutPart {
        if self.test.normal_rows > 0 { HeldOutPart::Test } else { HeldOutPart::Validation }
    }

    /// The rows of that part.
    pub fn held_out(&self, part: HeldOutPart) -> &HeldOut {
        match part {
            HeldOutPart::Validation => &self.validation,
            HeldOutPart::Test => &self.test,
        }
    }
}
