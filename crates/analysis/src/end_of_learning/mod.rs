//! What holds where the gradient vanishes.

mod analysis;
mod figures;

pub use analysis::EndOfLearning;
pub use figures::{ConditionFigure, PhiFigure, ResidualFigure};
