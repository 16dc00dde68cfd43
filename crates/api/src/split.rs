use std::borrow::Cow;
use std::sync::Arc;

use crate::{Cell, Matrix, MatrixRef, Preparation, Scaler, TrainingData};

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

    /// These rows, and as anomalies those of at most `most` other members, evenly spaced through the bundle.
    pub fn with_rivals(&self, most: usize) -> Cow<'_, Self> {
        let Some(Rivals { members, own }) = &self.rivals else { return Cow::Borrowed(self) };
        let count = self.rival_count().min(most);
        let rival = |index: usize| &members[(own + 1 + index * self.rival_count() / count) % members.len()];
        let parts: Vec<&Self> = std::iter::once(self).chain((0..count).map(rival)).collect();
        let targets: Option<Vec<&Matrix>> = parts.iter().map(|part| part.targets.as_ref()).collect();
        Cow::Owned(Self {
            inputs: stacked(&parts.iter().map(|part| &part.inputs).collect::<Vec<_>>()),
            departures: parts
                .iter()
                .any(|part| part.departures.is_some())
                .then(|| stacked(&parts.iter().map(|part| part.scored()).collect::<Vec<_>>())),
            targets: targets.as_deref().map(stacked),
            normal_rows: self.normal_rows,
            cases: parts.iter().flat_map(|part| part.cases.iter().copied()).collect(),
            is_copy: parts.iter().flat_map(|part| part.is_copy.iter().copied()).collect(),
            places: parts.iter().flat_map(|part| part.places.iter().copied()).collect(),
            numbers: parts.iter().flat_map(|part| part.numbers.iter().copied()).collect(),
            rivals: None,
        })
    }
    /// Inputs and targets of the normal rows, if there are any.
    pub fn normal(&self) -> Option<(MatrixRef<'_>, MatrixRef<'_>)> {
        let targets = self.targets.as_ref().unwrap_or(&self.inputs);
        let rows = self.normal_rows;
        (rows > 0).then(|| (self.inputs.subrows(0, rows), targets.subrows(0, rows)))
    }
}

/// The rows of each matrix in turn.
fn stacked(parts: &[&Matrix]) -> Matrix {
    let mut whole = Matrix::zeros(parts.iter().map(|part| part.nrows()).sum(), parts[0].ncols());
    let mut start = 0;
    for part in parts {
        whole.subrows_mut(start, part.nrows()).copy_from(part);
        start += part.nrows();
    }
    whole
}

/// A dataset, divided and scaled for one seed.
pub struct Split {
    /// The rows that are trained on.
    pub train: Arc<TrainingData>,
    /// How many times each of the dataset's rows is among those, with `corruption`; otherwise 1.
    pub copies: usize,
    /// The class of each training row; empty without labels.
    pub train_labels: Vec<Cell>,
    /// Each training row's number among its file's rows of data, from 1.
    pub train_numbers: Vec<usize>,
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
