//! Columns that count the rows or tell the time.
//!
//! Later rows lie outside such a column's range, so a detector that reads it rejects them all, and a network that
//! reads it is told where in the file a row is.

use std::collections::BTreeMap;

use autoassoc_numerics::linalg::median;

use crate::read::{Column, Sheet};

/// More columns than this that rise evenly are a field that responds to an evenly stepped parameter.
const MOST_COUNTERS: usize = 5;
/// A step is usual if it is within this share of the median. A third of a sorted sample's steps are.
const JITTER: f64 = 0.5;
/// One step in this many may be unusual, as after a pause or a lost row, beyond the `LEAST_STEPS` that must not be.
const STEPS_FOR_AN_EXCEPTION: usize = 5;
const LEAST_STEPS: usize = 9;
/// A counter may start again this often. A column that does so more often is a coordinate or a phase.
const MOST_RESTARTS: usize = 3;
/// A clock may give this many rows each time, as for machines that are logged side by side.
const MOST_ROWS_A_TICK: usize = 10;

/// Those of the `candidates` that rise or fall by a nearly constant step, over all rows or within each value of one of
/// the `series` columns.
pub fn find(sheet: &Sheet, candidates: &[usize], series: &[usize]) -> Vec<usize> {
    let mut divisions = vec![vec![(0..sheet.lines.len()).collect()]];
    divisions.extend(series.iter().map(|&column| rows_by_value(&sheet.columns[column])));
    let is_counter =
        |&column: &usize| divisions.iter().any(|series| steps_evenly(&sheet.columns[column].numbers, series));
    let counters: Vec<usize> = candidates.iter().copied().filter(is_counter).take(MOST_COUNTERS + 1).collect();
    if counters.len() > MOST_COUNTERS { vec![] } else { counters }
}

fn rows_by_value(column: &Column) -> Vec<Vec<usize>> {
    let mut sets: BTreeMap<Option<String>, Vec<usize>> = BTreeMap::new();
    for row in 0..column.numbers.len() {
        sets.entry(column.text(row)).or_default().push(row);
    }
    sets.into_values().collect()
}

fn steps_evenly(numbers: &[f64], series: &[Vec<usize>]) -> bool {
    // Each change of value, and for how many rows the value before it stood.
    let mut ticks: Vec<(f64, usize)> = vec![];
    let (mut rises, mut falls) = (0, 0);
    for rows in series {
        let mut values = rows.iter().map(|&row| numbers[row]).filter(|value| !value.is_nan());
        let Some(mut last) = values.next() else { continue };
        let mut length = 1;
        for value in values {
            if value == last {
                length += 1;
                continue;
            }
            rises += usize::from(value > last);
            falls += usize::from(value < last);
            if rises.min(falls) > MOST_RESTARTS {
                return false;
            }
            ticks.push((value - last, length));
            (last, length) = (value, 1);
        }
    }
    if ticks.len() < LEAST_STEPS {
        return false;
    }

    let usual = |values: Vec<f64>| median(&values).unwrap_or(0.0);
    let step = usual(ticks.iter().map(|(step, _)| *step).collect());
    let length = usual(ticks.iter().map(|(_, length)| *length as f64).collect()) as usize;
    let is_unusual = |tick: &&(f64, usize)| (tick.0 - step).abs() > JITTER * step.abs() || tick.1 != length;
    length <= MOST_ROWS_A_TICK
        && ticks.iter().filter(is_unusual).count() <= (ticks.len() - LEAST_STEPS) / STEPS_FOR_AN_EXCEPTION
}

#[cfg(test)]
mod tests {
    use autoassoc_api::random;

    use super::*;

    fn is_counter(values: impl Iterator<Item = f64>) -> bool {
        let numbers: Vec<f64> = values.collect();
        steps_evenly(&numbers, &[(0..numbers.len()).collect()])
    }

    #[test]
    fn jitter_pauses_restarts_and_shared_ticks_leave_a_clock_a_clock() {
        let noise = random::normals(&mut random::stream(0, "jitter"), 300);
        assert!(is_counter((0..300).map(|row| 1.7e12 + 4.0 * row as f64 + 0.5 * noise[row])));
        assert!(is_counter((0..300).map(|row| f64::from(row + 1000 * (row / 50)))));
        assert!(is_counter((0..300).map(|row| f64::from(row % 100))));
        assert!(is_counter((0..300).map(|row| f64::from(-(row / 3)))));
    }

    #[test]
    fn a_sorted_measurement_or_a_coordinate_is_no_counter() {
        for (seed, rows) in (0..40).zip([15, 40, 300, 3000].into_iter().cycle()) {
            let mut draws = random::normals(&mut random::stream(seed, "sorted"), rows);
            draws.sort_by(f64::total_cmp);
            let ages = draws.iter().map(|draw| (60.0 * autoassoc_numerics::statistics::normal_share(*draw)).round());
            assert!(!is_counter(ages) && !is_counter(draws.into_iter()), "seed {seed}");
        }
        assert!(!is_counter((0..900).map(|row| f64::from(row % 30))));
        assert!(!is_counter((0..900).map(|row| f64::from(row / 30))));
    }
}
