//! The optimizers of autoassoc, one a file, and the loop that runs them.

mod adam;
mod als;
mod descent;
mod entrywise;
pub mod executor;
mod first_order;
mod gd;
mod hebbian;
mod last_layer;
mod lbfgs;
mod levenberg_marquardt;
mod line_search;
pub mod linear_network;
mod muon;
mod rate;
mod rprop;
mod scg;
mod svd;
#[cfg(test)]
mod toy;
mod trust_region;
pub mod units;
mod varpro;

pub use adam::{Adam, AdamSettings, AdamW};
pub use als::AlternatingLeastSquares;
pub use first_order::Batching;
pub use gd::GradientDescent;
pub use hebbian::{Oja, Sanger};
pub use lbfgs::Lbfgs;
pub use levenberg_marquardt::LevenbergMarquardt;
pub use muon::Muon;
pub use rate::RateSchedule;
pub use rprop::Rprop;
pub use scg::ScaledConjugateGradient;
pub use svd::SvdSolution;
pub use trust_region::TrustRegion;
pub use varpro::VariableProjection;
