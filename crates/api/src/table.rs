use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::column::Reads;
use crate::{Cell, CellType, Error, Result, unknown};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cells {
    name: String,
    /// Keeps a column's type where all of its values are null.
    declared: Option<CellType>,
    cells: Vec<Cell>,
}

/// Named columns of equal length. A value that was never given is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    columns: Vec<Cells>,
    height: usize,
}

impl Table {
    /// A table of columns that are equally long and differently named, each with its type if that is fixed.
    pub fn from_columns(columns: impl IntoIterator<Item = (String, Option<CellType>, Vec<Cell>)>) -> Self {
        let columns: Vec<Cells> =
            columns.into_iter().map(|(name, declared, cells)| Cells { name, declared, cells }).collect();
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
        self.columns.iter().map(|Cells { name, declared, cells }| {
            let widest = cells.iter().filter_map(Cell::cell_type).chain(*declared).max();
            (name.as_str(), widest.unwrap_or(CellType::Float), cells.as_slice())
        })
    }

    /// A column's values, if the table has it.
    pub fn column(&self, name: impl AsRef<str>) -> Option<&[Cell]> {
        self.columns.iter().find(|column| column.name == name.as_ref()).map(|column| column.cells.as_slice())
    }

    /// A column that the user named.
    pub fn require(&self, name: &str) -> Result<&[Cell]> {
        self.column(name).ok_or_else(|| Error::input(unknown("column", name, self.names())))
    }

    /// One value; null if there is no such column.
    pub fn get(&self, name: impl AsRef<str>, row: usize) -> &Cell {
        self.column(name).map_or(&Cell::Null, |cells| &cells[row])
    }

    /// One value, if it is a number.
    pub fn number(&self, column: impl Reads<f64>, row: usize) -> Option<f64> {
        self.get(column, row).number()
    }

    /// One value, if it is text.
    pub fn text(&self, column: impl Reads<String>, row: usize) -> Option<&str> {
        self.get(column, row).text()
    }

    /// Whether one value is true, and not false or null.
    pub fn is(&self, column: impl Reads<bool>, row: usize) -> bool {
        self.get(column, row).is_true()
    }

    /// The numbers of a column in the given rows, without the nulls.
    pub fn numbers(&self, column: impl Reads<f64>, rows: &[usize]) -> Vec<f64> {
        let cells = self.column(column).unwrap_or_default();
        rows.iter().filter_map(|&row| cells.get(row)?.number()).collect()
    }

    /// The table without its columns that are null throughout.
    pub fn without_empty_columns(mut self) -> Self {
        self.columns.retain(|column| !column.cells.iter().all(Cell::is_null));
        self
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
    pub fn varies(&self, name: impl AsRef<str>, rows: &[usize]) -> bool {
        let Some(cells) = self.column(name) else { return false };
        let mut values = rows.iter().map(|&row| &cells[row]).filter(|cell| !cell.is_null());
        values.next().is_some_and(|first| values.any(|other| other != first))
    }

    /// As [`varies`](Self::varies), with null as a value like any other.
    pub fn differs(&self, name: impl AsRef<str>, rows: &[usize]) -> bool {
        self.column(name).is_some_and(|cells| rows.iter().any(|&row| cells[row] != cells[rows[0]]))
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
            self.columns.push(Cells { name: name.to_owned(), declared: None, cells });
            count
        })
    }
}
