use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use autoassoc_api::{Error, Result};

use crate::write_bytes;

/// The files that one part of autoassoc keeps in a folder. It replaces and removes these, and no others.
pub struct OwnedFiles {
    folder: PathBuf,
    list: PathBuf,
    owned: BTreeSet<String>,
    current: BTreeSet<String>,
}

impl OwnedFiles {
    /// Reads what `owner` wrote to the folder before.
    pub fn open(folder: &Path, owner: &str) -> Result<Self> {
        let list = folder.join(format!(".autoassoc-{owner}"));
        let names = if list.exists() {
            std::fs::read_to_string(&list).map_err(|cause| Error::reading(&list, cause))?
        } else {
            String::new()
        };
        let is_inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let owned = names.lines().filter(is_inside).map(str::to_owned).collect();
        Ok(Self { folder: folder.to_owned(), list, owned, current: BTreeSet::new() })
    }

    /// Refuses if any of these files is there and is somebody else's.
    pub fn check<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let is_foreign = |name: &&str| !self.owned.contains(*name) && self.folder.join(name).symlink_metadata().is_ok();
        names.into_iter().find(is_foreign).map_or(Ok(()), |name| {
            let path = self.folder.join(name);
            Err(Error::input(format!(
                "{} was not written by autoassoc; move it, or choose another --out",
                path.display()
            )))
        })
    }

    /// Takes these names, before they are written, so that a crash leaves none that seems foreign.
    pub fn claim(&mut self, names: &[String]) -> Result<()> {
        self.check(names.iter().map(String::as_str))?;
        let folders: BTreeSet<PathBuf> =
            names.iter().filter_map(|name| Some(self.folder.join(name).parent()?.to_owned())).collect();
        for folder in folders.iter().chain([&self.folder]) {
            std::fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause))?;
        }
        self.current.extend(names.iter().cloned());
        self.owned.extend(names.iter().cloned());
        self.save()
    }

    /// Removes the files of earlier times that were not claimed this time.
    pub fn remove_stale(mut self) -> Result<()> {
        for path in self.owned.difference(&self.current).map(|name| self.folder.join(name)).filter(|path| path.exists())
        {
            std::fs::remove_file(&path).map_err(|cause| Error::writing(&path, cause))?;
        }
        self.owned = std::mem::take(&mut self.current);
        self.save()
    }

    fn save(&self) -> Result<()> {
        write_bytes(&self.list, self.owned.iter().map(|name| format!("{name}\n")).collect::<String>())
    }
}
