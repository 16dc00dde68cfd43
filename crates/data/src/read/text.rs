//! Delimited text as records.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use autoassoc_api::{Error, Result};
use csv::StringRecord;
use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::dialect::Delimiter;
use super::format::Format;

/// A record, with its row's number in the file.
pub type Row = (usize, StringRecord);
pub type Source = Box<dyn Iterator<Item = Result<Row>> + Send>;

/// How much of a file is looked at to tell its delimiter. No row may be longer.
pub const LONGEST_ROW: u64 = 8 << 20;
/// What is read at once, which must hold the comments before an ARFF file's first declaration.
const BUFFER_BYTES: usize = 1 << 18;
const SAMPLE_LINES: usize = 200;
const TOO_LONG: &str = "is longer than the limit of 8 MiB";
const NOT_TEXT: &str = "it is not UTF-8 text; save it as UTF-8";
const NOT_DATA: &str =
    "it is not UTF-8 text; give its `encoding`, such as --encoding windows-1252, or save it as UTF-8";

/// What a byte-order mark says, or else that encoding, or else UTF-8.
fn decoded<R: Read>(bytes: R, encoding: Option<&'static Encoding>) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

/// A data file's bytes as UTF-8, which is not checked yet.
pub fn decode<R: Read + Send>(bytes: R, format: &Format) -> Result<impl BufRead + Send + use<R>> {
    let named = |label: &String| {
        let refusal = || {
            Error::setting(
                "encoding",
                format!("unknown encoding `{label}`; try windows-1252, latin1, shift_jis or utf-16le"),
            )
        };
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(refusal)
    };
    // Bytes that are not UTF-8 must stay an error, and not be replaced.
    let encoding = format.encoding.as_ref().map(named).transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8);
    let (mut text, mut start) = (decoded(bytes, encoding), vec![]);
    text.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut start).map_err(Error::input)?;
    Ok(Cursor::new(start).chain(BufReader::with_capacity(BUFFER_BYTES, text)))
}

/// Why a data file's text could not be read.
pub fn unreadable(cause: std::io::Error) -> Error {
    if cause.kind() == std::io::ErrorKind::InvalidData { Error::input(NOT_DATA) } else { Error::input(cause) }
}

/// The text of a file of at most `most_bytes`.
pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let file = std::fs::File::open(path).map_err(|cause| Error::reading(path, cause))?;
    let mut text = String::new();
    match decoded(file, None).take(most_bytes + 1).read_to_string(&mut text) {
        Ok(length) if length as u64 > most_bytes => {
            Err(Error::reading(path, format!("it is larger than the limit of {} MiB", most_bytes >> 20)))
        }
        Ok(_) => Ok(text),
        Err(cause) if cause.kind() == std::io::ErrorKind::InvalidData => Err(Error::reading(path, NOT_TEXT)),
        Err(cause) => Err(Error::reading(path, cause)),
    }
}

pub fn records(mut input: impl BufRead + Send + 'static, format: &Format, notes: &mut Vec<String>) -> Result<Source> {
    skip_lines(&mut input, format.skip_rows).map_err(Error::input)?;
    let mut start = vec![];
    input.by_ref().take(LONGEST_ROW).read_to_end(&mut start).map_err(Error::input)?;
    if start.contains(&0) {
        return Err(Error::input(
            "it is neither UTF-8 text nor a binary format that autoassoc reads; UTF-16 needs --encoding utf-16le",
        ));
    }
    let ends = start.iter().enumerate().filter(|(_, byte)| b"\r\n".contains(byte)).map(|(end, _)| end);
    let sample = match ends.take(SAMPLE_LINES).enumerate().last() {
        Some((count, end)) if count + 1 == SAMPLE_LINES || start.len() as u64 == LONGEST_ROW => &start[..end],
        None if start.len() as u64 == LONGEST_ROW => {
            return Err(Error::input(format!("its first line {TOO_LONG}")));
        }
        _ => &start[..],
    };
    let delimiter = match &format.delimiter {
        Some(given) => Delimiter::named(given)?,
        None => Delimiter::detect(|candidate| {
            split(Cursor::new(sample.to_vec()), candidate, 0).map_while(Result::ok).map(|(_, record)| record).collect()
        }),
    };
    if delimiter != Delimiter::Byte(b',') {
        notes.push(format!("values are separated by {delimiter}"));
    }
    Ok(split(Cursor::new(start).chain(input), delimiter, format.skip_rows))
}

