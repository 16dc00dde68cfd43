use crate::linalg::{add_scaled, dot, eigenpairs, norm, scale};
use crate::{Matrix, Quadrature, Result};

/// A growing orthonormal basis in which a symmetric operator is tridiagonal.
pub struct Lanczos {
    /// One vector more than the operator has been applied to, until the space is exhausted.
    basis: Vec<Vec<f64>>,
    /// How many of the newest vectors are kept. The others are emptied.
    kept: usize,
    diagonal: Vec<f64>,
    /// The last of these couples the basis to the rest of the space.
    off_diagonal: Vec<f64>,
}

impl Lanczos {
    /// Starts from a vector that is not zero.
    pub fn new(mut start: Vec<f64>) -> Self {
        let length = norm(&start);
        scale(&mut start, 1.0 / length);
        Self { basis: vec![start], kept: usize::MAX, diagonal: vec![], off_diagonal: vec![] }
    }

    /// Keeps two vectors and not the basis. The extreme Ritz values stay right (Paige, 1980), though they may come
    /// more than once, and there is no [`vector`](Self::vector).
    pub fn without_basis(start: Vec<f64>) -> Self {
        Self { kept: 2, ..Self::new(start) }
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
            let newest_first = || self.basis.iter().rev().take(self.kept);
            for vector in newest_first().chain(newest_first()) {
                let overlap = dot(vector, &next);
                add_scaled(&mut next, -overlap, vector);
            }
            let rest = norm(&next);
            self.off_diagonal.push(rest);
            if rest > 1e-13 * length && self.basis.len() < next.len() {
                scale(&mut next, 1.0 / rest);
                if let Some(oldest) = self.basis.len().checked_sub(self.kept) {
                    self.basis[oldest] = vec![];
                }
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

    /// The distribution of the eigenvalues, as the starting vector sees it.
    pub fn quadrature(&self) -> Result<Quadrature> {
        let (nodes, vectors) = self.ritz_pairs()?;
        let weights = vectors.row(0).iter().map(|entry| entry * entry).collect();
        Ok(Quadrature { nodes, weights, is_exact: self.is_exhausted() && self.kept >= self.products() })
    }

    /// How far the operator takes such a vector out of the basis. An eigenvalue lies this near a Ritz value.
    pub fn residual(&self, coordinates: &[f64]) -> f64 {
        // Paige's factor, for a basis that has lost its orthogonality.
        let factor = if self.kept < self.products() { 2.5 } else { 1.0 };
        factor * (self.off_diagonal[self.products() - 1] * coordinates[self.products() - 1]).abs()
    }

    /// At most the chance, over a random starting vector, that an eigenvalue at or below `floor` has gone unseen.
    ///
    /// The next basis vector is a polynomial p in the operator times the start, and has length 1. So the start's part
    /// along such an eigenvector is at most 1 / |p(floor)|, and a random direction seldom has so small a part (van
    /// Dorsselaer, Hochstenbach and van der Vorst, 2000). `ritz_values` are the roots of p.
    pub fn chance_of_lower(&self, ritz_values: &[f64], floor: f64) -> f64 {
        if ritz_values.iter().any(|&value| value <= floor) {
            return 1.0;
        }
        let factors = ritz_values.iter().zip(&self.off_diagonal);
        let log_part: f64 = factors.map(|(value, coupling)| libm::log(coupling / (value - floor))).sum();
        let dimension = self.basis[self.basis.len() - 1].len() as f64;
        ((std::f64::consts::FRAC_2_PI * dimension).sqrt() * libm::exp(log_part)).min(1.0)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_eigenvalue_is_ruled_out_no_more_often_than_the_stated_chance() {
        // A tight cluster makes the least Ritz value look converged long before the negative eigenvalue shows.
        let spectrum = |least: f64| -> Vec<f64> {
            (0..400).map(|index| if index < 300 { 0.05 } else { f64::from(index - 299) }).chain([least]).collect()
        };
        let chance = |diagonal: &[f64], seed: u64, products: usize| {
            let mut lanczos = Lanczos::new(crate::random::normals(&mut crate::random::stream(seed, "start"), 401));
            lanczos.extend(products, |vector, out| out.copy_from_slice(&crate::linalg::times(vector, diagonal)));
            lanczos.chance_of_lower(&lanczos.ritz_pairs().unwrap().0, 0.0)
        };
        let ruled_out = (0..400).filter(|&seed| chance(&spectrum(-1e-3), seed, 45) < 0.1).count();
        assert!(ruled_out <= 40 + 18, "{ruled_out}");
        assert!(chance(&spectrum(0.05), 0, 90) < 1e-9);
    }

    #[test]
    fn without_its_basis_it_finds_the_ends_of_a_diagonal_within_the_residuals() {
        let diagonal: Vec<f64> = (0..2000).map(|index| f64::from(index).powi(2) / 1e4).chain([-50.0, 900.0]).collect();
        let mut lanczos = Lanczos::without_basis(vec![1.0; diagonal.len()]);
        lanczos.extend(150, |vector, product| product.copy_from_slice(&crate::linalg::times(vector, &diagonal)));
        let (values, vectors) = lanczos.ritz_pairs().unwrap();
        for (index, exact) in [(0, -50.0), (149, 900.0)] {
            let error = (values[index] - exact).abs();
            assert!(error < 1e-9 && error <= lanczos.residual(vectors.col_as_slice(index)) + 1e-10);
        }
        assert_eq!(lanczos.basis.iter().filter(|vector| !vector.is_empty()).count(), 2);
    }
}
