//! The models of autoassoc: burn modules with their activations, costs, penalties and initialisers, and models that are
//! fitted in closed form.

pub mod activation;
mod burn_problem;
mod coordinates;
pub mod cost;
mod cross_check;
mod definition;
pub mod dense;
mod device;
mod estimator;
pub mod initialiser;
mod jet;
mod model;
mod network;
mod normalise;
pub mod penalty;
pub mod quadratic;
mod solved;
mod tensor_file;
pub mod variational;

pub use activation::Activation;
pub use burn;
pub use coordinates::Coordinates;
pub use cost::Cost;
pub use estimator::{Estimator, Weights};
pub use initialiser::Initialiser;
pub use jet::Jet;
pub use model::{BurnModel, DataShape, Engine, ModelParts, ModelSettings};
pub use network::{Autoassociator, ImageShape, LayerJets, ModelKind, Network, Pass, PassContext, Shape, TrainingPass};
pub use penalty::Penalty;
pub use solved::{ClosedForm, Codec, FittingRows, MatrixShape, NamedMatrices, Refinement, Solution};
pub use tensor_file::{MODEL_FORMAT, TensorFile};
