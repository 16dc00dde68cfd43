//! Pictures of one network and its data.

mod analysis;
mod figures;

pub use analysis::Portrait;
pub use figures::{CodesFigure, ImagesFigure, PlaneFigure, RegionFigure};
