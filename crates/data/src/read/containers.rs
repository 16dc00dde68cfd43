//! Parquet and Arrow files as polars series, with the types that their writers declared.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{ArrowDataType, ArrowField, ArrowSchema, ParquetReader, PolarsResult, SerReader, Series};
use polars_arrow::array::{Array, new_empty_array};
use polars_arrow::datatypes::Metadata;
use polars_arrow::io::ipc::read as ipc;
use polars_arrow::record_batch::RecordBatchT;

/// Reads the fields at those positions.
type ReadFields = Box<dyn Fn(&[usize]) -> PolarsResult<Vec<Series>> + Send + Sync>;

/// An open file.
pub struct Table {
    /// As they are declared. What is read has no extension type and no time zone, which polars might refuse.
    pub fields: Vec<ArrowField>,
    pub rows: usize,
    /// pandas' account of the frame, as JSON.
    pub pandas: Option<String>,
    pub read: ReadFields,
}

pub fn parquet(path: &Path) -> PolarsResult<Table> {
    let mut reader = ParquetReader::new(File::open(path)?);
    let fields: Vec<ArrowField> = reader.schema()?.iter_values().cloned().collect();
    let declared = reader.get_metadata()?.clone();
    // Without Arrow's schema polars goes by Parquet's own types, which also give a time of day the unit it is stored in.
    let mut bare = declared.as_ref().clone();
    let notes = bare.key_value_metadata.take().unwrap_or_default();
    let pandas = notes.into_iter().find(|note| note.key == "pandas").and_then(|note| note.value);
    let has_halves: Vec<bool> = fields.iter().map(|field| has_halves(&field.dtype)).collect();
    let (path, rows, bare) = (path.to_owned(), bare.num_rows, Arc::new(bare));
    let read = move |positions: &[usize]| {
        let mut all = vec![];
        for alike in positions.chunk_by(|&first, &second| has_halves[first] == has_halves[second]) {
            let mut reader = ParquetReader::new(File::open(&path)?).with_projection(Some(alike.to_vec()));
            reader.set_metadata(if has_halves[alike[0]] { &declared } else { &bare }.clone());
            all.extend(reader.finish()?.materialized_column_iter().cloned());
        }
        Ok(all)
    };
    Ok(Table { fields, rows, pandas, read: Box::new(read) })
}

/// Only Arrow's schema tells polars that two bytes are a number.
fn has_halves(declared: &ArrowDataType) -> bool {
    let storage = declared.to_storage();
    *storage.inner_dtype().unwrap_or(storage) == ArrowDataType::Float16
}

pub fn arrow_file(path: &Path) -> PolarsResult<Table> {
    let mut file = BufReader::new(File::open(path)?);
    let mut metadata = ipc::read_file_metadata(&mut file)?;
    let (declared, notes) = (metadata.schema.clone(), metadata.custom_schema_metadata.clone());
    metadata.schema = Arc::new(plain_schema(&declared));
    of_batches(&declared, notes.as_deref(), ipc::FileReader::new(file, metadata, None, None))
}

pub fn arrow_stream(mut input: impl Read + Seek) -> PolarsResult<Table> {
    let mut metadata = ipc::read_stream_metadata(&mut input)?;
    let (declared, notes) = (metadata.schema.clone(), metadata.custom_schema_metadata.clone());
    metadata.schema = plain_schema(&declared);
    let batches = ipc::StreamReader::new(input, metadata, None).map_while(|state| match state {
        Ok(ipc::StreamState::Some(batch)) => Some(Ok(batch)),
        // A stream need not say that it has ended.
        Ok(ipc::StreamState::Waiting) => None,
        Err(cause) => Some(Err(cause)),
    });
    of_batches(&declared, notes.as_ref(), batches)
}

fn of_batches(
    declared: &ArrowSchema,
    notes: Option<&Metadata>,
    batches: impl Iterator<Item = PolarsResult<RecordBatchT<Box<dyn Array>>>>,
) -> PolarsResult<Table> {
    let fields: Vec<ArrowField> = declared.iter_values().cloned().collect();
    let mut chunks: Vec<_> = fields.iter().map(|field| vec![new_empty_array(plain(&field.dtype))]).collect();
    let mut rows = 0;
    for batch in batches {
        let batch = batch?;
        rows += batch.height();
        chunks.iter_mut().zip(batch.into_arrays()).for_each(|(chunks, array)| chunks.push(array));
    }
    let read = move |positions: &[usize]| {
        positions.iter().map(|&position| Series::from_arrow_chunks("".into(), chunks[position].clone())).collect()
    };
    let pandas = notes.and_then(|notes| notes.get("pandas")).map(ToString::to_string);
    Ok(Table { fields, rows, pandas, read: Box::new(read) })
}

fn plain_schema(declared: &ArrowSchema) -> ArrowSchema {
    declared.iter_values().map(|field| ArrowField::new(field.name.clone(), plain(&field.dtype), true)).collect()
}

/// A timestamp with a zone counts from 1970 in UTC, as one without is taken to.
fn plain(declared: &ArrowDataType) -> ArrowDataType {
    match declared.to_storage() {
        ArrowDataType::Timestamp(unit, _) => ArrowDataType::Timestamp(*unit, None),
        storage => storage.clone(),
    }
}
