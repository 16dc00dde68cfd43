use autoassoc_api::linalg::norm;
use autoassoc_api::{Matrix, MatrixRef, Scaler};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How each column is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Scale {
    Standard,
    Center,
    Minmax,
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
        let least = values.iter().copied().reduce(f64::min)?;
        let greatest = values.iter().copied().fold(least, f64::max);
        // About the least value, so that the mean of a constant column is that constant exactly.
        let mean = least + values.iter().map(|value| value - least).sum::<f64>() / values.len() as f64;
        // In units of the range, so that no square overflows.
        let range = (greatest - least).max(f64::MIN_POSITIVE);
        values.iter_mut().for_each(|value| *value = (*value - mean) / range);
        Some(Self { least, greatest, mean, deviation: range * norm(&values) / (values.len() as f64).sqrt() })
    }

    fn is_constant(&self) -> bool {
        self.greatest - self.least <= 16.0 * f64::EPSILON * self.least.abs().max(self.greatest.abs())
    }

    /// The offset and the spread.
    fn scaling(&self, scale: Scale) -> (f64, f64) {
        let unless_constant = |spread: f64| if self.is_constant() { 1.0 } else { spread };
        match scale {
            Scale::None => (0.0, 1.0),
            Scale::Center => (self.mean, 1.0),
            Scale::Standard => (self.mean, unless_constant(self.deviation)),
            Scale::Minmax => (self.least, unless_constant(self.greatest - self.least)),
        }
    }
}

/// Some columns of a dataset, with what the training rows say of them.
pub struct Fitted {
    pub columns: Vec<usize>,
    /// What stands in for a missing value.
    means: Vec<f64>,
    pub scaler: Scaler,
}

impl Fitted {
    /// `Err` holds a column that has no value in any of the rows.
    pub fn new(scale: Scale, features: MatrixRef, columns: Vec<usize>, rows: &[usize]) -> Result<Self, usize> {
        let statistics = |&column: &usize| {
            let values = rows.iter().map(|&row| features[(row, column)]).filter(|value| !value.is_nan());
            Statistics::of(values.collect()).ok_or(column)
        };
        let statistics = columns.iter().map(statistics).collect::<Result<Vec<_>, _>>()?;
        let (offset, spread) = statistics.iter().map(|column| column.scaling(scale)).unzip();
        let means = statistics.iter().map(|column| column.mean).collect();
        Ok(Self { columns, means, scaler: Scaler { offset, spread } })
    }

    /// The given rows of the `features` that it was fitted to, filled and scaled.
    pub fn take(&self, features: MatrixRef, rows: &[usize]) -> Matrix {
        Matrix::from_fn(rows.len(), self.columns.len(), |i, j| {
            let value = features[(rows[i], self.columns[j])];
            (if value.is_nan() { self.means[j] } else { value } - self.scaler.offset[j]) / self.scaler.spread[j]
        })
    }
}
