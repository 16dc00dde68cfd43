//! Spreadsheets. A cell that has a type keeps it, and one of text is read as in a text file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{Error, Result, unknown};
use calamine::{Data, DataType as _, Range, Reader as _};
use chrono::{NaiveDate, NaiveDateTime};
use csv::StringRecord;

use super::column::{Column, Kind};
use super::dialect::Decimal;
use super::format::Format;
use super::heading::{self, Heading};
use super::limits::admit;
use super::number::is_number;
use super::reader::Reader;
use super::sheet::Sheet;
use super::text::{Row, Source};

pub fn open(path: &Path, format: &Format) -> Result<Reader> {
    let unreadable = |cause| Error::input(format!("it is not a whole workbook ({cause}); unpack a zip archive first"));
    let mut workbook = calamine::open_workbook_auto(path).map_err(unreadable)?;
    let names = workbook.sheet_names();
    if let Some(name) = format.sheet.as_ref().filter(|name| !names.contains(name)) {
        return Err(Error::setting("sheet", unknown("sheet", name, names.iter().map(String::as_str))));
    }
    let is_wanted = |sheet: &&calamine::Sheet| match &format.sheet {
        Some(wanted) => *wanted == sheet.name,
        None => sheet.visible == calamine::SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet,
    };
    let wanted: Vec<String> =
        workbook.sheets_metadata().iter().filter(is_wanted).map(|sheet| sheet.name.clone()).collect();
    let mut sheets = vec![];
    for name in wanted {
        let range = workbook.worksheet_range(&name).map_err(unreadable)?;
        sheets.extend(range.used_cells().next().is_some().then_some((name, range)));
    }
    // A sheet of notes is no rival to a sheet of numbers.
    let has_numbers =
        |range: &Range<Data>| range.used_cells().filter(|(.., cell)| is_number(&cell.to_string())).nth(9).is_some();
    if sheets.iter().any(|(_, range)| has_numbers(range)) {
        sheets.retain(|(_, range)| has_numbers(range));
    }
    if sheets.len() > 1 {
        let names: Vec<_> = sheets.iter().map(|(name, _)| format!("`{name}`")).collect();
        return Err(Error::setting(
            "sheet",
            format!("several sheets hold data; set `sheet` to one of {}", names.join(", ")),
        ));
    }
    let (name, mut range) = sheets.pop().ok_or_else(|| Error::input("it is empty"))?;
    let height = range.height();
    admit(height, range.width())?;
    let merged = match &mut workbook {
        calamine::Sheets::Xlsx(workbook) => workbook.merge_cells_by_sheet_name(&name).map_err(Error::input)?,
        calamine::Sheets::Xlsb(workbook) => workbook.merge_cells_by_sheet_name(&name).map_err(Error::input)?,
        calamine::Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(&name).map_err(Error::input)?,
        _ => vec![],
    };
    // Only downwards, since what is merged across is a title.
    let last_row = range.end().map_or(0, |(row, _)| row);
    for calamine::Dimensions { start: (top, column), end: (bottom, _) } in merged {
        let Some(value) = range.get_value((top, column)).cloned() else { continue };
        (top + 1..=bottom.min(last_row)).for_each(|row| range.set_value((row, column), value.clone()));
    }
    let (top, left) = range.start().map_or((0, 0), |(row, column)| (row as usize, column as usize));
    let is_kept = |row: &usize| top + row >= format.skip_rows;
    let mut rows: Vec<usize> = (0..height).filter(is_kept).collect();
    let mut columns: Vec<usize> = (0..range.width()).collect();
    if format.transpose {
        rows.retain(|&row| range[row].iter().any(|cell| *cell != Data::Empty));
        std::mem::swap(&mut rows, &mut columns);
    }
    let first_line = 1 + if format.transpose { left } else { top };
    let grid = Arc::new(Grid { range, rows, columns, first_line, is_transposed: format.transpose });
    let mut reader = grid.reader(format)?;
    reader.notes.insert(0, format!("read the sheet `{name}`"));
    Ok(reader)
}

/// The cells of a sheet that are read, with a row for each pattern.
struct Grid {
    range: Range<Data>,
    /// Their places in the range, whose columns the rows are if it is transposed.
    rows: Vec<usize>,
    columns: Vec<usize>,
    /// The number in the sheet of the range's first row, or column.
    first_line: usize,
    is_transposed: bool,
}

impl Grid {
    fn cells(&self, row: usize) -> impl Iterator<Item = &Data> {
        self.columns
            .iter()
            .map(move |&column| &self.range[if self.is_transposed { (column, row) } else { (row, column) }])
    }

