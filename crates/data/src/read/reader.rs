//! An open file, whatever its format.

use std::collections::HashMap;
use std::path::PathBuf;

use autoassoc_api::{Error, Result, Table, unknown};

use super::records;
use super::records::Records;
use crate::read::limits::admit_bytes;
use crate::read::{Column, Format, Sheet, admit};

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
    pub(super) bytes: u64,
    /// The file that is read; empty for text that is in the program.
    pub path: PathBuf,
    /// Whether the file names its columns. If not, they are `x1`, `x2`, ….
    pub has_names: bool,
    /// What was assumed or skipped, for the user to see.
    pub notes: Vec<String>,
    /// The width in pixels, if the file holds images.
    pub image_width: Option<usize>,
}

impl Reader {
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

    pub(super) fn from_records(source: records::Source, format: &Format, mut notes: Vec<String>) -> Result<Self> {
        let (records, names) = Records::new(source, format, &mut notes)?;
        let width = records.keeps_spelling.len();
        Self::new(Rows::Records(records), names, width, notes)
    }

    pub(super) fn from_table(table: Table) -> Result<Self> {
        let columns: Vec<Column> = table.columns().map(|(name, _, cells)| Column::from_cells(name, cells)).collect();
        Self::from_columns(columns, true, vec![])
    }

    pub(super) fn from_columns(mut columns: Vec<Column>, has_names: bool, notes: Vec<String>) -> Result<Self> {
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
        Ok(Self { rows, names, places, bytes: 0, path: PathBuf::new(), has_names, notes, image_width: None })
    }
}
