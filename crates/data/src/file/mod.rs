//! A user's file as a dataset.

mod counters;
mod fields;
mod load;
mod roles;
mod rows;
mod settings;
mod warnings;
mod weights;

pub use settings::{File, Missing};
