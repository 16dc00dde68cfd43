use std::fs::File;
use std::io::Write;
use std::path::Path;

use autoassoc_api::{Error, Result};

/// How the name of a file starts while it is being written.
pub const PARTIAL_PREFIX: &str = ".partial-";

/// Refuses a path that no file can be renamed to, or where that would destroy a link, a pipe or a device.
pub fn check_destination(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        Err(Error::input(Error::writing(path, "it is a folder, a link or a device, and not a plain file")))
    } else if !folder_of(path).is_dir() {
        Err(Error::input(Error::writing(path, "its folder does not exist")))
    } else {
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Lets `fill` write a new file, which then takes the place of `path` in one step.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    check_destination(path)?;
    let failed = |cause: std::io::Error| Error::writing(path, cause);
    // Who may read it is decided by the file that it replaces, or else by the user's umask.
    let partial =
        tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(folder_of(path), |path| File::create_new(path));
    let mut partial = partial.map_err(failed)?;
    if let Ok(replaced) = path.metadata() {
        partial.as_file().set_permissions(replaced.permissions()).map_err(failed)?;
    }
    fill(partial.as_file_mut())?;
    partial.as_file().sync_data().map_err(failed)?;
    partial.persist(path).map(drop).map_err(|refusal| failed(refusal.error))
}

/// Replaces `path` by these bytes in one step.
pub fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| file.write_all(bytes.as_ref()).map_err(|cause| Error::writing(path, cause)))
}
