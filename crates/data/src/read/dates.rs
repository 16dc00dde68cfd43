//! Columns of dates, which put rows in order.

use autoassoc_api::{Error, Result};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use super::Sheet;

const DATES: [&str; 12] = [
    "%Y-%m-%d",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%Y/%m/%d",
    "%d.%m.%y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%b %d, %Y",
];
const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// The moment that `text` names, if its date is in `format`.
fn moment(text: &str, format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
    // %Y takes any number of digits, but a year below 1000 is a day or a month.
    if chrono::Datelike::year(&date) < 1000 {
        return None;
    }
    let rest = rest.trim_start_matches(['T', ' ']).trim_end_matches(" UTC");
    let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
    let with_zone = || DateTime::parse_from_rfc3339(text).ok().map(|moment| moment.naive_utc());
    time.or(rest.is_empty().then_some(NaiveTime::MIN)).map(|time| date.and_time(time)).or_else(with_zone)
}

pub fn is_date(text: &str) -> bool {
    text.len() >= 6 && DATES.iter().any(|format| moment(text, format).is_some())
}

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
