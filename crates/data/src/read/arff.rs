//! Weka's ARFF: declarations of the columns, and then rows, which may be sparse.

use std::io::{BufRead, Read};

use autoassoc_api::{Error, Result};
use chrono::format::{Parsed, StrftimeItems};

use super::column::{Column, Kind};
use super::dialect::Decimal;
use super::limits::admit;
use super::reader::Reader;
use super::sheet::Sheet;
use super::text::{LONGEST_ROW, unreadable};

const ISO_DATE: &str = "yyyy-MM-dd'T'HH:mm:ss";

/// Whether the text that starts so is ARFF.
pub fn is_at(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('%'));
    first.is_some_and(|line| line.to_lowercase().starts_with("@relation"))
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    /// A bare `?`.
    Missing,
    Open,
    Close,
}

enum Attribute {
    Numeric,
    /// With the value that a sparse row leaves out.
    Text(Option<String>),
    /// With its format as the file gives it, and as chrono takes it.
    Date(String, String),
}

pub fn open(input: impl BufRead + Send + 'static) -> Result<Reader> {
    let mut lines = Lines { input, number: 0 };
    let (mut names, mut attributes) = (vec![], vec![]);
    loop {
        let tokens = lines.next()?.ok_or_else(|| Error::input("it is ARFF, and has no line `@data`"))?;
        match &tokens[..] {
            [Token::Word(keyword), ..] if keyword.eq_ignore_ascii_case("@data") => break,
            [Token::Word(keyword), Token::Word(name), kind @ ..] if keyword.eq_ignore_ascii_case("@attribute") => {
                attributes.push(attribute(kind).map_err(|cause| lines.error(format!("`{name}` {cause}")))?);
                names.push(name.clone());
                admit(0, names.len())?;
            }
            _ => {}
        }
    }
    Reader::deferred(names, Box::new(move |keeps_spelling| rows(lines, &attributes, keeps_spelling)))
}

fn attribute(declaration: &[Token]) -> std::result::Result<Attribute, String> {
    let word =
        |place: usize| if let Some(Token::Word(word)) = declaration.get(place) { Some(word.clone()) } else { None };
    match word(0).unwrap_or_default().to_lowercase().as_str() {
        _ if declaration.first() == Some(&Token::Open) => Ok(Attribute::Text(word(1))),
        "string" => Ok(Attribute::Text(None)),
        "date" => {
            let pattern = word(1).unwrap_or(ISO_DATE.into());
            let format = date_format(&pattern).ok_or(format!("has the date format `{pattern}`, which is not read"))?;
            Ok(Attribute::Date(pattern, format))
        }
        kind if ["numeric", "real", "integer"].iter().any(|word| kind.starts_with(word)) => Ok(Attribute::Numeric),
        kind => Err(format!("is of the type `{kind}`, which is not read")),
    }
}

fn rows(mut lines: Lines<impl BufRead>, attributes: &[Attribute], keeps_spelling: &[bool]) -> Result<Sheet> {
    let kind = |attribute: &Attribute| match attribute {
        Attribute::Numeric => Kind::Plain,
        Attribute::Text(_) => Kind::Text,
        Attribute::Date(..) => Kind::Times,
    };
    let mut sheet = Sheet::of(attributes.iter().map(|attribute| Column::default().of_kind(kind(attribute))).collect());
    while let Some(tokens) = lines.next()? {
        admit(sheet.lines.len() + 1, attributes.len())?;
        let cells = cells(&tokens, attributes).map_err(|cause| lines.error(cause))?;
        for (index, (column, cell)) in sheet.columns.iter_mut().zip(cells).enumerate() {
            match (&attributes[index], cell) {
                (Attribute::Numeric, Some(text)) => column.push(text, Decimal::Point, keeps_spelling[index]),
                (Attribute::Date(pattern, format), Some(text)) => {
                    let refusal = || lines.error(format!("`{text}` is not a date of the format `{pattern}`"));
                    column.push_typed(seconds(text, format).ok_or_else(refusal)?, Some(text));
                }
                (_, text) => column.push_typed(f64::NAN, text),
            }
        }
        sheet.lines.push(lines.number);
    }
    Ok(sheet)
}

