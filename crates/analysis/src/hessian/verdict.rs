use autoassoc_api::linalg::norm;
use autoassoc_api::linear::least_objective;
use autoassoc_api::{Result, Trained};

use super::linearising::is_linearising;
use super::saturation::Saturation;
use super::spectrum::Curvature;
use super::symmetry::explained_nulls;

/// A point is stationary when its gradient, on data of unit RMS, is below this share of ‖X‖².
const STATIONARY: f64 = 1e-7;
/// And flat when it is below this.
const FLAT: f64 = 1e-3;
/// A unit is saturated when it lets through less than this share of its error signal.
const SATURATED: f64 = 1e-2;
/// A minimum is at most this far by Newton's step, relative to the size of the parameters.
const NEAR_MINIMUM: f64 = 1e-3;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Linearising,
    GlobalMinimum,
    Plateau,
    Saddle,
    Minimum,
    Undetermined,
    NotStationary,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Linearising => "linearising",
            Self::GlobalMinimum => "global_minimum",
            Self::Plateau => "plateau",
            Self::Saddle => "saddle",
            Self::Minimum => "minimum",
            Self::Undetermined => "undetermined",
            Self::NotStationary => "not_stationary",
        }
    }
}

/// What a verdict is made from, all free of the data's units.
pub struct Evidence<'a> {
    pub run: &'a Trained,
    pub objective: f64,
    /// The gradient's norm.
    pub slope: f64,
    pub curvature: &'a Curvature,
    /// What each parameter is divided by in `curvature`.
    pub coordinates: &'a [f64],
    pub product_error: f64,
    pub saturation: Option<Saturation>,
}

impl Evidence<'_> {
    pub fn verdict(&self) -> Result<Verdict> {
        let is_stationary = self.is_stationary();
        if is_linearising(self.run, self.objective)? {
            return Ok(Verdict::Linearising);
        }
        if is_stationary && self.is_at_lower_bound()? {
            return Ok(Verdict::GlobalMinimum);
        }
        // Where it curves up in every direction that matters it is not flat, whatever the units do.
        if is_stationary && self.is_strict_minimum()? {
            return Ok(Verdict::Minimum);
        }
        let is_flat = self.slope <= FLAT * self.run.data().energy();
        let is_blocked = |saturation: &Saturation| {
            is_stationary && saturation.least_unit < SATURATED || is_flat && saturation.least_layer < SATURATED
        };
        Ok(if self.saturation.as_ref().is_some_and(is_blocked) {
            Verdict::Plateau
        } else if !is_stationary {
            Verdict::NotStationary
        } else if self.curvature.least() < -self.zero() {
            Verdict::Saddle
        } else {
            Verdict::Undetermined
        })
    }

    /// The numbers of negative and of null eigenvalues, if all are known.
    pub fn counts(&self) -> Option<(usize, usize)> {
        let (Curvature::Dense { eigenvalues, .. }, zero) = (self.curvature, self.zero()) else { return None };
        let count = |test: &dyn Fn(f64) -> bool| eigenvalues.iter().filter(|&&value| test(value)).count();
        Some((count(&|value| value < -zero), count(&|value| value.abs() <= zero)))
    }

    fn is_stationary(&self) -> bool {
        self.slope <= STATIONARY * self.run.data().energy()
    }

    /// The size below which an eigenvalue cannot be told from 0.
    fn zero(&self) -> f64 {
        let size = self.curvature.least().abs().max(self.curvature.greatest().abs());
        let rounding = size * (self.product_error * 16.0 + f64::EPSILON * 4.0 * self.run.params.len() as f64);
        // Along a symmetry, what is left of the gradient bends the objective by about its own size.
        rounding + if self.is_stationary() { 10.0 * self.slope } else { 0.0 }
    }

    fn is_at_lower_bound(&self) -> Result<bool> {
        let (model, energy) = (self.run.description(), self.run.data().energy());
        let bound = match least_objective(model, self.run.spectrum()?) {
            Some(bound) => bound,
            None if model.objective.is_ridge() => 0.0,
            None => return Ok(false),
        };
        let is_there = self.objective - bound <= 1e-9 * bound + 1e-15 * energy;
        Ok(is_there && self.curvature.least() >= -self.zero())
    }

    fn is_strict_minimum(&self) -> Result<bool> {
        let zero = self.zero();
        let weakest = match self.curvature {
            Curvature::Ends { least, .. } if least.residual < 0.01 * least.value && least.value > zero => least.value,
            Curvature::Ends { .. } => return Ok(false),
            Curvature::Dense { eigenvalues, .. } if eigenvalues[0] < -zero => return Ok(false),
            Curvature::Dense { matrix, eigenvalues } => {
                let nulls = eigenvalues.partition_point(|&value| value <= zero);
                if nulls > 0 && nulls > explained_nulls(self.run, matrix.as_ref(), self.coordinates, zero)? {
                    return Ok(false);
                }
                eigenvalues.get(nulls).copied().unwrap_or(0.0)
            }
        };
        // A network that creeps toward infinity has a small gradient too, but a long Newton step.
        let params: Vec<f64> = self.run.params.iter().zip(self.coordinates).map(|(param, unit)| param / unit).collect();
        Ok(self.slope < NEAR_MINIMUM * weakest * (1.0 + norm(&params)))
    }
}
