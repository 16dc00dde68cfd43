use autoassoc_api::faer::Col;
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

/// Some columns of a dataset, with what the training rows say of them.
pub struct Fitted<'a> {
    features: MatrixRef<'a>,
    columns: &'a [usize],
    /// What stands in for a missing value.
    means: Vec<f64>,
    pub scaler: Scaler,
}

impl<'a> Fitted<'a> {
    /// `Err` holds a column that has no value in any of the rows.
    pub fn new(scale: Scale, features: MatrixRef<'a>, columns: &'a [usize], rows: &[usize]) -> Result<Self, usize> {
        let (mut means, mut scaler) = (vec![], Scaler { offset: vec![], spread: vec![] });
        for &column in columns {
            let values: Vec<f64> =
                rows.iter().map(|&row| features[(row, column)]).filter(|value| !value.is_nan()).collect();
            let least = values.iter().copied().reduce(f64::min).ok_or(column)?;
            let greatest = values.iter().copied().fold(least, f64::max);
            // About the least value, so that the mean of a constant column is that constant exactly.
            let mean = least + values.iter().map(|value| value - least).sum::<f64>() / values.len() as f64;
            let is_constant = greatest - least <= 16.0 * f64::EPSILON * least.abs().max(greatest.abs());
            let deviation =
                || Col::from_fn(values.len(), |i| values[i] - mean).norm_l2() / (values.len() as f64).sqrt();
            let (offset, spread) = match scale {
                Scale::None => (0.0, 1.0),
                Scale::Center => (mean, 1.0),
                Scale::Standard => (mean, if is_constant { 1.0 } else { deviation() }),
                Scale::Minmax => (least, if is_constant { 1.0 } else { greatest - least }),
            };
            means.push(mean);
            scaler.offset.push(offset);
            scaler.spread.push(spread);
        }
        Ok(Self { features, columns, means, scaler })
    }

    /// The given rows, filled and scaled.
    pub fn take(&self, rows: &[usize]) -> Matrix {
        Matrix::from_fn(rows.len(), self.columns.len(), |i, j| {
            let value = self.features[(rows[i], self.columns[j])];
            (if value.is_nan() { self.means[j] } else { value } - self.scaler.offset[j]) / self.scaler.spread[j]
        })
    }
}
