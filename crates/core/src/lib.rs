//! The models of autoassoc, as burn modules, with their activations, costs, penalties and initialisers.

pub mod activation;
mod burn_problem;
pub mod cost;
mod cross_check;
mod definition;
pub mod dense;
mod device;
pub mod initialiser;
mod jet;
mod model;
mod network;
mod normalise;
pub mod penalty;
mod tensor_file;
pub mod variational;

pub use activation::Activation;
pub use burn;
pub use cost::Cost;
pub use initialiser::Initialiser;
pub use jet::Jet;
pub use model::{BurnModel, DataShape, Engine, ModelParts, ModelSettings};
pub use network::{Autoassociator, ImageShape, LayerJets, ModelKind, Network, Pass, PassContext, Shape, TrainingPass};
pub use normalise::Normalised;
pub use penalty::Penalty;
pub use tensor_file::{MODEL_FORMAT, TensorFile};
