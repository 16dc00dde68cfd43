use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use autoassoc_api::{Error, Result, Table};
use polars::prelude::*;

use crate::Fill;
use crate::frame::to_frame;

/// Whether a table of this name is Parquet, and not CSV.
pub(crate) fn is_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "parquet")
}

/// The [`Fill`] that writes a table: as Parquet if `path` ends in `.parquet`, and otherwise as CSV.
pub fn table(path: &Path, table: &Table) -> impl Fill {
    chunks(path, table, std::iter::empty())
}

/// As [`table`], for a table that comes in parts with the same typed columns.
pub fn chunks(path: &Path, first: &Table, rest: impl Iterator<Item = Result<Table>>) -> impl Fill {
    move |file: &mut (dyn Write + Send)| {
        let failed = |cause: PolarsError| Error::writing(path, cause);
        let frame = |table: &Table| to_frame(table, if is_parquet(path) { |text| text } else { inert }).map_err(failed);
        let first = frame(first)?;
        let schema = first.schema().clone();
        let mut frames = std::iter::once(Ok(first)).chain(rest.map(|table| frame(&table?)));
        if is_parquet(path) {
            let mut writer = ParquetWriter::new(file).batched(&schema).map_err(failed)?;
            frames.try_for_each(|frame| writer.write_batch(&frame?).map_err(failed))?;
            writer.finish().map(drop).map_err(failed)
        } else {
            let mut writer = CsvWriter::new(file).batched(&schema).map_err(failed)?;
            frames.try_for_each(|frame| writer.write_batch(&frame?).map_err(failed))?;
            writer.finish().map_err(failed)
        }
    }
}

/// A spreadsheet runs a cell that starts like a formula. An apostrophe keeps it text.
fn inert(text: Cow<str>) -> Cow<str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}").into() } else { text }
}
