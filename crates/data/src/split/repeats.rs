//! Rows that are identical.
//!
//! A held-out copy of a training row is no new row: a network may have learned it by heart. But in a table of yes/no
//! answers, or of a machine that is often idle, new rows repeat old ones too, and holding the repeats together would
//! test on rows that are stranger than new ones are.

use std::collections::HashMap;

use autoassoc_api::Matrix;

/// A row that is this share of a table, and occurs at least `LEAST_COMMON` times, is a usual state and no copy.
const COMMON_SHARE: f64 = 0.05;
const LEAST_COMMON: usize = 10;
/// Fewer distinct rows than this cannot be split.
const LEAST_DISTINCT: usize = 10;

/// The identical rows of a dataset.
#[derive(Clone)]
pub struct Repeats {
    /// For each row, the first row that it is a copy of; itself if it is none's, or if such repeats are natural.
    pub originals: Vec<usize>,
    /// How many rows differ from all earlier ones.
    pub distinct: usize,
    /// How many rows are copies.
    pub copies: usize,
}

impl Repeats {
    /// As if all of that many rows differed.
    pub fn none(rows: usize) -> Self {
        Self { originals: (0..rows).collect(), distinct: rows, copies: 0 }
    }

    /// Rows are identical if they have the same `features` and the same `key`.
    pub fn find(features: &Matrix, key: impl Fn(usize) -> u64) -> Self {
        let rows = features.nrows();
        let mut firsts = HashMap::with_capacity(rows);
        let mut originals = Vec::with_capacity(rows);
        let mut counts = vec![0_usize; rows];
        for (row, hash) in row_hashes(features).into_iter().enumerate() {
            let first = *firsts.entry((hash, key(row))).or_insert(row);
            originals.push(first);
            counts[first] += 1;
        }

        let distinct = firsts.len();
        if distinct == rows || distinct < LEAST_DISTINCT || repeats_by_chance(features) {
            return Self { distinct, ..Self::none(rows) };
        }
        let is_common = |count: usize| count >= LEAST_COMMON && count as f64 > COMMON_SHARE * rows as f64;
        for (row, original) in originals.iter_mut().enumerate() {
            if is_common(counts[*original]) {
                *original = row;
            }
        }
        let copies = originals.iter().enumerate().filter(|(row, original)| row != *original).count();
        Self { originals, distinct, copies }
    }

    /// How many rows repeat an earlier one, and are not taken for copies.
    pub fn natural(&self) -> usize {
        self.originals.len() - self.distinct - self.copies
    }
}

/// Equal for equal values: -0 is 0, and every gap is the same gap.
fn bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

/// A column at a time, in the order of memory. A collision would only keep two different rows together.
fn row_hashes(features: &Matrix) -> Vec<u64> {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |value: u64| (value ^ (value >> 32)).wrapping_mul(ODD);
    let mut hashes = vec![ODD; features.nrows()];
    for column in 0..features.ncols() {
        for (hash, &value) in hashes.iter_mut().zip(features.col_as_slice(column)) {
            *hash = mix(mix(*hash ^ bits(value)));
        }
    }
    hashes
}

/// Whether the columns have so few values that a row would have a twin even if they were independent.
fn repeats_by_chance(features: &Matrix) -> bool {
    let rows = features.nrows() as f64;
    let mut expected_twins = rows;
    for column in 0..features.ncols() {
        let mut values: Vec<u64> = features.col_as_slice(column).iter().map(|&value| bits(value)).collect();
        values.sort_unstable();
        let shares = values.chunk_by(|first, second| first == second).map(|equal| equal.len() as f64 / rows);
        expected_twins *= shares.map(|share| share * share).sum::<f64>();
        if expected_twins < 1.0 {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use autoassoc_api::random;

    use super::*;

    fn find(value: impl Fn(f64, usize) -> f64, distinct: usize) -> Repeats {
        let draws = random::normals(&mut random::stream(0, "rows"), 6 * distinct);
        Repeats::find(&Matrix::from_fn(300, 6, |row, column| value(draws[6 * (row % distinct) + column], row)), |_| 0)
    }

    #[test]
    fn copies_of_measurements_are_found_whatever_their_gaps() {
        let repeats = find(|draw, _| if draw > 1.5 { f64::NAN } else { draw }, 100);
        assert_eq!((repeats.distinct, repeats.copies, repeats.originals[250]), (100, 200, 50));
    }

    #[test]
    fn answers_of_yes_and_no_and_an_idle_state_repeat_by_their_nature() {
        let answers = find(|draw, _| f64::from(draw > 0.0), 300);
        assert!(answers.distinct <= 64 && answers.copies == 0 && answers.natural() == 300 - answers.distinct);
        let idle = find(|draw, row| if row % 3 == 0 { 0.0 } else { draw }, 300);
        assert_eq!((idle.copies, idle.natural()), (0, 99));
    }
}
