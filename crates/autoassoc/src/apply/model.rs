//! What `apply` needs of a model.

use autoassoc_analysis::detection::certificate::Certificate;
use autoassoc_api::{Matrix, MatrixRef, Preparation, Result, Scaler};
use serde::{Deserialize, Serialize};

use super::alarm::Alarm;
use crate::calibration::Calibration;

/// An autoencoder or a detector.
pub trait Applicable: Sync {
    fn intake(&self) -> Intake<'_>;

    /// Each member's name and threshold. A model that is no bundle has one, without a name.
    fn members(&self) -> Vec<(Option<&str>, &Calibration)>;

    /// What that member makes of whole inputs in their original units.
    fn pass(&self, member: usize, rows: MatrixRef) -> Pass;

    /// What can be proved about the far-away rows of that member, at that threshold.
    fn certify(&self, member: usize, threshold: f64) -> Result<Certificate>;
}

/// How a model's inputs are made from a file's rows.
pub struct Intake<'a> {
    pub inputs: &'a [String],
    pub outputs: &'a [String],
    pub preparation: &'a Preparation,
    pub scaler: Option<&'a Scaler>,
    /// The column that says which member of a bundle a row is for.
    pub member_column: Option<&'a str>,
    pub series: Series,
    pub alarm: Option<Alarm>,
}

/// The columns that make rows into series.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Series {
    /// Each of its values has a series of its own.
    pub group: Option<String>,
    pub time: Option<String>,
}

/// What one member makes of some rows.
pub struct Pass {
    pub codes: Option<Matrix>,
    /// In the original units.
    pub reconstruction: Option<Matrix>,
    /// With each input's part of them; `None` where the targets are not the inputs.
    pub scores: Option<(Vec<f64>, Matrix)>,
}
