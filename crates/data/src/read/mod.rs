//! Users' files as named columns, whatever their format.

mod arrays;
mod column;
mod dates;
mod dialect;
mod heading;
mod number;
mod records;
mod text;
mod workbook;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use autoassoc_api::{Error, Result, Table, memory, unknown};
use schemars::JsonSchema;
use serde::Deserialize;

pub use column::{Column, Content};
pub(crate) use dates::chronology;
use records::Records;
pub use text::read_text;

/// The most numbers that a dataset may have.
const MOST_CELLS: usize = 500_000_000;
/// The most columns that a dataset may have.
const MOST_COLUMNS: usize = 200_000;
/// The largest file that is read whole.
const MOST_BYTES: u64 = 8 << 30;

/// The copies of a value that reading, splitting and training hold at once.
const COPIES: f64 = 4.0;
/// The bytes that dealing out a row takes, whatever its width.
const BYTES_A_ROW: f64 = 110.0;

/// Refuses a table that is past the limits, or that this machine's memory cannot hold.
pub(crate) fn admit(rows: usize, columns: usize) -> Result<()> {
    let bytes = rows as f64 * (memory::of_numbers(COPIES * columns as f64) + BYTES_A_ROW);
    if columns > MOST_COLUMNS {
        Err(Error::input(format!("{columns} columns are more than the limit of {MOST_COLUMNS}")))
    } else if rows.saturating_mul(columns.max(1)) > MOST_CELLS {
        Err(Error::input(format!("{rows} rows of {columns} columns are more than the limit of {MOST_CELLS} values")))
    } else if let Some(shortage) = memory::shortage(bytes) {
        Err(Error::input(format!("a table of {rows} rows and {columns} columns needs {shortage}")))
    } else {
        Ok(())
    }
}

/// How a file is laid out. Each is needed only where the file leaves it in doubt.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Format {
    /// Whether the first row holds the columns' names.
    pub header: Option<bool>,
    /// What separates values: one character, or `whitespace`.
    pub delimiter: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<String>,
    /// The sheet of a workbook, or the matrix of a .mat or .npz file.
    pub sheet: Option<String>,
}

/// Some rows of a file.
#[derive(Default)]
pub struct Sheet {
    /// Every column.
    pub columns: Vec<Column>,
    /// Each row's number in the file, from 1.
    pub lines: Vec<usize>,
}

impl Sheet {
    fn of(columns: Vec<Column>) -> Self {
        Self { lines: (1..=columns.first().map_or(0, |column| column.numbers.len())).collect(), columns }
    }
}

enum Rows {
    /// Parsed as they are asked for.
    Records(Records),
    /// Read whole, with the next row to hand out.
    Whole(Sheet, usize),
}

/// An open file whose columns are known.
pub struct Reader {
    rows: Rows,
    names: Vec<String>,
    /// The columns of each name in lower case.
    places: HashMap<String, Vec<usize>>,
    bytes: u64,
    /// Whether the file names its columns. If not, they are `x1`, `x2`, ….
    pub has_names: bool,
    /// What was assumed or skipped, for the user to see.
    pub notes: Vec<String>,
    /// The width in pixels, if the file holds images.
    pub image_width: Option<usize>,
}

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

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Where the column of that name is; failing that, the only one that differs from it in case alone.
    pub fn named(&self, wanted: &str) -> Option<usize> {
        match &self.places.get(&wanted.to_lowercase())?[..] {
            [only] => Some(*only),
            alike => alike.iter().copied().find(|&index| self.names[index] == wanted),
        }
    }

    /// Where the column is that the setting `key` gives by name, or by number from 1.
    pub fn position(&self, key: &str, column: &str) -> Result<usize> {
        let by_number = || {
            column
                .parse::<usize>()
                .ok()
                .filter(|number| (1..=self.names.len()).contains(number))
                .map(|number| number - 1)
        };
        let found = self.named(column).or_else(by_number);
        found.ok_or_else(|| Error::setting(key, unknown("column", column, self.names.iter().map(String::as_str))))
    }

    /// Keeps these columns' values as they are written, so that `007` is not `7`.
    pub fn keep_spelling(&mut self, columns: impl IntoIterator<Item = usize>) {
        if let Rows::Records(records) = &mut self.rows {
            columns.into_iter().for_each(|column| records.keeps_spelling[column] = true);
        }
    }

    /// The next rows, at most `most`; none at the end of the file.
    pub fn read(&mut self, most: usize) -> Result<Sheet> {
        match &mut self.rows {
            Rows::Records(records) => records.read(&self.names, most),
            Rows::Whole(sheet, 0) if most >= sheet.lines.len() => Ok(std::mem::take(sheet)),
            Rows::Whole(sheet, next) => {
                let range = *next..sheet.lines.len().min(next.saturating_add(most));
                *next = range.end;
                Ok(Sheet {
                    columns: sheet.columns.iter().map(|column| column.slice(range.clone())).collect(),
                    lines: sheet.lines[range].to_vec(),
                })
            }
        }
    }

    /// All rows, of which there must be some.
    pub fn read_all(&mut self) -> Result<Sheet> {
        admit_bytes(self.bytes)?;
        let sheet = self.read(usize::MAX)?;
        if sheet.lines.is_empty() { Err(Error::input("it has no rows of data")) } else { Ok(sheet) }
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
        Ok(Self { bytes, ..reader? })
    }

    fn from_records(source: records::Source, format: &Format, mut notes: Vec<String>) -> Result<Self> {
        let (records, names) = Records::new(source, format, &mut notes)?;
        let width = records.keeps_spelling.len();
        Self::new(Rows::Records(records), names, width, notes)
    }

    fn from_table(table: Table) -> Result<Self> {
        let columns: Vec<Column> = table.columns().map(|(name, _, cells)| Column::from_cells(name, cells)).collect();
        Self::from_columns(columns, true, vec![])
    }

    fn from_columns(mut columns: Vec<Column>, has_names: bool, notes: Vec<String>) -> Result<Self> {
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let mut reader = Self::new(Rows::Whole(Sheet::default(), 0), Some(names), columns.len(), notes)?;
        columns.iter_mut().zip(&reader.names).for_each(|(column, name)| column.name.clone_from(name));
        (reader.rows, reader.has_names) = (Rows::Whole(Sheet::of(columns), 0), has_names);
        Ok(reader)
    }

    fn new(rows: Rows, names: Option<Vec<String>>, width: usize, notes: Vec<String>) -> Result<Self> {
        admit(0, width)?;
        let has_names = names.is_some();
        let name = |index: usize| match names.as_ref().map(|names| names.get(index).map_or("", |name| name.trim())) {
            None => format!("x{}", index + 1),
            Some("") => format!("Unnamed: {index}"),
            Some(name) => name.to_owned(),
        };
        let names: Vec<String> = (0..width).map(name).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Error::input(format!("two columns are named `{name}`; rename one")));
        }
        let mut places: HashMap<String, Vec<usize>> = HashMap::new();
        names.iter().enumerate().for_each(|(index, name)| places.entry(name.to_lowercase()).or_default().push(index));
        Ok(Self { rows, names, places, bytes: 0, has_names, notes, image_width: None })
    }
}

fn admit_bytes(bytes: u64) -> Result<()> {
    if bytes > MOST_BYTES {
        Err(Error::input(format!("it is larger than the limit of {} GiB", MOST_BYTES >> 30)))
    } else {
        Ok(())
    }
}
