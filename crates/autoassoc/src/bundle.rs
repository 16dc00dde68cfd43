//! What the files of autoencoders and of detectors share. Either holds one model, or a bundle of named members.

use std::path::Path;

use autoassoc_api::{Error, Result};
use autoassoc_core::TensorFile;
use autoassoc_tables::Overwrite;

/// The key of the metadata that only a detector's file has.
pub const DETECTOR: &str = "detector";

/// What the names of each member's tensors and metadata start with, given a bundle's `names`.
pub fn prefixes<T>(names: Option<&[T]>) -> Vec<String> {
    names.map_or(vec![String::new()], |names| (0..names.len()).map(|index| format!("members.{index}.")).collect())
}

/// The one member of a model that is no bundle.
pub fn only<'a, Member>(members: &'a [Member], names: impl FnOnce() -> Vec<&'a str>) -> Result<&'a Member> {
    const MOST_NAMED: usize = 10;
    if let [only] = members {
        return Ok(only);
    }
    let (count, examples) = (members.len(), names()[..members.len().min(MOST_NAMED)].join(", "));
    Err(Error::input(format!("the model is a bundle of {count}; choose a member (--member), such as {examples}")))
}

/// What `interpret` makes of a model file that autoassoc wrote.
pub fn read_ours<Model>(path: &Path, interpret: impl FnOnce(&TensorFile) -> Result<Model>) -> Result<Model> {
    let file = TensorFile::read(path)?;
    if !file.is_ours() {
        let cause = "has no feature names, since autoassoc did not write it; `inspect` reads such files";
        return Err(Error::input(format!("{} {cause}", path.display())));
    }
    interpret(&file).map_err(|error| Error::input(error).within(path.display()))
}

/// Refuses to write a model over what `overwrite` does not allow.
pub fn check_output(path: &Path, overwrite: &Overwrite) -> Result<()> {
    overwrite.check_output(path, "a model file of autoassoc's", || TensorFile::is_ours_at(path))
}
