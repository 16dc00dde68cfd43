use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, unknown};

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CellType {
    /// True or false.
    Bool,
    /// A whole number.
    Int,
    /// A real number.
    Float,
    /// Text.
    Text,
}

/// One value of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Cell {
    /// Does not apply.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A finite real number.
    Float(f64),
    /// Text, shared among the rows that repeat it.
    Text(Arc<String>),
}

impl Cell {
    /// The value as a number, with true as 1.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(f64::from(value)),
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Null | Self::Text(_) => None,
        }
    }

    /// The value, if it is text.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether the value does not apply.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether the value is the boolean true.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// The value's type; null has none.
    pub fn cell_type(&self) -> Option<CellType> {
        match self {
            Self::Null => None,
            Self::Bool(_) => Some(CellType::Bool),
            Self::Int(_) => Some(CellType::Int),
            Self::Float(_) => Some(CellType::Float),
            Self::Text(_) => Some(CellType::Text),
        }
    }

    /// The value for a person to read: four significant digits, and `-` for null.
    pub fn brief(&self) -> String {
        match *self {
            Self::Null => "-".into(),
            Self::Float(0.0) => "0".into(),
            Self::Float(value) if (1e-3..1e7).contains(&value.abs()) => {
                let decimals = (3.0 - value.abs().log10().floor()).max(0.0) as usize;
                let text = format!("{value:.decimals$}");
                if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
            }
            Self::Float(value) => format!("{value:.2e}").replace(".00e", "e"),
            _ => self.to_string(),
        }
    }
}

impl Ord for Cell {
    /// Null, then numbers by value, then text.
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Self::Int(a), Self::Int(b)) = (self, other) {
            return a.cmp(b);
        }
        match (self.number(), other.number()) {
            (Some(a), Some(b)) => a.partial_cmp(&b).unwrap_or_else(|| a.total_cmp(&b)),
            _ => (!self.is_null(), self.text()).cmp(&(!other.is_null(), other.text())),
        }
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell {}

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(out),
            Self::Int(value) => value.fmt(out),
            Self::Float(value) => value.fmt(out),
            Self::Text(value) => value.fmt(out),
        }
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        if value.is_finite() { Self::Float(value) } else { Self::Null }
    }
}

