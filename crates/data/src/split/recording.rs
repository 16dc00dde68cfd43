//! Whether rows resemble their neighbours, as those of a recording do, and for how long.
//!
//! In a recording, a typical row is nearer to the row before it than to one a few earlier. In a file that is only
//! sorted by class, that holds just at the few boundaries, so the test goes by most rows and not by the mean. Noise can
//! hide a slow signal from it, so it is repeated on the means of 2, 4, 8, … consecutive rows.

use autoassoc_api::Matrix;
use autoassoc_api::random::sample_rows;
use autoassoc_numerics::linalg::{add_scaled, dot, mean};

/// A row's neighbour is held against the row this many before it.
const FAR: usize = 5;
/// The share of rows that must be nearer to their neighbour. Classes of twenty rows give 0.6, and independent rows 0.5.
const LEAST_SHARE: f64 = 0.6;
/// The same for means of rows, which must pass further tests.
const LEAST_SHARE_OF_MEANS: f64 = 0.55;
/// The standard errors by which a share must pass its limit.
const MARGIN: f64 = 3.0;
/// A slow signal is looked for only if noise is less than this share of the variance.
const MOST_NOISE: f64 = 0.4;
/// Far distances that are this many times the near ones show a trend, or jumps.
const CLEAR_GROWTH: f64 = 1.4;
/// In a trend, the lower half of the distances grows by at least this power of their mean's growth. Jumps leave it.
const LEAST_EVENNESS: f64 = 0.75;
/// Rows are averaged in pairs at most this often, and while this many means can be compared.
const MOST_HALVINGS: usize = 6;
const LEAST_MEANS: usize = 25;
/// The resemblance has ended once the autocorrelation is this share of that between neighbours.
const FADED: f64 = 0.3;
/// A column is sorted if no more than this share of its steps go against the others.
const MOST_REVERSALS: f64 = 0.1;
/// Wider data is judged by a sample of its columns, and longer data by its first rows.
const MOST_COLUMNS: usize = 256;
const MOST_VALUES: usize = 8_000_000;
/// Up to this many recordings may take turns. The first rows of a few columns tell how many do.
const MOST_TURNS: usize = 64;
const OPENING_ROWS: usize = 1000;
const OPENING_COLUMNS: usize = 16;
/// By how much the autocorrelation at that lag must exceed that between neighbours.
const LEAST_PEAK: f64 = 0.3;

/// For how many rows the resemblance lasts, if the rows are a recording.
///
/// Each of the `series` lists rows in their order in time. `classes` has each row's class.
pub fn memory(features: &Matrix, series: &[Vec<usize>], classes: Option<&[usize]>) -> Option<usize> {
    memory_within(features, series, classes).or_else(|| match series {
        [only] => interleaved_memory(features, only),
        _ => None,
    })
}

fn memory_within(features: &Matrix, series: &[Vec<usize>], classes: Option<&[usize]>) -> Option<usize> {
    let columns = sample_rows(features.ncols(), MOST_COLUMNS);
    let rows: Vec<usize> = series.iter().flatten().copied().take(MOST_VALUES / columns.len()).collect();
    let mut starts_series = vec![false; rows.len()];
    let mut start = 0;
    for own in series {
        if let Some(flag) = starts_series.get_mut(start) {
            *flag = true;
        }
        start += own.len();
    }
    let whole = Signals::new(features, &columns, &rows, &starts_series);
    let is_recording = match classes.and_then(|classes| class_starts(classes, &rows, &starts_series)) {
        Some(starts) => Signals::new(features, &columns, &rows, &starts).is_recording(),
        None => whole.is_recording(),
    };
    is_recording.then(|| whole.memory())
}

