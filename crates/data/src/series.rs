//! The order of rows in time, and where a series of them breaks. Training and `apply` both go by this.

use std::collections::HashMap;
use std::hash::Hash;

/// Numbers each series in the order in which it first appears.
pub struct SeriesNumbers<Key>(HashMap<Key, usize>);

impl<Key> Default for SeriesNumbers<Key> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Key: Hash + Eq> SeriesNumbers<Key> {
    /// The number of the series whose columns have these values.
    pub fn of(&mut self, key: Key) -> usize {
        let next = self.0.len();
        *self.0.entry(key).or_insert(next)
    }
}

/// The positions of some rows from the earliest to the latest, given each one's series and time.
///
/// Rows of one time keep their order. A row whose time is NaN lies between its neighbours in its series.
pub fn time_order(series: &[usize], times: &[f64]) -> Vec<usize> {
    let before = nearest_times(series, times, 0..times.len());
    let after = nearest_times(series, times, (0..times.len()).rev());
    // `min` and `max` pass over a NaN, so that one neighbour is enough.
    let between = |(before, after): (f64, f64)| 0.5 * before.min(after) + 0.5 * before.max(after);
    crate::read::chronology(&before.into_iter().zip(after).map(between).collect::<Vec<f64>>())
}

/// For each of the `rows`, its own time or else the last one that its series had.
fn nearest_times(series: &[usize], times: &[f64], rows: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut latest = vec![f64::NAN; series.iter().max().map_or(0, |last| last + 1)];
    let mut nearest = vec![f64::NAN; times.len()];
    for row in rows {
        if !times[row].is_nan() {
            latest[series[row]] = times[row];
        }
        nearest[row] = latest[series[row]];
    }
    nearest
}

/// Follows rows in their order in time, and says which of them go on from the row before in their series.
pub struct Continuity {
    longest_step: Option<f64>,
    /// The time of each series' latest row, unless that row could not be used.
    latest: Vec<Option<f64>>,
}

impl Continuity {
    /// A step of more than `longest_step` is a pause.
    pub fn new(longest_step: Option<f64>) -> Self {
        Self { longest_step, latest: vec![] }
    }

    /// Takes in the next row. A pause breaks its series, and so does a row that is not usable. No other series breaks.
    pub fn continues(&mut self, series: usize, time: f64, is_usable: bool) -> bool {
        self.latest.resize(self.latest.len().max(series + 1), None);
        let before = std::mem::replace(&mut self.latest[series], is_usable.then_some(time));
        let is_near = |before: f64| self.longest_step.is_none_or(|longest| time - before <= longest);
        is_usable && before.is_some_and(is_near)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_without_a_time_stays_between_its_own_neighbours() {
        assert_eq!(time_order(&[0, 1, 0, 0, 1], &[9.0, 1.0, f64::NAN, 7.0, 2.0]), [1, 4, 3, 2, 0]);
    }

    #[test]
    fn a_gap_or_a_pause_breaks_its_own_series_alone() {
        let rows = [(0, 0.0, true), (1, 0.0, true), (0, 1.0, false), (1, 1.0, true), (0, 2.0, true), (1, 9.0, true)];
        let mut continuity = Continuity::new(Some(5.0));
        let continued = rows.map(|(series, time, is_usable)| continuity.continues(series, time, is_usable));
        assert_eq!(continued, [false, false, false, true, false, false]);
    }
}
