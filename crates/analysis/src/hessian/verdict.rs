use autoassoc_api::{Result, Trained, TrainingData};
use autoassoc_numerics::linalg::norm;
use autoassoc_numerics::linear::least_objective;

use super::linearising::is_linearising;
use super::saturation::Saturation;
use super::spectrum::Curvature;
use super::symmetry::explained_nulls;
use crate::function;

/// A point is stationary when its gradient, on data of unit RMS, is below this share of the gradient's scale.
const STATIONARY: f64 = 1e-7;
/// And flat when it is below this.
const FLAT: f64 = 1e-3;
/// A unit is saturated when it lets through less than this share of its error signal.
const SATURATED: f64 = 1e-2;
/// A minimum is at most this far by Newton's step, relative to the size of the parameters.
const NEAR_MINIMUM: f64 = 1e-3;
/// An objective is at its lower bound when it is within this share of it, and rounding.
const AT_BOUND: f64 = 1e-9;
/// That says something only while rounding is below this share of the bound.
const MOST_ROUNDING: f64 = 1e-6;
/// An objective is 0 below this share of the data's fine energy.
const NEGLIGIBLE: f64 = 1e-13;
/// A gradient within this many times its rounding may be nothing else.
const ROUNDING_MARGIN: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Collapsed,
    Linearising,
    GlobalMinimum,
    Plateau,
    Saddle,
    Minimum,
    Undetermined,
    NotStationary,
}

