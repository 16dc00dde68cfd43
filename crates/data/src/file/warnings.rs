//! Features that look like something else.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::read::{Column, Kind, Numbers, Sheet, abridged};

const CLASS_NAMES: [&str; 9] =
    ["label", "labels", "class", "classes", "target", "targets", "category", "outcome", "cls"];
/// Names that a class has as often as a measurement, so that its values must look like one too.
const LIKELY_CLASS_NAMES: [&str; 14] = [
    "y",
    "anomaly",
    "anomalies",
    "outlier",
    "fault",
    "attack",
    "changepoint",
    "diagnosis",
    "species",
    "type",
    "status",
    "state",
    "group",
    "cluster",
];
const TIME_NAMES: [&str; 8] = ["time", "timestamp", "date", "datetime", "day", "week", "year", "epoch"];
const MOST_CLASSES: usize = 20;

/// A warning for a feature that nobody asked for, and that looks like an identifier, a class or a time.
///
/// `end` is its position, if that is the first or the last, and `argument` how an option gives it.
pub fn misuse(column: &Column, end: Option<usize>, argument: &str, has_label: bool) -> Option<String> {
    let (name, for_class) = (&column.name, if has_label { "exclude" } else { "label" });
    if column.kind == Kind::Booleans {
        return Some(format!(
            "`{name}` is true or false, and is used as a feature of 1 and 0; if it is a class, give --{for_class} \
             {argument}"
        ));
    }
    if column.is_called(&TIME_NAMES) && column.numbers.is_sorted() && column.numbers.first() < column.numbers.last() {
        return Some(format!(
            "`{name}` is used as a feature, but looks like a time; \
             the option `time` (--time {argument}) splits the rows by it"
        ));
    }
    let (is_called_identifier, is_called_class) = (column.is_called_identifier(), column.is_called(&CLASS_NAMES));
    let may_be_class = end.is_some() || column.is_called(&LIKELY_CLASS_NAMES);
    if !(may_be_class || is_called_identifier || is_called_class) {
        return None;
    }
    let (distinct, count) = (column.distinct_integers()?, column.count_numbers());
    let (looks_like, option) = if is_called_identifier || end == Some(0) && count >= 20 && distinct * 10 >= count * 9 {
        ("an identifier", "exclude")
    } else if is_called_class || (2..=MOST_CLASSES).contains(&distinct) && count >= 5 * distinct {
        ("a class", for_class)
    } else {
        return None;
    };
    Some(format!(
        "`{name}` is used as a feature, but looks like {looks_like}; the option `{option}` (--{option} {argument}) takes \
         it out"
    ))
}

/// A warning for the features that never fall, as an irregular clock does not. A sorted measurement does not either.
pub fn rising(sheet: &Sheet, features: &[usize]) -> Option<String> {
    const LEAST_RISES: usize = 10;
    let never_falls = |column: &&Column| {
        column.numbers.is_sorted()
            && column.numbers.windows(2).filter(|pair| pair[0] < pair[1]).count() >= LEAST_RISES
            && !column.is_called(&TIME_NAMES)
    };
    let columns = features
        .iter()
        .map(|&index| &sheet.columns[index])
        .filter(|column| column.kind != Kind::Cell)
        .filter(never_falls);
    let names: Vec<String> = columns.map(|column| format!("`{}`", column.name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "used as a feature, though it never falls: {}. Later values of a clock or a counter lie outside the \
             training range, so give such a column as --time or --exclude",
            abridged(&names)
        )
    })
}

/// A warning for each number that looks like a code for a missing value in some of these columns.
pub fn codes(sheet: &Sheet, features: &[usize]) -> Vec<String> {
    let suspects: Vec<Option<String>> =
        features.par_iter().map(|&index| suspect(&sheet.columns[index].numbers)).collect();
    let mut columns: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (&index, code) in features.iter().zip(suspects) {
        if let Some(code) = code {
            columns.entry(code).or_default().push(format!("`{}`", sheet.columns[index].name));
        }
    }
    let warning = |(code, names): (String, Vec<String>)| {
        format!(
            "{code} is used as a number, but looks like a code for a missing value, in {}; \
             the option `missing_values` (--missing-values={code}) takes it out",
            abridged(&names)
        )
    };
    columns.into_iter().map(warning).collect()
}

/// A number of nines, a repeated or a huge one, that lies further from the column's other values than they are spread.
fn suspect(numbers: &Numbers) -> Option<String> {
    /// As netCDF's fill value is.
    const HUGE: f64 = 1e30;
    let written = |code: f64| match code as f32 {
        _ if code.abs() >= HUGE => format!("{code:e}"),
        single if f64::from(single) == code && code.fract() != 0.0 => single.to_string(),
        _ => code.to_string(),
    };
    let range = |left_out: f64| {
        let others = numbers.iter().filter(|&&number| number != left_out);
        others.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, greatest), &number| {
            (if number < least { number } else { least }, if number > greatest { number } else { greatest })
        })
    };
    let extent = numbers.extent();
    let is_code = |&end: &f64| {
        let is_nines = end.abs() >= 99.0 && written(end.abs()).bytes().all(|digit| b"9.".contains(&digit));
        if !is_nines && (end.fract() != 0.0 || end == 0.0) {
            return false;
        }
        // A count that is mostly small has repeated large values too, so those must be negative.
        let is_repeated = || end < 0.0 && numbers.iter().filter(|&&number| number == end).count() > 1;
        let (low, high) = range(end);
        let is_huge = end.abs() >= HUGE && low.abs().max(high.abs()) < HUGE.sqrt();
        low < high && (low - end).max(end - high) > high - low && (is_nines || is_huge || is_repeated())
    };
    [extent.least, extent.greatest].into_iter().find(is_code).map(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_stands_apart_and_is_of_nines_or_repeated() {
        let with = |extra: &[f64]| suspect(&[&[19.5, 20.0, 21.5, f64::NAN], extra].concat().into());
        let codes = [&[9999.0][..], &[-200.0, -200.0], &[9.96921e36], &[f64::from(-9999.99_f32)]]
            .map(|extra| with(extra).unwrap());
        assert_eq!(codes, ["9999", "-200", "9.96921e36", "-9999.99"]);
        assert!(
            [&[-200.0][..], &[0.0, 0.0], &[-200.5, -200.5], &[99.0, 80.0]].iter().all(|extra| with(extra).is_none())
        );
    }
}
