use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use autoassoc_api::{Error, Result, Table};
use polars::prelude::*;

use crate::frame::from_frame;

/// Reads a Parquet file of results.
pub fn read_parquet(path: &Path) -> Result<Table> {
    ParquetReader::new(open(path)?).finish().and_then(|frame| from_frame(&frame)).map_err(Error::input)
}

/// The columns' names in a table as [`table`](crate::table) writes it, without reading its rows.
///
/// A name in a CSV file that has a comma or a line break comes in pieces.
pub fn column_names(path: &Path) -> Result<Vec<String>> {
    const LONGEST_HEADING: u64 = 64 << 20;
    if crate::write::is_parquet(path) {
        let schema = ParquetReader::new(open(path)?).schema().map_err(Error::input)?;
        return Ok(schema.iter_names().map(ToString::to_string).collect());
    }
    let mut heading = String::new();
    BufReader::new(open(path)?).take(LONGEST_HEADING).read_line(&mut heading).map_err(Error::input)?;
    Ok(heading.trim_end().split(',').map(str::to_owned).collect())
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(Error::input)
}
