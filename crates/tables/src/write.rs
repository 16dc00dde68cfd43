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
    frames(
        path,
        std::iter::once_with(move || to_frame(table, escape(path)).map_err(|cause| Error::writing(path, cause))),
    )
}

/// Some rows of a long table, as named columns.
pub type Chunk = Vec<(String, Values)>;

/// A column of a [`Chunk`].
pub enum Values {
    /// NaN is written as null.
    Floats(Vec<f64>),
    /// Whole numbers.
    Integers(Vec<i64>),
    /// Booleans.
    Flags(Vec<bool>),
    /// Text, or null.
    Texts(Vec<Option<Cow<'static, str>>>),
}

impl Values {
    /// Adds the `later` rows of the same column.
    pub fn append(&mut self, later: Self) {
        match (self, later) {
            (Self::Floats(own), Self::Floats(later)) => own.extend(later),
            (Self::Integers(own), Self::Integers(later)) => own.extend(later),
            (Self::Flags(own), Self::Flags(later)) => own.extend(later),
            (Self::Texts(own), Self::Texts(later)) => own.extend(later),
            _ => unreachable!("a column has one type"),
        }
    }

    /// Those rows, in that order.
    pub fn take(&self, rows: &[usize]) -> Self {
        fn taken<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row].clone()).collect()
        }
        match self {
            Self::Floats(values) => Self::Floats(taken(values, rows)),
            Self::Integers(values) => Self::Integers(taken(values, rows)),
            Self::Flags(values) => Self::Flags(taken(values, rows)),
            Self::Texts(values) => Self::Texts(taken(values, rows)),
        }
    }
}

/// As [`table`], for a table that comes in parts with the same columns.
/// They are written on another thread while the next are made.
pub fn chunks(path: &Path, first: Chunk, mut rest: impl Iterator<Item = Result<Chunk>>) -> impl Fill {
    let escape = escape(path);
    let column = move |(name, values): (String, Values)| {
        let name = PlSmallStr::from_str(&escape(name.into()));
        match values {
            Values::Floats(values) if values.iter().any(|value| value.is_nan()) => Float64Chunked::from_iter_options(
                name,
                values.into_iter().map(|value| Some(value).filter(|value| !value.is_nan())),
            )
            .into_column(),
            Values::Floats(values) => Float64Chunked::from_vec(name, values).into_column(),
            Values::Integers(values) => Int64Chunked::from_vec(name, values).into_column(),
            Values::Flags(values) => BooleanChunked::from_slice(name, &values).into_column(),
            Values::Texts(texts) => {
                StringChunked::from_iter_options(name, texts.into_iter().map(|text| text.map(escape))).into_column()
            }
        }
    };
    let frame = move |chunk: Chunk| {
        DataFrame::new_infer_height(chunk.into_iter().map(column).collect())
            .map_err(|cause| Error::writing(path, cause))
    };
    move |file: &mut (dyn Write + Send)| {
        const MOST_WAITING: usize = 8;
        let (sender, receiver) = std::sync::mpsc::sync_channel(MOST_WAITING);
        std::thread::scope(|scope| {
            let writer = scope.spawn(move || frames(path, [first].into_iter().chain(receiver).map(frame))(file));
            // Sending fails only once the writer has, which says why.
            let made = rest.try_for_each(|chunk| sender.send(chunk?).map_err(Error::failure));
            drop(sender);
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(made)
        })
    }
}

fn escape(path: &Path) -> crate::frame::Escape {
    if is_parquet(path) { |text| text } else { inert }
}

fn frames(path: &Path, frames: impl Iterator<Item = Result<DataFrame>>) -> impl Fill {
    move |file: &mut (dyn Write + Send)| {
        let (failed, mut frames) = (|cause: PolarsError| Error::writing(path, cause), frames.peekable());
        let schema = match frames.peek() {
            Some(Ok(first)) => first.schema().clone(),
            _ => return frames.try_for_each(|frame| frame.map(drop)),
        };
        if is_parquet(path) {
            /// Each group of rows costs a fixed time for each column, so short chunks are gathered.
            const GROUP_CELLS: usize = 1 << 20;
            let mut writer = ParquetWriter::new(file)
                .with_compression(ParquetCompression::Snappy)
                .batched(&schema)
                .map_err(failed)?;
            while let Some(mut group) = frames.next().transpose()? {
                while let Some(frame) = frames.next_if(|_| group.height() * group.width() < GROUP_CELLS) {
                    group.vstack_mut_owned(frame?).map_err(failed)?;
                }
                writer.write_batch(group.rechunk_mut()).map_err(failed)?;
            }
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
