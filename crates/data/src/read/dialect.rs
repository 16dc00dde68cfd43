//! What separates a text file's values, and what marks its decimals.

use std::fmt;

use autoassoc_api::{Error, Result};
use csv::StringRecord;

use super::number::{Token, is_number, may_group_thousands};

#[derive(Clone, Copy, PartialEq)]
pub enum Delimiter {
    Byte(u8),
    /// Any run of spaces and tabs.
    Whitespace,
}

impl Delimiter {
    pub fn named(name: &str) -> Result<Self> {
        match name.as_bytes() {
            b"whitespace" | b" " => Ok(Self::Whitespace),
            b"tab" | b"\\t" => Ok(Self::Byte(b'\t')),
            [byte] => Ok(Self::Byte(*byte)),
            _ => Err(Error::setting("delimiter", "`delimiter` must be one character, `tab` or `whitespace`")),
        }
    }

    /// The delimiter under which the first lines are the most like a table of numbers.
    pub fn detect(split: impl Fn(Self) -> Vec<StringRecord>) -> Self {
        let candidates = [Self::Whitespace, Self::Byte(b'|'), Self::Byte(b'\t'), Self::Byte(b';'), Self::Byte(b',')];
        let fit = |delimiter: Self| {
            let records = split(delimiter);
            let width = usual_width(&records);
            let regular: Vec<_> = records.iter().filter(|record| record.len() == width).collect();
            let cells = || regular.iter().flat_map(|record| record.iter().map(str::trim));
            let numbers = cells().filter(|cell| is_number(cell)).count() as f64;
            // A cell that still holds a likelier delimiter shows that this one cut across the columns.
            let whole = cells().filter(|cell| !cell.contains([';', '\t'])).count() as f64;
            let total = (regular.len() * width).max(1) as f64;
            let regularity = regular.len() as f64 / records.len().max(1) as f64;
            (regularity.powi(2) * (numbers / total + 0.01) * (whole / total).powi(2), width)
        };
        let fits = candidates.map(|delimiter| (fit(delimiter), delimiter));
        fits.into_iter()
            .max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
            .map_or(Self::Byte(b','), |(_, best)| best)
    }
}

impl fmt::Display for Delimiter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whitespace => out.write_str("whitespace"),
            Self::Byte(b'\t') => out.write_str("tabs"),
            Self::Byte(byte) => write!(out, "`{}`", char::from(*byte)),
        }
    }
}

/// The commonest number of cells in a record; of equals, the one that comes last.
pub fn usual_width<'a>(records: impl IntoIterator<Item = &'a StringRecord>) -> usize {
    let widths: Vec<usize> = records.into_iter().map(StringRecord::len).collect();
    widths.iter().copied().max_by_key(|width| widths.iter().filter(|other| *other == width).count()).unwrap_or(0)
}

/// Whether the decimal mark is a comma: as `given`, or as most of these cells have it.
pub fn has_decimal_comma<'a>(given: Option<&str>, cells: impl Iterator<Item = &'a str> + Clone) -> Result<bool> {
    match given {
        Some(mark @ ("." | ",")) => return Ok(mark == ","),
        Some(_) => return Err(Error::setting("decimal", "`decimal` must be \".\" or \",\"")),
        None => {}
    }
    let marked = |mark: char| {
        cells
            .clone()
            .filter(move |cell| cell.contains(mark) && matches!(Token::of(cell, mark == ','), Token::Number(_)))
    };
    let (sure_commas, points) = (marked(',').filter(|cell| !may_group_thousands(cell)).count(), marked('.').count());
    match marked(',').next().filter(|_| sure_commas + points == 0) {
        None => Ok(sure_commas > points),
        Some(cell) => Err(Error::setting(
            "decimal",
            format!("the comma in `{cell}` could mark decimals or thousands; set `decimal` to \",\" or \".\""),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_decimal_mark_is_what_the_cells_show_and_doubt_is_an_error() {
        let is_comma = |cells: &[&str]| has_decimal_comma(None, cells.iter().copied()).ok();
        assert_eq!(is_comma(&["1,5", "1,234"]), Some(true));
        assert_eq!(is_comma(&["1.5", "1,234"]), Some(false));
        assert_eq!(is_comma(&["7", "1,234"]), None);
    }

    #[test]
    fn semicolons_win_over_the_commas_within_numbers() {
        let split = |delimiter| {
            let mark = if let Delimiter::Byte(byte) = delimiter { char::from(byte) } else { ' ' };
            ["1,5;2,5", "3,5;4,5"].map(|line| line.split(mark).collect()).to_vec()
        };
        assert!(Delimiter::detect(split) == Delimiter::Byte(b';'));
    }
}
