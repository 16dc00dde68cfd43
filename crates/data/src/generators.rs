//! Data whose structure is known. A generator's rows depend on its own `data_seed`, not on a run's seed.
//!
//! Run ids hash the rows, so they must be the same on every machine. That rules out faer, whose sums depend on the
//! instruction set, and the system's sine.

use std::f64::consts::TAU;

use autoassoc_api::random::{self, Generator};
use autoassoc_api::{Dataset, Error, Matrix, Request, Result, Source};
use autoassoc_numerics::linalg::{add_scaled, dot, norm};
use rand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::read::admit;

/// A matrix of `centre(row, column)` plus normal noise, drawn row by row so that more rows only add to it.
fn scattered(
    shape: (usize, usize),
    deviation: f64,
    generator: &mut Generator,
    centre: impl Fn(usize, usize) -> f64,
) -> Result<Matrix> {
    admit(shape.0, shape.1)?;
    let mut rows = Matrix::zeros(shape.0, shape.1);
    for row in 0..shape.0 {
        for column in 0..shape.1 {
            rows[(row, column)] = centre(row, column) + deviation * random::normal(generator);
        }
    }
    Ok(rows)
}

/// The Q of a tall matrix's QR decomposition, by Householder's reflections.
fn orthonormal_basis(mut matrix: Matrix) -> Matrix {
    let (rows, columns) = matrix.shape();
    let reflect = |target: &mut Matrix, first: usize, normal: &[f64]| {
        for column in first..columns {
            let entries = &mut target.col_as_slice_mut(column)[first..];
            add_scaled(entries, -2.0 * dot(normal, entries) / dot(normal, normal), normal);
        }
    };
    let mut normals = vec![];
    for first in 0..columns.min(rows - 1) {
        let mut normal = matrix.col_as_slice(first)[first..].to_vec();
        normal[0] += norm(&normal).copysign(normal[0]);
        reflect(&mut matrix, first, &normal);
        normals.push(normal);
    }
    let mut basis = Matrix::identity(rows, columns);
    normals.iter().enumerate().rev().for_each(|(first, normal)| reflect(&mut basis, first, normal));
    basis
}

/// The common length of a list of rows.
fn width(key: &str, rows: &[Vec<f64>]) -> Result<usize> {
    let width = rows.first().map_or(0, Vec::len);
    let are_even = width > 0 && rows.iter().all(|row| row.len() == width);
    if are_even {
        Ok(width)
    } else {
        Err(Error::setting(key, format!("`{key}` needs rows of one length, such as [[1, 1], [1, 0]]")))
    }
}

/// The label of each of `rows` rows that go through `count` classes in turn.
fn cycled_labels(labels: Option<&[String]>, count: usize, rows: usize) -> Result<Vec<String>> {
    let names = labels.map_or_else(|| (1..=count).map(|class| class.to_string()).collect(), <[String]>::to_vec);
    if names.len() != count {
        return Err(Error::setting("labels", format!("`labels` has {} entries, and needs {count}", names.len())));
    }
    admit(rows, 1)?;
    Ok(names.into_iter().cycle().take(rows).collect())
}

/// Normal rows with chosen variances along random orthogonal axes.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gaussian {
    /// The number of rows.
    #[schemars(range(min = 1))]
    rows: usize,
    /// The variance along each axis.
    #[schemars(inner(range(min = 0)))]
    spectrum: Vec<f64>,
    /// The number of features, where it exceeds the number of axes.
    #[schemars(range(max = 200_000))]
    features: Option<usize>,
    /// The deviation of noise that is added to every feature.
    #[schemars(range(min = 0))]
    noise: f64,
    /// Every feature's mean.
    mean: f64,
    /// Chooses the rows.
    data_seed: u64,
}

impl Default for Gaussian {
    fn default() -> Self {
        Self { rows: 200, spectrum: vec![4.0, 2.0, 1.0, 0.5], features: None, noise: 0.0, mean: 0.0, data_seed: 0 }
    }
}

