//! Holding the fused engine to burn's autodiff, at the point where a run ended.

use std::sync::Arc;

use autoassoc_api::{Differentiable, Error, Iterate, Model, Result, TrainingData, random};
use autoassoc_numerics::linalg::{add_scaled, norm, times};
use autoassoc_optim::units::parameter_units;

use crate::BurnModel;

/// What rounding explains in each precision, as a share of ‖X‖² and the objective, for weights of ordinary size.
const ROUNDING_F64: f64 = 1e-12;
const ROUNDING_F32: f64 = 1e-5;

impl BurnModel {
    /// Recomputes a point that the fused engine evaluated in f64, and fails if the two differ by more than rounding.
    /// If it trains in f32, it is held to the same reference in that precision too.
    pub fn cross_check(&self, data: &Arc<TrainingData>, claimed: &Iterate) -> Result<()> {
        let reference_at = |params: Vec<f64>| Iterate::new(&mut *self.reference_problem(data), params);
        let (reference, is_smooth) = (reference_at(claimed.params.clone()), !self.description().has_kinks());
        self.compare(data, claimed, &reference, ROUNDING_F64, is_smooth)?;
        if !self.is_exact() {
            let rounded = Iterate::new(&mut *self.training_problem(data)?, claimed.params.clone());
            self.compare(data, &rounded, &reference, ROUNDING_F32, is_smooth)?;
        }
        if is_smooth {
            return Ok(());
        }
        // Training ends on a kink, where rounding picks the gradient. So that is compared a hair's breadth away.
        let nudges = random::normals(&mut random::stream(0, "cross-check"), claimed.params.len());
        let mut beside = claimed.params.clone();
        add_scaled(&mut beside, 1e-5, &times(&nudges, &parameter_units(self.description(), data)));
        self.compare(
            data,
            &Iterate::new(&mut *self.problem(data), beside.clone()),
            &reference_at(beside),
            ROUNDING_F64,
            true,
        )
    }

    fn compare(
        &self,
        data: &TrainingData,
        claimed: &Iterate,
        reference: &Iterate,
        rounding: f64,
        with_gradient: bool,
    ) -> Result<()> {
        let units = parameter_units(self.description(), data);
        // Large weights magnify rounding by their RMS singular value, once on the way to the output and again back.
        let gain_of = |layer: &autoassoc_api::Layer| {
            let size = norm(&claimed.params[layer.weight_range()]) / units[layer.weight];
            (size / (layer.inputs.min(layer.outputs) as f64).sqrt()).max(1.0)
        };
        let gain: f64 = self.description().dense.iter().flat_map(|dense| dense.matrices()).map(gain_of).product();
        let allowed = rounding * gain * (data.energy() + reference.value.objective.abs() + reference.value.cost);
        let differences =
            claimed.gradient.iter().zip(&reference.gradient).zip(&units).map(|((a, b), unit)| (a - b) * unit);
        let checks = [
            ("objective", (claimed.value.objective - reference.value.objective).abs(), allowed),
            ("cost", (claimed.value.cost - reference.value.cost).abs(), allowed),
            ("gradient", if with_gradient { norm(&differences.collect::<Vec<_>>()) } else { 0.0 }, allowed * gain),
        ];
        match checks.into_iter().find(|(_, difference, allowed)| difference.is_nan() || difference > allowed) {
            None => Ok(()),
            Some((what, difference, allowed)) => Err(Error::failure(format!(
                "the fused engine's {what} differs from autodiff's by {difference:.2e}, \
                 and rounding explains {allowed:.2e}"
            ))),
        }
    }
}
