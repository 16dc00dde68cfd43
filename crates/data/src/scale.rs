use autoassoc_api::random::sample_rows;
use autoassoc_api::{Dataset, Field, Imputer, Matrix, MatrixRef, Preparation, Scaler, Window};
use autoassoc_numerics::Breakdown;
use autoassoc_numerics::linalg::norm;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::windows::Windows;

/// How the columns are scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Scale {
    #[default]
    Standard,
    Center,
    Minmax,
    Common,
    CommonMinmax,
    None,
}

/// What the training rows say of one column.
struct Statistics {
    least: f64,
    greatest: f64,
    mean: f64,
    /// The population deviation.
    deviation: f64,
}

impl Statistics {
    /// `None` if there are no values.
    fn of(mut values: Vec<f64>) -> Option<Self> {
        let least = in_lanes(&values, *values.first()?, |least, value| if value < least { value } else { least });
        let greatest = in_lanes(&values, least, |greatest, value| if value > greatest { value } else { greatest });
        // About the least value, so that the mean of a constant column is that constant exactly.
        values.iter_mut().for_each(|value| *value -= least);
        let excess = in_lanes(&values, 0.0, |sum, value| sum + value) / values.len() as f64;
        // In units of the range, so that no square overflows.
        let (mean, range) = (least + excess, (greatest - least).max(f64::MIN_POSITIVE));
        values.iter_mut().for_each(|value| *value = (*value - excess) / range);
        Some(Self { least, greatest, mean, deviation: range * norm(&values) / (values.len() as f64).sqrt() })
    }

    fn is_constant(&self) -> bool {
        self.greatest - self.least <= 16.0 * f64::EPSILON * self.least.abs().max(self.greatest.abs())
    }
}

/// Folds eight runs of the values apart, and then those, which the compiler can vectorise. `start` must be neutral.
fn in_lanes(values: &[f64], start: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let ((chunks, rest), mut lanes) = (values.as_chunks::<8>(), [start; 8]);
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| combine(lanes[lane], chunk[lane]));
    }
    lanes.iter().chain(rest).copied().fold(start, combine)
}

impl Scale {
    /// Whether the training rows lie within 0 and 1 whatever the split.
    pub fn is_unit_range(self) -> bool {
        matches!(self, Self::Minmax | Self::CommonMinmax)
    }

    /// The scaler for those `columns` of a dataset. Each of its variables is fitted apart, and then weighted.
    fn fit_to_variables(self, dataset: &Dataset, columns: &[usize], mut statistics: &[Statistics]) -> Scaler {
        let ranges = Field::feature_ranges(&dataset.coding.fields);
        // A column beside the fields is a variable of its own.
        let is_together = |first: &usize, second: &usize| {
            ranges.is_empty() || ranges.iter().any(|range| range.contains(first) && range.contains(second))
        };
        let mut scaler = Scaler { offset: vec![], spread: vec![] };
        for variable in columns.chunk_by(is_together) {
            let (own, later) = statistics.split_at(variable.len());
            let Scaler { offset, spread } = self.fit(own);
            scaler.offset.extend(offset);
            scaler.spread.extend(spread);
            statistics = later;
        }
        for (spread, &column) in scaler.spread.iter_mut().zip(columns) {
            *spread /= dataset.weights.get(column).map_or(1.0, |weight| weight.sqrt());
        }
        scaler
    }

    /// The scaler for columns with these statistics.
    fn fit(self, columns: &[Statistics]) -> Scaler {
        let least = columns.iter().map(|column| column.least).fold(f64::INFINITY, f64::min);
        let range = columns.iter().map(|column| column.greatest - least).fold(0.0, f64::max);
        let deviations = || columns.iter().filter(|column| !column.is_constant()).map(|column| column.deviation);
        let rms = deviations().fold(0.0, libm::hypot) / (columns.len() as f64).sqrt();
        let or_one = |spread: f64| if spread > 0.0 { spread } else { 1.0 };
        let scaling = |column: &Statistics| {
            let unless_constant = |spread: f64| if column.is_constant() { 1.0 } else { spread };
            match self {
                Self::None => (0.0, 1.0),
                Self::Center => (column.mean, 1.0),
                Self::Standard => (column.mean, unless_constant(column.deviation)),
                Self::Minmax => (column.least, unless_constant(column.greatest - column.least)),
                Self::Common => (column.mean, or_one(rms)),
                Self::CommonMinmax => (least, or_one(range)),
            }
        };
        let (offset, spread) = columns.iter().map(scaling).unzip();
        Scaler { offset, spread }
    }
}