impl Source for Gaussian {
    fn load(&self, _: &Request) -> Result<Dataset> {
        let (rank, features) = (self.spectrum.len(), self.features.unwrap_or(self.spectrum.len()));
        if !(1..=features).contains(&rank) {
            return Err(Error::setting(
                "spectrum",
                "`spectrum` needs at least one variance, and no more than `features`",
            ));
        }
        let draw = |purpose, shape, deviation, mean| {
            scattered(shape, deviation, &mut random::stream(self.data_seed, purpose), |_, _| mean)
        };
        let mut rows = draw("noise", (self.rows, features), self.noise, self.mean)?;
        let axes = orthonormal_basis(draw("axes", (features, rank), 1.0, 0.0)?);
        let scores = draw("scores", (self.rows, rank), 1.0, 0.0)?;
        for feature in 0..features {
            for (axis, variance) in self.spectrum.iter().enumerate() {
                let loading = variance.sqrt() * axes[(feature, axis)];
                add_scaled(rows.col_as_slice_mut(feature), loading, scores.col_as_slice(axis));
            }
        }
        Ok(Dataset::new(rows))
    }
}

/// Round normal clusters of equal size.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Clusters {
    /// The number of rows in all.
    #[schemars(range(min = 1))]
    rows: usize,
    /// Each cluster's centre.
    centres: Vec<Vec<f64>>,
    /// Each cluster's class; by default 1, 2, ….
    labels: Option<Vec<String>>,
    /// The deviation about a centre.
    #[schemars(range(min = 0))]
    spread: f64,
    /// Chooses the rows.
    data_seed: u64,
}

impl Default for Clusters {
    fn default() -> Self {
        Self { rows: 200, centres: vec![vec![-1.0, -1.0], vec![1.0, 1.0]], labels: None, spread: 0.1, data_seed: 0 }
    }
}

impl Source for Clusters {
    fn load(&self, _: &Request) -> Result<Dataset> {
        let (shape, count) = ((self.rows, width("centres", &self.centres)?), self.centres.len());
        let features = scattered(shape, self.spread, &mut random::stream(self.data_seed, "clusters"), |i, j| {
            self.centres[i % count][j]
        })?;
        Ok(Dataset::new(features).with_labels(cycled_labels(self.labels.as_deref(), count, self.rows)?))
    }
}

/// Points in their order along a curve resemble their neighbours, but new ones would lie on the same curve.
fn along_a_curve(points: Matrix) -> Dataset {
    Dataset { is_sorted_sample: true, ..Dataset::new(points) }
}

/// Points evenly spaced on a circle about the origin.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Circle {
    /// The number of rows.
    #[schemars(range(min = 1))]
    rows: usize,
    /// The distance of the points from the axis, before any noise.
    radius: f64,
    /// The deviation of noise that is added to every feature.
    #[schemars(range(min = 0))]
    noise: f64,
    /// Chooses the noise.
    data_seed: u64,
}

impl Default for Circle {
    fn default() -> Self {
        Self { rows: 100, radius: 1.0, noise: 0.0, data_seed: 0 }
    }
}

impl Source for Circle {
    fn load(&self, _: &Request) -> Result<Dataset> {
        let point = |row: usize, column: usize| {
            let angle = TAU * row as f64 / self.rows as f64;
            self.radius * [libm::cos(angle), libm::sin(angle)][column]
        };
        scattered((self.rows, 2), self.noise, &mut random::stream(self.data_seed, "circle"), point).map(along_a_curve)
    }
}

/// Points evenly spaced on a helix of radius 1, from height −1 to 1.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Helix {
    /// The number of rows.
    #[schemars(range(min = 1))]
    rows: usize,
    /// How often it goes round.
    turns: f64,
    /// The deviation of noise that is added to every feature.
    #[schemars(range(min = 0))]
    noise: f64,
    /// Chooses the noise.
    data_seed: u64,
}

impl Default for Helix {
    fn default() -> Self {
        Self { rows: 200, turns: 1.0, noise: 0.0, data_seed: 0 }
    }
}

