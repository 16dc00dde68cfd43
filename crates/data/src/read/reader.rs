//! An open file, whatever its format.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use autoassoc_api::{Error, Field, Gather, Result, unknown};

use super::advice;
use super::column::{Column, Kind};
use super::format::Format;
use super::limits::{admit, admit_bytes, unless_damaged};
use super::records::Records;
use super::sheet::Sheet;
use super::text::Source;
use super::weights::Weigher;

/// Reads every column, given whether each one's spelling is kept.
pub(super) type Deferred = Box<dyn FnOnce(&[bool]) -> Result<Sheet> + Send>;

enum Body {
    /// Parsed as they are asked for.
    Records(Records),
    /// Read whole when the first are asked for.
    Deferred(Deferred),
    /// Read whole, with the next row to hand out.
    Whole(Sheet, usize),
}

/// An open file whose columns are known.
pub struct Reader {
    body: Body,
    names: Vec<String>,
    /// The columns of each name in lower case.
    places: HashMap<String, Vec<usize>>,
    /// For each column that shares its name in the file with another, that name.
    repeated: HashMap<usize, String>,
    keeps_spelling: Vec<bool>,
    pub(super) bytes: u64,
    pub(crate) format: Format,
    /// The columns that are a model's features, in its order, where they are not to be found by name.
    pub(super) chosen: Option<Vec<usize>>,
    /// The number of columns, without any vectors beside a matrix.
    pub(crate) width: usize,
    /// The file that is read; empty for rows that are in the program.
    pub path: PathBuf,
    /// Whether the file names its columns. If not, they are `x1`, `x2`, ….
    pub has_names: bool,
    /// What was assumed or skipped, for the user to see.
    pub notes: Vec<String>,
    /// The arrays whose cells the first columns are; none for a table.
    pub(crate) fields: Vec<Field>,
    /// The column that numbers the runs, where the rows have several axes.
    pub(crate) run_column: Option<usize>,
    pub(super) weigher: Weigher,
    /// The first column whose type is a time.
    pub typed_time: Option<usize>,
}

impl Reader {
    /// Columns of one length that are in memory.
    pub fn from_columns(columns: Vec<Column>, has_names: bool) -> Result<Self> {
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let width = columns.iter().filter(|column| column.kind != Kind::Beside).count();
        if columns.iter().any(|column| column.numbers.len() != columns[0].numbers.len()) {
            return Err(Error::input("the columns differ in length"));
        }
        let typed_time = columns.iter().position(|column| column.kind == Kind::Times);
        Ok(Self { has_names, width, typed_time, ..Self::deferred(names, Box::new(|_| Ok(Sheet::of(columns))))? })
    }

