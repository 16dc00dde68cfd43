//! The models of autoassoc: burn modules with their activations, costs, penalties and initialisers, and models that are
//! fitted in closed form.

pub mod activation;
mod burn_problem;
mod components;
mod composition;
mod coordinates;
pub mod cost;
mod cross_check;
mod decoder;
mod definition;
pub mod dense;
mod device;
mod estimator;
mod graph;
pub mod initialiser;
mod isomap;
mod jet;
mod model;
mod network;
mod normalise;
mod onnx;
pub mod penalty;
mod projection;
pub mod quadratic;
pub mod radial;
mod solved;
mod tensor_file;
pub mod variational;
mod weights;

pub use activation::Activation;
pub use burn;
pub use coordinates::Coordinates;
pub use cost::Cost;
pub use decoder::{Decoder, Plane};
pub use estimator::{AFTER_TRAINING, COMPONENTS, Estimator, PLAIN_NETWORK};
pub use graph::{Graph, Half, Value};
pub use initialiser::Initialiser;
pub use jet::Jet;
pub use model::{BurnModel, DataShape, Engine, ModelParts, ModelSettings};
pub use network::{Autoassociator, ImageShape, LayerJets, ModelKind, Network, Pass, PassContext, Shape, TrainingPass};
pub use penalty::Penalty;
pub use projection::{Projected, project};
pub use solved::{ClosedForm, Codec, FittingRows, MatrixShape, NamedMatrices, Refinement, Solution};
pub use tensor_file::{MODEL_FORMAT, TensorFile};
pub use weights::Weights;
