//! A results folder on disk: its tables, through polars, and its manifest. A file appears whole or not at all.

mod atomic;
mod frame;
mod manifest;
mod overwrite;
mod owned;
mod read;
mod write;

pub use atomic::{Fill, PARTIAL_PREFIX, bytes, checksum, write_bytes, write_with};
pub use frame::data_frame;
pub use manifest::{DatasetRecord, Manifest, RESULTS_FORMAT};
pub use overwrite::{Overwrite, STORE_FOLDER, STORE_MARKER, STORE_SIGNATURE};
pub use owned::OwnedFiles;
pub use read::{column_names, read_parquet};
pub use write::{Chunk, Values, chunks, table};
