//! Delimited text as records.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use autoassoc_api::{Error, Result};
use csv::StringRecord;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::Format;
use super::dialect::Delimiter;
use super::records::Source;

/// How much of a file is looked at to tell its delimiter. No row may be longer.
const SAMPLE_BYTES: u64 = 8 << 20;
const SAMPLE_LINES: usize = 200;
const TOO_LONG: &str = "is longer than the limit of 8 MiB";
const NOT_TEXT: &str = "it is not UTF-8 text; save it as UTF-8";

/// UTF-8, or whatever a byte-order mark says.
fn decoded<R: Read>(bytes: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The text of a file of at most `most_bytes`.
pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let file = std::fs::File::open(path).map_err(|cause| Error::reading(path, cause))?;
    let mut text = String::new();
    match decoded(file).take(most_bytes + 1).read_to_string(&mut text) {
        Ok(length) if length as u64 > most_bytes => {
            Err(Error::reading(path, format!("it is larger than the limit of {} MiB", most_bytes >> 20)))
        }
        Ok(_) => Ok(text),
        Err(cause) if cause.kind() == std::io::ErrorKind::InvalidData => Err(Error::reading(path, NOT_TEXT)),
        Err(cause) => Err(Error::reading(path, cause)),
    }
}

pub fn records(bytes: impl Read + 'static, format: &Format, notes: &mut Vec<String>) -> Result<Source> {
    let mut input = BufReader::new(decoded(bytes));
    let mut start = vec![];
    input.by_ref().take(SAMPLE_BYTES).read_to_end(&mut start).map_err(Error::input)?;
    if start.contains(&0) {
        return Err(Error::input("it is neither UTF-8 text nor a binary format that autoassoc reads"));
    }
    let ends = start.iter().enumerate().filter(|(_, byte)| b"\r\n".contains(byte)).map(|(end, _)| end);
    let sample = match ends.take(SAMPLE_LINES).enumerate().last() {
        Some((count, end)) if count + 1 == SAMPLE_LINES || start.len() as u64 == SAMPLE_BYTES => &start[..end],
        None if start.len() as u64 == SAMPLE_BYTES => {
            return Err(Error::input(format!("its first line {TOO_LONG}")));
        }
        _ => &start[..],
    };
    let delimiter = match &format.delimiter {
        Some(given) => Delimiter::named(given)?,
        None => Delimiter::detect(|candidate| {
            split(Cursor::new(sample.to_vec()), candidate).map_while(Result::ok).map(|(_, record)| record).collect()
        }),
    };
    if delimiter != Delimiter::Byte(b',') {
        notes.push(format!("values are separated by {delimiter}"));
    }
    Ok(split(Cursor::new(start).chain(input), delimiter))
}

fn split(mut input: impl BufRead + 'static, delimiter: Delimiter) -> Source {
    // The parser ends a record at a CR, before it has counted the LF that follows.
    let counts_own_line =
        !input.fill_buf().is_ok_and(|start| start.iter().find(|byte| b"\r\n".contains(byte)) == Some(&b'\r'));
    let byte = match delimiter {
        Delimiter::Byte(byte) => byte,
        Delimiter::Whitespace => b' ',
    };
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(byte).from_reader(input.take(0));
    let mut rows = 0;
    Box::new(std::iter::from_fn(move || {
        let mut record = StringRecord::new();
        let first_line = reader.position().line();
        reader.get_mut().set_limit(SAMPLE_BYTES);
        let outcome = reader.read_record(&mut record);
        if reader.get_ref().limit() == 0 {
            let line = (first_line as usize).max(rows + 1);
            return Some(Err(Error::input(format!("row {line} {TOO_LONG}, or has a quote that is never closed"))));
        }
        // Blank lines are skipped and a quoted cell may hold line breaks, so the record's first line is
        // found from its end.
        let breaks = record.as_slice().bytes().filter(|&byte| byte == b'\n').count() + usize::from(counts_own_line);
        rows = (reader.position().line() as usize).saturating_sub(breaks).max(rows + 1);
        match outcome {
            Ok(false) => None,
            Ok(true) if delimiter == Delimiter::Whitespace => Some(Ok((
                rows,
                record.iter().flat_map(|field| field.split('\t')).filter(|field| !field.is_empty()).collect(),
            ))),
            Ok(true) => Some(Ok((rows, record))),
            Err(cause) if matches!(cause.kind(), csv::ErrorKind::Utf8 { .. }) => {
                Some(Err(Error::input(format!("row {rows}: {NOT_TEXT}"))))
            }
            Err(cause) => Some(Err(Error::input(format!("row {rows}: {cause}")))),
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_row_is_refused_wherever_it_is() {
        for (opening, filler) in [("", b'7'), ("", b','), ("\"", b'\n')] {
            let start = format!("a,b\n{}{opening}", "1,2\n".repeat(500));
            let mut source =
                records(Cursor::new(start).chain(std::io::repeat(filler)), &Format::default(), &mut vec![]).unwrap();
            let error = source.find_map(Result::err).unwrap();
            assert!(error.message.starts_with("row 502 is longer than the limit"), "{error}");
        }
    }
}
