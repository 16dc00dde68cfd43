use std::fs::File;
use std::io::Write;
use std::path::Path;

use autoassoc_api::{Error, Result};

/// How the name of a file starts while it is being written.
pub const PARTIAL_PREFIX: &str = ".partial-";

/// Lets `fill` write a new file, which then takes the place of `path` in one step.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let failed = |cause: std::io::Error| Error::writing(path, cause);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Created like any other file, so that the user's umask decides who may read it.
    let partial = tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(folder, |path| File::create_new(path));
    let mut partial = partial.map_err(failed)?;
    fill(partial.as_file_mut())?;
    partial.as_file().sync_data().map_err(failed)?;
    partial.persist(path).map(drop).map_err(|refusal| failed(refusal.error))
}

/// Replaces `path` by these bytes in one step.
pub fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| file.write_all(bytes.as_ref()).map_err(|cause| Error::writing(path, cause)))
}