/// A row's value for each attribute; `None` where it is missing.
fn cells<'a>(tokens: &'a [Token], attributes: &'a [Attribute]) -> std::result::Result<Vec<Option<&'a str>>, String> {
    let text = |token: &'a Token| if let Token::Word(word) = token { Some(word.as_str()) } else { None };
    if tokens.iter().skip(1).any(|token| *token == Token::Open) {
        return Err("it has an instance weight, and rows cannot be weighted; remove the weights in braces".into());
    }
    let [Token::Open, pairs @ .., Token::Close] = tokens else {
        let ragged = || format!("it has {} values, and the file declares {}", tokens.len(), attributes.len());
        return if tokens.len() == attributes.len() { Ok(tokens.iter().map(text).collect()) } else { Err(ragged()) };
    };
    let zero = |attribute: &'a Attribute| match attribute {
        Attribute::Numeric => Some("0"),
        Attribute::Text(first) => first.as_deref(),
        Attribute::Date(..) => None,
    };
    let mut cells: Vec<Option<&str>> = attributes.iter().map(zero).collect();
    for pair in pairs.chunks(2) {
        let index = text(&pair[0]).and_then(|index| index.parse::<usize>().ok());
        let (cell, value) = index
            .and_then(|index| cells.get_mut(index))
            .zip(pair.get(1))
            .ok_or("a sparse row must have pairs of an attribute's number, from 0, and its value")?;
        *cell = text(value);
    }
    Ok(cells)
}

/// The lines that hold more than a comment, as tokens.
struct Lines<R> {
    input: R,
    number: usize,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> Result<Option<Vec<Token>>> {
        loop {
            let mut line = String::new();
            if self.input.by_ref().take(LONGEST_ROW).read_line(&mut line).map_err(unreadable)? == 0 {
                return Ok(None);
            }
            self.number += 1;
            let tokens = tokens(&line).ok_or_else(|| self.error("it has a quote that is not closed"))?;
            if !tokens.is_empty() {
                return Ok(Some(tokens));
            }
        }
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::input(format!("row {}: {cause}", self.number))
    }
}

/// Commas and white space both separate, and `%` starts a comment. `None` if a quote is not closed.
fn tokens(line: &str) -> Option<Vec<Token>> {
    let separates = |letter: char| letter == ',' || letter <= ' ';
    let (mut letters, mut tokens) = (line.chars().peekable(), vec![]);
    while let Some(first) = letters.next() {
        tokens.push(match first {
            '%' => break,
            '{' => Token::Open,
            '}' => Token::Close,
            '\'' | '"' => Token::Word(quoted(&mut letters, first)?),
            _ if separates(first) => continue,
            _ => {
                let rest = std::iter::from_fn(|| letters.next_if(|&next| !separates(next) && !"{}%".contains(next)));
                let word: String = std::iter::once(first).chain(rest).collect();
                if word == "?" { Token::Missing } else { Token::Word(word) }
            }
        });
    }
    Some(tokens)
}

fn quoted(letters: &mut impl Iterator<Item = char>, quote: char) -> Option<String> {
    let mut word = String::new();
    loop {
        word.push(match letters.next()? {
            letter if letter == quote => return Some(word),
            '\\' => match letters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                escaped => escaped,
            },
            letter => letter,
        });
    }
}

/// A pattern of Java's `SimpleDateFormat` as chrono takes it.
fn date_format(pattern: &str) -> Option<String> {
    let (mut letters, mut format, mut is_quoted) = (pattern.chars().peekable(), String::new(), false);
    while let Some(letter) = letters.next() {
        if letter == '\'' {
            is_quoted = !is_quoted;
        } else if is_quoted || !letter.is_ascii_alphabetic() {
            format += &letter.to_string().replace('%', "%%");
        } else {
            let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
            format += match (letter, count) {
                ('y', 2) => "%y",
                ('y', _) => "%Y",
                ('M', ..=2) => "%m",
                ('M', _) => "%B",
                ('d', _) => "%d",
                ('D', _) => "%j",
                ('E', _) => "%A",
                ('H', _) => "%H",
                ('h', _) => "%I",
                ('a', _) => "%p",
                ('m', _) => "%M",
                ('s', _) => "%S",
                ('S', _) => "%3f",
                ('Z' | 'X', _) => "%#z",
                _ => return None,
            };
        }
    }
    Some(format)
}

/// Since 1970. What the format leaves out is at its start.
fn seconds(text: &str, format: &str) -> Option<f64> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    // Each setter refuses to change what has been read.
    if parsed.year_mod_100().is_none() {
        parsed.set_year(1970).ok();
    }
    if parsed.ordinal().is_none() {
        parsed.set_month(1).ok();
        parsed.set_day(1).ok();
    }
    parsed.set_ampm(false).ok();
    parsed.set_hour12(12).ok();
    parsed.set_minute(0).ok();
    parsed.set_offset(0).ok();
    Some(parsed.to_datetime().ok()?.timestamp_micros() as f64 / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_by_its_declared_format() {
        let cases = [
            (ISO_DATE, "1970-01-02T13:00:05", 133_205.0),
            ("yyyyMMdd", "19700103", 172_800.0),
            ("yyyy-MM", "1970-02", 2_678_400.0),
            ("dd MMM yy hh:mm a", "02 Jan 70 01:30 PM", 135_000.0),
            ("HH:mm:ss.SSSZ", "02:00:01.500+0100", 3601.5),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(seconds(text, &date_format(pattern).unwrap()), Some(expected), "{pattern}");
        }
    }
}
