//! The analyses on a model file, which may be a stack of PyTorch `Linear` layers.

mod analyse;
mod foreign;
mod layer_order;

pub use analyse::{Inspect, Inspection};
pub use foreign::Assumptions;
