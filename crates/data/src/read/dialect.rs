//! What separates a text file's values, and what marks its decimals.

use std::collections::HashSet;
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

/// What marks a file's decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decimal {
    Point,
    /// A comma, by the look of the cells. A bare 1.234 is then as likely a decimal that some other program wrote.
    Comma,
    /// A comma, by the user's word, so that a point marks thousands.
    GivenComma,
}

impl Decimal {
    /// As `given`, or as most cells of these records have it.
    pub fn of(given: Option<&str>, records: &[&StringRecord]) -> Result<Self> {
        match given {
            Some(".") => return Ok(Self::Point),
            Some(",") => return Ok(Self::GivenComma),
            Some(_) => return Err(Error::setting("decimal", "`decimal` must be \".\" or \",\"")),
            None => {}
        }
        let cells = || records.iter().flat_map(|record| record.iter().map(str::trim).enumerate());
        let marked = |mark: char| {
            let is_number = move |cell: &str| matches!(Token::of(cell, mark == ','), Token::Number(_));
            cells().filter(move |(_, cell)| cell.contains(mark) && is_number(cell))
        };
        let sure = |mark: char| marked(mark).filter(|(_, cell)| !may_group_thousands(cell, mark)).count();
        let doubt = |mark: &str, cell: &str| {
            let cause = format!("the {mark} in `{cell}` could mark decimals or thousands");
            Err(Error::setting("decimal", format!("{cause}; set `decimal` to \",\" or \".\"")))
        };
        let (commas, points) = (sure(','), marked('.').count());
        if let Some((_, cell)) = marked(',').next().filter(|_| commas + points == 0) {
            return doubt("comma", cell);
        }
        // As in a column of 946 and 1.013.
        let hundreds: HashSet<usize> = cells()
            .filter(|(_, cell)| cell.parse::<u16>().is_ok_and(|whole| (100..1000).contains(&whole)))
            .map(|(column, _)| column)
            .collect();
        match marked('.').find(|(column, _)| hundreds.contains(column)) {
            Some((_, cell)) if sure('.') == 0 => doubt("point", cell),
            _ => Ok(if commas > points { Self::Comma } else { Self::Point }),
        }
    }

    /// What a trimmed cell is under it.
    pub fn token(self, text: &str) -> Token {
        match self {
            Self::GivenComma if may_group_thousands(text, '.') => Token::of(&format!("{text},0"), true),
            _ => Token::of(text, self != Self::Point),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_decimal_mark_is_what_the_cells_show_and_doubt_is_an_error() {
        let of_column = |cells: [&str; 2]| {
            let [first, second] = cells.map(|cell| StringRecord::from(vec![cell]));
            Decimal::of(None, &[&first, &second]).ok()
        };
        assert_eq!(of_column(["1,5", "1,234"]), Some(Decimal::Comma));
        assert_eq!([["1.5", "1,234"], ["2.500", "1.013"]].map(of_column), [Some(Decimal::Point); 2]);
        assert_eq!([["7", "1,234"], ["946", "1.013"]].map(of_column), [None; 2]);
        assert!(Decimal::GivenComma.token("1.013") == Token::Number(1013.0));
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
