//! Datasets for autoassoc: bundled sets, generators and users' files, and their scaling and splits.

pub mod bundled;
mod division;
mod file;
pub mod generators;
mod memory;
mod partition;
pub mod read;
mod scale;
mod split;
mod test_rows;
mod windows;

pub use division::Division;
pub use file::{File, Missing};
pub use memory::Memory;
pub use partition::Rows;
pub use scale::Scale;
pub use split::{DataSettings, Part};
