//! A network as a detector of rows that are unlike those it was trained on.

mod analysis;
pub mod certificate;
mod figures;
mod identification;
mod ranking;
pub mod roc;

pub use analysis::{Detection, VALIDATION_ROC_AUC, calibration};
pub use figures::{DetFigure, RocFigure};
pub use identification::Identification;
pub use ranking::{Ranking, detectors};
