//! The analyses of autoassoc, which measure one run, and its studies, which look at many.

mod autoassociation;
mod backpropagation;
mod census;
pub mod certificate;
mod components;
pub mod detection;
mod dynamics;
mod end_of_learning;
mod gradient_form;
mod hessian;
mod identification;
mod landscape;
mod line;
mod pca;
mod portrait;
pub mod roc;
mod subspace;
mod test_blocks;

pub use autoassociation::Autoassociation;
pub use census::Census;
pub use components::Components;
pub use detection::Detection;
pub use dynamics::Dynamics;
pub use end_of_learning::EndOfLearning;
pub use gradient_form::GradientForm;
pub use hessian::Hessian;
pub use identification::Identification;
pub use landscape::Landscape;
pub use line::Line;
pub use pca::Pca;
pub use portrait::Portrait;
pub use test_blocks::TestBlocks;
