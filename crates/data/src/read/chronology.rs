//! The times of rows.

use autoassoc_api::{Error, Result};

use super::dates::{DATES, is_date, moment};
use super::sheet::Sheet;

/// The time of each of these rows by the given column: its numbers, or for dates their seconds.
pub fn times(sheet: &Sheet, column: usize, rows: &[usize]) -> Result<Vec<f64>> {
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
    let span = |times: &[f64]| (times[times.len() - 1] - times[0]).abs();
    readings
        .sort_by(|first, second| second.is_sorted().cmp(&first.is_sorted()).then(span(first).total_cmp(&span(second))));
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
    if !first.is_sorted() && others.iter().any(|other| chronology(other) != chronology(first)) {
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
