//! A user's file as a dataset.

mod counters;
mod load;
mod roles;
mod rows;
mod settings;
mod warnings;

pub use settings::{File, Missing};
