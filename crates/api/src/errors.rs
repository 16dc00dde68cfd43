//! A model's squared errors on held-out rows.

use autoassoc_numerics::linalg::{blocks_of, discount_gaps, dot};

use crate::{HeldOut, Matrix, MatrixRef};

/// Half of the squared residuals of the normal rows, over the targets that were observed.
#[derive(Clone, Default)]
pub struct Errors {
    /// Summed for each row.
    pub rows: Vec<f64>,
    /// Summed for each column; empty where they were taken in principal coordinates.
    pub columns: Vec<f64>,
}

impl Errors {
    /// From the `residuals` for a block of inputs, their targets, and which of those were observed.
    pub fn of(rows: &HeldOut, residuals: impl Fn(MatrixRef, MatrixRef, Option<MatrixRef>) -> Matrix) -> Self {
        let Some((inputs, targets)) = rows.normal() else { return Self::default() };
        let mut errors = Self { rows: vec![0.0; targets.nrows()], columns: vec![0.0; targets.ncols()] };
        for block in blocks_of(inputs) {
            let observed = rows.observed_in(block.clone());
            let residuals = residuals(inputs.get(block.clone(), ..), targets.get(block.clone(), ..), observed);
            let residuals = discount_gaps(residuals, observed);
            for (column, total) in errors.columns.iter_mut().enumerate() {
                let entries = residuals.col_as_slice(column);
                errors.rows[block.clone()].iter_mut().zip(entries).for_each(|(row, entry)| *row += 0.5 * entry * entry);
                *total += 0.5 * dot(entries, entries);
            }
        }
        errors
    }

    /// The cost of all of the rows.
    pub fn total(&self) -> f64 {
        self.rows.iter().sum()
    }
}
