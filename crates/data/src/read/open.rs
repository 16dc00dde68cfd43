//! Which reader a file gets.

use std::io::{BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};

use super::format::Format;
use super::limits::admit_bytes;
use super::reader::Reader;
use super::typed::Container;
use super::{arff, arrays, matlab, text, typed, unread, variables, workbook};

/// Opens a reader's file again, from its start and with the same choices.
pub struct Reopener {
    path: PathBuf,
    format: Format,
    chosen: Option<Vec<usize>>,
}

impl Reopener {
    /// The new reader.
    pub fn open(self) -> Result<Reader> {
        let mut reader = Reader::open(&self.path, &self.format)?;
        reader.chosen = self.chosen;
        Ok(reader)
    }
}

impl Reader {
    /// `None` for rows that can be read only once, as from a pipe or from memory.
    pub fn reopener(&self) -> Option<Reopener> {
        let Self { path, format, chosen, .. } = self;
        path.is_file().then(|| Reopener { path: path.clone(), format: format.clone(), chosen: chosen.clone() })
    }

    /// Opens a file, telling its format by how it starts.
    pub fn open(path: &Path, format: &Format) -> Result<Self> {
        // The formats' libraries may panic on a damaged file.
        let opened = catch_unwind(AssertUnwindSafe(|| Self::by_signature(path, format)));
        let opened = opened.unwrap_or_else(|_| Err(Error::input("it is damaged")));
        opened.map_err(|error| Error::reading(path, error))
    }

    pub(crate) fn from_text(bytes: impl Read + Send + 'static, format: &Format) -> Result<Self> {
        let (mut notes, mut input) = (vec![], text::decode(bytes, format)?);
        if arff::is_at(input.fill_buf().map_err(Error::input)?) {
            return arff::open(input, format);
        }
        let records = text::records(input, format, &mut notes)?;
        Self::from_records(records, format, vec![], notes)
    }

    fn by_signature(path: &Path, format: &Format) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::input(
                "it is a folder; give its files, with --join or `append_path` if they are one table",
            ));
        }
        let file = std::fs::File::open(path).map_err(Error::input)?;
        let bytes = file.metadata().map_err(Error::input)?.len();
        let mut input: Box<dyn BufRead + Send> = Box::new(BufReader::new(file));
        let is_gzipped = input.fill_buf().map_err(Error::input)?.starts_with(&[0x1f, 0x8b]);
        if is_gzipped {
            input = Box::new(BufReader::new(flate2::read::MultiGzDecoder::new(input)));
        }
        let is_npz = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
        let start = input.fill_buf().map_err(Error::input)?.to_vec();
        let whole = || admit_bytes(bytes);
        let typed = |container| match format.transpose {
            true => Err(Error::setting(
                "transpose",
                "its columns have types, so it cannot be transposed; save it as CSV or .npy",
            )),
            false => whole().and_then(|()| typed::open(path, container)),
        };
        let reader = match start.as_slice() {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
                let array = arrays::npy(npyz::NpyFile::new(input).map_err(Error::input)?, format.transpose)?;
                array
                    .ok_or_else(|| Error::input("its array is not of plain numbers; save it with .astype(float)"))?
                    .into_reader()
            }
            _ if start.starts_with(b"MATLAB 5.0") => {
                whole().and_then(|()| variables::choose(matlab::variables(input, format.transpose)?, format))
            }
            [b'P', b'A', b'R', b'1', ..] => typed(Container::Parquet),
            _ if start.starts_with(b"ARROW1") => typed(Container::Arrow),
            [0xff, 0xff, 0xff, 0xff, ..] => typed(Container::ArrowStream),
            [b'P', b'K', 3, 4, ..] if is_npz => variables::choose(variables::of_npz(path, format.transpose)?, format),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                whole().and_then(|()| workbook::open(path, format))
            }
            [0, 0, 0x08..=0x0e, 1..=4, ..] => arrays::idx(input, format.transpose)?.into_reader(),
            _ => unread::refusal(path, &start)
                .map_or_else(|| Self::from_text(input, format), |why| Err(Error::input(why))),
        };
        let mut reader = reader?;
        reader.bytes = bytes;
        reader.path = path.to_owned();
        reader.format.clone_from(format);
        Ok(reader)
    }
}
