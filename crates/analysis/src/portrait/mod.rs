//! Pictures of one network and its data.

mod analysis;
mod codes_figure;
mod figures;

pub use analysis::Portrait;
pub use codes_figure::{CodesFigure, CurveFigure};
pub use figures::{ImagesFigure, PlaneFigure, RegionFigure};
