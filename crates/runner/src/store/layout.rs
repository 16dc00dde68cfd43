//! The files of a store, and the marker by which one is known.

use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};
use autoassoc_tables::{PARTIAL_PREFIX, RESULTS_FORMAT, STORE_MARKER, STORE_SIGNATURE};

pub use autoassoc_tables::STORE_FOLDER as FOLDER;

/// How the names of the files of runs end.
pub const EXTENSION: &str = "runs";
/// The experiment that the folder is for, as one file.
pub const EXPERIMENT: &str = "experiment.toml";
/// The keys of that experiment's analyses.
pub const ANALYSES: &str = "analyses";
/// How many shards the last sharded command had.
pub const SHARDS: &str = "shards";
/// Is there from the start of a command that trains until its tables are written.
pub const UNFINISHED: &str = "unfinished";

pub fn check_format(path: &Path, format: u32) -> Result<()> {
    let fix = || format!("its format is {format}, and this build reads up to {RESULTS_FORMAT}; upgrade autoassoc");
    if format > RESULTS_FORMAT { Err(Error::reading(path, fix())) } else { Ok(()) }
}

/// The store's files of runs, in order of name.
pub fn files(results: &Path) -> Result<Vec<PathBuf>> {
    files_ending_in(results, EXTENSION)
}

pub fn files_ending_in(results: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let folder = results.join(FOLDER);
    if !folder.is_dir() {
        return Ok(vec![]);
    }
    let entries = std::fs::read_dir(&folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>());
    let mut paths = entries.map_err(|cause| Error::reading(&folder, cause))?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths)
}

/// Refuses a store that is not ours, or is of a newer format. Returns whether there is one.
pub fn check_marker(results: &Path) -> Result<bool> {
    let folder = results.join(FOLDER);
    let is_settled = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.is_ok_and(|entry| !entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX))
    };
    // Looked at before the marker, which a shard that starts at the same moment writes before all else.
    let is_used = folder.is_file() || std::fs::read_dir(&folder).is_ok_and(|mut entries| entries.any(is_settled));
    let marker = std::fs::read_to_string(folder.join(STORE_MARKER)).ok();
    match marker.and_then(|text| text.trim().strip_prefix(STORE_SIGNATURE)?.parse().ok()) {
        Some(format) => check_format(&folder, format).map(|()| true),
        None if is_used && files(results)?.is_empty() => Err(Error::input(format!(
            "{} was not written by autoassoc; move it, or choose another --out",
            folder.display()
        ))),
        None => Ok(false),
    }
}

/// The file in which a results folder keeps its latest experiment.
pub fn experiment_of(results: &Path) -> PathBuf {
    results.join(FOLDER).join(EXPERIMENT)
}
