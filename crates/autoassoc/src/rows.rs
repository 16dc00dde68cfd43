use autoassoc_api::{Matrix, MatrixRef};

/// Numbers with a row for each pattern: a [`Matrix`], a view of one, or arrays of one length.
///
/// For a flat slice, use `MatrixRef::from_row_major_slice`.
pub trait Rows {
    /// A view of the numbers, which copies none.
    fn matrix(&self) -> MatrixRef<'_>;
}

impl Rows for Matrix {
    fn matrix(&self) -> MatrixRef<'_> {
        self.as_ref()
    }
}

impl Rows for MatrixRef<'_> {
    fn matrix(&self) -> MatrixRef<'_> {
        *self
    }
}

impl<const COLUMNS: usize> Rows for [[f64; COLUMNS]] {
    fn matrix(&self) -> MatrixRef<'_> {
        MatrixRef::from_row_major_slice(self.as_flattened(), self.len(), COLUMNS)
    }
}

impl<const ROWS: usize, const COLUMNS: usize> Rows for [[f64; COLUMNS]; ROWS] {
    fn matrix(&self) -> MatrixRef<'_> {
        self[..].matrix()
    }
}

impl<const COLUMNS: usize> Rows for Vec<[f64; COLUMNS]> {
    fn matrix(&self) -> MatrixRef<'_> {
        self[..].matrix()
    }
}
