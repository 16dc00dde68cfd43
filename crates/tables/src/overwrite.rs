//! What a command may replace.

use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};

use crate::atomic::{check_destination, folder_of};

/// The store's folder within a results folder.
pub const STORE_FOLDER: &str = "store";
/// The file by which a store is known. It holds [`STORE_SIGNATURE`] and the format's version.
pub const STORE_MARKER: &str = "format";
/// How that file starts.
pub const STORE_SIGNATURE: &str = "autoassoc ";

/// A command may replace its own kind of output, with `force` any other plain file, and never an input or a store.
#[derive(Clone, Debug, Default)]
pub struct Overwrite {
    force: bool,
    inputs: Vec<PathBuf>,
}

impl Overwrite {
    /// For a command that reads no file yet.
    pub fn new(force: bool) -> Self {
        Self { force, inputs: vec![] }
    }

    /// The same, for a command that also reads these files.
    pub fn reading<P: AsRef<Path>>(&self, inputs: impl IntoIterator<Item = P>) -> Self {
        let inputs = inputs.into_iter().filter_map(|input| input.as_ref().canonicalize().ok());
        Self { force: self.force, inputs: self.inputs.iter().cloned().chain(inputs).collect() }
    }

    /// Whether `--force` was given.
    pub fn is_forced(&self) -> bool {
        self.force
    }

    pub(crate) fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    /// Refuses an output file that the user named. `is_own` tells whether an existing one is of the `kind` written.
    pub fn check_output(&self, path: &Path, kind: &str, is_own: impl FnOnce() -> bool) -> Result<()> {
        check_destination(path)?;
        let marker = std::fs::read(folder_of(path).join(STORE_MARKER));
        if marker.is_ok_and(|marker| marker.starts_with(STORE_SIGNATURE.as_bytes())) {
            return Err(Error::input(format!("{} is within a store of runs; choose another --output", path.display())));
        }
        // An empty file, as from mktemp, has nothing to lose.
        let is_free = || path.metadata().is_ok_and(|found| found.len() == 0) || is_own();
        self.check(path, "--output", || (!is_free()).then(|| format!("is not {kind}")))
    }

    /// As [`check_output`](Self::check_output) for a table, whose name must not promise another format.
    pub fn check_table_output(&self, path: &Path, kind: &str, is_own: impl FnOnce() -> bool) -> Result<()> {
        const OTHER_FORMATS: [&str; 12] =
            ["npy", "npz", "nc", "h5", "hdf5", "mat", "xlsx", "xls", "arrow", "feather", "json", "gz"];
        if path.extension().is_some_and(|own| OTHER_FORMATS.iter().any(|other| own.eq_ignore_ascii_case(other))) {
            let fix = "end its name in .csv or .parquet";
            return Err(Error::input(format!("{} cannot be written in that format; {fix}", path.display())));
        }
        self.check_output(path, kind, is_own)
    }

    /// Refuses to replace an existing file that is an input, or to which there is an `objection`.
    pub(crate) fn check(&self, path: &Path, option: &str, objection: impl FnOnce() -> Option<String>) -> Result<()> {
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        if self.is_input(path) {
            return Err(Error::input(format!("{} is one of the inputs; choose another {option}", path.display())));
        }
        check_destination(path)?;
        let fix = format!("move it, choose another {option}, or replace it with --force");
        let objection = if self.force { None } else { objection() };
        objection.map_or(Ok(()), |objection| Err(Error::input(format!("{} {objection}; {fix}", path.display()))))
    }
}
