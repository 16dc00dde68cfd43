//! Training one network, from its start or from where an earlier heat ended.

use autoassoc_api::{Evaluation, Iterate, Model, Result};
use autoassoc_optim::executor::{Spent, Stop, Training, train};

use super::coordinates::Translator;
use super::evaluator::held_out_costs;
use super::recorder::Recorder;
use crate::plan::digest;
use crate::store::record::{End, Point, RunRecord};

/// A trained network.
pub struct Network {
    pub record: RunRecord,
    /// Empty if it diverged.
    pub params: Vec<f64>,
}

/// The record covers any `earlier` heat too.
pub fn train_network(mut recorder: Recorder, earlier: Option<Network>) -> Result<Network> {
    let (run, start) = (recorder.run, earlier.as_ref().map(|earlier| &earlier.params[..]));
    let mut record = RunRecord::empty(run.id, run.seed, Stop::MaxSteps);
    if let Some(earlier) = &earlier {
        record = RunRecord { end: None, ..earlier.record.clone() };
        recorder.curve = std::mem::take(&mut record.curve);
        let steps = recorder.curve.last().map_or(0, |last| last.step);
        recorder.earlier = Spent { steps, evaluations: record.evaluations, seconds: record.seconds };
    }
    let (training, is_evaluated) = optimise(&mut recorder, start)?;
    let Training { at, stop, steps, evaluations, seconds, passed_step, rate, last_layer_solved } = training;
    if steps > 0 {
        (record.steps, record.last_layer_solved) = (recorder.earlier.steps + steps, last_layer_solved);
    }
    record.evaluations += evaluations;
    record.seconds += seconds;
    record.passed_step = record.passed_step.or(passed_step.map(|step| recorder.earlier.steps + step));
    (record.stop, record.rate) = (stop.into(), rate);

    record.end = match stop {
        Stop::Diverged => None,
        _ => end_point(&mut recorder, &at, is_evaluated, record.steps)?
            .map(|point| End { point, weights: digest(&at.params) }),
    };
    record.curve = recorder.curve;
    if record.end.is_none() {
        return Ok(Network { record: RunRecord { stop: Stop::Diverged.into(), ..record }, params: vec![] });
    }
    Ok(Network { record, params: at.params })
}

/// The values on all rows where training ended; `None` if the objective is not finite.
fn end_point(recorder: &mut Recorder, at: &Iterate, is_evaluated: bool, step: u64) -> Result<Option<Point>> {
    let (Evaluation { objective, cost }, grad_norm) = recorder.evaluator.confirm(at, is_evaluated)?;
    if !objective.is_finite() {
        return Ok(None);
    }
    let point = Point { step, cost, objective, grad_norm, validation_cost: None, test_cost: None, effort: None };
    let evaluator = &recorder.evaluator;
    let Point { validation_cost, test_cost, .. } = match recorder.curve.last() {
        Some(last) if last.step == step && evaluator.sample.is_none() => *last,
        _ => {
            let [validation_cost, test_cost] = held_out_costs(&**evaluator.network, &at.params, evaluator.split);
            recorder.with_discarded(Point { validation_cost, test_cost, ..point })
        }
    };
    Ok(Some(Point { validation_cost, test_cost, ..recorder.with_discarded(point) }))
}

/// Runs the optimizer, in the network's own coordinates if it has such. All parameters are for the split's rows.
///
/// Also returns whether the end's value and gradient are still those of its parameters.
fn optimise(recorder: &mut Recorder, start: Option<&[f64]>) -> Result<(Training, bool)> {
    let (network, split) = (recorder.evaluator.network, recorder.evaluator.split);
    let coordinates = network.coordinates(&split.train);
    let change = coordinates.as_deref().zip(network.description().dense.as_ref());
    let rows = coordinates.as_ref().map_or(&split.train, |coordinates| coordinates.rows());
    let start = match (start, change) {
        (None, _) => network.initial_params(rows, recorder.run.seed)?,
        (Some(params), None) => params.to_vec(),
        (Some(params), Some((coordinates, network))) => coordinates.enter(network, params),
    };
    // A later heat draws other batches than the first.
    let seed = recorder.run.seed ^ recorder.earlier.steps.rotate_left(32);
    let (mut problem, mut settings) =
        (network.training_problem(rows)?, recorder.configuration.optimizer.training.clone());
    if let Some(passing_cost) = &mut settings.monitoring.passing_cost {
        let factor = change.map_or(1.0, |(coordinates, _)| coordinates.cost_factor());
        *passing_cost = (*passing_cost - recorder.discarded_cost()) / factor;
    }
    let mut training = match change {
        None => train(&mut *problem, start, &settings, seed, recorder)?,
        Some((coordinates, network)) => {
            let mut translator = Translator { coordinates, network, recorder, latest: None };
            train(&mut *problem, start, &settings, seed, &mut translator)?
        }
    };

    let mut params = training.at.params.clone();
    // Fresh noise moves weights that the rows themselves say nothing of.
    if !settings.regularisers().is_empty() {
        network.ignore_idle_inputs(rows, &mut params);
    }
    let is_evaluated = change.is_none() && params == training.at.params;
    training.at.params = match change {
        Some((coordinates, network)) => coordinates.restore(network, &params),
        None => params,
    };
    Ok((training, is_evaluated))
}
