//! Whether a first row of numbers is a row of names, such as pandas' 0, 1, 2 or a spectrum's wavelengths.

use std::collections::HashSet;

use autoassoc_api::{Error, Result};
use csv::StringRecord;

/// Judges the `first` record by its `numeric` columns, against the `rest`. A case of doubt is an error.
pub fn holds_numeric_names(first: &StringRecord, rest: &[&StringRecord], numeric: &[usize]) -> Result<bool> {
    let numbers = |record: &StringRecord| -> Vec<f64> {
        numeric.iter().filter_map(|&column| record.get(column)?.trim().replace(',', ".").parse().ok()).collect()
    };
    let (values, mut others): (_, Vec<_>) = (numbers(first), rest.iter().map(|record| numbers(record)).collect());
    // An order in the first row says nothing where the rows of data have one too.
    let order_is_rare = 4 * others.iter().filter(|row| is_ordered(row)).count() < others.len();
    let has_fractions = others.iter().flatten().any(|value| value.fract() != 0.0);
    let is_plain_start = values.len() <= 3 && starts_a_series(&values, &others);
    if counts_from_zero(first) && !is_plain_start && (has_fractions || values.len() >= 4 && order_is_rare) {
        return Ok(true);
    }
    let is_series = values.len() >= 5 && is_ordered(&values) && order_is_rare;
    if is_series && is_evenly_spaced(&values) {
        return Ok(true);
    }

    others.retain(|row| row.len() == values.len());
    let is_beyond_chance = values.len() >= 8 || values.len() >= 6 && !others.iter().any(|row| is_ordered(row));
    if is_series && is_beyond_chance || stands_apart(&values, &others) {
        let cause = "the first row's numbers are unlike the others, so they could be names such as wavelengths or days";
        return Err(Error::setting(
            "header",
            format!(
                "{cause}. Add --header true if the first row holds names, or --header false if it holds data. In an \
                 experiment file, write header = true or header = false under [[dataset]]"
            ),
        ));
    }
    Ok(false)
}

/// As pandas names columns, after the empty name of its index.
fn counts_from_zero(record: &StringRecord) -> bool {
    let mut names = record.iter().skip_while(|text| text.is_empty()).enumerate();
    record.len() >= 2 && names.all(|(position, text)| text.trim() == position.to_string())
}

/// Whether some column rises from its value in the `first` row by a usual step, as x does in a table of cos x.
fn starts_a_series(first: &[f64], others: &[Vec<f64>]) -> bool {
    const LEAST_ROWS: usize = 5;
    let continues = |column: usize| {
        let later = others.iter().filter(|row| row.len() == first.len()).map(|row| row[column]);
        let values: Vec<f64> = std::iter::once(first[column]).chain(later).take(2 * LEAST_ROWS).collect();
        let steps: Vec<f64> = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        steps.len() >= LEAST_ROWS && is_ordered(&values) && steps[1..].iter().any(|step| steps[0] <= 2.0 * step)
    };
    (0..first.len()).any(continues)
}

fn is_ordered(values: &[f64]) -> bool {
    values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b)
}

fn is_evenly_spaced(values: &[f64]) -> bool {
    let step = values[1] - values[0];
    values.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 1e-6 * step.abs())
}

/// Whether distinct numbers are each whole above a column of fractions, or are whole or in order and each far from its
/// column.
fn stands_apart(first: &[f64], others: &[Vec<f64>]) -> bool {
    const LEAST_ROWS: usize = 4;
    let distinct: HashSet<u64> = first.iter().map(|value| value.to_bits()).collect();
    if first.len() < 2 || others.len() < LEAST_ROWS || distinct.len() < first.len() {
        return false;
    }
    let column = |index: usize| others.iter().map(move |row| row[index]);
    let has_fractions = |index| 5 * column(index).filter(|value| value.fract() != 0.0).count() >= 4 * others.len();
    let is_far = |index: usize| {
        let least = column(index).fold(f64::INFINITY, f64::min);
        let greatest = column(index).fold(f64::NEG_INFINITY, f64::max);
        (least - first[index]).max(first[index] - greatest) > greatest - least
    };
    let is_whole = first.iter().all(|value| value.fract() == 0.0);
    is_whole && (0..first.len()).all(has_fractions) || (is_whole || is_ordered(first)) && (0..first.len()).all(is_far)
}
