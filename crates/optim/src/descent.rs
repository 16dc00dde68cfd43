//! Telling progress from rounding, for the methods that accept or refuse their steps.

use autoassoc_api::{Iterate, Problem};
use autoassoc_numerics::linalg::{dot, norm, times};

use crate::units::parameter_units;

/// Steps in a row that may set no record, in objective or in gradient, before a method has stalled.
/// A run that was slow to get where it is gets a quarter of its steps more.
const PATIENCE: usize = 50;

/// Measures descent in coordinates where the data has unit RMS.
pub struct Descent {
    pub units: Vec<f64>,
    energy: f64,
    rounding: f64,
    least_objective: f64,
    least_gradient: f64,
    steps: usize,
    idle_steps: usize,
}

impl Descent {
    pub fn new(problem: &dyn Problem) -> Self {
        let (units, energy) = (parameter_units(problem.description(), problem.data()), problem.data().energy());
        let (least_objective, least_gradient) = (f64::INFINITY, f64::INFINITY);
        Self { units, energy, rounding: problem.rounding(), least_objective, least_gradient, steps: 0, idle_steps: 0 }
    }

    /// The gradient by the unit-free parameters.
    pub fn gradient(&self, at: &Iterate) -> Vec<f64> {
        times(&at.gradient, &self.units)
    }

    /// A product of the problem's, such as the Hessian's, in the unit-free parameters.
    pub fn product(&self, vector: &[f64], product: &mut [f64], raw: impl FnOnce(&[f64], &mut [f64])) {
        raw(&times(vector, &self.units), product);
        product.iter_mut().zip(&self.units).for_each(|(entry, unit)| *entry *= unit);
    }

    /// The point after a `step` in the unit-free parameters, and how much lower it is.
    pub fn try_step(&self, problem: &mut dyn Problem, from: &Iterate, step: &[f64]) -> (Iterate, f64) {
        let step = times(step, &self.units);
        let trial = Iterate::new(problem, from.params.iter().zip(&step).map(|(param, step)| param + step).collect());
        let decrease = self.decrease(from, &trial, dot(&from.gradient, &step), dot(&trial.gradient, &step));
        (trial, decrease)
    }

    /// How much lower `after` is, given the slopes along the step at its two ends; −∞ if it is not finite.
    ///
    /// Near a minimum the difference of objectives is lost in rounding. The slopes still hold it.
    pub fn decrease(&self, before: &Iterate, after: &Iterate, first_slope: f64, last_slope: f64) -> f64 {
        let measured = before.value.objective - after.value.objective;
        if !(measured + last_slope).is_finite() {
            f64::NEG_INFINITY
        } else if measured.abs() > self.noise(before) {
            measured
        } else {
            -0.5 * (first_slope + last_slope)
        }
    }

    /// Notes the point that a step starts from, and says whether steps have stopped helping.
    pub fn has_stalled(&mut self, at: &Iterate) -> bool {
        let gradient = norm(&self.gradient(at));
        (self.steps, self.idle_steps) = (self.steps + 1, self.idle_steps + 1);
        if at.value.objective < self.least_objective - self.noise(at) {
            (self.least_objective, self.least_gradient, self.idle_steps) = (at.value.objective, gradient, 0);
        } else if gradient < 0.9 * self.least_gradient {
            (self.least_gradient, self.idle_steps) = (gradient, 0);
        }
        // In f32 the default tolerance is out of reach, and every search among rounded slopes would run to its end.
        let is_lost_in_rounding = self.rounding > f64::EPSILON && gradient < 0.5 * self.rounding * self.energy;
        is_lost_in_rounding || self.idle_steps > PATIENCE + self.steps / 4
    }

    fn noise(&self, at: &Iterate) -> f64 {
        let objective = at.value.objective.abs();
        1e-13 * (self.rounding / f64::EPSILON) * (objective + objective.sqrt() * self.energy.sqrt())
    }
}
