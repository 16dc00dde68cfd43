//! The order of rows in time.

use autoassoc_api::{Error, Result};
use chrono::NaiveDateTime;

use crate::read::Sheet;
use crate::read::dates::{DATES, is_date, moment};

/// The positions within `rows`, from the earliest to the latest by the given column.
pub fn chronology(sheet: &Sheet, column: usize, rows: &[usize]) -> Result<Vec<usize>> {
    let column = &sheet.columns[column];
    let mut order: Vec<usize> = (0..rows.len()).collect();
    if rows.iter().all(|&row| !column.numbers[row].is_nan()) {
        order.sort_by(|&a, &b| column.numbers[rows[a]].total_cmp(&column.numbers[rows[b]]));
        return Ok(order);
    }
    let texts: Vec<String> = rows.iter().map(|&row| column.text(row).unwrap_or_default()).collect();
    let readings: Vec<Vec<NaiveDateTime>> =
        DATES.iter().filter_map(|format| texts.iter().map(|text| moment(text, format)).collect()).collect();
    // Of day-first and month-first, the one that the file is in order by is the one that was meant.
    if readings.iter().any(|moments| moments.is_sorted()) {
        return Ok(order);
    }
    let mut orders = readings.iter().map(|moments| {
        order.sort_by_key(|&position| (moments[position], position));
        order.clone()
    });
    let name = &column.name;
    let Some(first) = orders.next() else {
        let stray = texts.iter().position(|text| !is_date(text));
        let cause = stray.map_or("its dates are in more than one format".into(), |i| {
            format!("row {}: `{}` is not a date", sheet.lines[rows[i]], texts[i])
        });
        return Err(Error::setting(
            "time",
            format!("the time column `{name}`: {cause}; correct it, or `exclude` the column"),
        ));
    };
    if orders.any(|other| other != first) {
        let fix = "write them as 2024-01-31, or `exclude` the column";
        return Err(Error::setting("time", format!("the dates in `{name}` could be day first or month first; {fix}")));
    }
    Ok(first)
}
