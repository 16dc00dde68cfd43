//! Rows as a program gives them.

use autoassoc_api::{Error, Matrix, MatrixRef, Result};
use autoassoc_numerics::linalg::row_blocks;
use rayon::prelude::*;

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

/// The rows, if they are finite and have that many columns, which the error calls `what`.
pub fn checked<'a>(rows: MatrixRef<'a>, columns: usize, what: &str, allows_gaps: bool) -> Result<MatrixRef<'a>> {
    if rows.ncols() != columns {
        return Err(Error::input(format!("the model has {columns} {what}, and these rows have {}", rows.ncols())));
    }
    // In the order of memory.
    let in_order = if rows.col_stride() == 1 { rows.transpose() } else { rows };
    if in_order.is_all_finite() {
        return Ok(rows);
    }
    for (index, row) in rows.row_iter().enumerate() {
        let has_only_gaps = !row.iter().any(|value| value.is_infinite()) && row.iter().any(|value| value.is_finite());
        if !(row.is_all_finite() || allows_gaps && has_only_gaps) {
            return Err(Error::input(format!("the row at index {index} has a value that is NaN or infinite")));
        }
    }
    Ok(rows)
}

/// What `map` makes of the rows, a block at a time, so that a layer's outputs are never held for all.
pub fn by_blocks<'a>(
    rows: MatrixRef<'a>,
    columns: usize,
    map: impl Fn(MatrixRef<'a>) -> Result<Matrix> + Sync,
) -> Result<Matrix> {
    let mut mapped = Matrix::zeros(rows.nrows(), columns);
    let (mut rest, mut blocks) = (mapped.as_mut(), vec![]);
    for block in row_blocks(rows.nrows()) {
        let (own, later) = rest.split_at_row_mut(block.len());
        blocks.push((rows.get(block, ..), own));
        rest = later;
    }
    blocks.into_par_iter().try_for_each(|(rows, mut own)| map(rows).map(|values| own.copy_from(values)))?;
    Ok(mapped)
}
