//! Parquet and Arrow, whose columns keep their types.

use std::collections::HashSet;

use autoassoc_api::Result;
use polars::prelude::{ArrowDataType, ArrowField, ArrowTimeUnit, DataType, PolarsResult, Series, TimeUnit};
use rayon::prelude::*;

use super::block;
use super::column::{Column, EXACT, Kind};
use super::containers::Table;
use super::format::Format;
use super::limits::{admit, damaged};
use super::reader::Reader;
use super::sheet::Sheet;

const UUID_BYTES: usize = 16;
/// The fields are read in this many batches, so that only one of them is held twice.
const BATCHES: usize = 8;

/// What becomes of one field.
enum Plan {
    Scalar {
        is_index: bool,
    },
    /// It becomes that many columns.
    Vector(usize),
    /// It is not read.
    Other(String),
}

impl Plan {
    fn width(&self) -> usize {
        if let Self::Vector(length) = self { *length } else { 1 }
    }
}

pub fn open(table: PolarsResult<Table>, format: &Format) -> Result<Reader> {
    format.refuse_for_typed_columns()?;
    let table = table.map_err(damaged)?;
    admit(table.rows, table.fields.len())?;
    let plans = plans(&table)?;
    let mut names = vec![];
    for (field, plan) in table.fields.iter().zip(&plans) {
        admit(table.rows, names.len().saturating_add(plan.width()))?;
        match plan {
            Plan::Vector(length) => names.extend((1..=*length).map(|number| format!("{}_{number}", field.name))),
            _ => names.push(field.name.to_string()),
        }
    }
    let is_time = |(field, plan): (&ArrowField, &Plan)| {
        use ArrowDataType::{Date32, Date64, Timestamp};
        std::iter::repeat_n(matches!(field.dtype, Timestamp(..) | Date32 | Date64), plan.width())
    };
    let typed_time = table.fields.iter().zip(&plans).flat_map(is_time).position(|is_time| is_time);
    let read = move |keeps_spelling: &[bool]| {
        let fill = |numbers: &mut [&mut [f64]]| fill(&table, &plans, keeps_spelling, numbers);
        block::filled(table.rows, keeps_spelling.len(), fill).map(Sheet::of)
    };
    let mut reader = Reader::deferred(names, Box::new(read))?;
    reader.typed_time = typed_time;
    Ok(reader)
}

/// The fields at those positions, each of which must have all of the rows.
fn read(table: &Table, positions: &[usize]) -> Result<Vec<Series>> {
    let all = if positions.is_empty() { vec![] } else { (table.read)(positions).map_err(damaged)? };
    if all.len() == positions.len() && all.iter().all(|series| series.len() == table.rows) {
        Ok(all)
    } else {
        Err(damaged(format!("its columns do not have the {} rows that it declares", table.rows)))
    }
}

fn plans(table: &Table) -> Result<Vec<Plan>> {
    let pandas: serde_json::Value = serde_json::from_str(table.pandas.as_deref().unwrap_or("")).unwrap_or_default();
    let index: HashSet<&str> =
        pandas["index_columns"].as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect();
    let (mut plans, mut lists) = (vec![], vec![]);
    for field in &table.fields {
        plans.push(match (other_type(field), field.dtype.to_storage()) {
            (Some(name), _) => Plan::Other(name),
            (None, ArrowDataType::FixedSizeList(_, length)) => Plan::Vector(*length),
            (None, ArrowDataType::List(_) | ArrowDataType::LargeList(_)) => {
                lists.push(plans.len());
                Plan::Other("list, of varying length".into())
            }
            _ => Plan::Scalar { is_index: index.contains(field.name.as_str()) },
        });
    }
    // pandas writes a column of arrays as lists.
    for (&position, series) in lists.iter().zip(read(table, &lists)?) {
        let lists = series.list().map_err(damaged)?;
        let lengths: HashSet<usize> = lists.amortized_iter().flatten().map(|list| list.as_ref().len()).collect();
        if let [length @ (1..)] = Vec::from_iter(lengths)[..] {
            plans[position] = Plan::Vector(length);
        }
    }
    Ok(plans)
}

/// Writes every column's `numbers`, and returns the columns without them.
fn fill(table: &Table, plans: &[Plan], keeps_spelling: &[bool], mut numbers: &mut [&mut [f64]]) -> Result<Vec<Column>> {
    let mut columns = vec![];
    for batch in Vec::from_iter(0..plans.len()).chunks(plans.len().div_ceil(BATCHES).max(1)) {
        let is_read = |position: &usize| !matches!(plans[*position], Plan::Other(_));
        let mut all_series = read(table, &batch.iter().copied().filter(is_read).collect::<Vec<_>>())?.into_iter();
        let (mut jobs, mut first) = (vec![], columns.len());
        for &position in batch {
            let (own, later) = std::mem::take(&mut numbers).split_at_mut(plans[position].width());
            let series = if is_read(&position) { all_series.next() } else { None };
            jobs.push((position, series.unwrap_or_default(), keeps_spelling[first], own));
            (numbers, first) = (later, first + plans[position].width());
        }
        let converted = jobs.into_par_iter().map(|(position, series, keeps_spelling, own)| {
            convert(&table.fields[position], &plans[position], series, keeps_spelling, own)
        });
        columns.extend(converted.collect::<PolarsResult<Vec<_>>>().map_err(damaged)?.into_iter().flatten());
    }
    Ok(columns)
}

