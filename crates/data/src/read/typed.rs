//! Parquet and Arrow, whose columns keep their types.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};
use polars::prelude::{
    ArrowDataType, ArrowField, DataType, IpcReader, IpcStreamReader, ParquetReader, PolarsResult, SerReader, Series,
    TimeUnit,
};
use rayon::prelude::*;

use super::column::{Column, EXACT, Kind};
use super::limits::admit;
use super::reader::Reader;

const UUID_BYTES: usize = 16;

/// The kinds of file.
#[derive(Clone, Copy)]
pub enum Container {
    Parquet,
    Arrow,
    ArrowStream,
}

/// A file whose fields are read one at a time, so that no more than a few are held twice.
struct Table {
    path: PathBuf,
    container: Container,
    rows: usize,
    /// A stream's fields by their positions, since it can only be read whole.
    streamed: HashMap<usize, Series>,
}

/// What becomes of one field.
enum Field {
    Scalar {
        is_index: bool,
    },
    /// It becomes that many columns.
    Vector(usize),
    /// It is not read.
    Other(String),
}

pub fn open(path: &Path, container: Container) -> Result<Reader> {
    let mut table = Table { path: path.to_owned(), container, rows: 0, streamed: HashMap::new() };
    let (fields, pandas) = table.survey().map_err(Error::input)?;
    let pandas: serde_json::Value = serde_json::from_str(&pandas.unwrap_or_default()).unwrap_or_default();
    let index: HashSet<&str> =
        pandas["index_columns"].as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect();
    let plan =
        |(position, field): (usize, &ArrowField)| table.plan(position, field, index.contains(field.name.as_str()));
    let plans: Vec<Field> = fields.iter().enumerate().map(plan).collect::<PolarsResult<_>>().map_err(Error::input)?;

    let (mut names, mut firsts) = (vec![], vec![]);
    for (field, plan) in fields.iter().zip(&plans) {
        firsts.push(names.len());
        let length = if let Field::Vector(length) = plan { *length } else { 0 };
        admit(table.rows, names.len() + length.max(1))?;
        names.extend((length == 0).then(|| field.name.to_string()));
        names.extend((1..=length).map(|number| format!("{}_{number}", field.name)));
    }
    let read = move |keeps_spelling: &[bool]| {
        // Taken here, in order and clear of polars' scratch, so that each can go back to the system when it is freed.
        let rooms: Vec<Vec<f64>> = plans.iter().map(|_| Vec::with_capacity(table.rows)).collect();
        let columns = |(position, (plan, room))| table.columns(position, plan, keeps_spelling[firsts[position]], room);
        let read = || plans.par_iter().zip(rooms).enumerate().map(columns).collect::<PolarsResult<Vec<Vec<Column>>>>();
        let all =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)).map_err(|_| Error::input("it is damaged"))?;
        Ok(all.map_err(Error::input)?.into_iter().flatten().collect())
    };
    Reader::deferred(names, Box::new(read))
}

impl Table {
    /// Counts the rows, and returns the fields and pandas' account of them.
    fn survey(&mut self) -> PolarsResult<(Vec<ArrowField>, Option<String>)> {
        let file = File::open(&self.path)?;
        let (schema, pandas);
        match self.container {
            Container::Parquet => {
                let mut reader = ParquetReader::new(file);
                (schema, self.rows) = (reader.schema()?.as_ref().clone(), reader.num_rows()?);
                let notes = reader.get_metadata()?.key_value_metadata.iter().flatten();
                pandas = notes.filter(|note| note.key == "pandas").find_map(|note| note.value.clone());
            }
            Container::Arrow => {
                let mut reader = IpcReader::new(file);
                schema = reader.schema()?.as_ref().clone();
                pandas = reader.custom_metadata()?.and_then(|notes| notes.get("pandas").map(ToString::to_string));
                let first = schema.iter_values().position(|field| other_type(field).is_none());
                self.rows = first.map(|first| self.series(first)).transpose()?.map_or(0, |series| series.len());
            }
            Container::ArrowStream => {
                let mut reader = IpcStreamReader::new(file);
                schema = reader.arrow_schema()?;
                pandas = reader.custom_metadata()?.and_then(|notes| notes.get("pandas").map(ToString::to_string));
                let read: Vec<usize> = schema
                    .iter_values()
                    .zip(0..)
                    .filter(|(field, _)| other_type(field).is_none())
                    .map(|(_, position)| position)
                    .collect();
                let whole =
                    IpcStreamReader::new(File::open(&self.path)?).with_projection(Some(read.clone())).finish()?;
                self.rows = whole.height();
                self.streamed = read.into_iter().zip(whole.materialized_column_iter().cloned()).collect();
            }
        }
        Ok((schema.iter_values().cloned().collect(), pandas))
    }

    fn plan(&self, position: usize, field: &ArrowField, is_index: bool) -> PolarsResult<Field> {
        Ok(match (other_type(field), field.dtype.to_storage()) {
            (Some(name), _) => Field::Other(name),
            (None, ArrowDataType::FixedSizeList(_, length)) => Field::Vector(*length),
            // pandas writes a column of arrays as lists.
            (None, ArrowDataType::List(_) | ArrowDataType::LargeList(_)) => {
                let series = self.series(position)?;
                let lengths: HashSet<usize> =
                    series.list()?.amortized_iter().flatten().map(|list| list.as_ref().len()).collect();
                match Vec::from_iter(lengths)[..] {
                    [length] if length > 0 => Field::Vector(length),
                    _ => Field::Other("list, of varying length".into()),
                }
            }
            _ => Field::Scalar { is_index },
        })
    }

