//! Between the plugins' plain tables and polars' frames.

use std::borrow::Cow;
use std::collections::HashMap;

use autoassoc_api::{Cell, CellType, Table};
use polars::prelude::*;

/// Makes a piece of text fit for the file that it goes to.
pub type Escape = fn(Cow<str>) -> Cow<str>;

/// The table as a polars frame, with each column in its type.
pub fn data_frame(table: &Table) -> autoassoc_api::Result<DataFrame> {
    to_frame(table, |text| text).map_err(autoassoc_api::Error::failure)
}

pub fn to_frame(table: &Table, escape: Escape) -> PolarsResult<DataFrame> {
    let column = |(name, cell_type, cells): (&str, CellType, &[Cell])| {
        let name = PlSmallStr::from_str(&escape(name.into()));
        match cell_type {
            CellType::Bool => {
                BooleanChunked::from_iter_options(name, cells.iter().map(|cell| cell.number().map(|_| cell.is_true())))
                    .into_column()
            }
            CellType::Int => {
                let whole = |cell: &Cell| {
                    if let Cell::Int(value) = cell { Some(*value) } else { cell.number().map(|value| value as i64) }
                };
                Int64Chunked::from_iter_options(name, cells.iter().map(whole)).into_column()
            }
            CellType::Float => Float64Chunked::from_iter_options(name, cells.iter().map(Cell::number)).into_column(),
            CellType::Text => {
                let texts = cells.iter().map(|cell| match cell {
                    Cell::Null => None,
                    Cell::Text(text) => Some(escape(text.as_str().into())),
                    other => Some(other.to_string().into()),
                });
                StringChunked::from_iter_options(name, texts).into_column()
            }
        }
    };
    DataFrame::new(table.height(), table.columns().map(column).collect())
}

/// The table in a frame that [`to_frame`] made.
pub fn from_frame(frame: &DataFrame) -> PolarsResult<Table> {
    let mut columns = vec![];
    for column in frame.columns() {
        let dtype = column.dtype();
        let cells = if dtype.is_bool() {
            column.bool()?.iter().map(Cell::from).collect()
        } else if dtype.is_integer() {
            column.cast(&DataType::Int64)?.i64()?.iter().map(|value| value.map_or(Cell::Null, Cell::Int)).collect()
        } else if dtype.is_primitive_numeric() {
            let cell = |value: Option<f64>| value.filter(|value| !value.is_nan()).map_or(Cell::Null, Cell::Float);
            column.cast(&DataType::Float64)?.f64()?.iter().map(cell).collect()
        } else {
            let texts = column.cast(&DataType::String)?;
            let mut shared: HashMap<&str, Cell> = HashMap::new();
            let mut cell = |text| shared.entry(text).or_insert_with(|| Cell::from(text)).clone();
            texts.str()?.iter().map(|text| text.map_or(Cell::Null, &mut cell)).collect()
        };
        columns.push((column.name().to_string(), None, cells));
    }
    Ok(Table::from_columns(columns))
}
