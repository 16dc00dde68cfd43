//! The plugin traits of autoassoc, and the types that pass between them.
//!
//! Matrices hold one pattern a row. Parameters are one flat `[f64]`, laid out as a model's
//! [`Description`] says.

mod analysis;
mod batch;
mod dataset;
mod description;
mod error;
mod lanczos;
pub mod linalg;
pub mod linear;
pub mod memory;
mod mistakes;
mod model;
mod optimizer;
mod problem;
pub mod random;
mod real;
mod registry;
mod split;
mod study;
mod table;
mod training_data;

pub use analysis::{Analysis, Findings, Output, Trained};
pub use batch::{Batch, BatchEngine, BatchStep, Noise, Slots, Update};
pub use dataset::{Dataset, Request, Source};
pub use description::{
    ActivationInfo, ActivationKernel, Bypass, Dense, Description, Kernel, Layer, Loss, Objective, Symmetry, TensorSlot,
    Term,
};
pub use error::{Error, Result, nearest, unknown};
pub use faer;
pub use lanczos::Lanczos;
pub use mistakes::{Gather, Mistakes};
pub use model::{Forward, LayerPass, Model};
pub use optimizer::{Iterate, Optimizer, Progress, Stepper};
pub use problem::{Evaluation, GaussNewton, MiniBatches, Moments, Problem, Separable};
pub use real::{Real, convert};
pub use registry::{Choice, Family, Holds, Registry, Revision, Settings, schema_of};
pub use split::{HeldOut, Rivals, Scaler, Split};
pub use study::{Outcome, Study, Sweep};
pub use table::{Cell, CellType, Table};
pub use training_data::{Spectrum, TrainingData};

/// A matrix with one pattern a row.
pub type Matrix = faer::Mat<f64>;
/// A borrowed [`Matrix`], or part of one.
pub type MatrixRef<'a> = faer::MatRef<'a, f64>;