    fn is_blank(&self, row: usize) -> bool {
        self.cells(row).all(|cell| *cell == Data::Empty || cell.get_string().is_some_and(|text| text.trim().is_empty()))
    }

    /// The heading is found as in a text file, from how the first rows would be written.
    fn reader(self: Arc<Self>, format: &Format) -> Result<Reader> {
        let grid = self.clone();
        let written = move |row: usize| Ok((grid.first_line + row, grid.cells(row).map(text).collect()));
        let mut source: Source = Box::new(self.rows.clone().into_iter().map(written));
        let given = heading::given_rows(&mut source, format)?;
        source = Box::new(source.filter(|row| !row.as_ref().is_ok_and(|(_, record)| heading::is_blank(record))));
        let Heading { names, width, sample, notes } = heading::read(&mut source, given, format.header)?;

        // Only the cells that are text can have a decimal mark.
        let texts = |(line, _): &Row| {
            self.cells(line - self.first_line).map(|cell| cell.get_string().unwrap_or_default()).collect()
        };
        let texts: Vec<StringRecord> = sample.iter().map(texts).collect();
        let decimal = Decimal::of(format.decimal.as_deref(), &texts.iter().collect::<Vec<_>>())?;
        let first_row = sample.first().map_or(usize::MAX, |(line, _)| line - self.first_line);
        let read = move |keeps_spelling: &[bool]| Ok(self.sheet(first_row, decimal, keeps_spelling));
        let mut reader = Reader::deferred_or_unnamed(names, width, Box::new(read))?;
        reader.notes = notes;
        Ok(reader)
    }

    fn sheet(&self, first_row: usize, decimal: Decimal, keeps_spelling: &[bool]) -> Sheet {
        let mut rows: Vec<usize> = self.rows.iter().copied().filter(|&row| row >= first_row).collect();
        rows.retain(|&row| !self.is_blank(row));
        // A date among numbers is one that a spreadsheet made of a number, and must be refused.
        let mut balances = vec![0_i64; self.columns.len()];
        for &row in &rows {
            for (balance, cell) in balances.iter_mut().zip(self.cells(row)).filter(|(_, cell)| **cell != Data::Empty) {
                *balance += if moment(cell).is_some() { 1 } else { -1 };
            }
        }
        let of_kind = |&balance: &i64| Column::default().of_kind(if balance > 0 { Kind::Times } else { Kind::Plain });
        let mut columns: Vec<Column> = balances.iter().map(of_kind).collect();
        for &row in &rows {
            for ((column, cell), &keeps_spelling) in columns.iter_mut().zip(self.cells(row)).zip(keeps_spelling) {
                match (number(cell), moment(cell)) {
                    (Some(number), _) if column.kind != Kind::Times => column.push_typed(number, None),
                    (_, Some(moment)) if column.kind == Kind::Times => {
                        column.push_typed(moment.and_utc().timestamp_millis() as f64 / 1e3, Some(&text(cell)));
                    }
                    (Some(_), _) => column.push_typed(f64::NAN, Some(&text(cell))),
                    _ => column.push(&text(cell), decimal, keeps_spelling),
                }
            }
        }
        let span = rows.last().map_or(0, |last| last + 1 - first_row);
        let empty_rows = if self.is_transposed { 0 } else { span - rows.len() };
        Sheet { lines: rows.iter().map(|row| self.first_line + row).collect(), empty_rows, ..Sheet::of(columns) }
    }
}

/// A duration or a time of day is its seconds, of which Excel keeps thousandths.
fn number(cell: &Data) -> Option<f64> {
    match cell {
        Data::Float(number) => Some(*number).filter(|number| number.is_finite()),
        Data::Int(number) => Some(*number as f64),
        Data::DateTime(span) if span.is_duration() || span.as_f64() < 1.0 => {
            Some((span.as_f64() * 86_400_000.0).round() / 1000.0)
        }
        _ => None,
    }
}

fn moment(cell: &Data) -> Option<NaiveDateTime> {
    let Data::DateTime(moment) = cell else { return None };
    let (year, month, day, hour, minute, second, milliseconds) = moment.to_ymd_hms_milli();
    let date = NaiveDate::from_ymd_opt(year.into(), month.into(), day.into()).filter(|_| number(cell).is_none())?;
    date.and_hms_milli_opt(hour.into(), minute.into(), second.into(), milliseconds.into())
}

fn text(cell: &Data) -> String {
    match (number(cell), moment(cell)) {
        (Some(number), _) => number.to_string(),
        (_, Some(moment)) => moment.to_string(),
        _ => cell.to_string(),
    }
}
