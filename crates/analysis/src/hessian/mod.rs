//! The Hessian's spectrum, and the verdict that rests on it.

mod analysis;
mod figures;
mod linearising;
mod saturation;
mod spectrum;
mod symmetry;
mod verdict;

pub use analysis::{Hessian, VERDICT};
pub use figures::{SpectrumFigure, VerdictsFigure};
pub(crate) use verdict::Verdict;