    fn series(&self, position: usize) -> PolarsResult<Series> {
        let frame = match self.container {
            Container::ArrowStream => return Ok(self.streamed[&position].clone()),
            Container::Parquet => {
                ParquetReader::new(File::open(&self.path)?).with_projection(Some(vec![position])).finish()?
            }
            Container::Arrow => {
                IpcReader::new(File::open(&self.path)?).with_projection(Some(vec![position])).finish()?
            }
        };
        Ok(frame.columns()[0].as_materialized_series().clone())
    }

    fn columns(
        &self,
        position: usize,
        field: &Field,
        keeps_spelling: bool,
        room: Vec<f64>,
    ) -> PolarsResult<Vec<Column>> {
        Ok(match field {
            Field::Other(name) => vec![Column::named("", vec![f64::NAN; self.rows]).of_kind(Kind::Other(name.clone()))],
            Field::Scalar { is_index } => {
                let column = scalars(self.series(position)?, keeps_spelling, room)?;
                let is_bare_index = *is_index && !matches!(column.kind, Kind::Times | Kind::Text);
                vec![if is_bare_index { column.of_kind(Kind::Index) } else { column }]
            }
            Field::Vector(length) => {
                let lists = self.series(position)?.cast(&DataType::List(Box::new(DataType::Float64)))?;
                let mut columns = vec![vec![f64::NAN; self.rows]; *length];
                for (row, list) in lists.list()?.amortized_iter().enumerate() {
                    let Some(list) = list else { continue };
                    columns
                        .iter_mut()
                        .zip(list.as_ref().f64()?.iter())
                        .for_each(|(column, value)| column[row] = value.unwrap_or(f64::NAN));
                }
                columns.into_iter().map(|numbers| Column::new("", numbers)).collect()
            }
        })
    }
}

/// The name of a type that is not read.
fn other_type(field: &ArrowField) -> Option<String> {
    use ArrowDataType::*;
    let extension = match &field.dtype {
        Extension(extension) => Some(extension.name.as_str()),
        _ => field.metadata.as_ref().and_then(|notes| notes.get("ARROW:extension:name")).map(|name| name.as_str()),
    };
    // Such as a period, whose numbers count months or days.
    if let Some(name) = extension.filter(|name| name.starts_with("pandas.")) {
        return Some(name.to_owned());
    }
    let name = match field.dtype.to_storage() {
        List(entry) | LargeList(entry) | FixedSizeList(entry, 1..) if entry.dtype.is_numeric() => return None,
        List(_) | LargeList(_) | FixedSizeList(..) => "list",
        Struct(_) => "struct",
        Map(..) => "map",
        Union(_) => "union",
        Interval(_) => "interval",
        Decimal256(..) => "decimal256",
        FixedSizeBinary(UUID_BYTES) => return None,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "binary",
        _ => return None,
    };
    Some(name.to_owned())
}

/// A duration and a time of day become seconds.
fn scalars(series: Series, keeps_spelling: bool, room: Vec<f64>) -> PolarsResult<Column> {
    let seconds = |unit: &TimeUnit| match unit {
        TimeUnit::Nanoseconds => 1e9,
        TimeUnit::Microseconds => 1e6,
        TimeUnit::Milliseconds => 1e3,
    };
    let (ticks_a_unit, mut kind) = match series.dtype() {
        DataType::Boolean => (None, Kind::Booleans),
        DataType::Datetime(unit, _) => (Some(seconds(unit)), Kind::Times),
        DataType::Date => (Some(1.0 / 86_400.0), Kind::Times),
        DataType::Duration(unit) => (Some(seconds(unit)), Kind::Plain),
        DataType::Time => (Some(1e9), Kind::Plain),
        DataType::Binary => {
            let texts: Vec<Option<String>> = series.binary()?.iter().map(|bytes| bytes.map(uuid)).collect();
            return Ok(Column::of_texts("", texts.iter().map(Option::as_deref)));
        }
        dtype if dtype.is_primitive_numeric() || dtype.is_decimal() || dtype.is_null() => (None, Kind::Plain),
        _ => {
            return Ok(Column::of_texts(
                "",
                series.cast(&DataType::String)?.str()?.iter().collect::<Vec<_>>().into_iter(),
            ));
        }
    };
    let values = match ticks_a_unit {
        Some(count) => numbers(&series.to_physical_repr(), room)?.into_iter().map(|ticks| ticks / count).collect(),
        None => numbers(&series, room)?,
    };
    if series.dtype().is_integer() && values.iter().any(|value| value.abs() >= EXACT) {
        kind = Kind::LongIntegers;
    }
    // polars spells a time of day without its fraction.
    let is_clock = *series.dtype() == DataType::Time && !values.iter().any(|time| time.fract() > 0.0);
    let is_spelled = keeps_spelling && (kind != Kind::Plain || series.dtype().is_decimal() || is_clock);
    let column = Column::new("", values).of_kind(kind);
    Ok(if is_spelled { column.spelled(series.cast(&DataType::String)?.str()?.iter()) } else { column })
}

fn uuid(bytes: &[u8]) -> String {
    let digits = |(place, byte)| format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&place) { "-" } else { "" });
    bytes.iter().enumerate().map(digits).collect()
}

fn numbers(series: &Series, mut numbers: Vec<f64>) -> PolarsResult<Vec<f64>> {
    for chunk in series.cast(&DataType::Float64)?.f64()?.downcast_iter() {
        match chunk.validity() {
            None => numbers.extend_from_slice(chunk.values()),
            Some(_) => numbers.extend(chunk.iter().map(|value| value.copied().unwrap_or(f64::NAN))),
        }
    }
    Ok(numbers)
}
