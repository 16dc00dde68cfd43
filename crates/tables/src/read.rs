use std::fs::File;
use std::path::Path;

use autoassoc_api::{Error, Result, Table};
use polars::prelude::*;

use crate::frame::from_frame;

/// Reads a Parquet file, once `admit` has accepted its numbers of rows and columns.
pub fn read_parquet(path: &Path, admit: impl FnOnce(usize, usize) -> Result<()>) -> Result<Table> {
    let failed = Error::input;
    let mut reader = ParquetReader::new(open(path)?);
    admit(reader.num_rows().map_err(failed)?, reader.schema().map_err(failed)?.len())?;
    reader.finish().and_then(|frame| from_frame(&frame)).map_err(failed)
}

/// Reads an Arrow (Feather 2) file.
pub fn read_arrow(path: &Path) -> Result<Table> {
    IpcReader::new(open(path)?).finish().and_then(|frame| from_frame(&frame)).map_err(Error::input)
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(Error::input)
}
