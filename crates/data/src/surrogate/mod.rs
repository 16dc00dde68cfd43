//! Surrogate data: rows that are like the real ones in every linear respect, and have no other structure.

mod categories;
mod dependence;
mod fourier;
mod marginals;
mod phases;

use autoassoc_api::random::Generator;
use autoassoc_api::{Matrix, MatrixRef, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use categories::Categories;
pub use dependence::Dependence;
pub use fourier::effective_frequencies;

/// What the rows are replaced by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Surrogate {
    #[default]
    None,
    Gaussian,
    Marginals,
}

impl Surrogate {
    /// A surrogate of `rows`, in which NaN is a gap that stays one. `filled` has the same rows without gaps.
    pub(crate) fn draw(
        self,
        rows: MatrixRef,
        filled: MatrixRef,
        dependence: &Dependence,
        generator: &mut Generator,
    ) -> Result<Matrix> {
        Ok(match self {
            Self::None => rows.to_owned(),
            Self::Gaussian => {
                let drawn = phases::randomised(filled, dependence, generator);
                Matrix::from_fn(rows.nrows(), rows.ncols(), |i, j| {
                    if rows[(i, j)].is_nan() { f64::NAN } else { drawn[(i, j)] }
                })
            }
            Self::Marginals => {
                let categories = Categories::among(rows);
                let latent = marginals::latent(filled, &categories, dependence, generator)?;
                marginals::reordered(rows, &categories.decided(&latent))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use autoassoc_api::random;
    use autoassoc_numerics::linalg::centred_if;

    use super::*;

    const ROWS: usize = 3000;

    /// Four AR(1) columns of unit variance, with a correlation of 0.64 between any two.
    fn correlated(persistence: f64) -> Matrix {
        let mut generator = random::stream(0, "correlated");
        let (mut rows, mut sources) = (Matrix::zeros(ROWS, 4), random::normals(&mut generator, 5));
        for row in 0..ROWS {
            for source in &mut sources {
                *source = persistence * *source + (1.0 - persistence.powi(2)).sqrt() * random::normal(&mut generator);
            }
            (0..4).for_each(|column| rows[(row, column)] = 0.8 * sources[4] + 0.6 * sources[column]);
        }
        rows
    }

    fn mapped(rows: &Matrix, map: impl Fn(f64) -> f64) -> Matrix {
        Matrix::from_fn(rows.nrows(), rows.ncols(), |row, column| map(rows[(row, column)]))
    }

    fn drawn(kind: Surrogate, rows: &Matrix, bounds: &[usize], is_ordered: bool) -> Matrix {
        let dependence = Dependence { segments: bounds.windows(2).map(|pair| pair[0]..pair[1]).collect(), is_ordered };
        kind.draw(rows.as_ref(), rows.as_ref(), &dependence, &mut random::stream(1, "test")).unwrap()
    }

    /// The covariances of the columns with those `lag` rows later, round a circle, over the first column's variance.
    fn lagged(rows: &Matrix, lag: usize) -> Matrix {
        let centred = centred_if(true, rows.as_ref());
        let later = Matrix::from_fn(ROWS, rows.ncols(), |row, column| centred[((row + lag) % ROWS, column)]);
        centred.transpose() * later * centred.col(0).squared_norm_l2().recip()
    }

    fn difference(first: &Matrix, second: &Matrix, lag: usize) -> f64 {
        (lagged(first, lag) - lagged(second, lag)).norm_max()
    }

    #[test]
    fn a_gaussian_surrogate_keeps_the_covariance_at_every_lag_and_no_row() {
        let rows = mapped(&correlated(0.9), f64::exp);
        let surrogate = drawn(Surrogate::Gaussian, &rows, &[0, ROWS], true);
        assert!([0, 1, 7].iter().all(|&lag| difference(&rows, &surrogate, lag) < 1e-12));
        assert!((surrogate.sum() - rows.sum()).abs() < 1e-8 && surrogate.min().unwrap() < -1.0);
    }

    #[test]
    fn rows_that_are_only_sorted_lose_their_order() {
        let rows = correlated(0.99);
        let surrogate = drawn(Surrogate::Gaussian, &rows, &[0, ROWS], false);
        assert!(difference(&rows, &surrogate, 0) < 1e-12 && lagged(&surrogate, 1).norm_max() < 0.08);
    }

    #[test]
    fn groups_keep_the_covariance_within_them_and_between_them() {
        let (rows, bounds) = (correlated(0.995), Vec::from_iter((0..=30).map(|group| group * group * ROWS / 900)));
        let surrogate = drawn(Surrogate::Gaussian, &rows, &bounds, true);
        let last = |rows: &Matrix| rows.get(bounds[29].., ..).to_owned();
        let spread = |rows: &Matrix| centred_if(true, last(rows).as_ref()).norm_l2();
        assert!(difference(&rows, &surrogate, 0) < 1e-12 && (spread(&rows) - spread(&surrogate)).abs() < 1e-10);
        assert!((last(&rows).sum() - last(&surrogate).sum()).abs() > 1.0);
    }

    #[test]
    fn a_category_keeps_one_level_a_row_and_its_correlation_with_other_columns() {
        let sources = correlated(0.0);
        let level = |row: usize| [-0.5, 0.3, 1.0].iter().filter(|&&edge| sources[(row, 3)] > edge).count();
        let rows = Matrix::from_fn(ROWS, 7, |row, column| match column {
            0..3 => sources[(row, column)],
            _ => f64::from(level(row) == column - 3),
        });
        let surrogate = drawn(Surrogate::Marginals, &rows, &[0, ROWS], false);
        assert!(surrogate.get(.., 3..).row_iter().all(|levels| levels.sum() == 1.0));
        assert!((3..7).all(|column| surrogate.col(column).sum() == rows.col(column).sum()));
        assert!(difference(&rows, &surrogate, 0) < 0.05, "{}", difference(&rows, &surrogate, 0));
    }

    #[test]
    fn a_marginals_surrogate_keeps_each_columns_values_and_the_correlations_of_yes_and_no() {
        let sorted = |rows: &Matrix, column| {
            let mut values = rows.col_as_slice(column).to_vec();
            values.sort_by(f64::total_cmp);
            values
        };
        for (persistence, is_ordered) in [(0.0, false), (0.9, true)] {
            for rows in [|value| f64::from(value > 0.4), f64::tanh].map(|map| mapped(&correlated(persistence), map)) {
                let surrogate = drawn(Surrogate::Marginals, &rows, &[0, ROWS], is_ordered);
                assert!((0..4).all(|column| sorted(&rows, column) == sorted(&surrogate, column)));
                assert!(difference(&rows, &surrogate, 0) < 0.05);
                for lag in [1, 5].into_iter().filter(|_| is_ordered) {
                    let differences = lagged(&rows, lag) - lagged(&surrogate, lag);
                    assert!(differences.diagonal().column_vector().norm_max() < 0.05, "{differences:?}");
                }
                assert!((&rows - &surrogate).norm_l2() > 0.5 * centred_if(true, rows.as_ref()).norm_l2());
            }
        }
    }
}
