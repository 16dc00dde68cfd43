use autoassoc_numerics::{Matrix, MatrixRef};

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
        Matrix::from_fn(rows.nrows(), rows.ncols(), |i, j| (rows[(i, j)] - self.offset[j]) / self.spread[j])
    }

    /// From the network's units to the original ones.
    pub fn undo(&self, rows: MatrixRef) -> Matrix {
        Matrix::from_fn(rows.nrows(), rows.ncols(), |i, j| rows[(i, j)] * self.spread[j] + self.offset[j])
    }
}
