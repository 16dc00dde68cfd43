//! A results folder, held for the length of a command.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};
use autoassoc_tables::{PARTIAL_PREFIX, RESULTS_FORMAT, STORE_MARKER, STORE_SIGNATURE, write_bytes};

use crate::store::{self, Store};

/// The experiment that the folder is for, as one file.
pub const EXPERIMENT: &str = "experiment.toml";
/// The keys of that experiment's analyses.
pub const ANALYSES: &str = "analyses";
/// How many shards the last sharded command had.
pub const SHARDS: &str = "shards";

/// Is there from the start of a command that trains until its tables are written.
pub const UNFINISHED: &str = "unfinished";

/// Who else may use a folder meanwhile.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Nobody.
    Alone,
    /// Other shards, each of which writes files of its own.
    Shard,
}

pub struct Folder {
    pub path: PathBuf,
    access: Access,
    /// The system releases it when the process ends, however it ends.
    _lock: File,
}

/// Refuses a store that is not ours, or is of a newer format. Returns whether there is one.
pub fn check_marker(results: &Path) -> Result<bool> {
    let folder = results.join(store::FOLDER);
    let is_settled = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.is_ok_and(|entry| !entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX))
    };
    // Looked at before the marker, which a shard that starts at the same moment writes before all else.
    let is_used = folder.is_file() || std::fs::read_dir(&folder).is_ok_and(|mut entries| entries.any(is_settled));
    let marker = std::fs::read_to_string(folder.join(STORE_MARKER)).ok();
    match marker.and_then(|text| text.trim().strip_prefix(STORE_SIGNATURE)?.parse().ok()) {
        Some(format) => store::check_format(&folder, format).map(|()| true),
        None if is_used && store::files(results)?.is_empty() => Err(Error::input(format!(
            "{} was not written by autoassoc; move it, or choose another --out",
            folder.display()
        ))),
        None => Ok(false),
    }
}

impl Folder {
    /// Creates the folder if need be, and takes it.
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        let store = path.join(store::FOLDER);
        if !check_marker(path)? {
            std::fs::create_dir_all(&store).map_err(|cause| Error::disk(path, &cause))?;
            write_bytes(&store.join(STORE_MARKER), format!("{STORE_SIGNATURE}{RESULTS_FORMAT}\n"))?;
        }
        let lock = File::options().read(true).write(true).create(true).truncate(false).open(store.join("lock"));
        let lock = lock.map_err(|cause| Error::disk(&store, &cause))?;
        match if access == Access::Alone { lock.try_lock() } else { lock.try_lock_shared() } {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::input(format!(
                    "another autoassoc is using {}; wait for it, or choose another --out",
                    path.display()
                )));
            }
            // Some cluster file systems have no locks. Every writer has its own files, so the worst is work done twice.
            Err(TryLockError::Error(cause)) => tracing::warn!("cannot lock {}: {cause}", path.display()),
            Ok(()) if access == Access::Alone => remove_partial_files(&[path, &store, &path.join("figures")]),
            Ok(()) => {}
        }
        Ok(Self { path: path.to_owned(), access, _lock: lock })
    }

    /// A file or the folder of the store.
    pub fn in_store(&self, name: &str) -> PathBuf {
        self.path.join(store::FOLDER).join(name)
    }

    /// Notes the plan that the folder is now for.
    pub fn adopt(&self, plan: &crate::Plan) -> Result<()> {
        write_bytes(&self.in_store(UNFINISHED), "")?;
        write_bytes(
            &self.in_store(ANALYSES),
            plan.analyses.iter().map(|analysis| format!("{}\n", analysis.key)).collect::<String>(),
        )?;
        write_bytes(&self.in_store(EXPERIMENT), plan.experiment.to_toml()?)
    }

    /// Reads the store. Damaged files are set aside, and not deleted.
    pub fn read_store(&self) -> Result<Store> {
        let store = Store::read(&self.path)?;
        for path in store.damaged.iter().filter(|_| self.access == Access::Alone) {
            std::fs::rename(path, path.with_extension("damaged")).map_err(|cause| Error::writing(path, cause))?;
        }
        Ok(store)
    }
}

/// Waits for the right to write the folder's tables, which `report` on an unfinished sweep shares with the sweep.
pub fn lock_tables(results: &Path) -> Result<File> {
    let path = results.join(store::FOLDER).join("tables lock");
    let lock = File::create(&path).map_err(|cause| Error::disk(&path, &cause))?;
    // Without locks the two may cross, and then the manifest's checksums say so.
    lock.lock().ok();
    Ok(lock)
}

/// Clears away what a killed process was in the middle of writing. What cannot be removed does no harm.
fn remove_partial_files(folders: &[&Path]) {
    let entries = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX)) {
        std::fs::remove_file(entry.path()).ok();
    }
}
