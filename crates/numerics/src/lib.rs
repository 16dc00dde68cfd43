//! The mathematics that autoassoc's plugins share: linear algebra, the linear problem's closed forms, and statistics.

mod basis;
mod error;
mod imputer;
mod lanczos;
pub mod linalg;
pub mod linear;
mod noise;
mod quadrature;
pub mod random;
mod real;
mod reduced_rank;
mod scaler;
mod spectrum;
pub mod statistics;
mod training_data;

pub use basis::Basis;
pub use error::{Breakdown, Result};
pub use faer;
pub use imputer::{Filled, Imputer};
pub use lanczos::Lanczos;
pub use linalg::{Matrix, MatrixRef};
pub use noise::Noise;
pub use quadrature::Quadrature;
pub use real::{Real, convert};
pub use reduced_rank::ReducedRank;
pub use scaler::Scaler;
pub use spectrum::Spectrum;
pub use training_data::TrainingData;
