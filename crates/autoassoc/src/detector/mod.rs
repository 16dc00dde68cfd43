//! A trained detector, with its scaling and its threshold: in use, and in a file.

mod file;
mod making;
mod scoring;

pub use making::Making;
pub use scoring::Detector;
