//! The columns of the files that a model reads and writes.

use autoassoc_api::{Error, Result, unknown};
use autoassoc_data::read::Reader;

pub const ROW: &str = "row";
pub const MEMBER: &str = "member";
pub const SCORE: &str = "score";
pub const DECISION: &str = "decision";
pub const TOP_FEATURES: &str = "top_features";
pub const ALARM: &str = "alarm";
pub const REASON: &str = "reason";

/// The column of that code, counted from 0.
pub fn code(unit: usize) -> String {
    format!("code_{}", unit + 1)
}

pub fn reconstructed(feature: &str) -> String {
    format!("reconstructed_{feature}")
}

pub fn contribution(feature: &str) -> String {
    format!("contribution_{feature}")
}

/// The column `row` of a chunk with that `height`, after that many `earlier` rows.
pub fn row_numbers(earlier: usize, height: usize) -> (String, autoassoc_tables::Values) {
    (ROW.into(), autoassoc_tables::Values::Integers((1..=height).map(|row| (earlier + row) as i64).collect()))
}

/// How many rows of that many columns are held at once.
pub fn chunk_rows(columns: usize) -> usize {
    const CELLS: usize = 200_000;
    // Parquet keeps a record for each column of each chunk until the end, so wide chunks must not be too short.
    const LEAST_ROWS: usize = 128;
    (CELLS / columns).max(LEAST_ROWS)
}

/// Where each of the `wanted` columns is in the file: by name, or by position in a file that has no names and no other
/// columns. `what` they are is for the error.
pub fn locate(reader: &Reader, wanted: &[String], what: &str) -> Result<Vec<usize>> {
    let names = reader.names();
    let by_name: Option<Vec<usize>> = wanted.iter().map(|name| reader.named(name)).collect();
    let by_position = (!reader.has_names && names.len() == wanted.len()).then(|| (0..names.len()).collect());
    by_position.or(by_name).ok_or_else(|| {
        let missing: Vec<&String> = wanted.iter().filter(|name| reader.named(name).is_none()).collect();
        let hint = unknown("column", missing[0], names.iter().map(String::as_str));
        Error::input(format!("the data lacks {} of the model's {} {what}: {hint}", missing.len(), wanted.len()))
    })
}