impl From<usize> for Cell {
    fn from(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

impl From<u64> for Cell {
    fn from(value: u64) -> Self {
        Self::Int(value as i64)
    }
}

impl From<bool> for Cell {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Cell {
    fn from(value: &str) -> Self {
        value.to_owned().into()
    }
}

impl From<String> for Cell {
    fn from(value: String) -> Self {
        Self::Text(Arc::new(value))
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<&serde_json::Value> for Cell {
    /// Lists and tables become their JSON text.
    fn from(value: &serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Self::Int),
            Value::String(text) => text.as_str().into(),
            _ => value.to_string().into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Column {
    name: String,
    /// Keeps a column's type where all of its values are null.
    declared: Option<CellType>,
    cells: Vec<Cell>,
}

/// Named columns of equal length. A value that was never given is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    columns: Vec<Column>,
    height: usize,
}

impl Table {
    /// A table of columns that are equally long and differently named, each with its type if that is fixed.
    pub fn from_columns(columns: impl IntoIterator<Item = (String, Option<CellType>, Vec<Cell>)>) -> Self {
        let columns: Vec<Column> =
            columns.into_iter().map(|(name, declared, cells)| Column { name, declared, cells }).collect();
        let height = columns.first().map_or(0, |column| column.cells.len());
        assert!(columns.iter().all(|column| column.cells.len() == height), "the columns differ in length");
        Self { columns, height }
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The columns' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// Each column's name, type and values. A column of mixed types has the widest.
    pub fn columns(&self) -> impl Iterator<Item = (&str, CellType, &[Cell])> {
        self.columns.iter().map(|Column { name, declared, cells }| {
            let widest = cells.iter().filter_map(Cell::cell_type).chain(*declared).max();
            (name.as_str(), widest.unwrap_or(CellType::Float), cells.as_slice())
        })
    }

    /// A column's values, if the table has it.
    pub fn column(&self, name: &str) -> Option<&[Cell]> {
        self.columns.iter().find(|column| column.name == name).map(|column| column.cells.as_slice())
    }

    /// A column that the user named.
    pub fn require(&self, name: &str) -> Result<&[Cell]> {
        self.column(name).ok_or_else(|| Error::input(unknown("column", name, self.names())))
    }

    /// One value; null if there is no such column.
    pub fn get(&self, name: &str, row: usize) -> &Cell {
        self.column(name).map_or(&Cell::Null, |cells| &cells[row])
    }

    /// One value, if it is a number.
    pub fn number(&self, name: &str, row: usize) -> Option<f64> {
        self.get(name, row).number()
    }

    /// The numbers of a column in the given rows, without the nulls.
    pub fn numbers(&self, name: &str, rows: &[usize]) -> Vec<f64> {
        let cells = self.column(name).unwrap_or_default();
        rows.iter().filter_map(|&row| cells.get(row)?.number()).collect()
    }

    /// Adds a column if it is new, and fixes its type.
    pub fn declare(&mut self, name: &str, cell_type: CellType) {
        let index = self.index(name, 0);
        self.columns[index].declared = Some(cell_type);
    }

    /// Adds or replaces a whole column.
    pub fn set_column(&mut self, name: &str, cells: Vec<Cell>) {
        self.grow(cells.len());
        assert_eq!(cells.len(), self.height, "column `{name}` is too short");
        let index = self.index(name, 0);
        self.columns[index].cells = cells;
    }

    /// Appends a row, adding the columns that are new.
    pub fn push<S: AsRef<str>>(&mut self, row: impl IntoIterator<Item = (S, Cell)>) {
        self.grow(self.height + 1);
        let mut next = 0;
        for (name, cell) in row {
            let index = self.index(name.as_ref(), next);
            self.columns[index].cells[self.height - 1] = cell;
            next = index + 1;
        }
    }

    /// One row, with its names.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (&str, Cell)> {
        self.columns.iter().map(move |column| (column.name.as_str(), column.cells[row].clone()))
    }

    /// Appends the rows of `other`, each after the same `keys`.
    pub fn append(&mut self, keys: &[(&str, Cell)], other: &Self) {
        for row in 0..other.height {
            self.push(keys.iter().cloned().chain(other.row(row)));
        }
    }

    /// All row numbers.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.height).collect()
    }

    /// The given rows, grouped by their values in the `keys` columns.
    pub fn groups<S: AsRef<str>>(&self, keys: &[S], rows: &[usize]) -> BTreeMap<Vec<&Cell>, Vec<usize>> {
        let columns: Vec<_> = keys.iter().map(|key| self.column(key.as_ref())).collect();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &row in rows {
            let key = columns.iter().map(|cells| cells.map_or(&Cell::Null, |cells| &cells[row]));
            groups.entry(key.collect()).or_default().push(row);
        }
        groups
    }

    /// Whether a column takes more than one value in the given rows, nulls aside.
    pub fn varies(&self, name: &str, rows: &[usize]) -> bool {
        let Some(cells) = self.column(name) else { return false };
        let mut values = rows.iter().map(|&row| &cells[row]).filter(|cell| !cell.is_null());
        values.next().is_some_and(|first| values.any(|other| other != first))
    }

    fn grow(&mut self, height: usize) {
        self.height = self.height.max(height);
        for column in &mut self.columns {
            column.cells.resize(self.height, Cell::Null);
        }
    }

    /// Rows mostly name their columns in order, so the search starts at `likely`.
    fn index(&mut self, name: &str, likely: usize) -> usize {
        let count = self.columns.len();
        (likely..count).chain(0..likely).find(|&i| self.columns[i].name == name).unwrap_or_else(|| {
            let cells = vec![Cell::Null; self.height];
            self.columns.push(Column { name: name.to_owned(), declared: None, cells });
            count
        })
    }
}

/// A row for [`Table::push`], as in `row!["step" => 3_usize, "cost" => 0.5]`.
#[macro_export]
macro_rules! row {
    ($($name:expr => $value:expr),* $(,)?) => {
        [$(($name, $crate::Cell::from($value))),*]
    };
}
