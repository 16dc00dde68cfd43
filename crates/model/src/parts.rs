//! What a fitted model is made of.

use autoassoc_api::{Choice, Filled, Forward, Matrix, MatrixRef, Model, Preparation, Scaler, Settings};
use serde::{Deserialize, Serialize};

use crate::alarm::Alarm;
use crate::scoring::{Calibration, Method, Scored, Scorer};

/// What a model is for, with what its file needs to build it again.
#[derive(Clone)]
pub enum Kind {
    /// It encodes and decodes. Each member's scorer has one network.
    Autoencoder {
        /// The kind of its `[[model]]`, with its own settings.
        architecture: Choice,
        /// Those of the common settings that decide its objective and what it computes.
        settings: Settings,
        /// The width in pixels, if it was built for images.
        image_width: Option<usize>,
    },
    /// It only scores, by an ensemble of networks or by a baseline.
    Detector {
        /// What gives the scores.
        method: Method,
        /// That of each network in the ensemble.
        architectures: Vec<Choice>,
        /// The rule by which it raises alarms on a series.
        alarm: Option<Alarm>,
    },
}

/// How a model's inputs are made from a file's rows.
#[derive(Clone)]
pub struct Intake {
    /// The inputs' names.
    pub feature_names: Vec<String>,
    /// The outputs' names, where the targets are other columns than the inputs.
    pub target_names: Option<Vec<String>>,
    /// What is done to the rows beside scaling them.
    pub preparation: Preparation,
    /// The column that says which member of a bundle a row is for.
    pub member_column: Option<String>,
    /// The columns that make rows into series.
    pub series: Series,
}

/// The columns that make rows into series.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Series {
    /// Each of its values has a series of its own.
    pub group: Option<String>,
    /// It puts the rows in order.
    pub time: Option<String>,
}

impl Series {
    /// Those that the rows' windows were cut by.
    pub fn of_windows(preparation: &Preparation) -> Self {
        let of_window =
            |window: &autoassoc_api::Window| Self { group: window.group.clone(), time: window.time.clone() };
        preparation.window.as_ref().map(of_window).unwrap_or_default()
    }
}

/// One model of a bundle, or the only one.
#[derive(Clone)]
pub struct Member {
    /// Its value of `model_per`.
    pub name: Option<String>,
    /// What gives its scaled rows their outputs and their scores.
    pub scorer: Scorer,
    /// The inputs' scaler.
    pub scaler: Scaler,
    /// The targets' scaler, where they are other columns than the inputs.
    pub target_scaler: Option<Scaler>,
    /// Its threshold.
    pub calibration: Calibration,
}

/// Some rows as a member takes them.
pub(crate) struct Scaled {
    pub inputs: Matrix,
    /// If any input departs from a constant, the rows that are scored in the place of `inputs`.
    pub departures: Option<Matrix>,
    /// Which values were observed, if any was filled.
    observed: Option<Matrix>,
}

impl Scaled {
    /// What a model makes of them.
    pub fn through(&self, model: &dyn Model, params: &[f64]) -> Forward {
        model.infer_with_gaps(params, self.inputs.as_ref(), self.observed())
    }

    fn observed(&self) -> Option<MatrixRef<'_>> {
        self.observed.as_ref().map(Matrix::as_ref)
    }
}

impl Member {
    pub(crate) fn scale(&self, preparation: &Preparation, rows: MatrixRef) -> Scaled {
        let (rows, observed) = match preparation.fill(rows) {
            Some(Filled { rows, observed }) => (rows, Some(observed)),
            None => (rows.to_owned(), None),
        };
        let mut inputs = self.scaler.apply_owned(rows);
        let departures = preparation.clear_constant(&self.scaler, &mut inputs);
        Scaled { inputs, departures, observed }
    }

    pub(crate) fn unscale(&self, outputs: MatrixRef) -> Matrix {
        self.output_scaler().undo(outputs)
    }

    pub(crate) fn output_scaler(&self) -> &Scaler {
        self.target_scaler.as_ref().unwrap_or(&self.scaler)
    }

    pub(crate) fn score(&self, rows: &Scaled) -> Scored {
        let inputs = rows.departures.as_ref().unwrap_or(&rows.inputs);
        self.without_gaps(self.scorer.explain_with_gaps(inputs.as_ref(), rows.observed()), rows)
    }

    pub(crate) fn without_gaps(&self, scored: Scored, rows: &Scaled) -> Scored {
        scored.without_gaps(rows.observed(), !self.calibration.scores.is_empty())
    }
}
