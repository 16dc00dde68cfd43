//! The files that one part of autoassoc keeps in a folder, known by their contents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use autoassoc_api::{Error, Gather, Result};

use crate::atomic::{Staged, checksum, folder_of};
use crate::{Fill, Overwrite, write_bytes};

/// Stands for the contents in a list that has only names, as those of numerics version 1 do.
const ANY_CONTENTS: &str = "";

/// A set of files that is replaced as a whole: nothing changes until all of the new ones are on the disk.
pub struct OwnedFiles<'a> {
    folder: PathBuf,
    list: PathBuf,
    overwrite: &'a Overwrite,
    /// Each file's checksum; or two of them, after a kill between the old set and the new.
    owned: BTreeMap<String, BTreeSet<String>>,
    staged: Vec<(String, Staged)>,
}

impl<'a> OwnedFiles<'a> {
    /// Reads what `owner` wrote to the folder before.
    pub fn open(folder: &Path, owner: &str, overwrite: &'a Overwrite) -> Result<Self> {
        let list = folder.join(format!(".autoassoc-{owner}"));
        let text = if list.exists() {
            std::fs::read_to_string(&list).map_err(|cause| Error::reading(&list, cause))?
        } else {
            String::new()
        };
        let mut owned: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (name, contents) in text.lines().map(|line| line.rsplit_once('\t').unwrap_or((line, ANY_CONTENTS))) {
            if Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                owned.entry(name.to_owned()).or_default().insert(contents.to_owned());
            }
        }
        Ok(Self { folder: folder.to_owned(), list, overwrite, owned, staged: vec![] })
    }

    /// Refuses if any of these files is there and may not be replaced.
    pub fn check<S: AsRef<str>>(&self, names: impl IntoIterator<Item = S>) -> Result<()> {
        let check = |name: S| {
            self.overwrite.check(&self.folder.join(name.as_ref()), "folder", || self.objection(name.as_ref()))
        };
        names.into_iter().map(check).gather().map(drop)
    }

    /// Writes one file of the new set beside its place, and returns its checksum.
    pub fn stage(&mut self, name: &str, fill: impl Fill) -> Result<String> {
        self.check([name])?;
        let path = self.folder.join(name);
        std::fs::create_dir_all(folder_of(&path)).map_err(|cause| Error::disk(&path, &cause))?;
        let staged = Staged::new(&path, fill)?;
        let contents = staged.checksum.clone();
        self.staged.push((name.to_owned(), staged));
        Ok(contents)
    }

    /// Puts the staged files in place, in order, and removes those of the old set that are still as they were written.
    pub fn commit(mut self) -> Result<()> {
        let staged = std::mem::take(&mut self.staged);
        let current: BTreeMap<String, BTreeSet<String>> =
            staged.iter().map(|(name, file)| (name.clone(), [file.checksum.clone()].into())).collect();
        // Both sets are listed first, so that a kill leaves no file that seems foreign.
        for (name, contents) in &current {
            self.owned.entry(name.clone()).or_default().extend(contents.iter().cloned());
        }
        self.save()?;
        staged.into_iter().try_for_each(|(_, file)| file.publish())?;
        for name in self.owned.keys().filter(|name| !current.contains_key(*name)) {
            let path = self.folder.join(name);
            if path.is_file() && self.objection(name).is_none() && !self.overwrite.is_input(&path) {
                std::fs::remove_file(&path).map_err(|cause| Error::disk(&path, &cause))?;
            }
        }
        self.owned = current;
        self.save()
    }

    /// Why an existing file is not ours to replace.
    fn objection(&self, name: &str) -> Option<String> {
        let Some(known) = self.owned.get(name) else { return Some("was not written by autoassoc".into()) };
        let is_unchanged =
            known.contains(ANY_CONTENTS) || checksum(&self.folder.join(name)).is_ok_and(|found| known.contains(&found));
        (!is_unchanged).then(|| "has changed since autoassoc wrote it".into())
    }

    fn save(&self) -> Result<()> {
        let lines = self.owned.iter().flat_map(|(name, known)| known.iter().map(move |one| format!("{name}\t{one}\n")));
        write_bytes(&self.list, lines.collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytes;

    fn write(folder: &Path, overwrite: &Overwrite, files: &[(&str, &str)]) -> Result<()> {
        let mut owned = OwnedFiles::open(folder, "test", overwrite)?;
        for (name, text) in files {
            owned.stage(name, bytes(text))?;
        }
        owned.commit()
    }

    #[test]
    fn only_files_that_are_as_they_were_written_are_replaced_or_removed() {
        let (folder, careful) = (tempfile::tempdir().unwrap(), Overwrite::default());
        let (folder, read) = (folder.path(), |name: &str| std::fs::read_to_string(folder.path().join(name)).ok());
        write(folder, &careful, &[("a", "1"), ("b", "1"), ("c", "1")]).unwrap();
        std::fs::write(folder.join("b"), "mine").unwrap();

        let refusal = write(folder, &careful, &[("a", "2"), ("b", "2")]).unwrap_err();
        assert!(refusal.message.contains("b has changed since"), "{refusal}");
        assert_eq!(read("a").unwrap(), "1");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), 4);

        write(folder, &careful, &[("a", "2")]).unwrap();
        assert_eq!(["a", "b", "c"].map(read), [Some("2".into()), Some("mine".into()), None]);

        let forced = Overwrite::new(true);
        assert!(write(folder, &forced.reading([folder.join("b")]), &[("b", "3")]).is_err());
        write(folder, &forced, &[("b", "3")]).unwrap();
        assert_eq!(read("b").unwrap(), "3");
    }
}
