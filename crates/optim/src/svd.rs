use autoassoc_api::{Description, Error, Iterate, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::linear;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::linear_network::set_mirrored;

/// The linear network's minimum in one step, from the data's singular value decomposition; with decay too.
#[derive(Deserialize, JsonSchema)]
pub struct SvdSolution {}

impl Optimizer for SvdSolution {
    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        model.linear_pair()?;
        if model.objective.is_ridge() {
            Ok(())
        } else {
            Err("it needs the squared cost, with no penalty but weight_decay".into())
        }
    }

    fn start(&self, _: &mut dyn Problem, _: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(State { solved: false }))
    }

    fn solves_last_layer(&self) -> bool {
        true
    }
}

struct State {
    solved: bool,
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        if std::mem::replace(&mut self.solved, true) {
            return Ok(Progress::Stalled);
        }
        let model = problem.description();
        let spectrum = problem.data().spectrum(model.has_bias())?;
        let leading: Vec<usize> = (0..model.bottleneck.min(spectrum.rank())).collect();
        let encoder = linear::critical_encoder(spectrum, model.bottleneck, &leading, model.decay_per_layer());
        set_mirrored(model.layers().map_err(Error::failure)?, &mut at.params, encoder.as_ref(), &spectrum.centre);
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }

    fn can_escape(&mut self, _: &mut dyn Problem, _: &Iterate) -> Result<bool> {
        Ok(!self.solved)
    }
}
