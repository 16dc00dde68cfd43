//! The fused engine: value, gradient and Hessian products of a dense network, in one sweep over the rows.
//!
//! Rows lie across SIMD lanes, in blocks that stay in cache through every layer, forward and back.
//! Blocks form chunks that depend on the shapes alone, and chunks are summed in order, so the number
//! of threads changes no bit.

pub mod activations;
mod blocks;
mod loss;
mod narrow;
mod outer_sum;
mod problem;
mod product;
mod simd;
mod sweep;
mod team;

pub use problem::{FusedProblem, unsupported};
pub use simd::simd_level;
pub use team::Team;
