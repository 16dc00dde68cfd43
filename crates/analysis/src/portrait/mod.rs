//! Pictures of one model and its data.

mod analysis;
mod canvas;
mod codes_figure;
mod course;
mod decoded;
mod decoded_figures;
mod figures;
mod meaning;
mod subjects;
mod surface;
mod surface_figure;

pub use analysis::Portrait;
pub use codes_figure::{CodesFigure, CurveFigure};
pub use course::CourseFigure;
pub use decoded_figures::{AlongCodeFigure, ExamplesFigure};
pub use figures::{ImagesFigure, PlaneFigure, RegionFigure};
pub use meaning::Meaning;
pub use surface_figure::SurfaceFigure;
