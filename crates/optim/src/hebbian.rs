//! Rules in which a weight changes by what its two ends do, with no error passed back.

use autoassoc_api::{Description, Error, Iterate, Matrix, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::linalg::Svd;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::linear_network::set_mirrored;

/// Oja's subspace rule (1989): A ← A + lr Σ h (x − A′h)′ over all rows, with h = Ax and the decoder kept at A′.
#[derive(Deserialize, JsonSchema)]
pub struct Oja {
    /// The rate. By default it comes from the largest eigenvalue.
    #[schemars(extend("exclusiveMinimum" = 0))]
    lr: Option<f64>,
}

/// Sanger's rule (1989): as Oja's, but a unit subtracts only itself and the units before it, which orders them.
#[derive(Deserialize, JsonSchema)]
pub struct Sanger {
    /// The rate. By default it comes from the largest eigenvalue.
    #[schemars(extend("exclusiveMinimum" = 0))]
    lr: Option<f64>,
}

impl Optimizer for Oja {
    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        supports(model)
    }

    fn start(&self, problem: &mut dyn Problem, at: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Rule::start(problem, at, self.lr, false)
    }
}

impl Optimizer for Sanger {
    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        supports(model)
    }

    fn start(&self, problem: &mut dyn Problem, at: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Rule::start(problem, at, self.lr, true)
    }
}

fn supports(model: &Description) -> std::result::Result<(), String> {
    model.linear_pair()?;
    if model.objective.is_plain() { Ok(()) } else { Err("it needs the squared cost, with no decay or penalty".into()) }
}

struct Rule {
    rate: f64,
    ordered: bool,
    /// The size of the last update, in the units of the cost.
    last_change: f64,
}

impl Rule {
    fn start(problem: &dyn Problem, at: &Iterate, rate: Option<f64>, ordered: bool) -> Result<Box<dyn Stepper>> {
        let model = problem.description();
        let (encoder, _) = model.linear_pair().map_err(Error::failure)?;
        let gain = Svd::of(encoder.weights(&at.params))?.values[0].max(1.0).powi(2);
        let largest = problem.data().spectrum(model.has_bias())?.eigenvalue(0).max(f64::MIN_POSITIVE);
        Ok(Box::new(Self { rate: rate.unwrap_or(0.5 / (gain * largest)), ordered, last_change: 0.0 }))
    }
}

impl Stepper for Rule {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        let (model, data) = (problem.description(), problem.data());
        let layers = model.linear_pair().map_err(Error::failure)?;
        // Sums of products over the factor's rows are those over the data's.
        let rows = data.factor().get(usize::from(model.has_bias()).., 1..);
        let weights = layers.0.weights(&at.params);
        let codes = rows * weights.transpose();
        let together = codes.transpose() * &codes;
        let units = together.nrows();
        let inhibition =
            Matrix::from_fn(units, units, |i, j| if self.ordered && j > i { 0.0 } else { together[(i, j)] });
        let change = codes.transpose() * rows - inhibition * weights;
        self.last_change = change.norm_l2();
        let updated = weights + change * self.rate;
        let centre = &data.spectrum(model.has_bias())?.centre;
        set_mirrored(model.layers().map_err(Error::failure)?, &mut at.params, updated.as_ref(), centre);
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }

    /// The cost is blind to a rotation within the subspace, which Sanger's rule has yet to finish.
    fn can_escape(&mut self, problem: &mut dyn Problem, _: &Iterate) -> Result<bool> {
        Ok(self.ordered && self.last_change > 1e-12 * problem.data().energy())
    }

    fn rate(&self) -> Option<f64> {
        Some(self.rate)
    }
}
