//! Weka's ARFF: declarations of the columns, and then comma-separated rows.

use std::io::{BufRead, Read};

use autoassoc_api::{Error, Result};
use csv::StringRecord;

use super::column::Kind;
use super::dialect::Delimiter;
use super::format::Format;
use super::limits::admit;
use super::reader::Reader;
use super::text::{LONGEST_ROW, split, unreadable};

const QUOTES: [char; 2] = ['\'', '"'];

/// Whether the text that starts so is ARFF.
pub fn is_at(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('%'));
    first.is_some_and(|line| line.to_lowercase().starts_with("@relation"))
}

pub fn open(mut input: impl BufRead + Send + 'static, format: &Format) -> Result<Reader> {
    let (mut names, mut kinds, mut lines) = (StringRecord::new(), vec![], 0);
    loop {
        let mut line = String::new();
        if input.by_ref().take(LONGEST_ROW).read_line(&mut line).map_err(unreadable)? == 0 {
            return Err(Error::input("it is ARFF, and has no line `@data`"));
        }
        lines += 1;
        let (keyword, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        match keyword.to_lowercase().as_str() {
            "@data" => break,
            "@attribute" => {
                let (name, kind) = attribute(rest.trim());
                names.push_field(name);
                kinds.push(kind);
                admit(0, kinds.len())?;
            }
            _ => {}
        }
    }
    let row = move |(line, record): (usize, StringRecord)| match record
        .get(0)
        .is_some_and(|cell| cell.trim_start().starts_with('{'))
    {
        true => Err(Error::input(format!(
            "row {}: sparse ARFF is not read; convert it with Weka's SparseToNonSparse",
            lines + line
        ))),
        false => Ok((lines + line, record.iter().map(|cell| cell.trim().trim_matches(QUOTES)).collect())),
    };
    let mut dialect = csv::ReaderBuilder::new();
    dialect.quote(b'\'').escape(Some(b'\\')).comment(Some(b'%'));
    let rows = split(input, Delimiter::Byte(b','), dialect).map(move |record| row(record?));
    let format = Format { header: Some(true), decimal: Some(".".into()), ..format.clone() };
    Reader::from_records(Box::new(std::iter::once(Ok((lines, names))).chain(rows)), &format, kinds, vec![])
}

/// The name and the kind in what follows `@attribute`.
fn attribute(declaration: &str) -> (&str, Kind) {
    let parts = match declaration.chars().next().filter(|first| QUOTES.contains(first)) {
        Some(quote) => declaration[1..].split_once(quote),
        None => declaration.find(|c: char| c.is_whitespace() || c == '{').map(|end| declaration.split_at(end)),
    };
    let (name, kind) = parts.unwrap_or((declaration, ""));
    let is_number = ["numeric", "real", "integer"].iter().any(|word| kind.trim().to_lowercase().starts_with(word));
    (name, if is_number { Kind::Plain } else { Kind::Text })
}
