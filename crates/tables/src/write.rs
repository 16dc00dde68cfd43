use std::borrow::Cow;
use std::path::Path;

use autoassoc_api::{Error, Result, Table};
use polars::prelude::*;

use crate::frame::to_frame;
use crate::write_with;

/// Writes a table as Parquet if the path ends in `.parquet`, and otherwise as CSV.
pub fn write_table(path: &Path, table: &Table) -> Result<()> {
    write_chunks(path, table, std::iter::empty())
}

/// As [`write_table`], for a table that comes in parts with the same typed columns.
pub fn write_chunks(path: &Path, first: &Table, rest: impl Iterator<Item = Result<Table>>) -> Result<()> {
    let failed = |cause: PolarsError| Error::writing(path, cause);
    let is_parquet = path.extension().is_some_and(|extension| extension == "parquet");
    let frame = |table: &Table| to_frame(table, if is_parquet { |text| text } else { inert }).map_err(failed);
    let first = frame(first)?;
    let schema = first.schema().clone();
    let mut frames = std::iter::once(Ok(first)).chain(rest.map(|table| frame(&table?)));
    write_with(path, |file| {
        if is_parquet {
            let mut writer = ParquetWriter::new(file).batched(&schema).map_err(failed)?;
            frames.try_for_each(|frame| writer.write_batch(&frame?).map_err(failed))?;
            writer.finish().map(drop).map_err(failed)
        } else {
            let mut writer = CsvWriter::new(file).batched(&schema).map_err(failed)?;
            frames.try_for_each(|frame| writer.write_batch(&frame?).map_err(failed))?;
            writer.finish().map_err(failed)
        }
    })
}

/// A spreadsheet runs a cell that starts like a formula. An apostrophe keeps it text.
fn inert(text: Cow<str>) -> Cow<str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}").into() } else { text }
}
