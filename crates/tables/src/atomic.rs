//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use autoassoc_api::{Error, Result};
use tempfile::TempPath;

/// How the name of a file starts while it is being written.
pub const PARTIAL_PREFIX: &str = ".autoassoc-partial-";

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

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The hash by which a file's contents are known.
pub fn checksum(path: &Path) -> io::Result<String> {
    Ok(short(blake3::Hasher::new().update_reader(File::open(path)?)?))
}

fn short(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..32].to_owned()
}

/// Hashes what passes through, and keeps the system's own error, which a format's library may bury under its own.
struct Sink<W> {
    output: W,
    hasher: blake3::Hasher,
    error: Option<io::Error>,
}

impl<W: Write> Write for Sink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.output.write(bytes) {
            Ok(written) => {
                self.hasher.update(&bytes[..written]);
                Ok(written)
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Err(cause),
            Err(cause) => Err(self.error.insert(cause).kind().into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// Lets `fill` write to `output`, which stands for `path`, and returns the checksum.
fn fill_with(path: &Path, output: impl Write + Send, fill: impl Fill) -> Result<String> {
    let mut sink = BufWriter::with_capacity(1 << 16, Sink { output, hasher: blake3::Hasher::new(), error: None });
    let filled = fill(&mut sink).and_then(|()| sink.flush().map_err(|cause| Error::disk(path, &cause)));
    match &sink.get_ref().error {
        Some(cause) => Err(Error::disk(path, cause)),
        None => filled.map(|()| short(&sink.get_ref().hasher)),
    }
}

/// What writes a file's contents.
pub trait Fill: FnOnce(&mut (dyn Write + Send)) -> Result<()> {}

impl<F: FnOnce(&mut (dyn Write + Send)) -> Result<()>> Fill for F {}

/// The [`Fill`] that writes these bytes.
pub fn bytes(contents: impl AsRef<[u8]>) -> impl Fill {
    move |output: &mut (dyn Write + Send)| output.write_all(contents.as_ref()).map_err(Error::failure)
}

/// A whole file beside its destination. Dropping it removes it.
pub(crate) struct Staged {
    partial: TempPath,
    destination: PathBuf,
    pub checksum: String,
}

impl Staged {
    pub fn new(path: &Path, fill: impl Fill) -> Result<Self> {
        check_destination(path)?;
        let failed = |cause: io::Error| Error::disk(path, &cause);
        // Who may read it is decided by the file that it replaces, or else by the user's umask.
        let partial =
            tempfile::Builder::new().prefix(PARTIAL_PREFIX).make_in(folder_of(path), |path| File::create_new(path));
        let (file, partial) = partial.map_err(failed)?.into_parts();
        if let Ok(replaced) = path.metadata() {
            file.set_permissions(replaced.permissions()).map_err(failed)?;
        }
        let checksum = fill_with(path, &file, fill)?;
        unless_unsupported(file.sync_data()).map_err(failed)?;
        Ok(Self { partial, destination: path.to_owned(), checksum })
    }

    /// Takes the destination's place, in one step.
    pub fn publish(self) -> Result<()> {
        let Self { mut partial, destination, .. } = self;
        retry_while_open(cfg!(windows), || std::fs::rename(&partial, &destination))
            .map_err(|cause| Error::disk(&destination, &cause))?;
        partial.disable_cleanup(true);
        Ok(())
    }
}

/// Some file systems, such as macOS's shares, refuse a full sync. The data has reached them all the same.
fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    /// `ENOTTY` and `ENOTSUP` on macOS, for which the standard library has no kind.
    const REFUSALS: [i32; 2] = [25, 45];
    let is_refusal = |cause: &io::Error| {
        matches!(cause.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
            || cfg!(target_os = "macos") && cause.raw_os_error().is_some_and(|code| REFUSALS.contains(&code))
    };
    synced.or_else(|cause| if is_refusal(&cause) { Ok(()) } else { Err(cause) })
}

/// Windows refuses to replace a file that is open, as in a virus scanner or a reader, so there it is tried for 2 s.
fn retry_while_open(is_windows: bool, mut rename: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_open = |cause: &io::Error| {
        cause.kind() == io::ErrorKind::PermissionDenied || cause.raw_os_error() == Some(SHARING_VIOLATION)
    };
    for doubling in 0..11 {
        match rename() {
            Err(cause) if is_windows && is_open(&cause) => std::thread::sleep(Duration::from_millis(1 << doubling)),
            outcome => return outcome,
        }
    }
    rename()
}

/// Lets `fill` write a new file, which then takes the place of `path` in one step.
pub fn write_with(path: &Path, fill: impl Fill) -> Result<()> {
    Staged::new(path, fill)?.publish()
}

/// Replaces `path` by these bytes in one step.
pub fn write_bytes(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, bytes(contents))
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{Table, row};

    use super::*;

    struct FullDisk;

    impl Write for FullDisk {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_rename_waits_on_windows_for_its_target_to_be_closed() {
        let attempts = |is_windows: bool, kind: io::ErrorKind| {
            let mut count = 0;
            let outcome = retry_while_open(is_windows, || {
                count += 1;
                if count < 3 { Err(kind.into()) } else { Ok(()) }
            });
            (count, outcome.is_ok())
        };
        assert_eq!(attempts(true, io::ErrorKind::PermissionDenied), (3, true));
        assert_eq!(attempts(true, io::ErrorKind::NotFound), (1, false));
        assert_eq!(attempts(false, io::ErrorKind::PermissionDenied), (1, false));
    }

    #[test]
    fn a_sync_that_is_not_offered_is_no_failure_and_a_full_disk_is() {
        assert!(unless_unsupported(Err(io::ErrorKind::Unsupported.into())).is_ok());
        assert!(unless_unsupported(Err(io::ErrorKind::StorageFull.into())).is_err());
    }

    #[test]
    fn a_full_disk_is_called_that_in_every_format() {
        for (name, rows) in [("t.parquet", 1), ("t.parquet", 50_000), ("t.csv", 1), ("t.csv", 50_000)] {
            let mut table = Table::default();
            (0..rows).for_each(|index| table.push(row!["value" => f64::from(index).sqrt()]));
            let error = fill_with(name.as_ref(), FullDisk, crate::table(name.as_ref(), &table)).unwrap_err();
            assert_eq!(error.message, format!("cannot write {name}: the disk is full"));
        }
    }
}
