//! The ways of scoring rows that a ranking has.

use autoassoc_api::{Matrix, Result, TrainingData};
use serde::{Deserialize, Serialize};

use super::scorer::{QuadraticForm, Scorer};

/// The most training rows that neighbours are sought among.
const MOST_REFERENCE_ROWS: usize = 10_000;
/// No direction's variance is taken as less than this share of the data's mean square.
const LEAST_VARIANCE: f64 = 1e-12;
/// Where nothing says how many components PCA has, they hold this share of the variance.
const KEPT_VARIANCE: f64 = 0.9;

/// What scores the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The network, or the ensemble of them.
    #[default]
    Model,
    /// The mean distance to the five nearest training rows.
    NearestNeighbours,
    /// The Mahalanobis distance, in which a direction without variance counts for a great deal.
    Mahalanobis,
    /// PCA's squared error.
    Pca,
    /// Hotelling's T² on PCA's components.
    PcaT2,
    /// T² and the squared error together, with the error over the mean variance of the other directions.
    PcaBoth,
    /// The squared length of the scaled row.
    Norm,
}

impl Method {
    /// Every one, the networks first.
    pub const ALL: [Self; 7] =
        [Self::Model, Self::NearestNeighbours, Self::Mahalanobis, Self::Pca, Self::PcaT2, Self::PcaBoth, Self::Norm];

    /// Its value in the column `method`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::NearestNeighbours => "nearest_neighbours",
            Self::Mahalanobis => "mahalanobis",
            Self::Pca => "pca",
            Self::PcaT2 => "pca_t2",
            Self::PcaBoth => "pca_both",
            Self::Norm => "norm",
        }
    }

    /// What a person calls it.
    pub fn words(self) -> &'static str {
        match self {
            Self::Model => "network",
            Self::NearestNeighbours => "nearest neighbours",
            Self::Mahalanobis => "Mahalanobis",
            Self::Pca => "PCA",
            Self::PcaT2 => "PCA T²",
            Self::PcaBoth => "PCA T² and error",
            Self::Norm => "plain norm",
        }
    }

    /// Whether it depends on a number of components.
    pub fn has_components(self) -> bool {
        matches!(self, Self::Pca | Self::PcaT2 | Self::PcaBoth)
    }

    /// The baseline on these rows. `None` for the networks, and for a PCA whose errors would be only rounding.
    ///
    /// Unless they are given, PCA has the fewest `components` that hold nine tenths of the variance.
    pub fn fit(self, data: &TrainingData, components: Option<usize>) -> Result<Option<Scorer>> {
        let components = components.map_or_else(|| usual_components(data), Ok)?;
        let (spectrum, features) = (data.spectrum(true)?, data.targets().ncols());
        let least = LEAST_VARIANCE * data.target_rms().powi(2);
        let precision = |energy: f64| (energy / data.rows() as f64).max(least).recip();
        let quadratic = |count: usize, along: bool, rest: f64| {
            let weights =
                spectrum.eigenvalues[..count].iter().map(|&energy| if along { precision(energy) } else { 0.0 });
            let (centre, axes) = (spectrum.centre.clone(), spectrum.leading(count).to_owned());
            Some(Scorer::Quadratic(QuadraticForm { centre, axes, weights: weights.chain([rest]).collect() }))
        };
        Ok(match self {
            Self::Model => None,
            _ if self.has_components() && components >= spectrum.rank() => None,
            Self::NearestNeighbours => {
                Some(Scorer::Neighbours(data.sample(MOST_REFERENCE_ROWS).targets().transpose().to_owned()))
            }
            Self::Mahalanobis => quadratic(spectrum.rank(), true, least.recip()),
            Self::Pca => quadratic(components, false, 1.0),
            Self::PcaT2 => quadratic(components, true, 0.0),
            Self::PcaBoth => quadratic(
                components,
                true,
                precision(2.0 * spectrum.floor(components) / (features - components) as f64),
            ),
            Self::Norm => {
                let (centre, axes) = (vec![0.0; features], Matrix::zeros(features, 0));
                Some(Scorer::Quadratic(QuadraticForm { centre, axes, weights: vec![1.0] }))
            }
        })
    }
}

impl std::str::FromStr for Method {
    type Err = autoassoc_api::Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|method| method.name() == name);
        found.ok_or_else(|| {
            autoassoc_api::Error::input(autoassoc_api::unknown("method", name, Self::ALL.map(Self::name)))
        })
    }
}

/// The fewest components that hold nine tenths of the variance, but fewer than the rank.
fn usual_components(data: &TrainingData) -> Result<usize> {
    let spectrum = data.spectrum(true)?;
    let is_enough = |count: &usize| spectrum.floor(*count) <= (1.0 - KEPT_VARIANCE) * spectrum.floor(0);
    Ok((1..spectrum.rank()).find(is_enough).unwrap_or(spectrum.rank().max(2) - 1))
}
