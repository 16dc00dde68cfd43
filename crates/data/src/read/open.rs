//! Which reader a file gets.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};

use super::format::Format;
use super::hdf5::Hdf5;
use super::input::{self, Input, Reopen};
use super::limits::{MOST_BYTES, MOST_INFLATION, admit_bytes, unless_damaged};
use super::reader::Reader;
use super::variable::Variable;
use super::{arff, arrays, containers, idx, matlab, matlab_hdf5, netcdf, numpy, text, typed, unread, workbook};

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
        unless_damaged(|| Self::by_signature(path, format)).map_err(|error| Error::reading(path, error))
    }

    pub(crate) fn from_text(bytes: impl Read + Send + 'static, format: &Format) -> Result<Self> {
        format.refuse_array_keys()?;
        let (mut notes, mut input) = (vec![], text::decode(bytes, format)?);
        if arff::is_at(input.fill_buf().map_err(Error::input)?) {
            return format.refuse_header_keys().and_then(|()| arff::open(input));
        }
        let records = text::records(input, format, &mut notes)?;
        Self::from_records(records, format, notes)
    }

    /// Arrays that are in memory, read as a file's are.
    pub(crate) fn from_variables(variables: Vec<Variable>, format: &Format) -> Result<Self> {
        arrays::open(variables, format)
    }

    /// The table in the bytes of an Arrow stream.
    pub(crate) fn from_arrow(bytes: &[u8], format: &Format) -> Result<Self> {
        typed::open(containers::arrow_stream(Cursor::new(bytes)), format)
    }

    /// The same, with a further column for each of these vectors.
    pub(crate) fn with_vectors(self, vectors: &[Variable]) -> Result<Self> {
        let column = |vector: &Variable| Ok((vector.name.clone(), vector.flat().map_err(|error| vector.blame(error))?));
        self.with_beside(vectors.iter().map(column).collect::<Result<_>>()?)
    }

    fn by_signature(path: &Path, format: &Format) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::input(
                "it is a folder; give its files, with --join or `append_path` if they are one table",
            ));
        }
        let (mut input, is_gzipped) = input::open(path)?;
        let bytes = path.metadata().map_err(Error::input)?.len();
        let start = input.fill_buf().map_err(Error::input)?.to_vec();
        // These formats' libraries move about in the file.
        let in_place = || match is_gzipped {
            true => Err(Error::input("its format cannot be read through gzip; unpack it with gunzip")),
            false => admit_bytes(bytes),
        };
        let typed = |table: fn(&Path) -> _| in_place().and_then(|()| typed::open(table(path), format));
        let hdf5 = || in_place().and_then(|()| Hdf5::open(path, bytes));
        let of_arrays = |variables: Vec<Variable>| arrays::open(variables, format);
        let mut reader = match start.as_slice() {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
                let (most_bytes, reopen) = rereadable(path, input, is_gzipped)?;
                of_arrays(vec![numpy::npy("", most_bytes, reopen)?])
            }
            [0, 0, 0x08..=0x0e, 1..=4, ..] => {
                let (most_bytes, reopen) = rereadable(path, input, is_gzipped)?;
                of_arrays(vec![idx::variable(most_bytes, reopen)?])
            }
            _ if start.starts_with(b"MATLAB 5.0") => {
                admit_bytes(bytes).and_then(|()| of_arrays(matlab::variables(input)?))
            }
            _ if start.starts_with(b"MATLAB 7.3") => of_arrays(matlab_hdf5::variables(hdf5()?)?),
            _ if is_hdf5(&start) => of_arrays(hdf5()?.variables()?),
            [b'C', b'D', b'F', 1 | 2 | 5, ..] => in_place().and_then(|()| of_arrays(netcdf::variables(path, bytes)?)),
            [b'P', b'A', b'R', b'1', ..] => typed(containers::parquet),
            _ if start.starts_with(b"ARROW1") => typed(containers::arrow_file),
            [0xff, 0xff, 0xff, 0xff, ..] => {
                typed(|path| containers::arrow_stream(BufReader::new(std::fs::File::open(path)?)))
            }
            [b'P', b'K', 3, 4, ..] if unread::has_extension(path, "npz") => of_arrays(numpy::npz(path)?),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                in_place().and_then(|()| format.refuse_array_keys()).and_then(|()| workbook::open(path, format))
            }
            _ => unread::refusal(path, &start)
                .map_or_else(|| Self::from_text(input, format), |why| Err(Error::input(why))),
        }?;
        reader.bytes = bytes;
        reader.path = path.to_owned();
        reader.format.clone_from(format);
        Ok(reader)
    }
}

/// HDF5 may start after a block that is the user's own.
fn is_hdf5(start: &[u8]) -> bool {
    [0, 512, 1024, 2048, 4096].iter().any(|&place| start.get(place..).is_some_and(|rest| rest.starts_with(b"\x89HDF")))
}

/// The most bytes that the file can hold, and the way to read them from the start. A pipe's are kept for that.
fn rereadable(path: &Path, input: Input, is_gzipped: bool) -> Result<(u64, Reopen)> {
    if !path.is_file() {
        let mut bytes = vec![];
        input.take(MOST_BYTES).read_to_end(&mut bytes).map_err(Error::input)?;
        return Ok((bytes.len() as u64, input::in_memory(bytes)));
    }
    let (path, bytes) = (path.to_owned(), path.metadata().map_err(Error::input)?.len());
    Ok((if is_gzipped { MOST_INFLATION * bytes } else { bytes }, Box::new(move || Ok(input::open(&path)?.0))))
}
