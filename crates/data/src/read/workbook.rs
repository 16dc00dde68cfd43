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
    let mut sheets = vec![];
    for name in names.into_iter().filter(|name| format.sheet.as_ref().is_none_or(|wanted| wanted == name)) {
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
    let (name, range) = sheets.pop().ok_or_else(|| Error::input("it is empty"))?;
    let height = range.height();
    admit(height, range.width())?;
    let first_row = range.start().map_or(0, |(row, _)| row as usize) + 1;
    let record = move |row: usize| Ok((first_row + row, range[row].iter().map(text).collect::<StringRecord>()));

    Reader::from_records(Box::new((0..height).map(record)), format, vec![format!("read the sheet `{name}`")])
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(moment) if moment.is_datetime() => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        other => other.to_string(),
    }
}
