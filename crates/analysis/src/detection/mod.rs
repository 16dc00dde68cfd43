//! Networks as detectors of rows that are unlike those they were trained on, and the baselines that they are held to.

mod analysis;
mod contest;
mod ensemble;
mod figures;
mod identification;
mod judging;
mod ranking;
mod rivals;
pub mod roc;
mod tables;

pub use analysis::Detection;
pub use ensemble::{Ensemble, ensembles, first_seeds_rates};
pub use figures::{DetFigure, RocFigure, ScoresFigure};
pub use identification::Identification;
pub use judging::{clean_rows, normal_cases};
pub use ranking::{Ranking, detectors};
pub(crate) use tables::Judged;