fn convert(
    field: &ArrowField,
    plan: &Plan,
    series: Series,
    keeps_spelling: bool,
    numbers: &mut [&mut [f64]],
) -> PolarsResult<Vec<Column>> {
    Ok(match plan {
        Plan::Other(name) => {
            numbers[0].fill(f64::NAN);
            vec![Column::default().of_kind(Kind::Other(name.clone()))]
        }
        Plan::Scalar { is_index } => {
            let column = scalars(field, series, keeps_spelling, numbers[0])?;
            let is_bare_index = *is_index && !matches!(column.kind, Kind::Times | Kind::Text);
            vec![if is_bare_index { column.of_kind(Kind::Index) } else { column }]
        }
        Plan::Vector(length) => {
            numbers.iter_mut().for_each(|column| column.fill(f64::NAN));
            let lists = series.cast(&DataType::List(Box::new(DataType::Float64)))?;
            for (row, list) in lists.list()?.amortized_iter().enumerate() {
                let Some(list) = list else { continue };
                for (column, value) in numbers.iter_mut().zip(list.as_ref().f64()?.iter()) {
                    column[row] = value.unwrap_or(f64::NAN);
                }
            }
            vec![Column::default(); *length]
        }
    })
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
fn scalars(field: &ArrowField, series: Series, keeps_spelling: bool, numbers: &mut [f64]) -> PolarsResult<Column> {
    let seconds = |unit: &TimeUnit| match unit {
        TimeUnit::Nanoseconds => 1e9,
        TimeUnit::Microseconds => 1e6,
        TimeUnit::Milliseconds => 1e3,
    };
    let (ticks_a_second, mut kind) = match (series.dtype(), &field.dtype) {
        (DataType::Boolean, _) => (None, Kind::Booleans),
        (DataType::Datetime(unit, _), _) => (Some(seconds(unit)), Kind::Times),
        (DataType::Date, _) => (Some(1.0 / 86_400.0), Kind::Times),
        (DataType::Duration(unit), _) => (Some(seconds(unit)), Kind::Plain),
        (DataType::Time, _) => (Some(1e9), Kind::Plain),
        // Parquet has no type for it.
        (_, ArrowDataType::Duration(ArrowTimeUnit::Second)) => (None, Kind::Plain),
        (_, ArrowDataType::Duration(unit)) => (Some(seconds(&unit.into())), Kind::Plain),
        (dtype, _) if dtype.is_primitive_numeric() || dtype.is_decimal() || dtype.is_null() => (None, Kind::Plain),
        _ => (None, Kind::Text),
    };
    if kind == Kind::Text {
        numbers.fill(f64::NAN);
        let column = Column::default().of_kind(kind);
        let Ok(binary) = series.binary() else {
            return Ok(column.spelled(series.cast(&DataType::String)?.str()?.iter()));
        };
        let texts: Vec<Option<String>> = binary.iter().map(|bytes| bytes.map(uuid)).collect();
        return Ok(column.spelled(texts.iter().map(Option::as_deref)));
    }
    match ticks_a_second {
        Some(count) => {
            write(&series.to_physical_repr(), numbers)?;
            numbers.iter_mut().for_each(|ticks| *ticks /= count);
        }
        None => write(&series, numbers)?,
    }
    if series.dtype().is_integer() && numbers.iter().any(|value| value.abs() >= EXACT) {
        kind = Kind::LongIntegers;
    }
    // polars spells a time of day without its fraction.
    let is_clock = *series.dtype() == DataType::Time && !numbers.iter().any(|time| time.fract() > 0.0);
    let is_spelled = keeps_spelling && (kind != Kind::Plain || series.dtype().is_decimal() || is_clock);
    let column = Column::default().of_kind(kind);
    Ok(if is_spelled { column.spelled(series.cast(&DataType::String)?.str()?.iter()) } else { column })
}

fn uuid(bytes: &[u8]) -> String {
    let digits = |(place, byte)| format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&place) { "-" } else { "" });
    bytes.iter().enumerate().map(digits).collect()
}

fn write(series: &Series, mut numbers: &mut [f64]) -> PolarsResult<()> {
    for chunk in series.cast(&DataType::Float64)?.f64()?.downcast_iter() {
        let (own, later) = std::mem::take(&mut numbers).split_at_mut(chunk.values().len());
        match chunk.validity() {
            None => own.copy_from_slice(chunk.values()),
            Some(_) => own.iter_mut().zip(chunk.iter()).for_each(|(own, value)| *own = *value.unwrap_or(&f64::NAN)),
        }
        numbers = later;
    }
    Ok(())
}
