//! Vector arithmetic in a fixed order, and decompositions whose failure is a [`Breakdown`].

use std::borrow::Borrow;
use std::ops::Range;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, Par, Side};

use crate::{Breakdown, Result};

const BLOCK_ROWS: usize = 512;
const BLOCK_CELLS: usize = 4 << 20;

/// A matrix with one pattern a row.
pub type Matrix = faer::Mat<f64>;

/// A borrowed [`Matrix`], or part of one.
pub type MatrixRef<'a> = faer::MatRef<'a, f64>;

/// The inner product.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Separate running sums let the compiler vectorise without reordering anything.
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The Euclidean norm.
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// `target += factor · a`.
pub fn add_scaled(target: &mut [f64], factor: f64, a: &[f64]) {
    for (target, a) in target.iter_mut().zip(a) {
        *target += factor * a;
    }
}

/// `target *= factor`.
pub fn scale(target: &mut [f64], factor: f64) {
    target.iter_mut().for_each(|value| *value *= factor);
}

/// The entrywise product.
pub fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// The arithmetic mean; NaN of nothing.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The middle value, or the mean of the middle two.
pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some(0.5 * (sorted[(sorted.len() - 1) / 2] + upper))
}

/// The largest magnitude.
pub fn max_abs<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// Consecutive ranges of that `size` that cover `count` positions.
pub fn blocks(count: usize, size: usize) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
    (0..count).step_by(size).map(move |start| start..count.min(start + size))
}

/// Consecutive ranges that cover `rows` rows, each small enough to hold in memory many times.
pub fn row_blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    blocks(rows, BLOCK_ROWS)
}

/// As [`row_blocks`] for a matrix, with fewer rows in each if they are very wide.
pub fn blocks_of(matrix: MatrixRef) -> impl Iterator<Item = Range<usize>> + use<> {
    blocks(matrix.nrows(), (BLOCK_CELLS / matrix.ncols().max(1)).clamp(1, BLOCK_ROWS))
}

/// The given rows of a matrix, in that order.
pub fn take_rows(matrix: MatrixRef, rows: &[usize]) -> Matrix {
    Matrix::from_fn(rows.len(), matrix.ncols(), |row, column| matrix[(rows[row], column)])
}

/// The `errors` with 0 wherever a value was not `observed`, which has 1 for those that were.
pub fn discount_gaps(errors: Matrix, observed: Option<MatrixRef>) -> Matrix {
    let Some(observed) = observed else { return errors };
    Matrix::from_fn(errors.nrows(), errors.ncols(), |row, column| observed[(row, column)] * errors[(row, column)])
}

/// The rows of each matrix in turn.
pub fn stacked<M: Borrow<Matrix>>(parts: &[M]) -> Matrix {
    let parts: Vec<&Matrix> = parts.iter().map(Borrow::borrow).collect();
    let mut whole = Matrix::zeros(parts.iter().map(|part| part.nrows()).sum(), parts[0].ncols());
    let mut start = 0;
    for part in parts {
        whole.subrows_mut(start, part.nrows()).copy_from(part);
        start += part.nrows();
    }
    whole
}

/// The mean of each column.
pub fn column_means(matrix: MatrixRef) -> Vec<f64> {
    matrix.col_iter().map(|column| column.sum() / matrix.nrows() as f64).collect()
}

/// The matrix with `offsets` taken from each row.
pub fn shifted(matrix: MatrixRef, offsets: &[f64]) -> Matrix {
    Matrix::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)] - offsets[column])
}

/// The matrix less its column means if `centre`, else a copy.
pub fn centred_if(centre: bool, matrix: MatrixRef) -> Matrix {
    if centre { shifted(matrix, &column_means(matrix)) } else { matrix.to_owned() }
}

/// The matrix with its one `row` added to each.
pub fn plus_row(mut matrix: Matrix, row: MatrixRef) -> Matrix {
    for column in 0..matrix.ncols() {
        let offset = row[(0, column)];
        matrix.col_as_slice_mut(column).iter_mut().for_each(|value| *value += offset);
    }
    matrix
}

/// Some values as a matrix of one row.
pub fn as_row(values: &[f64]) -> MatrixRef<'_> {
    MatrixRef::from_row_major_slice(values, 1, values.len())
}

