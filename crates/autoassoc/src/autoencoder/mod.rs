//! A trained model with its scaling, its features' names and its threshold: in use, and in a file.

mod decode;
mod file;
mod foreign;
mod inspect;
mod layer_order;
mod network;

pub use foreign::Assumptions;
pub use inspect::{Inspect, Inspection};
pub use network::Autoencoder;
