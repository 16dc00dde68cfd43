//! Does nonlinearity help? Each nonlinear network against the exact linear optimum, on held-out rows.

mod contest;
mod cost_figure;
mod figures;
mod linear_side;
mod methods;
mod pairs;
mod structure;
mod structure_words;
mod study;
mod table;
mod words;

pub use cost_figure::CostFigure;
pub use figures::{AnswerFigure, GainFigure};
pub use linear_side::{LinearSide, VALIDATION_BOUND};
pub use methods::{PlainNetworks, winners};
pub use pairs::is_untrained_pca;
pub use structure::{GAUSSIAN, LEAST_DRAWS, MARGINALS, MOST_SURROGATE_GAIN};
pub use study::Comparison;
pub use table::{Finding, gains, surrogates};