    /// The columns' names. One that the file repeats has `.1`, `.2`, … after the first.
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
        match self.named(column) {
            Some(index) => self.check_unique(index).map(|()| index),
            None => self.numbered(column).ok_or_else(|| self.unknown(key, column)),
        }
    }

    /// As [`position`](Self::position) for each of several, which may be ranges of numbers such as `3-26`.
    pub fn positions(&self, key: &str, columns: &[String]) -> Result<Vec<usize>> {
        let one = |column: &String| match (self.named(column), column.split_once('-')) {
            (Some(index), _) => Ok(match self.repeated.get(&index) {
                Some(name) => {
                    self.repeated.iter().filter(|(_, other)| *other == name).map(|(&index, _)| index).collect()
                }
                None => vec![index],
            }),
            (None, Some((first, last))) if [first, last].iter().all(|end| end.trim().parse::<usize>().is_ok()) => {
                let by_name = self.named(first.trim()).zip(self.named(last.trim()));
                let range =
                    by_name.or(self.numbered(first).zip(self.numbered(last))).filter(|(first, last)| first <= last);
                let refusal = || {
                    Error::setting(key, format!("`{column}` is not a range within the columns 1-{}", self.names.len()))
                };
                range.map(|(first, last)| (first..=last).collect()).ok_or_else(refusal)
            }
            _ => self.position(key, column).map(|index| vec![index]),
        };
        Ok(columns.iter().map(one).gather()?.concat())
    }

    /// Takes these columns, in this order, as a model's features, whatever their names.
    pub fn choose(&mut self, columns: &[String]) -> Result<()> {
        let (chosen, mut seen) = (self.positions("columns", columns)?, HashSet::new());
        if let Some(&twice) = chosen.iter().find(|&&column| !seen.insert(column)) {
            return Err(Error::setting("columns", format!("`columns` names `{}` twice", self.names[twice])));
        }
        self.chosen = Some(chosen).filter(|chosen| !chosen.is_empty());
        Ok(())
    }

    /// Refuses a column whose name does not tell it from another.
    pub(crate) fn check_unique(&self, column: usize) -> Result<()> {
        let Some(name) = self.repeated.get(&column) else { return Ok(()) };
        let fix = "rename one, or if the names take several rows, set `header_rows`";
        Err(Error::input(format!("two columns are named `{name}`; {fix}")))
    }

    /// A column as an option's value that can be pasted into a shell: its name, or else its number.
    pub(crate) fn argument(&self, column: usize) -> String {
        advice::quoted(&self.names[column]).unwrap_or_else(|| (column + 1).to_string())
    }

    /// The columns that are only numbered, as 0, 1, … or x1, x2, …, in the order of their numbers.
    pub(super) fn placeholders(&self) -> Vec<usize> {
        let numbered = |prefix: &str, first: usize| -> Vec<usize> {
            (first..).map_while(|number| self.named(&format!("{prefix}{number}"))).collect()
        };
        if !self.has_names {
            return (0..self.width).collect();
        }
        Some(numbered("", 0)).filter(|columns| !columns.is_empty()).unwrap_or_else(|| numbered("x", 1))
    }

    /// A weight for each cell of its fields, by the variable of that `name` or by latitude.
    pub(crate) fn weights(&self, name: &str) -> Result<Vec<f64>> {
        unless_damaged(|| self.weigher.weights(name))
    }

    fn numbered(&self, number: &str) -> Option<usize> {
        number
            .trim()
            .parse::<usize>()
            .ok()
            .filter(|number| (1..=self.names.len()).contains(number))
            .map(|number| number - 1)
    }

    fn unknown(&self, key: &str, column: &str) -> Error {
        if let Some(variable) = self.weigher.variable(column) {
            return Error::setting(key, format!("{} does not have one value for each row", variable.describe()));
        }
        Error::setting(key, unknown("column", column, self.names.iter().map(String::as_str)))
    }

    /// Keeps these columns' values as they are written, so that `007` is not `7`.
    pub fn keep_spelling(&mut self, columns: impl IntoIterator<Item = usize>) {
        columns.into_iter().for_each(|column| self.keeps_spelling[column] = true);
    }

    /// The next rows, at most `most`; none at the end of the file.
    pub fn read(&mut self, most: usize) -> Result<Sheet> {
        self.body = match std::mem::replace(&mut self.body, Body::Whole(Sheet::default(), 0)) {
            Body::Deferred(read) => {
                let mut sheet = unless_damaged(|| read(&self.keeps_spelling))?;
                sheet.columns.iter_mut().zip(&self.names).for_each(|(column, name)| column.name.clone_from(name));
                Body::Whole(sheet, 0)
            }
            other => other,
        };
        match &mut self.body {
            Body::Records(records) => records.read(&self.names, &self.keeps_spelling, most),
            Body::Whole(sheet, 0) if most >= sheet.lines.len() => Ok(std::mem::take(sheet)),
            Body::Whole(sheet, next) => {
                let range = *next..sheet.lines.len().min(next.saturating_add(most));
                *next = range.end;
                let columns = sheet.columns.iter().map(|column| column.slice(range.clone())).collect();
                let empty_rows = std::mem::take(&mut sheet.empty_rows);
                Ok(Sheet { columns, lines: sheet.lines[range].to_vec(), empty_rows, ..Sheet::default() })
            }
            Body::Deferred(_) => unreachable!("it has just been read"),
        }
    }

    /// All rows, of which there must be some.
    pub fn read_all(&mut self) -> Result<Sheet> {
        admit_bytes(self.bytes)?;
        let sheet = self.read(usize::MAX)?;
        if sheet.lines.is_empty() { Err(Error::input("it has no rows of data")) } else { Ok(sheet) }
    }

    pub(super) fn from_records(source: Source, format: &Format, mut notes: Vec<String>) -> Result<Self> {
        let (records, heading) = Records::new(source, format)?;
        notes.extend(heading.notes);
        Ok(Self { notes, ..Self::new(Body::Records(records), heading.names, heading.width)? })
    }

    pub(super) fn deferred(names: Vec<String>, read: Deferred) -> Result<Self> {
        let width = names.len();
        Self::deferred_or_unnamed(Some(names), width, read)
    }

    pub(super) fn deferred_or_unnamed(names: Option<Vec<String>>, width: usize, read: Deferred) -> Result<Self> {
        Self::new(Body::Deferred(read), names, width)
    }

    /// The same with a further column for each of these vectors, which are no features.
    pub(super) fn with_beside(self, vectors: Vec<(String, Column)>) -> Result<Self> {
        let Body::Deferred(read) = self.body else { unreachable!("rows in memory are deferred until they are read") };
        let (own, vectors): (Vec<String>, Vec<Column>) = vectors.into_iter().unzip();
        let (count, names) = (self.names.len(), [self.names, own.clone()].concat());
        let read_both = move |keeps_spelling: &[bool]| {
            let mut sheet = read(&keeps_spelling[..count])?;
            let rows = sheet.lines.len();
            if let Some((name, vector)) = own.iter().zip(&vectors).find(|(_, vector)| vector.numbers.len() != rows) {
                return Err(Error::input(format!("`{name}` has {} values for {rows} rows", vector.numbers.len())));
            }
            sheet.columns.extend(vectors.into_iter().map(|vector| vector.of_kind(Kind::Beside)));
            Ok(sheet)
        };
        let mut reader = Self::deferred(names, Box::new(read_both))?;
        reader.repeated.extend(self.repeated);
        Ok(Self { has_names: self.has_names, width: self.width, typed_time: self.typed_time, ..reader })
    }

    fn new(body: Body, names: Option<Vec<String>>, width: usize) -> Result<Self> {
        admit(0, width)?;
        let has_names = names.is_some();
        let name = |index: usize| match names.as_ref().map(|names| names.get(index).map_or("", |name| name.trim())) {
            None => format!("x{}", index + 1),
            Some("") => format!("Unnamed: {index}"),
            Some(name) => name.to_owned(),
        };
        let mut names: Vec<String> = (0..width).map(name).collect();
        let repeated = rename_repeated(&mut names);
        let mut places: HashMap<String, Vec<usize>> = HashMap::new();
        names.iter().enumerate().for_each(|(index, name)| places.entry(name.to_lowercase()).or_default().push(index));
        Ok(Self {
            body,
            names,
            places,
            repeated,
            keeps_spelling: vec![false; width],
            bytes: 0,
            format: Format::default(),
            chosen: None,
            width,
            path: PathBuf::new(),
            has_names,
            notes: vec![],
            fields: vec![],
            run_column: None,
            weigher: Weigher::default(),
            typed_time: None,
        })
    }
}

/// Numbers each later use of a name. Returns the name of every column that shared one.
fn rename_repeated(names: &mut [String]) -> HashMap<usize, String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let (mut firsts, mut repeated) = (HashMap::new(), HashMap::new());
    for (index, name) in names.iter_mut().enumerate() {
        let (first, count) = firsts.entry(name.clone()).or_insert((index, 0));
        if *first != index {
            repeated.extend([(*first, name.clone()), (index, name.clone())]);
            while !taken.insert(format!("{name}.{}", *count + 1)) {
                *count += 1;
            }
            *name = format!("{name}.{}", *count + 1);
        }
    }
    repeated
}
