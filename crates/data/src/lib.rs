//! Datasets for autoassoc: bundled sets, generators and users' files, and their scaling and splits.

pub mod bundled;
mod file;
mod frame;
pub mod generators;
mod memory;
pub mod read;
mod scale;
pub mod series;
mod split;
mod surrogate;
mod test_rows;
mod windows;

pub use file::{File, Missing};
pub use frame::Frame;
pub use memory::Memory;
pub use scale::Scale;
pub use split::{
    Anomalies, DataSettings, Division, Grouping, HoldOut, InputSettings, Part, Partition, Role, SplitMethod, Splitter,
};
pub use surrogate::Surrogate;
