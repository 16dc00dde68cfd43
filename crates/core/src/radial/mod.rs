//! Radial basis networks, solved in f64: as a trained network's decoder, and as a whole model.

mod decoder;
mod function;
mod model;
mod module;
mod regression;

pub use decoder::{RadialDecoder, TrainedDecoder};
pub use model::Radial;
