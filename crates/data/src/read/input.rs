//! A file's bytes, or those that stand for one.

use std::io::{BufRead, BufReader, Cursor};
use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{Error, Result};

pub type Input = Box<dyn BufRead + Send>;

/// Gives the same bytes from their start, each time that it is called.
pub type Reopen = Box<dyn Fn() -> Result<Input> + Send + Sync>;

/// A file's contents, unpacked, and whether it was gzipped.
pub fn open(path: &Path) -> Result<(Input, bool)> {
    const BUFFER_BYTES: usize = 1 << 16;
    let mut file = BufReader::with_capacity(BUFFER_BYTES, std::fs::File::open(path).map_err(Error::input)?);
    if !file.fill_buf().map_err(Error::input)?.starts_with(&[0x1f, 0x8b]) {
        return Ok((Box::new(file), false));
    }
    Ok((Box::new(BufReader::with_capacity(BUFFER_BYTES, flate2::read::MultiGzDecoder::new(file))), true))
}

pub fn in_memory(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Reopen {
    struct Shared<T>(Arc<T>);
    impl<T: AsRef<[u8]>> AsRef<[u8]> for Shared<T> {
        fn as_ref(&self) -> &[u8] {
            (*self.0).as_ref()
        }
    }
    let bytes = Arc::new(bytes);
    Box::new(move || Ok(Box::new(Cursor::new(Shared(bytes.clone())))))
}
