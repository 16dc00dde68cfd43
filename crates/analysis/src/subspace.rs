//! Angles between lines and between subspaces.

use autoassoc_api::{MatrixRef, Result};
use autoassoc_numerics::faer::ColRef;
use autoassoc_numerics::linalg::Svd;

/// Below this share of the largest singular value, a weight matrix has lost a direction.
pub const LOST_RANK: f64 = 1e-8;

/// The ascending principal angles between the spans of two orthonormal bases of one size.
///
/// A cosine cannot tell 1e-12 from 0, nor a sine π/2 from its neighbours, so each angle uses both.
pub fn principal_angles(first: MatrixRef, second: MatrixRef) -> Result<Vec<f64>> {
    let overlap = first.transpose() * second;
    let sines = Svd::of((second - first * &overlap).as_ref())?.values;
    let cosines = Svd::of(overlap.as_ref())?.values;
    Ok(sines.iter().rev().zip(cosines).map(|(sine, cosine)| sine.atan2(cosine)).collect())
}

/// The largest principal angle between the columns' span and that of `basis`; `None` if they have lost rank.
pub fn largest_angle(columns: MatrixRef, basis: MatrixRef) -> Result<Option<f64>> {
    let svd = Svd::of(columns)?;
    if svd.rank(LOST_RANK) != basis.ncols() {
        return Ok(None);
    }
    Ok(principal_angles(basis, svd.range(LOST_RANK))?.last().copied())
}

/// The angle, at most π/2, between the line of `vector` and that of a unit vector.
pub fn line_angle(vector: ColRef<f64>, unit: ColRef<f64>) -> Option<f64> {
    let along: f64 = unit.transpose() * vector;
    (vector.norm_l2() > 0.0).then(|| (vector - unit * along).norm_l2().atan2(along.abs()))
}

#[cfg(test)]
mod tests {
    use autoassoc_api::Matrix;

    use super::*;

    #[test]
    fn tiny_and_right_angles_are_exact_side_by_side() {
        for angles in [[1e-10, 1.5], [1e-12, std::f64::consts::FRAC_PI_2]] {
            let turned = Matrix::from_fn(4, 2, |i, j| match i {
                _ if i == j => angles[j].cos(),
                _ if i == j + 2 => angles[j].sin(),
                _ => 0.0,
            });
            let found = principal_angles(Matrix::identity(4, 2).as_ref(), turned.as_ref()).unwrap();
            assert!(found.iter().zip(angles).all(|(found, angle)| (found / angle - 1.0).abs() < 1e-12), "{found:?}");
        }
    }
}
