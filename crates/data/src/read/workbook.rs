//! Spreadsheets, whose cells go the same way as a text file's.

use std::path::Path;

use autoassoc_api::{Error, Result, unknown};
use calamine::{Data, Reader as _};
use csv::StringRecord;

use super::number::is_number;
use super::{Format, Reader, admit};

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
    let has_numbers = |range: &calamine::Range<Data>| {
        range.used_cells().filter(|(.., cell)| is_number(&cell.to_string())).nth(9).is_some()
    };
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
    let first_row = range.start().map_or(0, |(row, _)| row as usize) + 1;
    let record = move |row: usize| Ok((first_row + row, range[row].iter().map(text).collect::<StringRecord>()));

    Reader::from_records(Box::new((0..height).map(record)), format, vec![], vec![format!("read the sheet `{name}`")])
}

fn text(cell: &Data) -> String {
    match cell {
        // A time without a day is a duration too. Excel keeps milliseconds.
        Data::DateTime(span) if span.is_duration() || span.as_f64() < 1.0 => {
            ((span.as_f64() * 86_400_000.0).round() / 1000.0).to_string()
        }
        Data::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milliseconds) = moment.to_ymd_hms_milli();
            let fraction = if milliseconds > 0 { format!(".{milliseconds:03}") } else { String::new() };
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
        }
        other => other.to_string(),
    }
}
