//! Does nonlinearity help? Each nonlinear network against the exact linear optimum, on held-out rows.

pub(crate) mod agreement;
mod contest;
mod cost_figure;
mod dimension;
mod error_figure;
mod error_table;
mod errors;
mod figures;
mod linear_side;
mod methods;
mod pairs;
mod paper;
mod structure;
mod structure_words;
mod study;
mod table;
mod words;

pub use cost_figure::CostFigure;
pub use dimension::{Bend, CostCurve};
pub use error_figure::ErrorFigure;
pub use error_table::RmsErrors;
pub use errors::ErrorsInUnits;
pub use figures::{AnswerFigure, GainFigure};
pub use linear_side::{LinearSide, VALIDATION_BOUND};
pub use methods::{Champion, PlainNetworks, champions, winners};
pub use pairs::is_untrained_pca;
pub use structure::{GAUSSIAN, LEAST_DRAWS, MARGINALS, MOST_SURROGATE_GAIN};
pub use study::Comparison;
pub use table::{Finding, gains, surrogates};
