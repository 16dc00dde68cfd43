//! How unusual scaled rows are, where the threshold lies, and what can be proved of it.

mod calibration;
mod certificate;
mod method;
mod score;
mod scorer;
pub(crate) mod tensors;
mod threshold;

pub use calibration::{Calibration, calibration_table};
pub use certificate::{Certificate, output_bound};
pub use method::Method;
pub use score::Score;
pub use scorer::{QuadraticForm, Scored, Scorer};
pub use threshold::{USUAL_RATE, calibrating, shortfall, threshold, with_margin};
