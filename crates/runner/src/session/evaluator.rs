//! A network's values in f64: on all of a split's rows, or on a fixed sample where those are too many.

use std::sync::Arc;

use autoassoc_api::{Differentiable, Evaluation, HeldOut, Iterate, Model, Problem, Result, Split};
use autoassoc_core::{BurnModel, Engine};
use autoassoc_numerics::linalg::{norm, scale};

use crate::plan::Configuration;
use crate::plan::sample::Sample;

pub struct Evaluator<'a> {
    pub network: &'a Arc<BurnModel>,
    pub split: &'a Arc<Split>,
    pub sample: Option<Sample>,
    /// Whether the sample stands in for the gradient on all rows, which training does not give.
    pub estimates_gradient: bool,
    /// The objective on the sample, or else on all rows, once it is needed.
    problem: Option<Box<dyn Problem>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(configuration: &Configuration, network: &'a Arc<BurnModel>, split: &'a Arc<Split>) -> Self {
        let sample = Sample::of(network.description(), split);
        let estimates_gradient = configuration.estimates_gradient(split.train.rows());
        Self { network, split, sample, estimates_gradient, problem: None }
    }

    /// Value and gradient, scaled up from the sample if there is one.
    pub fn estimate(&mut self, params: Vec<f64>) -> Iterate {
        let problem = self.problem();
        let factor = problem.data().share().recip();
        scaled(Iterate::new(problem, params), factor)
    }

    /// The costs on the validation and the test rows, scaled up from the sample if there is one.
    pub fn estimate_held_out(&self, params: &[f64]) -> [Option<f64>; 2] {
        match &self.sample {
            None => held_out_costs(&**self.network, params, self.split),
            Some(sample) => {
                [&sample.validation, &sample.test].map(|rows| Some(rows.as_ref()?.cost(&**self.network, params)))
            }
        }
    }

    /// The value on all rows where training ended, and the gradient's norm, once burn has confirmed the fused engine.
    ///
    /// `is_evaluated` says whether the value and the gradient of `end` are those of its parameters on the split's rows.
    pub fn confirm(&mut self, end: &Iterate, is_evaluated: bool) -> Result<(Evaluation, f64)> {
        let (network, data) = (self.network, &self.split.train);
        let is_usable = is_evaluated && self.sample.is_none() && network.is_exact();
        let checked = if is_usable { end } else { &Iterate::new(self.problem(), end.params.clone()) };
        if network.engine() == Engine::Fused {
            network.cross_check(self.sample.as_ref().map_or(data, |sample| &sample.train), checked)?;
        }
        Ok(match &self.sample {
            None => (checked.value, norm(&checked.gradient)),
            Some(sample) if self.estimates_gradient => {
                (network.problem(data).value(&end.params), norm(&checked.gradient) / sample.train.share())
            }
            Some(_) if is_evaluated => (end.value, norm(&end.gradient)),
            Some(_) => {
                let whole = Iterate::new(&mut *network.problem(data), end.params.clone());
                (whole.value, norm(&whole.gradient))
            }
        })
    }

    fn problem(&mut self) -> &mut dyn Problem {
        let data = self.sample.as_ref().map_or(&self.split.train, |sample| &sample.train);
        &mut **self.problem.get_or_insert_with(|| self.network.problem(data))
    }
}

/// The costs on all of the validation rows and all of the test rows, where there are such.
pub fn held_out_costs(model: &dyn Model, params: &[f64], split: &Split) -> [Option<f64>; 2] {
    [&split.validation, &split.test].map(|rows| normal_cost(model, params, rows))
}

pub fn normal_cost(model: &dyn Model, params: &[f64], rows: &HeldOut) -> Option<f64> {
    (rows.normal_rows > 0).then(|| rows.cost(model, params, 0..rows.normal_rows))
}

/// The same point with its value and its gradient multiplied by `factor`.
pub fn scaled(mut at: Iterate, factor: f64) -> Iterate {
    scale(&mut at.gradient, factor);
    Iterate { value: Evaluation { objective: factor * at.value.objective, cost: factor * at.value.cost }, ..at }
}
