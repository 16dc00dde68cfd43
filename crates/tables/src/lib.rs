//! A results folder on disk: its tables, through polars, and its manifest. A file appears whole or not at all.

mod atomic;
mod frame;
mod manifest;
mod owned;
mod read;
mod write;

pub use atomic::{PARTIAL_PREFIX, check_destination, write_bytes, write_with};
pub use manifest::{DatasetRecord, Manifest, RESULTS_FORMAT};
pub use owned::OwnedFiles;
pub use read::{read_arrow, read_parquet};
pub use write::{write_chunks, write_table};