/// Passes over lines as bytes, so that a stray quote or another encoding in them does no harm.
fn skip_lines(input: &mut impl BufRead, count: usize) -> std::io::Result<()> {
    for _ in 0..count {
        let is_within = |byte: &std::io::Result<u8>| byte.as_ref().is_ok_and(|byte| !b"\r\n".contains(byte));
        let Some(end) = input.by_ref().bytes().find(|byte| !is_within(byte)).transpose()? else { break };
        if end == b'\r' && input.fill_buf()?.starts_with(b"\n") {
            input.consume(1);
        }
    }
    Ok(())
}

/// The records of some text, above which that many lines were `skipped`.
fn split(mut input: impl BufRead + Send + 'static, delimiter: Delimiter, skipped: usize) -> Source {
    // The parser ends a record at a CR, before it has counted the LF that follows.
    let counts_own_line =
        !input.fill_buf().is_ok_and(|start| start.iter().find(|byte| b"\r\n".contains(byte)) == Some(&b'\r'));
    let byte = match delimiter {
        Delimiter::Byte(byte) => byte,
        Delimiter::Whitespace => b' ',
    };
    let mut dialect = csv::ReaderBuilder::new();
    let mut reader =
        dialect.has_headers(false).flexible(true).delimiter(byte).buffer_capacity(1 << 16).from_reader(input.take(0));
    let (mut rows, mut size) = (skipped, (0, 0));
    Box::new(std::iter::from_fn(move || {
        let mut record = StringRecord::with_capacity(size.0, size.1);
        let first_line = reader.position().line();
        reader.get_mut().set_limit(LONGEST_ROW);
        let outcome = reader.read_record(&mut record);
        if reader.get_ref().limit() == 0 {
            let line = (skipped + first_line as usize).max(rows + 1);
            return Some(Err(Error::input(format!("row {line} {TOO_LONG}, or has a quote that is never closed"))));
        }
        // Blank lines are skipped and a quoted cell may hold line breaks, so the record's first line is
        // found from its end.
        let has_breaks = reader.position().line() > first_line + 1 || reader.is_done() || !counts_own_line;
        let own_breaks = if has_breaks { record.as_slice().matches('\n').count() } else { 0 };
        let breaks = own_breaks + usize::from(counts_own_line);
        size = (record.as_slice().len() * 9 / 8, record.len() + 1);
        rows = (skipped + reader.position().line() as usize).saturating_sub(breaks).max(rows + 1);
        match outcome {
            Ok(false) => None,
            Ok(true) if has_breaks && holds_rows(&record, byte) => Some(Err(Error::input(format!(
                "row {rows} has a quote that is not closed, which would swallow the rows after it"
            )))),
            Ok(true) if delimiter == Delimiter::Whitespace => Some(Ok((
                rows,
                record.iter().flat_map(|field| field.split('\t')).filter(|field| !field.is_empty()).collect(),
            ))),
            Ok(true) => Some(Ok((rows, record))),
            Err(cause) if matches!(cause.kind(), csv::ErrorKind::Utf8 { .. }) => {
                Some(Err(Error::input(format!("row {rows}: {NOT_DATA}"))))
            }
            Err(cause) => Some(Err(Error::input(format!("row {rows}: {cause}")))),
        }
    }))
}

/// Whether a cell of several lines holds as many delimiters and numbers as a whole row, which no remark does.
fn holds_rows(record: &StringRecord, delimiter: u8) -> bool {
    const BREAKS: [char; 2] = ['\r', '\n'];
    let is_number = |text: &&str| super::number::is_number(text.trim());
    let holds = |cell: &str| {
        let pieces: Vec<&str> = cell.split([char::from(delimiter), '\r', '\n']).collect();
        let cells = record.iter().filter(|cell| delimiter != b' ' || !cell.is_empty()).count();
        cell.matches(char::from(delimiter)).count() + 1 >= cells
            && pieces.into_iter().filter(is_number).count() >= record.iter().filter(is_number).count().max(1)
    };
    record.as_slice().contains(BREAKS) && record.iter().filter(|cell| cell.trim_end().contains(BREAKS)).any(holds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_row_is_refused_wherever_it_is() {
        for (opening, filler) in [("", b'7'), ("", b','), ("\"", b'\n')] {
            let start = format!("a,b\n{}{opening}", "1,2\n".repeat(500));
            let mut source = records(
                BufReader::new(Cursor::new(start).chain(std::io::repeat(filler))),
                &Format::default(),
                &mut vec![],
            )
            .unwrap();
            let error = source.find_map(Result::err).unwrap();
            assert!(error.message.starts_with("row 502 is longer than the limit"), "{error}");
        }
    }
}
