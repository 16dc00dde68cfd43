//! The analyses of autoassoc, which measure one run, and its studies, which look at many. Each is beside the
//! declarations of its columns and tables, and the figures that draw them.

mod autoassociation;
mod backpropagation;
mod basin;
mod census;
pub mod comparison;
mod components;
mod decoder_axes;
mod density;
pub mod detection;
mod dynamics;
mod end_of_learning;
mod function;
mod gradient_form;
pub mod hessian;
mod landscape;
mod learning;
mod line;
mod optimizers;
mod orthogonality;
pub mod pca;
mod portrait;
mod shown;
mod subspace;
mod test_blocks;
mod units;
mod wording;

pub use autoassociation::{Autoassociation, LimitsFigure};
pub use basin::Basin;
pub use census::{Census, CensusFigure};
pub use comparison::{
    AnswerFigure, Comparison, CostFigure, ErrorFigure, ErrorsInUnits, GainFigure, LinearSide, RmsErrors,
};
pub use components::{Components, ModesFigure};
pub use decoder_axes::{DecoderAxes, DecoderAxesFigure};
pub use density::{Density, DensityFigure};
pub use detection::{DetFigure, Detection, Ensemble, Identification, Ranking, RocFigure, ScoresFigure};
pub use dynamics::Dynamics;
pub use end_of_learning::{ConditionFigure, EndOfLearning, PhiFigure, ResidualFigure};
pub use gradient_form::GradientForm;
pub use hessian::{Hessian, SpectrumFigure, VerdictsFigure};
pub use landscape::{Landscape, LandscapeFigure};
pub use learning::LearningFigure;
pub use line::{Line, LineFigure};
pub use optimizers::OptimizersFigure;
pub use orthogonality::Orthogonality;
pub use pca::{AngleFigure, GapFigure, Pca};
pub use portrait::{
    AlongCodeFigure, CodesFigure, CourseFigure, CurveFigure, ExamplesFigure, ImagesFigure, Meaning, PlaneFigure,
    Portrait, RegionFigure, SurfaceFigure,
};
pub use shown::ShownFigure;
pub use test_blocks::TestBlocks;
pub use units::Units;
