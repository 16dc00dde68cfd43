//! A trained model with its scaling, its features' names and its threshold: in use, and in a file.

mod apply;
mod columns;
mod decode;
mod file;
mod foreign;
mod inspect;
mod layer_order;
mod network;
mod rows;

pub use apply::Counts;
pub use foreign::Assumptions;
pub use inspect::{Inspect, Inspection};
pub use network::Autoencoder;
pub use rows::Rows;
