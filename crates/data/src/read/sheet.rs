//! Some rows of a file.

use autoassoc_api::{Error, Result};

use super::column::{Column, Kind};
use super::number::{has_unit, is_numberlike};

/// Some rows of a file, or of several.
#[derive(Default)]
pub struct Sheet {
    /// Every column.
    pub columns: Vec<Column>,
    /// Each row's number in its file, from 1.
    pub lines: Vec<usize>,
    /// How many rows of empty cells were skipped among these.
    pub empty_rows: usize,
    /// The first row and the name of each file after the first.
    pub(super) later_files: Vec<(usize, String)>,
}

/// What the user is told of that many [`Sheet::empty_rows`].
pub fn empty_rows_note(count: usize) -> String {
    format!("skipped {count} rows of empty cells, which row numbers and windows pass over; write NA for a lost sample")
}

impl Sheet {
    pub(super) fn of(columns: Vec<Column>) -> Self {
        let lines = (1..=columns.first().map_or(0, |column| column.numbers.len())).collect();
        Self { lines, columns, ..Self::default() }
    }

    /// Adds the rows of the file of that `name`, whose `columns` are in this sheet's order.
    pub(crate) fn append(&mut self, name: String, columns: Vec<Column>, lines: Vec<usize>) {
        self.later_files.push((self.lines.len(), name));
        self.columns.iter_mut().zip(columns).for_each(|(column, later)| column.append(later));
        self.lines.extend(lines);
    }

    /// Those rows of one file, in that order.
    pub fn take(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        Self { columns, lines: rows.iter().map(|&row| self.lines[row]).collect(), ..Self::default() }
    }

    /// Where a row is, for a message, such as `row 7`.
    pub fn place(&self, row: usize) -> String {
        let file = self.later_files.iter().rfind(|(first, _)| *first <= row);
        format!("row {}{}", self.lines[row], file.map_or(String::new(), |(_, name)| format!(" of {name}")))
    }

    /// Refuses the cells of that column which are neither numbers nor missing.
    pub fn check_numeric(&self, column: usize) -> Result<()> {
        const MOST_NAMED: usize = 5;
        const HEADER_ROWS: usize = 10;
        let column = &self.columns[column];
        let name = &column.name;
        if let Kind::Other(kind) = &column.kind {
            return Err(Error::input(format!("`{name}` is of the type {kind}, and holds no numbers")));
        }
        let Some((row, word)) = column.strays().next() else { return Ok(()) };
        if column.kind == Kind::Text {
            return Err(Error::input(format!(
                "`{name}` is stored as text; store it as numbers, or make it `categorical`"
            )));
        }
        let others: Vec<String> =
            column.strays().skip(1).take(MOST_NAMED).map(|(row, _)| self.lines[row].to_string()).collect();
        let others = match column.strays().count() - 1 {
            0 => String::new(),
            1 => format!(". Row {} has another", others[0]),
            count if count <= MOST_NAMED => format!(". Rows {} have others", others.join(", ")),
            count => format!(". Rows {} and {} more have others", others.join(", "), count - MOST_NAMED),
        };
        let fix = if word.to_lowercase().contains("inf") && is_numberlike(word) {
            "every value must be finite"
        } else if is_numberlike(word) || has_unit(word) {
            "write it without units and with the file's decimal mark, or set `decimal`, or `exclude` the column"
        } else if row < HEADER_ROWS {
            "correct it or name it in `missing_values`; if it is in or above the header, set `header_rows` and `skip_rows`"
        } else {
            "correct it, name it in `missing_values`, or `exclude` the column"
        };
        let word: String = word.chars().take(60).map(|c| if c == '\n' { ' ' } else { c }).collect();
        Err(Error::input(format!(
            "{}: `{word}` in the numeric column `{name}` is not a number; {fix}{others}",
            self.place(row)
        )))
    }
}
