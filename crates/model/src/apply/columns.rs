//! The columns of the files that a model reads and writes.

use autoassoc_tables::{Chunk, Values};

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
pub fn row_numbers(earlier: usize, height: usize) -> (String, Values) {
    (ROW.into(), Values::Integers((1..=height).map(|row| (earlier + row) as i64).collect()))
}

/// How many rows of that many columns are held at once.
pub fn chunk_rows(columns: usize) -> usize {
    const CELLS: usize = 200_000;
    // Parquet keeps a record for each column of each chunk until the end, so wide chunks must not be too short.
    const LEAST_ROWS: usize = 128;
    (CELLS / columns).max(LEAST_ROWS)
}

/// A column for each of the `outputs`, whose places are among the `values`. A masked cell's is empty.
pub fn reconstructions(outputs: &[(String, Option<usize>)], mut values: Vec<Vec<f64>>) -> Chunk {
    let Some(height) = values.first().map(Vec::len) else { return vec![] };
    let column = |(name, place): &(String, Option<usize>)| {
        let values = place.map_or_else(|| vec![f64::NAN; height], |place| std::mem::take(&mut values[place]));
        (reconstructed(name), Values::Floats(values))
    };
    outputs.iter().map(column).collect()
}
