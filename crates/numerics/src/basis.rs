//! The leading principal axes of some rows, as coordinates.

use crate::linalg::{as_row, plus_row, shifted};
use crate::{Matrix, MatrixRef, Spectrum};

/// The coordinates u = (x − centre)·axes, from which x ≈ centre + u·axes′.
pub struct Basis {
    centre: Vec<f64>,
    axes: Matrix,
    digest: u64,
}

impl Basis {
    /// The `axes` are columns as long as the `centre`, each of which is zero or orthonormal to the others.
    pub fn new(centre: Vec<f64>, axes: Matrix) -> Self {
        let mut hasher = blake3::Hasher::new();
        for values in (0..axes.ncols()).map(|axis| axes.col_as_slice(axis)).chain([&centre[..]]) {
            hasher.update(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
        }
        Self { centre, axes, digest: u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]) }
    }

    /// That many of the leading axes. Those beyond the data's rank are zero.
    pub fn leading(spectrum: &Spectrum, count: usize) -> Self {
        let mut axes = Matrix::zeros(spectrum.centre.len(), count);
        axes.subcols_mut(0, count.min(spectrum.rank())).copy_from(spectrum.leading(count));
        Self::new(spectrum.centre.clone(), axes)
    }

    /// The origin of the coordinates.
    pub fn centre(&self) -> &[f64] {
        &self.centre
    }

    /// A column for each coordinate.
    pub fn axes(&self) -> &Matrix {
        &self.axes
    }

    /// A hash of its numbers.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The coordinates of these rows.
    pub fn coordinates(&self, rows: MatrixRef) -> Matrix {
        shifted(rows, &self.centre) * &self.axes
    }

    /// The rows that have these coordinates.
    pub fn rows(&self, coordinates: MatrixRef) -> Matrix {
        plus_row(coordinates * self.axes.transpose(), as_row(&self.centre))
    }
}
