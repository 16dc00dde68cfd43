//! Inputs that are made of consecutive rows.

use std::collections::HashMap;

use autoassoc_api::Dataset;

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

impl Windows {
    /// Rows are in one series if they agree in all of the `keys`. A change of role, a row that is left out, or a pause
    /// breaks it.
    pub fn new(length: usize, dataset: &Dataset, rows: &Partition, keys: &[&[String]]) -> Self {
        let count = dataset.features.nrows();
        let roles = rows.roles(count);
        let mut latest: HashMap<Vec<&String>, usize> = HashMap::new();
        let order = (0..count).map(|rank| dataset.chronology.as_ref().map_or(rank, |order| order[rank]));
        let pair = |row: usize| Some((latest.insert(keys.iter().map(|values| &values[row]).collect(), row)?, row));
        let pairs: Vec<(usize, usize)> = order.filter_map(pair).collect();
        let step = |&(before, row): &(usize, usize)| Some(dataset.times.get(row)? - dataset.times.get(before)?);
        let mut steps: Vec<f64> =
            pairs.iter().filter(|(_, row)| roles[*row] == Some(Role::Train)).filter_map(step).collect();
        let all_steps = steps.len();
        steps.retain(|&step| step > 0.0);
        steps.sort_by(f64::total_cmp);
        let longest_step = steps.get(steps.len() / 2).map(|usual| PAUSE * usual);

        let mut links = vec![(0, 0); count];
        for (before, row) in pairs {
            let has_paused = longest_step.is_some_and(|longest| step(&(before, row)) > Some(longest));
            // Rows of the file between two that are neighbours here were dropped for their gaps.
            let has_gap = before.abs_diff(row) == 1 && dataset.row_number(before).abs_diff(dataset.row_number(row)) > 1;
            if roles[before] == roles[row] && !has_gap && !has_paused {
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

#[cfg(test)]
mod tests {
    use autoassoc_api::Matrix;

    use super::*;

    #[test]
    fn no_window_crosses_a_split_a_group_or_a_dropped_row() {
        let dataset =
            Dataset { row_numbers: vec![1, 2, 3, 4, 5, 6, 8, 9, 10, 11], ..Dataset::new(Matrix::zeros(10, 1)) };
        let groups: Vec<String> = "ababaaaaaa".chars().map(String::from).collect();
        let rows = Partition { train: (0..8).collect(), validation: vec![], calibration: vec![], test: vec![8, 9] };
        let windows = Windows::new(2, &dataset, &rows, &[&groups]);
        let ends: Vec<usize> = (0..10).filter(|&row| windows.ends_at(row)).collect();
        assert_eq!((windows.earlier(&ends), ends), (vec![0, 1, 2, 4, 6, 8], vec![2, 3, 4, 5, 7, 9]));
    }
}
