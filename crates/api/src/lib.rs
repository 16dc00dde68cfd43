//! The plugin traits of autoassoc, the schema of their results, and the types that pass between them.
//!
//! Matrices hold one pattern a row. Parameters are one flat `[f64]`, laid out as a model's
//! [`Description`] says.

mod account;
mod activation;
mod analysis;
mod batch;
mod cell;
pub mod column;
mod dataset;
mod declare;
mod dense;
mod description;
mod device;
mod error;
mod errors;
mod field;
mod mistakes;
mod model;
mod optimizer;
mod preparation;
mod problem;
mod reduced;
mod registry;
pub mod runs;
mod scalar;
mod schema;
mod split;
mod stop;
mod study;
mod table;
mod tables;
mod tags;
mod trained;

pub use account::Account;
pub use activation::{ActivationInfo, ActivationKernel, Kernel, Symmetry};
pub use analysis::{Analysis, Findings};
pub use autoassoc_numerics::{
    Basis, Filled, Imputer, Matrix, MatrixRef, Noise, Scaler, Spectrum, TrainingData, random,
};
pub use batch::{Batch, BatchEngine, BatchStep, Slots, Update};
pub use cell::{Cell, CellType};
pub use column::{Better, Column, Output, Role, Shown, TableFiles, TableSpec, Traits};
pub use dataset::{Dataset, LeftOut, Request, Source};
pub use dense::{Bypass, Dense, Layer};
pub use description::{Description, Loss, Objective, ParameterRole, TensorSlot, Term};
pub use device::{DeviceBatches, DeviceVector, OnDevice};
pub use error::{Error, Result, guarded, nearest, unknown};
pub use errors::Errors;
pub use field::{Field, FieldAxis};
pub use mistakes::{Gather, Mistakes};
pub use model::{Differentiable, Forward, LayerPass, Model};
pub use optimizer::{Iterate, Optimizer, Progress, Stepper};
pub use preparation::{Category, Coding, Preparation, Window, departs};
pub use problem::{Evaluation, GaussNewton, MiniBatches, Moments, Problem, Separable};
pub use reduced::Reduced;
pub use registry::{Choice, Family, Holds, Registry, Revision, Settings, is_path_key, schema_of};
pub use scalar::Scalar;
pub use schema::{ColumnSchema, Schema, Setting, TableSchema};
pub use split::{HeldOut, HeldOutPart, Rivals, Split};
pub use stop::Stop;
pub use study::{Answer, Need, Outcome, Study, Sweep};
pub use table::Table;
pub use tables::{RunRows, Tables};
pub use tags::{Tag, Tags};
pub use trained::{InComponents, Trained};
