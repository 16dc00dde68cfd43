//! The fused engine: value, gradient and Hessian products of a dense network, in one sweep over the rows.
//!
//! Rows lie across SIMD lanes, in blocks that go through every layer, forward and back. How the work is divided
//! depends on the shapes alone, and sums are taken in a fixed order, so the number of threads changes no bit.

pub mod activations;
mod batch;
mod blocks;
mod elementwise;
mod inference;
mod loss;
mod moments;
mod narrow;
mod network;
mod number;
mod orthogonalise;
mod outer_sum;
mod pass;
mod problem;
mod product;
mod simd;
mod sweep;
mod tangents;
mod team;
mod transpose;

pub use inference::{infer, squared_cost};
pub use network::unsupported;
pub use number::Number;
pub use orthogonalise::orthogonalise;
pub use problem::FusedProblem;
#[doc(hidden)]
pub use pulp;
#[doc(hidden)]
pub use simd::dispatch;
pub use simd::{Buffer, simd_level};
pub use team::{Team, share};