/// The sum of the squares in each row.
pub fn row_energies(matrix: MatrixRef) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for column in matrix.col_iter() {
        sums.iter_mut().zip(column.iter()).for_each(|(sum, value)| *sum += value * value);
    }
    sums
}

/// The lower triangle of M′M, which is all that a Cholesky factorisation reads.
pub fn gram(matrix: MatrixRef) -> Matrix {
    let (mut products, whole) = (Matrix::zeros(matrix.ncols(), matrix.ncols()), BlockStructure::Rectangular);
    let (lower, left) = (BlockStructure::TriangularLower, matrix.transpose());
    triangular::matmul(&mut products, lower, Accum::Replace, left, whole, matrix, whole, 1.0, Par::Seq);
    products
}

/// The factor R of a matrix's Householder QR. `fill` gives a slab of its rows at a time, so that it is never held whole.
pub fn triangular_factor(rows: usize, width: usize, fill: impl Fn(Range<usize>, MatMut<f64>)) -> Matrix {
    let mut factor = Matrix::zeros(0, width);
    for slab in blocks(rows, (8 * width).max(2048)) {
        let mut stack = Matrix::zeros(factor.nrows() + slab.len(), width);
        stack.subrows_mut(0, factor.nrows()).copy_from(&factor);
        fill(slab, stack.get_mut(factor.nrows().., ..));
        factor = stack.qr().thin_R().to_owned();
    }
    factor
}

/// A thin singular value decomposition, largest values first.
pub struct Svd {
    /// The left singular vectors, as columns.
    pub left: Matrix,
    /// The singular values.
    pub values: Vec<f64>,
    /// The right singular vectors, as columns.
    pub right: Matrix,
}

impl Svd {
    /// Decomposes a finite matrix, which may be empty.
    pub fn of(matrix: MatrixRef) -> Result<Self> {
        let (rows, columns) = matrix.shape();
        if rows.min(columns) == 0 {
            return Ok(Self { left: Matrix::zeros(rows, 0), values: vec![], right: Matrix::zeros(columns, 0) });
        }
        let svd = finite(matrix)?.thin_svd().map_err(|_| Breakdown::NotConverged)?;
        let values = svd.S().column_vector().iter().copied().collect();
        Ok(Self { left: svd.U().to_owned(), values, right: svd.V().to_owned() })
    }

    /// How many values exceed `tolerance` times the largest.
    pub fn rank(&self, tolerance: f64) -> usize {
        self.values.iter().filter(|&&value| value > tolerance * self.values[0]).count()
    }

    /// An orthonormal basis of the column space, as [`rank`](Self::rank) decides it.
    pub fn range(&self, tolerance: f64) -> MatrixRef<'_> {
        self.left.subcols(0, self.rank(tolerance))
    }
}

/// The ascending eigenvalues of a symmetric matrix.
pub fn eigenvalues(matrix: MatrixRef) -> Result<Vec<f64>> {
    finite(matrix)?.self_adjoint_eigenvalues(Side::Lower).map_err(|_| Breakdown::NotConverged)
}

/// The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns.
pub fn eigenpairs(matrix: MatrixRef) -> Result<(Vec<f64>, Matrix)> {
    let eigen = finite(matrix)?.self_adjoint_eigen(Side::Lower).map_err(|_| Breakdown::NotConverged)?;
    Ok((eigen.S().column_vector().iter().copied().collect(), eigen.U().to_owned()))
}

/// The matrix of a symmetric operator, from its product with each basis vector.
pub fn matrix_of(size: usize, mut product: impl FnMut(&[f64], &mut [f64])) -> Matrix {
    let mut matrix = Matrix::zeros(size, size);
    let mut basis = vec![0.0; size];
    for column in 0..size {
        basis[column] = 1.0;
        product(&basis, matrix.col_as_slice_mut(column));
        basis[column] = 0.0;
    }
    Matrix::from_fn(size, size, |i, j| 0.5 * (matrix[(i, j)] + matrix[(j, i)]))
}

fn finite(matrix: MatrixRef) -> Result<MatrixRef> {
    if matrix.is_all_finite() { Ok(matrix) } else { Err(Breakdown::NotFinite) }
}
