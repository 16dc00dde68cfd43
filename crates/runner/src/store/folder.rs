//! A results folder, held for the length of a command.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};
use autoassoc_tables::{PARTIAL_PREFIX, RESULTS_FORMAT, STORE_MARKER, STORE_SIGNATURE, write_bytes};

use super::contents::Store;
use super::layout::{ANALYSES, EXPERIMENT, FOLDER, UNFINISHED, check_marker};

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

impl Folder {
    /// Creates the folder if need be, and takes it.
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        let store = path.join(FOLDER);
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
        self.path.join(FOLDER).join(name)
    }

    /// Notes the plan that the folder is now for.
    pub fn adopt(&self, plan: &crate::Plan) -> Result<()> {
        write_bytes(&self.in_store(UNFINISHED), "")?;
        write_bytes(
            &self.in_store(ANALYSES),
            plan.analyses.iter().map(|analysis| format!("{}\n", analysis.key)).collect::<String>(),
        )?;
        write_bytes(&self.in_store(EXPERIMENT), plan.experiment.design.to_toml()?)
    }

    /// Notes that the tables now have all of that plan's runs.
    pub fn mark_finished(&self) -> Result<()> {
        let marker = self.in_store(UNFINISHED);
        std::fs::remove_file(&marker).map_err(|cause| Error::disk(&marker, &cause))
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
    let path = results.join(FOLDER).join("tables lock");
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
