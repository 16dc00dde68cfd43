//! Columns of dates, which put rows in order.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

pub const DATES: [&str; 12] = [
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
pub fn moment(text: &str, format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
    // %Y takes any number of digits, but a year below 1000 is a day or a month.
    if chrono::Datelike::year(&date) < 1000 {
        return None;
    }
    let rest = rest.trim_start_matches(['T', ' ', '_']).trim_end_matches(" UTC");
    let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
    let zoned = |time: &str| DateTime::parse_from_str(&format!("{date} {rest}"), &format!("%Y-%m-%d {time}%#z")).ok();
    let with_zone = || TIMES.into_iter().find_map(zoned).map(|moment| moment.naive_utc());
    time.or(rest.is_empty().then_some(NaiveTime::MIN)).map(|time| date.and_time(time)).or_else(with_zone)
}

pub fn is_date(text: &str) -> bool {
    text.len() >= 6 && DATES.iter().any(|format| moment(text, format).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_taken_into_the_moment_and_a_number_is_no_date() {
        let read = |text| moment(text, "%Y-%m-%d").unwrap();
        for zoned in [
            "2024-03-01T01:30:00+02:00",
            "2024-03-01 01:30:00+02",
            "2024-03-01T01:30:00.000+0200",
            "2024-02-29T23:30:00Z",
        ] {
            assert_eq!(read(zoned), read("2024-02-29 23:30"));
        }
        assert!(is_date("31/01/2024") && !is_date("31/31/2024") && !is_date("1234.56"));
    }
}