/// Some columns of a dataset, with what the training rows say of them.
pub struct Scaling {
    pub columns: Vec<usize>,
    statistics: Vec<Statistics>,
    /// With windows, it and the preparation are for all of a window's inputs.
    pub scaler: Scaler,
    pub preparation: Preparation,
    windows: Option<Windows>,
}

impl Scaling {
    /// `Err` holds a column that has no value in any of the rows.
    pub fn new(scale: Scale, dataset: &Dataset, columns: Vec<usize>, rows: &[usize]) -> Result<Self, usize> {
        let features = dataset.features.as_ref();
        let statistics = |&column: &usize| {
            let entries = features.col(column);
            let mut values: Vec<f64> = rows.iter().map(|&row| entries[row]).collect();
            values.retain(|value| !value.is_nan());
            Statistics::of(values).ok_or(column)
        };
        let statistics = columns.iter().map(statistics).collect::<Result<Vec<_>, _>>()?;

        let is_by_column = matches!(scale, Scale::Standard | Scale::Minmax);
        let constant: Vec<usize> =
            (0..columns.len()).filter(|&place| is_by_column && statistics[place].is_constant()).collect();
        let departure = if constant.is_empty() { 0.0 } else { (rows.len() as f64).sqrt() };
        let preparation = Preparation { constant, departure, ..Preparation::default() };
        let scaler = scale.fit_to_variables(dataset, &columns, &statistics);
        Ok(Self { columns, scaler, statistics, preparation, windows: None })
    }

    /// What fills the gaps in the columns of all these `parts` together, from the training `rows`.
    pub fn imputer(parts: &[&Self], features: MatrixRef, rows: &[usize]) -> Result<Imputer, Breakdown> {
        /// More rows than this hardly improve a covariance.
        const MOST_ROWS: usize = 4000;
        let columns: Vec<usize> = parts.iter().flat_map(|part| part.columns.iter().copied()).collect();
        let sample = sample_rows(rows.len(), MOST_ROWS);
        let values =
            Matrix::from_fn(sample.len(), columns.len(), |row, place| features[(rows[sample[row]], columns[place])]);
        let statistics = parts.iter().flat_map(|part| &part.statistics);
        let moments = statistics.map(|column| (column.mean, if column.is_constant() { 0.0 } else { column.deviation }));
        let (mean, spread) = moments.unzip();
        Imputer::learn(values.as_ref(), mean, spread)
    }

    /// The same for inputs that are each made of a window of rows.
    pub fn windowed(mut self, windows: Windows, window: Window) -> Self {
        let (width, constant) = (self.columns.len(), &self.preparation.constant);
        let shifted = (0..windows.length).flat_map(|step| constant.iter().map(move |place| step * width + place));
        self.preparation = Preparation { constant: shifted.collect(), window: Some(window), ..self.preparation };
        let Scaler { offset, spread } = self.scaler;
        let scaler = Scaler { offset: offset.repeat(windows.length), spread: spread.repeat(windows.length) };
        Self { scaler, windows: Some(windows), ..self }
    }

    /// Those of the rows that give an input: all, or those at which a window ends.
    pub fn usable(&self, mut rows: Vec<usize>) -> Vec<usize> {
        rows.retain(|&row| self.windows.as_ref().is_none_or(|windows| windows.ends_at(row)));
        rows
    }

    /// The given rows of the `features` that it was fitted to, as they were read.
    pub fn gather(&self, features: MatrixRef, rows: &[usize]) -> Matrix {
        let (mut gathered, mut rows) = (Matrix::zeros(rows.len(), self.scaler.offset.len()), rows.to_vec());
        for first in (0..gathered.ncols()).step_by(self.columns.len()).rev() {
            for (place, &column) in self.columns.iter().enumerate() {
                let (entries, values) = (features.col(column), gathered.col_as_slice_mut(first + place));
                values.iter_mut().zip(&rows).for_each(|(value, &row)| *value = entries[row]);
            }
            if let Some(windows) = &self.windows {
                rows = windows.earlier(&rows);
            }
        }
        gathered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_scalings_keep_the_ratios_between_columns() {
        let columns = [[1.0, 3.0, 100.0], [-2.0, 12.0, 100.0], [5.0, 5.0, 100.0]];
        let dataset = Dataset::new(Matrix::from_fn(3, 3, |row, column| columns[column][row]));
        let fit = |scale| Scaling::new(scale, &dataset, vec![0, 1, 2], &[0, 1]).unwrap().scaler;
        let (common, rms) = (fit(Scale::Common), (50.0_f64 / 3.0).sqrt());
        assert!(common.offset == [2.0, 5.0, 5.0] && common.spread.iter().all(|spread| (spread - rms).abs() < 1e-14));
        assert_eq!(fit(Scale::CommonMinmax), Scaler { offset: vec![-2.0; 3], spread: vec![14.0; 3] });
    }
}
