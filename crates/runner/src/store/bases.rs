//! The principal coordinates of runs with `components`. All runs on a split share one basis, which has a file of its own.
//!
//! A file holds the number of columns, the centre and each axis, as little-endian numbers. Its name is their digest.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use autoassoc_api::{Basis, Error, Matrix, Result};
use autoassoc_tables::write_with;

use super::layout::{FOLDER, files_ending_in};

const EXTENSION: &str = "basis";

/// The file in a store's `folder` of the basis with that `digest`.
pub fn path(folder: &Path, digest: u64) -> PathBuf {
    folder.join(format!("{digest:016x}.{EXTENSION}"))
}

/// Those of a results folder.
pub fn files(results: &Path) -> Result<Vec<PathBuf>> {
    files_ending_in(results, EXTENSION)
}

/// The files of a results folder's bases that are not `kept`.
pub fn others(results: &Path, kept: &HashSet<u64>) -> Result<Vec<PathBuf>> {
    let kept: HashSet<PathBuf> = kept.iter().map(|&digest| path(&results.join(FOLDER), digest)).collect();
    Ok(files(results)?.into_iter().filter(|path| !kept.contains(path)).collect())
}

/// Writes the basis, unless the `folder` has it.
pub fn write(folder: &Path, basis: &Basis) -> Result<()> {
    let (path, axes) = (path(folder, basis.digest()), basis.axes());
    if path.exists() {
        return Ok(());
    }
    write_with(&path, |file: &mut (dyn Write + Send)| {
        file.write_all(&(axes.nrows() as u64).to_le_bytes()).map_err(Error::failure)?;
        for values in [basis.centre()].into_iter().chain((0..axes.ncols()).map(|axis| axes.col_as_slice(axis))) {
            let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            file.write_all(&bytes).map_err(Error::failure)?;
        }
        Ok(())
    })
}

pub fn read(folder: &Path, digest: u64) -> Result<Basis> {
    let path = path(folder, digest);
    let bytes = std::fs::read(&path).map_err(|cause| Error::failure(Error::reading(&path, cause)))?;
    let damaged = || Error::failure(Error::reading(&path, "it is damaged; remove it, and run the experiment again"));
    parse(&bytes).filter(|basis| basis.digest() == digest).ok_or_else(damaged)
}

fn parse(bytes: &[u8]) -> Option<Basis> {
    let (columns, numbers) = bytes.as_chunks::<8>().0.split_first()?;
    let columns = usize::try_from(u64::from_le_bytes(*columns)).ok().filter(|&columns| columns > 0)?;
    let (centre, axes) = numbers.split_at_checked(columns)?;
    let axes = Matrix::from_fn(columns, axes.len() / columns, |column, axis| {
        f64::from_le_bytes(axes[axis * columns + column])
    });
    Some(Basis::new(centre.iter().map(|bytes| f64::from_le_bytes(*bytes)).collect(), axes))
}
