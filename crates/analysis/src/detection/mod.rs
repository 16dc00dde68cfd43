//! Networks as detectors of rows that are unlike those they were trained on, and the baselines that they are held to.

mod analysis;
pub mod certificate;
mod contest;
mod ensemble;
mod figures;
mod identification;
mod judging;
mod method;
mod ranking;
mod rivals;
pub mod roc;
mod scorer;
mod tables;
pub mod threshold;

pub use analysis::{Detection, USUAL_RATE};
pub use ensemble::{Ensemble, ensembles, first_seeds_rates};
pub use figures::{DetFigure, RocFigure, ScoresFigure};
pub use identification::Identification;
pub use judging::{calibration_scores, clean_rows, normal_cases};
pub use method::{Method, usual_components};
pub use ranking::{Ranking, detectors};
pub use scorer::{Quadratic, Scored, Scorer};
pub(crate) use tables::Judged;
pub use tables::calibration;