impl Source for Helix {
    fn load(&self, _: &Request) -> Result<Dataset> {
        let point = |row: usize, column: usize| {
            let along = (row as f64 + 0.5) / self.rows as f64;
            let angle = TAU * self.turns * along;
            [libm::cos(angle), libm::sin(angle), 2.0 * along - 1.0][column]
        };
        scattered((self.rows, 3), self.noise, &mut random::stream(self.data_seed, "helix"), point).map(along_a_curve)
    }
}

/// A flat sheet that is rolled up in three dimensions: (t cos t, h, t sin t), for t from 1.5π to 4.5π and
/// h from 0 to 21.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct SwissRoll {
    /// The number of rows.
    #[schemars(range(min = 1))]
    rows: usize,
    /// The deviation of noise that is added to every feature. The layers are 2π apart.
    #[schemars(range(min = 0))]
    noise: f64,
    /// Chooses the rows.
    data_seed: u64,
}

impl Default for SwissRoll {
    fn default() -> Self {
        Self { rows: 1500, noise: 0.0, data_seed: 0 }
    }
}

impl Source for SwissRoll {
    fn load(&self, _: &Request) -> Result<Dataset> {
        const HEIGHT: f64 = 21.0;
        admit(self.rows, 3)?;
        let mut generator = random::stream(self.data_seed, "sheet");
        let places: Vec<[f64; 2]> = (0..self.rows).map(|_| generator.random()).collect();
        let point = |row: usize, column: usize| {
            let [along, across] = places[row];
            let angle = TAU * (0.75 + 1.5 * along);
            [angle * libm::cos(angle), HEIGHT * across, angle * libm::sin(angle)][column]
        };
        scattered((self.rows, 3), self.noise, &mut random::stream(self.data_seed, "roll"), point).map(Dataset::new)
    }
}

/// The identity matrix, as in the 8-3-8 encoder problem.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct OneHot {
    /// The number of rows, and of features.
    #[schemars(range(min = 1))]
    size: usize,
}

impl Default for OneHot {
    fn default() -> Self {
        Self { size: 8 }
    }
}

impl Source for OneHot {
    fn load(&self, _: &Request) -> Result<Dataset> {
        admit(self.size, self.size)?;
        Ok(Dataset::new(Matrix::identity(self.size, self.size)))
    }
}

/// A matrix written in the experiment.
#[derive(Deserialize, JsonSchema)]
pub struct Inline {
    /// The rows themselves, as a list of lists of numbers.
    values: Vec<Vec<f64>>,
    /// Each row's class.
    labels: Option<Vec<String>>,
}

impl Source for Inline {
    fn load(&self, _: &Request) -> Result<Dataset> {
        let rows = self.values.len();
        let dataset = Dataset::new(Matrix::from_fn(rows, width("values", &self.values)?, |i, j| self.values[i][j]));
        Ok(match &self.labels {
            Some(labels) => dataset.with_labels(cycled_labels(Some(labels), rows, rows)?),
            None => dataset,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_basis_is_that_of_the_qr_decomposition() {
        for shape in [(1, 1), (4, 4), (30, 5)] {
            let matrix = scattered(shape, 1.0, &mut random::stream(0, "test"), |_, _| 0.0).unwrap();
            assert!((matrix.qr().compute_thin_Q() - orthonormal_basis(matrix.clone())).norm_max() < 1e-14);
        }
    }

    /// These hold on AVX2 and on AVX-512, and the run ids of every sweep on generated data rest on them.
    #[test]
    fn generated_rows_have_the_same_bits_on_every_machine() {
        let gaussian = Gaussian { rows: 2000, features: Some(20), noise: 0.1, ..Gaussian::default() };
        let sources: [&dyn Source; 4] = [&gaussian, &Clusters::default(), &Circle::default(), &Helix::default()];
        let digests = sources.map(|source| source.load(&Request::default()).unwrap().digest());
        assert_eq!(
            digests,
            [
                "e3c866e5dd118ca0615e541f87eccdcb",
                "6729ec426abc1b789152bc22d6d01769",
                "2acea2c816550b85658bd38fe24349fd",
                "53e41253f5017cd19d841b5eea43a66f"
            ]
        );
    }
}
