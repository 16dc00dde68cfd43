//! Inputs that are made of consecutive rows.

use autoassoc_api::Dataset;

use crate::series::{Continuity, SeriesNumbers, time_order};
use crate::split::{Partition, Role};

/// A step of more than this many usual ones is a pause. Weekends and jitter are less.
const PAUSE: f64 = 10.0;

/// Which rows follow one another within one series and one role.
pub struct Windows {
    pub length: usize,
    /// `None` without times.
    pub longest_step: Option<f64>,
    /// Whether a third of the steps within a series take no time.
    pub shares_times: bool,
    /// Each row's predecessor, and how many rows lead up to it without a break.
    links: Vec<(usize, usize)>,
}

/// One of a file's rows.
#[derive(Clone, Copy)]
struct Sample {
    /// Its place in the dataset; `None` if it was left out when the file was read.
    row: Option<usize>,
    series: usize,
    time: f64,
}

impl Windows {
    /// Rows are in one series if they agree in all of the `keys`, which are columns. A change of role breaks it too.
    pub fn new(length: usize, dataset: &Dataset, partition: &Partition, keys: &[&String]) -> Self {
        let roles = partition.roles(dataset.features.nrows());
        let role = |sample: &Sample| roles[sample.row?];
        let samples = samples_in_order(dataset, keys);
        let mut latest = vec![None; samples.len()];
        let mut pair = |sample: Sample| (latest[sample.series].replace(sample), sample);
        let pairs: Vec<(Option<Sample>, Sample)> = samples.into_iter().map(&mut pair).collect();

        let training =
            pairs.iter().filter(|(_, sample)| role(sample) == Some(Role::Train) && !dataset.times.is_empty());
        let mut steps: Vec<f64> = training.filter_map(|(before, sample)| Some(sample.time - (*before)?.time)).collect();
        steps.retain(|step| !step.is_nan());
        let all_steps = steps.len();
        steps.retain(|&step| step > 0.0);
        steps.sort_by(f64::total_cmp);
        let longest_step = steps.get(steps.len() / 2).map(|usual| PAUSE * usual);

        let (mut continuity, mut links) = (Continuity::new(longest_step), vec![(0, 0); roles.len()]);
        for (before, sample) in pairs {
            let continues = continuity.continues(sample.series, sample.time, role(&sample).is_some());
            let before = before.filter(|before| continues && role(before) == role(&sample));
            if let (Some(before), Some(row)) = (before.and_then(|before| before.row), sample.row) {
                links[row] = (before, links[before].1 + 1);
            }
        }
        Self { length, longest_step, shares_times: 3 * steps.len() < 2 * all_steps, links }
    }

    /// Whether a whole window ends at that row.
    pub fn ends_at(&self, row: usize) -> bool {
        self.links[row].1 + 1 >= self.length
    }

    /// The row before each of these.
    pub fn earlier(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.links[row].0).collect()
    }
}

/// The file's rows, with those that were left out, from the earliest to the latest.
fn samples_in_order(dataset: &Dataset, keys: &[&String]) -> Vec<Sample> {
    let left_out = &dataset.left_out;
    // A test file's times may start again, so its rows are series of their own.
    let file = dataset.given_split.as_ref().filter(|_| dataset.has_test_file);
    let keys: Vec<&String> = keys.iter().copied().chain(file).collect();
    let times = if dataset.times.is_empty() { ranks(dataset) } else { dataset.times.clone() };

    let (mut samples, mut numbers, mut next_left_out) = (vec![], SeriesNumbers::default(), 0);
    // The end comes last, for the rows that were left out after the last one that was kept.
    for (row, time) in times.into_iter().map(Some).chain([None]).enumerate() {
        while left_out.positions.get(next_left_out) == Some(&row) {
            let key: Vec<_> =
                keys.iter().map(|key| left_out.columns.get(*key).map(|all| &all[next_left_out])).collect();
            let time = left_out.times.get(next_left_out).copied().unwrap_or(f64::NAN);
            samples.push(Sample { row: None, series: numbers.of(key), time });
            next_left_out += 1;
        }
        if let Some(time) = time {
            let key: Vec<_> = keys.iter().map(|key| Some(&dataset.columns[*key][row])).collect();
            samples.push(Sample { row: Some(row), series: numbers.of(key), time });
        }
    }
    if dataset.chronology.is_none() {
        return samples;
    }
    let (series, times): (Vec<usize>, Vec<f64>) = samples.iter().map(|sample| (sample.series, sample.time)).unzip();
    time_order(&series, &times).into_iter().map(|position| samples[position]).collect()
}

/// Each row's place in time, for rows whose order is all that is known.
fn ranks(dataset: &Dataset) -> Vec<f64> {
    let mut ranks = vec![0.0; dataset.features.nrows()];
    for (rank, &row) in dataset.chronology.iter().flatten().enumerate() {
        ranks[row] = rank as f64;
    }
    ranks
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{LeftOut, Matrix};

    use super::*;

    #[test]
    fn no_window_crosses_a_split_a_series_or_a_row_that_its_series_lost() {
        let column = |letters: &str| [("m".to_owned(), letters.chars().map(String::from).collect())].into();
        // The rows that are left out are an `a` before row 6, and a `b` before row 5.
        let left_out = LeftOut { positions: vec![5, 6], times: vec![], columns: column("ba") };
        let dataset = Dataset { columns: column("ababaaaaaa"), left_out, ..Dataset::new(Matrix::zeros(10, 1)) };
        let rows = Partition { train: (0..8).collect(), validation: vec![], calibration: vec![], test: vec![8, 9] };
        let windows = Windows::new(2, &dataset, &rows, &[&"m".to_owned()]);
        let ends: Vec<usize> = (0..10).filter(|&row| windows.ends_at(row)).collect();
        assert_eq!((windows.earlier(&ends), ends), (vec![0, 1, 2, 4, 6, 8], vec![2, 3, 4, 5, 7, 9]));
    }
}
