use crate::{Matrix, MatrixRef};

/// The map x ↦ (x − offset) / spread, column by column.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaler {
    /// What is subtracted.
    pub offset: Vec<f64>,
    /// What is divided by; never 0.
    pub spread: Vec<f64>,
}

impl Scaler {
    /// From original units to the network's.
    pub fn apply(&self, rows: MatrixRef) -> Matrix {
        self.apply_owned(rows.to_owned())
    }

    /// As [`apply`](Self::apply), without a copy.
    pub fn apply_owned(&self, rows: Matrix) -> Matrix {
        self.map(rows, |value, offset, spread| (value - offset) / spread)
    }

    /// From the network's units to the original ones.
    pub fn undo(&self, rows: MatrixRef) -> Matrix {
        self.map(rows.to_owned(), |value, offset, spread| value * spread + offset)
    }

    fn map(&self, mut mapped: Matrix, entry: impl Fn(f64, f64, f64) -> f64) -> Matrix {
        for column in 0..mapped.ncols() {
            let (offset, spread) = (self.offset[column], self.spread[column]);
            mapped.col_as_slice_mut(column).iter_mut().for_each(|value| *value = entry(*value, offset, spread));
        }
        mapped
    }
}