/// The memory of several recordings whose rows take turns, as those of machines that are logged side by side do.
fn interleaved_memory(features: &Matrix, rows: &[usize]) -> Option<usize> {
    let opening = &rows[..rows.len().min(OPENING_ROWS)];
    let starts: Vec<bool> = (0..opening.len()).map(|place| place == 0).collect();
    let signals = Signals::new(features, &sample_rows(features.ncols(), OPENING_COLUMNS), opening, &starts);
    let lags = 2..=MOST_TURNS.min(opening.len() / (2 * FAR));
    let (peak, turns) = lags.map(|lag| (signals.autocorrelation(lag), lag)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    if peak.is_nan() || peak < signals.autocorrelation(1) + LEAST_PEAK {
        return None;
    }
    let series: Vec<Vec<usize>> =
        (0..turns).map(|turn| rows[turn..].iter().copied().step_by(turns).collect()).collect();
    Some(turns * memory_within(features, &series, None)?)
}

/// Where a series or a class starts, if the rows are sorted by class. Shorter runs of one label are replicates.
fn class_starts(classes: &[usize], rows: &[usize], starts_series: &[bool]) -> Option<Vec<bool>> {
    let is_start = |place: usize| starts_series[place] || classes[rows[place]] != classes[rows[place - 1]];
    let starts: Vec<bool> = (0..rows.len()).map(is_start).collect();
    let runs = starts.iter().filter(|&&is_start| is_start).count();
    (rows.len() >= (FAR + 3) * runs).then_some(starts)
}

/// Columns along unbroken stretches of rows, each centred within every stretch.
struct Signals {
    columns: Vec<Vec<f64>>,
    stretches: Vec<std::ops::Range<usize>>,
}

impl Signals {
    /// Leaves out the columns by which the rows are sorted, and takes the trend that they cause from the others.
    fn new(features: &Matrix, columns: &[usize], rows: &[usize], starts: &[bool]) -> Self {
        let mut bounds: Vec<usize> = (0..rows.len()).filter(|&place| starts[place]).collect();
        bounds.push(rows.len());
        let stretches: Vec<_> = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();

        let (mut signals, mut keys) = (vec![], vec![]);
        for &column in columns {
            let mut values: Vec<f64> = rows.iter().map(|&row| features[(row, column)]).collect();
            let (rises, falls) = count_steps(&values);
            for stretch in &stretches {
                centre(&mut values[stretch.clone()]);
            }
            let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
            if size == 0.0 {
                continue;
            }
            // So that no square overflows.
            values.iter_mut().for_each(|value| *value /= size);
            if rises.min(falls) as f64 <= MOST_REVERSALS * (rises + falls) as f64 {
                keys.push((rises + falls, values));
            } else {
                signals.push(values);
            }
        }
        if let Some((_, key)) = keys.iter().max_by_key(|(steps, _)| *steps) {
            signals.iter_mut().for_each(|signal| remove_trend(signal, key));
        }
        Self { columns: signals, stretches }
    }

    fn is_recording(&self) -> bool {
        let distances = self.distances();
        if distances.is_nearer_in(LEAST_SHARE) {
            return true;
        }
        if self.columns.is_empty() || self.autocorrelation(1) < 1.0 - MOST_NOISE {
            return false;
        }
        distances.shows_trend().unwrap_or_else(|| self.has_slow_trend())
    }

    fn has_slow_trend(&self) -> bool {
        let coarser = std::iter::successors(Some(self.halved()), |signals| Some(signals.halved()));
        let levels = coarser.take(MOST_HALVINGS).map(|signals| signals.distances());
        let mut usable = levels.take_while(|distances| distances.near.len() >= LEAST_MEANS);
        usable.find_map(|distances| distances.shows_trend()).unwrap_or(false)
    }

    /// The least lag, among some that grow by a fifth, at which the resemblance has faded.
    fn memory(&self) -> usize {
        let longest = self.stretches.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
        let faded = FADED * self.autocorrelation(1);
        let mut lag = 2;
        while lag < longest / 2 && self.autocorrelation(lag) > faded {
            lag += lag.div_ceil(5);
        }
        lag
    }

    /// The places that have one `lag` before them in their stretch.
    fn places(&self, lag: usize) -> Vec<usize> {
        self.stretches.iter().flat_map(|stretch| stretch.start + lag..stretch.end).collect()
    }

    /// The mean over the columns, from the differences between values that are `lag` apart.
    fn autocorrelation(&self, lag: usize) -> f64 {
        let places = self.places(lag);
        let of_column = |values: &Vec<f64>| {
            let steps = mean_square(places.iter().map(|&place| values[place] - values[place - lag]));
            1.0 - 0.5 * steps / mean_square(values.iter().copied())
        };
        let known: Vec<f64> = self.columns.iter().map(of_column).filter(|value| value.is_finite()).collect();
        mean(&known)
    }

    fn distances(&self) -> Distances {
        let places = self.places(FAR);
        let (mut near, mut far) = (vec![0.0; places.len()], vec![0.0; places.len()]);
        for values in &self.columns {
            let steps = |place: usize| [1, FAR].map(|lag| values[place] - values[place - lag]);
            let unit = mean_square(places.iter().map(|&place| steps(place)[1]));
            for (index, &place) in places.iter().enumerate() {
                let [to_near, to_far] = steps(place).map(|step| step * step / unit);
                // A gap counts in neither.
                if (to_near + to_far).is_finite() {
                    near[index] += to_near;
                    far[index] += to_far;
                }
            }
        }
        Distances { near, far }
    }

    /// The means of consecutive pairs.
    fn halved(&self) -> Self {
        let halve = |values: &Vec<f64>| {
            let pairs = self.stretches.iter().flat_map(|stretch| values[stretch.clone()].chunks_exact(2));
            pairs.map(observed_mean).collect()
        };
        let (mut stretches, mut start) = (vec![], 0);
        for stretch in &self.stretches {
            stretches.push(start..start + stretch.len() / 2);
            start += stretch.len() / 2;
        }
        Self { columns: self.columns.iter().map(halve).collect(), stretches }
    }
}

/// Each row's squared distances to its neighbour and to the row `FAR` before it, in which all columns count alike.
struct Distances {
    near: Vec<f64>,
    far: Vec<f64>,
}

impl Distances {
    /// Whether the neighbour is the nearer for clearly more than that share of the rows.
    fn is_nearer_in(&self, share: f64) -> bool {
        let pairs = || self.near.iter().zip(&self.far);
        let nearer = pairs().filter(|(near, far)| near < far).count() as f64;
        let untied = pairs().filter(|(near, far)| near != far).count() as f64;
        nearer > share * untied + MARGIN * 0.5 * untied.sqrt()
    }

    /// Whether distances grow with the lag by a trend, and not by a few jumps; `None` if they show neither.
    fn shows_trend(&self) -> Option<bool> {
        let lower_half = |distances: &[f64]| {
            let mut sorted = distances.to_vec();
            sorted.sort_by(f64::total_cmp);
            mean(&sorted[..sorted.len() / 2])
        };
        let growth = mean(&self.far) / mean(&self.near);
        let typical_growth = lower_half(&self.far) / lower_half(&self.near);
        let is_even = typical_growth > growth.powf(LEAST_EVENNESS);
        if is_even && typical_growth > CLEAR_GROWTH && self.is_nearer_in(LEAST_SHARE_OF_MEANS) {
            Some(true)
        } else if !is_even && growth > CLEAR_GROWTH {
            Some(false)
        } else {
            None
        }
    }
}

/// How many steps between the observed values go up, and how many down.
fn count_steps(values: &[f64]) -> (usize, usize) {
    let rises = values.windows(2).filter(|pair| pair[0] < pair[1]).count();
    (rises, values.windows(2).filter(|pair| pair[0] > pair[1]).count())
}

/// About the first value, so that a constant becomes 0 exactly.
fn centre(values: &mut [f64]) {
    let first = values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
    values.iter_mut().for_each(|value| *value -= first);
    let mean = observed_mean(values);
    values.iter_mut().for_each(|value| *value -= mean);
}

/// Subtracts the least-squares multiple of the `key`.
fn remove_trend(signal: &mut [f64], key: &[f64]) {
    let pairs = signal.iter().zip(key).filter(|(value, key)| !(**value + **key).is_nan());
    let (values, keys): (Vec<f64>, Vec<f64>) = pairs.unzip();
    let slope = dot(&values, &keys) / dot(&keys, &keys);
    if slope.is_finite() {
        add_scaled(signal, -slope, key);
    }
}

fn observed_mean(values: &[f64]) -> f64 {
    mean_without_gaps(values.iter().copied())
}

fn mean_square(values: impl Iterator<Item = f64>) -> f64 {
    mean_without_gaps(values.map(|value| value * value))
}

fn mean_without_gaps(values: impl Iterator<Item = f64>) -> f64 {
    let observed = values.filter(|value| !value.is_nan());
    let (sum, count) = observed.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

#[cfg(test)]
mod tests {
    use autoassoc_api::random;
    use autoassoc_numerics::linalg::take_rows;

    use super::*;

    const ROWS: usize = 1200;

    /// AR(1) columns of unit variance.
    fn autoregressive(seed: u64, persistence: f64) -> Matrix {
        let mut generator = random::stream(seed, "recording");
        let mut rows = Matrix::zeros(ROWS, 8);
        for column in 0..rows.ncols() {
            let mut value = random::normal(&mut generator);
            for entry in rows.col_as_slice_mut(column) {
                value = persistence * value + (1.0 - persistence.powi(2)).sqrt() * random::normal(&mut generator);
                *entry = value;
            }
        }
        rows
    }

    fn in_file_order(rows: &Matrix) -> Option<usize> {
        memory(rows, &[(0..rows.nrows()).collect()], None)
    }

    #[test]
    fn the_memory_of_an_autoregression_is_where_its_correlation_fades() {
        for persistence in [0.6_f64, 0.9, 0.97] {
            let exact = 1.0 + FADED.ln() / persistence.ln();
            let found = in_file_order(&autoregressive(0, persistence)).unwrap() as f64;
            assert!((0.7..1.5).contains(&(found / exact)), "{found} for {exact}");
        }
    }

    #[test]
    fn neither_noise_nor_gaps_nor_a_clock_hides_a_recording() {
        for seed in 0..5 {
            let mut rows = autoregressive(seed, 0.99) + autoregressive(seed + 100, 0.0) * 0.3;
            for row in 0..ROWS {
                rows[(row, 0)] = row as f64;
                rows[(row, 1 + row * row % 7)] = f64::NAN;
            }
            assert!(in_file_order(&rows).is_some(), "seed {seed}");
        }
    }

    #[test]
    fn independent_rows_are_no_recording_however_they_are_sorted() {
        for seed in 0..20 {
            let (noise, centres) = (autoregressive(seed, 0.0), autoregressive(seed + 100, 0.0));
            let separation = 0.25 * seed as f64;
            let by_class = Matrix::from_fn(ROWS, 8, |i, j| noise[(i, j)] + separation * centres[(i / 100, j)]);
            let correlated = Matrix::from_fn(ROWS, 8, |i, j| noise[(i, 0)] + 0.01 * j as f64 * noise[(i, j)]);
            let mut order: Vec<usize> = (0..ROWS).collect();
            order.sort_by(|&first, &second| noise[(first, 0)].total_cmp(&noise[(second, 0)]));
            let by_column = take_rows(correlated.as_ref(), &order);
            assert_eq!([&noise, &by_class, &by_column].map(in_file_order), [None; 3], "seed {seed}");
        }
    }

    #[test]
    fn recordings_that_take_turns_are_found_and_classes_that_do_are_not() {
        let (smooth, noise) = (autoregressive(0, 0.9), autoregressive(1, 0.0));
        let turns = Matrix::from_fn(ROWS, 8, |i, j| smooth[(i % 8 * ROWS / 8 + i / 8, j)]);
        assert!((8 * 6..8 * 20).contains(&in_file_order(&turns).unwrap()));
        let classes = Matrix::from_fn(ROWS, 8, |i, j| noise[(i, j)] + 3.0 * smooth[(i % 8 * 100, j)]);
        assert_eq!(in_file_order(&classes), None);
    }

    #[test]
    fn small_classes_are_replicates_unless_a_label_says_otherwise() {
        let (noise, centres) = (autoregressive(0, 0.0), autoregressive(1, 0.0));
        let rows = Matrix::from_fn(ROWS, 8, |i, j| 0.1 * noise[(i, j)] + centres[(i / 8, j)]);
        let classes: Vec<usize> = (0..ROWS).map(|row| row / 8).collect();
        assert!(in_file_order(&rows).is_some());
        assert_eq!(memory(&rows, &[(0..ROWS).collect()], Some(&classes)), None);
    }
}
