//! Finished runs and their findings, in a folder or in memory.

pub mod bases;
mod contents;
mod folder;
mod format_1;
mod layout;
mod model;
pub mod record;
mod segment;

pub use contents::{Store, StoredRun};
pub use folder::{Access, Folder, lock_tables};
pub use layout::{FOLDER, SHARDS, UNFINISHED, check_marker, experiment_of, files};
pub use segment::{NewRun, Writer};
