//! The principal components of some rows.

use faer::{Par, Side};

use crate::linalg::{Svd, blocks, column_means, shifted, triangular_factor};
use crate::{Breakdown, Matrix, MatrixRef, Result};

/// The columns of wide rows that are centred at once.
const SLAB: usize = 2048;

/// The principal components of the training inputs.
pub struct Spectrum {
    /// λ₁ ≥ λ₂ ≥ …, as many as exceed rounding: their number is the data's rank.
    pub eigenvalues: Vec<f64>,
    /// u₁, u₂, … as columns, each with its largest entry positive.
    pub vectors: Matrix,
    /// The point that the components are taken about: the mean, or the origin.
    pub centre: Vec<f64>,
}

impl Spectrum {
    /// From a triangular factor's singular values above the `noise`: forming X′X would lose the small eigenvalues.
    ///
    /// `factor` gives that of [1 X], which wide `inputs` do without.
    pub(crate) fn of<'a>(
        inputs: MatrixRef,
        factor: impl FnOnce() -> MatrixRef<'a>,
        centred: bool,
        noise: f64,
    ) -> Result<Self> {
        let (rows, features) = inputs.shape();
        let centre = if centred { column_means(inputs) } else { vec![0.0; features] };
        let (values, mut vectors) = if features > 2 * rows {
            decompose_wide(inputs, &centre, noise)?
        } else {
            // The factor's first row carries the means, and the rest is the centred data's factor.
            right_vectors(factor().get(usize::from(centred).., 1..features + 1), noise)?
        };
        for mut vector in vectors.col_iter_mut() {
            let largest = vector.as_ref().iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()));
            vector *= faer::Scale(largest.map_or(1.0, f64::signum));
        }
        Ok(Self { eigenvalues: values.iter().map(|value| value * value).collect(), vectors, centre })
    }

    /// The number of eigenvalues that are not 0 up to rounding.
    pub fn rank(&self) -> usize {
        self.eigenvalues.len()
    }

    /// The eigenvalue of that index, counting from 0; 0 past the rank.
    pub fn eigenvalue(&self, index: usize) -> f64 {
        self.eigenvalues.get(index).copied().unwrap_or(0.0)
    }

    /// The first `count` eigenvectors, or all if the rank is less.
    pub fn leading(&self, count: usize) -> MatrixRef<'_> {
        self.vectors.subcols(0, count.min(self.rank()))
    }

    /// The cost of the best projection onto `components` dimensions.
    pub fn floor(&self, components: usize) -> f64 {
        0.5 * self.eigenvalues.iter().skip(components).rev().fold(0.0, |sum, value| sum + value)
    }

    /// Whether the leading `components` are set apart from the rest, and so span a definite subspace.
    pub fn separates(&self, components: usize) -> bool {
        let (last, next) = (self.eigenvalue(components - 1), self.eigenvalue(components));
        last.sqrt() - next.sqrt() > 1e-10 * self.eigenvalue(0).sqrt()
    }
}

/// The singular values above the `noise`, and their right vectors.
fn right_vectors(matrix: MatrixRef, noise: f64) -> Result<(Vec<f64>, Matrix)> {
    let Svd { mut values, right, .. } = Svd::of(matrix)?;
    values.retain(|&value| value > noise);
    let vectors = right.subcols(0, values.len()).to_owned();
    Ok((values, vectors))
}

/// The same for X = `rows` − `centre`, with nothing as large as X in memory but the result.
///
/// The factor of X′ gives Σ and U, and then V = X′UΣ⁻¹.
fn decompose_wide(rows: MatrixRef, centre: &[f64], noise: f64) -> Result<(Vec<f64>, Matrix)> {
    let centred = |columns: std::ops::Range<usize>| shifted(rows.get(.., columns.clone()), &centre[columns]);
    let factor = triangular_factor(rows.ncols(), rows.nrows(), |columns, mut place| {
        place.copy_from(centred(columns).transpose());
    });
    let (values, left) = right_vectors(factor.as_ref(), noise)?;
    let stretched = Matrix::from_fn(left.nrows(), left.ncols(), |row, axis| left[(row, axis)] / values[axis]);
    let mut vectors = Matrix::zeros(rows.ncols(), values.len());
    for columns in blocks(rows.ncols(), SLAB) {
        vectors.get_mut(columns.clone(), ..).copy_from(centred(columns).transpose() * &stretched);
    }

    // Dividing by a small singular value magnifies rounding, so the vectors are made orthonormal again.
    let overlaps = crate::linalg::gram(vectors.as_ref()).llt(Side::Lower).map_err(|_| Breakdown::NotConverged)?;
    for columns in blocks(rows.ncols(), SLAB) {
        let slab = vectors.get_mut(columns, ..).transpose_mut();
        faer::linalg::triangular_solve::solve_lower_triangular_in_place(overlaps.L(), slab, Par::Seq);
    }
    Ok((values, vectors))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random;

    #[test]
    fn wide_rows_give_orthonormal_axes_and_exact_values_over_ten_orders_of_size() {
        let axes = |purpose: &str, length: usize| {
            let values = random::normals(&mut random::stream(0, purpose), 6 * length);
            Svd::of(MatrixRef::from_column_major_slice(&values, length, 6)).unwrap().left
        };
        let (left, right, sizes) = (axes("left", 20), axes("right", 5000), [1.0, 0.1, 1e-3, 1e-6, 1e-8, 1e-10]);
        let rows = Matrix::from_fn(20, 6, |row, axis| left[(row, axis)] * sizes[axis]) * right.transpose();
        let spectrum = Spectrum::of(rows.as_ref(), || panic!("wide rows need no factor"), false, 1e-13).unwrap();
        assert_eq!(spectrum.rank(), 6);
        assert!(spectrum.eigenvalues.iter().zip(sizes).all(|(value, size)| (value.sqrt() - size).abs() < 1e-14));
        let vectors = &spectrum.vectors;
        assert!((vectors.transpose() * vectors - Matrix::identity(6, 6)).norm_max() < 1e-13);
        assert!((&rows * vectors * vectors.transpose() - &rows).norm_l2() < 1e-14);
    }
}
