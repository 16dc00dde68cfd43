use crate::{Description, Evaluation, Problem, Result};

/// The point that training has reached.
#[derive(Clone, Debug)]
pub struct Iterate {
    /// The parameters.
    pub params: Vec<f64>,
    /// The objective's gradient there.
    pub gradient: Vec<f64>,
    /// The value there.
    pub value: Evaluation,
}

impl Iterate {
    /// Evaluates `problem` at `params`.
    pub fn new(problem: &mut dyn Problem, params: Vec<f64>) -> Self {
        let mut gradient = vec![0.0; params.len()];
        let value = problem.evaluate(&params, &mut gradient);
        Self { params, gradient, value }
    }

    /// Brings value and gradient up to date with the parameters.
    pub fn evaluate(&mut self, problem: &mut dyn Problem) {
        self.value = problem.evaluate(&self.params, &mut self.gradient);
    }
}

/// What a step did to the [`Iterate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Value and gradient belong to the parameters, which may have moved.
    Evaluated,
    /// The parameters moved, and value and gradient are out of date, as after a mini-batch.
    Moved,
    /// No further step can help; the iterate is as it was.
    Stalled,
}

/// A training algorithm's settings. The executor owns the loop and decides when to stop.
pub trait Optimizer: Send + Sync {
    /// Why it cannot train such a model, if it cannot. The reason completes "… is skipped:".
    fn supports(&self, _model: &Description) -> std::result::Result<(), String> {
        Ok(())
    }

    /// The state for one run from `at`. Any randomness comes from `seed`.
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>>;

    /// The rows in each step, of that many in all, if it steps by batches and not by the iterate's gradient.
    ///
    /// Such an optimizer is started at a point that has not been evaluated, and counts an epoch as one pass.
    fn batch_size(&self, _rows: usize) -> Option<usize> {
        None
    }

    /// The names of its settings that regularise without being part of the objective, such as fresh noise.
    fn regularisers(&self) -> Vec<&'static str> {
        vec![]
    }

    /// Roughly how many numbers it holds at once for such a model, if that is far more than the parameters.
    fn memory(&self, _model: &Description) -> f64 {
        0.0
    }

    /// Whether each step solves for the output layer, which meets the end-of-learning condition by construction.
    fn solves_last_layer(&self) -> bool {
        false
    }
}

crate::family!(Optimizer, "optimizer");

/// An optimizer's state within one run.
pub trait Stepper {
    /// Takes one step.
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress>;

    /// Told, before the first step, how many there will be unless something ends the run sooner.
    fn expect(&mut self, _steps: u64) {}

    /// Writes its parameters to the iterate, if it keeps them itself between steps that return [`Progress::Moved`].
    fn publish(&self, _at: &mut Iterate) {}

    /// The last batch's squared cost, scaled up to all rows.
    fn batch_cost(&self) -> Option<f64> {
        None
    }

    /// Asked when the gradient is within tolerance: whether it knows a way down from there all the same.
    fn can_escape(&mut self, _problem: &mut dyn Problem, _at: &Iterate) -> Result<bool> {
        Ok(false)
    }

    /// The learning rate in use, if there is one.
    fn rate(&self) -> Option<f64> {
        None
    }
}
