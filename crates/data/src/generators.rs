//! Data whose structure is known. A generator's rows depend on its own `data_seed`, not on a run's seed.

use std::f64::consts::TAU;

use autoassoc_api::random::{self, Generator};
use autoassoc_api::{Dataset, Error, Matrix, Request, Result, Source};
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
    let noise = random::normals(generator, shape.0 * shape.1);
    Ok(Matrix::from_fn(shape.0, shape.1, |i, j| centre(i, j) + deviation * noise[i * shape.1 + j]))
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
    #[schemars(range(max = 10_000))]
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
        let background = draw("noise", (self.rows, features), self.noise, self.mean)?;
        let axes = draw("axes", (features, rank), 1.0, 0.0)?.qr().compute_thin_Q();
        let loadings =
            Matrix::from_fn(rank, features, |axis, feature| self.spectrum[axis].sqrt() * axes[(feature, axis)]);
        Ok(Dataset::new(draw("scores", (self.rows, rank), 1.0, 0.0)? * loadings + background))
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

/// Points evenly spaced on a circle about the origin.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Circle {
    /// The number of rows.
    #[schemars(range(min = 1))]
    rows: usize,
    /// The radius.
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
            self.radius * [angle.cos(), angle.sin()][column]
        };
        scattered((self.rows, 2), self.noise, &mut random::stream(self.data_seed, "circle"), point).map(Dataset::new)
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
            [(TAU * self.turns * along).cos(), (TAU * self.turns * along).sin(), 2.0 * along - 1.0][column]
        };
        scattered((self.rows, 3), self.noise, &mut random::stream(self.data_seed, "helix"), point).map(Dataset::new)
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
    /// The rows.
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
