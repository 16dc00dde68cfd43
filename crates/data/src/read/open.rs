//! Which reader a file gets.

use std::io::{BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use autoassoc_api::{Error, Result};

use super::{arrays, text, workbook};
use crate::read::limits::admit_bytes;
use crate::read::{Format, Reader, admit};

impl Reader {
    /// Opens a file, telling its format by how it starts.
    pub fn open(path: &Path, format: &Format) -> Result<Self> {
        // The formats' libraries may panic on a damaged file.
        let opened = catch_unwind(AssertUnwindSafe(|| Self::by_signature(path, format)));
        let opened = opened.unwrap_or_else(|_| Err(Error::input("it is damaged")));
        opened.map_err(|error| Error::reading(path, error))
    }

    pub(crate) fn from_text(bytes: impl Read + 'static, format: &Format) -> Result<Self> {
        let mut notes = vec![];
        let records = text::records(bytes, format, &mut notes)?;
        Self::from_records(records, format, notes)
    }

    fn by_signature(path: &Path, format: &Format) -> Result<Self> {
        let file = std::fs::File::open(path).map_err(Error::input)?;
        let bytes = file.metadata().map_err(Error::input)?.len();
        let mut input: Box<dyn BufRead> = Box::new(BufReader::new(file));
        let is_gzipped = input.fill_buf().map_err(Error::input)?.starts_with(&[0x1f, 0x8b]);
        if is_gzipped {
            input = Box::new(BufReader::new(flate2::read::MultiGzDecoder::new(input)));
        }
        let is_npz = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
        let start: Vec<u8> = input.fill_buf().map_err(Error::input)?.iter().take(10).copied().collect();
        let whole = || admit_bytes(bytes);
        let reader = match start.as_slice() {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => arrays::npy(input),
            [0, 0, 0x08..=0x0e, 1..=4, ..] => arrays::idx(input),
            b"MATLAB 7.3" => Err(Error::input("it is a MATLAB 7.3 (HDF5) file; save it with -v7")),
            b"MATLAB 5.0" => whole().and_then(|()| arrays::mat(input, format)),
            [b'P', b'A', b'R', b'1', ..] => Self::from_table(autoassoc_tables::read_parquet(path, admit)?),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] => {
                whole().and_then(|()| Self::from_table(autoassoc_tables::read_arrow(path)?))
            }
            [b'P', b'K', 3, 4, ..] if is_npz => arrays::npz(path, format),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                whole().and_then(|()| workbook::open(path, format))
            }
            _ => Self::from_text(input, format),
        };
        let mut reader = reader?;
        reader.bytes = bytes;
        reader.path = path.to_owned();
        Ok(reader)
    }
}
