//! Which rows are unlike the normal ones? It writes an experiment, runs it, and saves its networks as one detector.

mod design;
mod request;
mod rows;
mod run;
mod survey;

pub use request::Detect;
pub use run::{Detected, PreparedDetection};
