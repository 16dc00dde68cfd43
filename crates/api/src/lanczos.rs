use crate::linalg::{add_scaled, dot, eigenpairs, norm, scale};
use crate::{Matrix, Result};

/// A growing orthonormal basis in which a symmetric operator is tridiagonal.
pub struct Lanczos {
    /// One vector more than the operator has been applied to, until the space is exhausted.
    basis: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
    /// The last of these couples the basis to the rest of the space.
    off_diagonal: Vec<f64>,
}

impl Lanczos {
    /// Starts from a vector that is not zero.
    pub fn new(mut start: Vec<f64>) -> Self {
        let length = norm(&start);
        scale(&mut start, 1.0 / length);
        Self { basis: vec![start], diagonal: vec![], off_diagonal: vec![] }
    }

    /// How many products have been used.
    pub fn products(&self) -> usize {
        self.diagonal.len()
    }

    /// Whether the basis spans an invariant subspace, so that more products would add nothing.
    pub fn is_exhausted(&self) -> bool {
        self.basis.len() == self.diagonal.len()
    }

    /// Goes on until `products` have been used in all, or the space is exhausted.
    pub fn extend(&mut self, products: usize, mut operator: impl FnMut(&[f64], &mut [f64])) {
        while self.products() < products && !self.is_exhausted() {
            let newest = &self.basis[self.products()];
            let mut next = vec![0.0; newest.len()];
            operator(newest, &mut next);
            self.diagonal.push(dot(newest, &next));
            let length = norm(&next);
            // Twice, because once leaves rounding errors that grow into copies of the extreme eigenvalues.
            for vector in self.basis.iter().rev().chain(self.basis.iter().rev()) {
                let overlap = dot(vector, &next);
                add_scaled(&mut next, -overlap, vector);
            }
            let rest = norm(&next);
            self.off_diagonal.push(rest);
            if rest > 1e-13 * length && self.basis.len() < next.len() {
                scale(&mut next, 1.0 / rest);
                self.basis.push(next);
            }
        }
    }

    /// The ascending eigenvalues of the operator within the basis, and their vectors' coordinates as columns.
    pub fn ritz_pairs(&self) -> Result<(Vec<f64>, Matrix)> {
        let entry = |i: usize, j: usize| match i.abs_diff(j) {
            0 => self.diagonal[i],
            1 => self.off_diagonal[i.min(j)],
            _ => 0.0,
        };
        eigenpairs(Matrix::from_fn(self.products(), self.products(), entry).as_ref())
    }

    /// How far the operator takes such a vector out of the basis. An eigenvalue lies this near a Ritz value.
    pub fn residual(&self, coordinates: &[f64]) -> f64 {
        (self.off_diagonal[self.products() - 1] * coordinates[self.products() - 1]).abs()
    }

    /// The vector with those coordinates.
    pub fn vector(&self, coordinates: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.basis[0].len()];
        for (vector, &coordinate) in self.basis.iter().zip(coordinates) {
            add_scaled(&mut sum, coordinate, vector);
        }
        sum
    }
}
