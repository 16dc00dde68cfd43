use std::ops::Range;

use autoassoc_api::{Cell, Error, Result};

use super::dates::is_date;
use super::number::{Token, is_numberlike};

/// One column, held as numbers so that a large file stays small.
#[derive(Clone, Default)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// A number for each row; NaN where the cell is missing or is not a number.
    pub numbers: Vec<f64>,
    /// The text of the cells that are not numbers, or whose spelling is kept, by ascending row.
    words: Vec<(usize, Box<str>)>,
    /// Whether it is a vector that a .mat or .npz file holds beside its matrix.
    pub(super) is_beside: bool,
}

/// What a column is, judging by its name and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Mostly numbers.
    Numbers,
    /// Dates, or numbers under a name such as `timestamp`.
    Time,
    /// Mostly words.
    Text,
    /// Row numbers, as R and pandas write.
    Index,
    /// No values at all.
    Empty,
    /// A vector beside the matrix of a .mat or .npz file.
    Beside,
}

impl Column {
    pub(super) fn new(name: impl Into<String>, numbers: Vec<f64>) -> Self {
        let mut column = Self { name: name.into(), numbers, ..Self::default() };
        for (row, number) in column.numbers.iter_mut().enumerate().filter(|(_, number)| number.is_infinite()) {
            column.words.push((row, std::mem::replace(number, f64::NAN).to_string().into()));
        }
        column
    }

    pub(super) fn from_cells(name: &str, cells: &[Cell]) -> Self {
        let mut column = Self::new(name, vec![]);
        for cell in cells {
            match cell {
                Cell::Float(number) if number.is_finite() => column.numbers.push(*number),
                Cell::Int(number) if number.unsigned_abs() < 1 << 53 => column.numbers.push(*number as f64),
                other => column.push(other.to_string().trim(), false, true),
            }
        }
        column
    }

    pub(super) fn push(&mut self, text: &str, decimal_comma: bool, keep_spelling: bool) {
        let token = Token::of(text, decimal_comma);
        if token == Token::Word || keep_spelling && !text.is_empty() {
            self.words.push((self.numbers.len(), text.into()));
        }
        self.numbers.push(if let Token::Number(number) = token { number } else { f64::NAN });
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let within = |row| self.words.partition_point(|(other, _)| *other < row);
        let words =
            self.words[within(rows.start)..within(rows.end)].iter().map(|(row, word)| (row - rows.start, word.clone()));
        Self {
            name: self.name.clone(),
            words: words.collect(),
            numbers: self.numbers[rows].to_vec(),
            is_beside: self.is_beside,
        }
    }

    /// A cell as text; `None` if it is empty.
    pub fn text(&self, row: usize) -> Option<String> {
        let number = Some(self.numbers[row]).filter(|number| !number.is_nan());
        self.word(row).map(str::to_owned).or_else(|| number.map(|number| number.to_string()))
    }

    /// Whether a cell is empty, or says `NA` or the like.
    pub fn is_missing(&self, row: usize) -> bool {
        self.numbers[row].is_nan() && self.word(row).is_none_or(|word| Token::of(word, false) == Token::Missing)
    }

    /// What the column at `position` in its file is.
    pub fn content(&self, position: usize) -> Content {
        let (numbers, words) = (self.numbers.iter().filter(|number| !number.is_nan()).count(), self.strays().count());
        let count_words = |test: fn(&str) -> bool| self.strays().filter(|(_, word)| test(word)).count();
        let name = self.name.to_lowercase();
        let is_unnamed = name.starts_with("unnamed: 0") || name.starts_with("__index_level_") || name == "...1";
        let is_called_index = ["index", "idx", "row", "rownames", "id"].contains(&name.as_str());
        let counts_rows = self.numbers.len() >= 10
            && [0.0, 1.0].contains(&self.numbers[0])
            && self.numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        // `time` is as often a duration, so it must also be in order.
        let is_called_time =
            ["timestamp", "date", "datetime"].contains(&name.as_str()) || name == "time" && self.numbers.is_sorted();
        if self.is_beside {
            Content::Beside
        } else if numbers + words == 0 {
            Content::Empty
        } else if 2 * count_words(is_date) > numbers + words || is_called_time && words == 0 {
            Content::Time
        } else if is_unnamed || counts_rows && (position == 0 || is_called_index) {
            Content::Index
        } else if 2 * (numbers + count_words(is_numberlike)) >= numbers + words {
            Content::Numbers
        } else {
            Content::Text
        }
    }

    /// Refuses the cells that are neither numbers nor missing. `lines` are the rows' numbers in the file.
    pub fn check_numeric(&self, lines: &[usize]) -> Result<()> {
        const MOST_NAMED: usize = 5;
        let Some((row, word)) = self.strays().next() else { return Ok(()) };
        let others: Vec<String> =
            self.strays().skip(1).take(MOST_NAMED).map(|(row, _)| lines[row].to_string()).collect();
        let others = match self.strays().count() - 1 {
            0 => String::new(),
            1 => format!(". Row {} has another", others[0]),
            count if count <= MOST_NAMED => format!(". Rows {} have others", others.join(", ")),
            count => format!(". Rows {} and {} more have others", others.join(", "), count - MOST_NAMED),
        };
        let fix = match row {
            _ if word.to_lowercase().contains("inf") && is_numberlike(word) => "every value must be finite",
            _ if is_numberlike(word) => "write it without units, and with the file's decimal mark",
            0 => "if this row holds names, set `header`; otherwise correct it, or `exclude` the column",
            _ => "correct it, write NA for a missing value, or `exclude` the column",
        };
        let word: String = word.chars().take(60).map(|c| if c == '\n' { ' ' } else { c }).collect();
        Err(Error::input(format!(
            "row {}: `{word}` in the numeric column `{}` is not a number; {fix}{others}",
            lines[row], self.name
        )))
    }

    fn word(&self, row: usize) -> Option<&str> {
        self.words.binary_search_by_key(&row, |(row, _)| *row).ok().map(|index| &*self.words[index].1)
    }

    fn strays(&self) -> impl Iterator<Item = (usize, &str)> {
        let words = self.words.iter().map(|(row, word)| (*row, &**word));
        words.filter(|(row, word)| self.numbers[*row].is_nan() && Token::of(word, false) != Token::Missing)
    }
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
    pub(super) fn of(columns: Vec<Column>) -> Self {
        Self { lines: (1..=columns.first().map_or(0, |column| column.numbers.len())).collect(), columns }
    }
}