impl Verdict {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Collapsed => "collapsed",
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

/// A verdict, with what it leaves open.
pub struct Judgement {
    pub verdict: Verdict,
    /// Why it is no more definite, and what would decide it; or what kind of point a collapsed network is at.
    pub note: Option<String>,
    /// Whether the point is one that further descent would not leave. A network that is linearising never is at one.
    pub is_stationary: bool,
}

/// Whether a gradient of this norm, on data of unit RMS, is that of a stationary point with this objective.
pub fn is_stationary(data: &TrainingData, objective: f64, slope: f64) -> bool {
    slope.max(data.gradient_rounding()) <= STATIONARY * data.gradient_scale(objective)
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
    pub fn judgement(&self) -> Result<Judgement> {
        let point = self.kind_of_point()?;
        let doubt = match point {
            Verdict::NotStationary => Some(self.why_not_stationary()),
            Verdict::Undetermined => Some(self.why_undetermined()),
            _ => None,
        };
        let is_stationary = point == Verdict::GlobalMinimum || self.is_stationary() && point != Verdict::Linearising;
        if !function::is_constant(self.run) {
            return Ok(Judgement { verdict: point, note: doubt, is_stationary });
        }
        let doubt = doubt.map_or(String::new(), |doubt| format!(": {doubt}"));
        let advice =
            if self.run.description().objective.weight_decay > 0.0 { "; try a lower `weight_decay`" } else { "" };
        let note =
            format!("the outputs do not depend on the input, and the point is `{}`{doubt}{advice}", point.name());
        Ok(Judgement { verdict: Verdict::Collapsed, note: Some(note), is_stationary })
    }

    fn why_not_stationary(&self) -> String {
        let share = self.slope / self.run.data().gradient_scale(self.objective);
        let remedy = if self.run.description().has_kinks() {
            "on a kink the gradient need not vanish, so `basin` tells only what is left to gain"
        } else {
            "the analysis `basin` goes on to the nearby stationary point"
        };
        format!(
            "the gradient is {share:.0e} of its scale, and a stationary point needs at most {STATIONARY:.0e}; {remedy}"
        )
    }

    fn why_undetermined(&self) -> String {
        let (model, size) = (self.run.description(), self.run.params.len());
        let data = self.run.data();
        let is_bound_blurred = data.cost_rounding(self.objective) > MOST_ROUNDING * self.objective
            && data.fine_energy() < MOST_ROUNDING * data.energy();
        let probe = if model.objective.weight_decay > 0.0 {
            "restart from this point with some `perturbation` to see whether the objective falls"
        } else {
            "a little `weight_decay` would give those directions curvature"
        };
        match self.counts() {
            _ if self.is_lost_in_rounding() || is_bound_blurred => {
                "a column's offset, units or outlier leaves the others below f64's rounding; use scale = \"standard\""
                    .into()
            }
            None => format!("Lanczos cannot show that no eigenvalue is negative; set `dense_limit` to {size}"),
            Some((_, 0)) => "the weakest curvature is too slight for the gradient that is left; \
                             lower the `tolerance`, or add `weight_decay` if the weights are growing without end"
                .into(),
            Some((_, nulls)) if model.stack().is_err() => {
                format!(
                    "the symmetries that might explain the point's {nulls} flat directions are not known for such a \
                     model; {probe}"
                )
            }
            Some((_, nulls)) => {
                format!("second derivatives cannot decide along some of the point's {nulls} flat directions; {probe}")
            }
        }
    }

    fn kind_of_point(&self) -> Result<Verdict> {
        let is_stationary = self.is_stationary();
        if is_linearising(self.run, self.objective)? {
            return Ok(Verdict::Linearising);
        }
        if let Some(verdict) = self.at_lower_bound()? {
            return Ok(verdict);
        }
        // Where it curves up in every direction that matters it is not flat, whatever the units do.
        if is_stationary && self.is_strict_minimum()? {
            return Ok(Verdict::Minimum);
        }
        let is_flat = self.slope <= FLAT * self.run.data().gradient_scale(self.objective);
        let is_blocked = |saturation: &Saturation| {
            is_stationary && saturation.least_unit < SATURATED || is_flat && saturation.least_layer < SATURATED
        };
        Ok(if self.saturation.as_ref().is_some_and(is_blocked) {
            Verdict::Plateau
        } else if self.is_lost_in_rounding() {
            Verdict::Undetermined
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

    /// Whether the data's scales are too far apart for f64 to show that this point is stationary, or that it is not.
    pub fn is_lost_in_rounding(&self) -> bool {
        !self.is_stationary() && self.slope <= ROUNDING_MARGIN * self.run.data().gradient_rounding()
    }

    fn is_stationary(&self) -> bool {
        is_stationary(self.run.data(), self.objective, self.slope)
    }

    /// The size below which an eigenvalue cannot be told from 0.
    fn zero(&self) -> f64 {
        let size = self.curvature.least().abs().max(self.curvature.greatest().abs());
        let rounding = size * (self.product_error * 16.0 + f64::EPSILON * 4.0 * self.run.params.len() as f64);
        // Along a symmetry, what is left of the gradient bends the objective by about its own size.
        rounding + if self.is_stationary() { 10.0 * self.slope } else { 0.0 }
    }

    /// The verdict on a point whose objective cannot be told from a lower bound; `None` for any other.
    fn at_lower_bound(&self) -> Result<Option<Verdict>> {
        let (model, data) = (self.run.description(), self.run.data());
        // Beside the bound itself, the coarsest test of the gradient is enough.
        if self.slope > STATIONARY * data.energy() {
            return Ok(None);
        }
        let bound = match self.least_objective()? {
            Some(bound) => bound,
            None if model.objective.is_ridge() => 0.0,
            None => return Ok(None),
        };
        let (rounding, negligible) = (data.cost_rounding(bound), NEGLIGIBLE * data.fine_energy());
        if self.objective - bound > AT_BOUND * bound + rounding + negligible {
            return Ok(None);
        }
        if rounding > MOST_ROUNDING * bound + negligible {
            return Ok(Some(Verdict::Undetermined));
        }
        let curves_down = self.curvature.least() < -self.zero().max(10.0 * self.slope);
        Ok((!curves_down).then_some(Verdict::GlobalMinimum))
    }

    /// The least objective that any weights can have, where theory gives it.
    fn least_objective(&self) -> Result<Option<f64>> {
        let (model, spectrum) = (self.run.description(), self.run.spectrum()?);
        let is_floored = model.objective.is_plain() && model.floor_is_bound();
        let is_solved = model.objective.is_ridge() && model.linear_pair().is_ok();
        Ok((is_floored || is_solved).then(|| least_objective(spectrum, model.bottleneck, model.decay_per_layer())))
    }

    fn is_strict_minimum(&self) -> Result<bool> {
        let zero = self.zero();
        let weakest = match self.curvature {
            // A small residual shows that an eigenvalue lies near, and not that none lies lower.
            Curvature::Ends { least, is_definite: true, .. } if 0.5 * least.value > zero => 0.5 * least.value,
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
