//! The times of rows.

use autoassoc_api::{Error, Result};

use super::column::Kind;
use super::dates::{DATES, is_date, moment};
use super::sheet::Sheet;

/// The time of every row by the given column; NaN where it is missing.
pub fn all_times(sheet: &Sheet, column: usize) -> Result<Vec<f64>> {
    let timed: Vec<usize> = (0..sheet.lines.len()).filter(|&row| !sheet.columns[column].is_missing(row)).collect();
    times_by_row(sheet, column, &timed)
}

/// The times of the `used` rows, and those of the `others`, which are NaN where a cell is no time.
pub fn times_beside(sheet: &Sheet, column: usize, used: &[usize], others: &[usize]) -> Result<(Vec<f64>, Vec<f64>)> {
    let cells = &sheet.columns[column];
    let has_numbers = used.iter().all(|&row| !cells.numbers[row].is_nan());
    let is_time = |&&row: &&usize| {
        if has_numbers { !cells.numbers[row].is_nan() } else { cells.text(row).is_some_and(|text| is_date(&text)) }
    };
    let mut timed: Vec<usize> = used.iter().chain(others.iter().filter(is_time)).copied().collect();
    timed.sort();
    let by_row = times_by_row(sheet, column, &timed)?;
    let of_rows = |rows: &[usize]| rows.iter().map(|&row| by_row[row]).collect();
    Ok((of_rows(used), of_rows(others)))
}

/// The earliest of the `times` of those `rows` as a date, unless the column holds plain numbers.
pub fn first_date(sheet: &Sheet, column: usize, rows: &[usize], times: &[f64]) -> Option<String> {
    /// An array's clock is of the same kind as a typed file's dates, and counts less far.
    const LEAST_SECONDS: f64 = 1e8;
    let (column, first) = (&sheet.columns[column], *chronology(times).first()?);
    let written = column.text(rows[first]).filter(|text| text.parse::<f64>().is_err());
    let is_typed = column.kind == Kind::Times && times[first].abs() >= LEAST_SECONDS;
    let typed = chrono::DateTime::from_timestamp(times[first] as i64, 0).filter(|_| is_typed);
    written.or(typed.map(|moment| moment.naive_utc().to_string()))
}

/// A time for every row of the sheet, which is NaN for all but the `timed` ones.
fn times_by_row(sheet: &Sheet, column: usize, timed: &[usize]) -> Result<Vec<f64>> {
    let mut by_row = vec![f64::NAN; sheet.lines.len()];
    for (&row, time) in timed.iter().zip(times(sheet, column, timed)?) {
        by_row[row] = time;
    }
    Ok(by_row)
}

/// The time of each of these rows by the given column: its numbers, or for dates their seconds.
fn times(sheet: &Sheet, column: usize, rows: &[usize]) -> Result<Vec<f64>> {
    let column = &sheet.columns[column];
    if rows.iter().all(|&row| !column.numbers[row].is_nan()) {
        return Ok(rows.iter().map(|&row| column.numbers[row]).collect());
    }
    let texts: Vec<String> = rows.iter().map(|&row| column.text(row).unwrap_or_default()).collect();
    let seconds =
        |text: &String, format| moment(text, format).map(|moment| moment.and_utc().timestamp_micros() as f64 / 1e6);
    let mut readings: Vec<Vec<f64>> =
        DATES.iter().filter_map(|format| texts.iter().map(|text| seconds(text, format)).collect()).collect();
    // Of day-first and month-first, the one that the file is in order by is the one that was meant; of two, the denser.
    let is_in_order = |times: &[f64]| times.is_sorted() || times.iter().rev().is_sorted();
    let span = |times: &[f64]| (times[times.len() - 1] - times[0]).abs();
    readings.sort_by(|first, second| {
        is_in_order(second).cmp(&is_in_order(first)).then(span(first).total_cmp(&span(second)))
    });
    let name = &column.name;
    let Some((first, others)) = readings.split_first() else {
        let stray = texts.iter().position(|text| !is_date(text));
        let cause = stray.map_or("its dates are in more than one format".into(), |i| {
            format!("{}: `{}` is not a date", sheet.place(rows[i]), texts[i])
        });
        return Err(Error::setting(
            "time",
            format!("the time column `{name}`: {cause}; correct it, or `exclude` the column"),
        ));
    };
    if !is_in_order(first) && others.iter().any(|other| chronology(other) != chronology(first)) {
        let fix = "write them as 2024-01-31, or `exclude` the column";
        return Err(Error::setting("time", format!("the dates in `{name}` could be day first or month first; {fix}")));
    }
    Ok(readings.swap_remove(0))
}

/// The positions of the `times`, from the earliest to the latest. Equal ones keep their order.
pub fn chronology(times: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&first, &second| times[first].total_cmp(&times[second]));
    order
}
