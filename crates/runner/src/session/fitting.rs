//! Fitting one run's model: its network is trained, if it has one, and then the rest is solved for.

use std::sync::Arc;
use std::time::Instant;

use autoassoc_api::{Evaluation, Model, Result, Split};
use autoassoc_core::{FittingRows, Weights};
use autoassoc_optim::executor::{Stop, Training, train};

use super::coordinates::Translator;
use super::evaluator::{Evaluator, held_out_costs};
use super::progress::Reporter;
use super::recorder::{Recorder, Samples};
use crate::plan::{Configuration, PlannedAnalysis, Run, digest};
use crate::store::record::{End, Point, RunRecord};

/// One run that is to be fitted.
pub struct Fitting<'a> {
    pub run: &'a Run,
    pub configuration: &'a Configuration,
    pub split: &'a Arc<Split>,
    /// Those that are measured on the way have their findings added to `samples`.
    pub analyses: &'a [&'a PlannedAnalysis],
    pub reporter: &'a Reporter,
}

impl Fitting<'_> {
    /// The run's record and its weights, of which it has none if it diverged.
    pub fn fit(&self, samples: &mut Samples) -> Result<(RunRecord, Weights)> {
        let Self { run, configuration, split, analyses, reporter } = *self;
        let Some(network) = configuration.model.network() else {
            return self.solve(RunRecord::empty(run.id, run.seed, Stop::Converged), vec![]);
        };
        reporter.begin(&configuration.optimizer.training, split.train.rows());
        let evaluator = Evaluator::new(configuration, network, split);
        let recorder = Recorder { run, configuration, evaluator, analyses, reporter, curve: vec![], samples };
        let (record, params) = train_network(recorder)?;
        if record.end.is_some() && configuration.model.description().is_solved {
            return self.solve(record, params);
        }
        Ok((record, Weights { params, solved: vec![] }))
    }

    /// Adds the solved matrices, and makes the record's costs those of the whole model.
    fn solve(&self, mut record: RunRecord, params: Vec<f64>) -> Result<(RunRecord, Weights)> {
        let (estimator, data, started) = (&self.configuration.model, &self.split.train, Instant::now());
        let weights = estimator.solve(params, FittingRows::of(self.split, self.run.seed))?;
        record.seconds += started.elapsed().as_secs_f64();

        let model = estimator.model(&weights.solved);
        let cost = model.cost(&weights.params, data.inputs(), data.targets());
        let [validation_cost, test_cost] = held_out_costs(&*model, &weights.params, self.split);
        let (objective, grad_norm) =
            record.end.map_or((cost, f64::NAN), |end| (end.point.objective, end.point.grad_norm));
        let point = Point { step: record.steps, cost, objective, grad_norm, validation_cost, test_cost };
        record.end = Some(End { point, weights: digest(&weights.params) });
        Ok((record, weights))
    }
}

fn train_network(mut recorder: Recorder) -> Result<(RunRecord, Vec<f64>)> {
    let (training, is_evaluated) = optimise(&mut recorder)?;
    let Recorder { run, mut evaluator, curve, .. } = recorder;
    let Training { at, stop, steps, evaluations, seconds, passed_step, rate, last_layer_solved } = training;
    let empty = RunRecord::empty(run.id, run.seed, stop);
    let mut record = RunRecord { steps, evaluations, seconds, passed_step, rate, last_layer_solved, curve, ..empty };
    if stop == Stop::Diverged {
        return Ok((record, vec![]));
    }
    let (Evaluation { objective, cost }, grad_norm) = evaluator.confirm(&at, is_evaluated)?;
    if !objective.is_finite() {
        return Ok((RunRecord { stop: Stop::Diverged.into(), ..record }, vec![]));
    }
    let [validation_cost, test_cost] = match record.curve.last() {
        Some(last) if last.step == steps && evaluator.sample.is_none() => [last.validation_cost, last.test_cost],
        _ => held_out_costs(&**evaluator.network, &at.params, evaluator.split),
    };
    let point = Point { step: steps, cost, objective, grad_norm, validation_cost, test_cost };
    record.end = Some(End { point, weights: digest(&at.params) });
    Ok((record, at.params))
}

/// Runs the optimizer, in the network's own coordinates if it has such. The end's parameters are for the split's rows.
///
/// Also returns whether the end's value and gradient are still those of its parameters.
fn optimise(recorder: &mut Recorder) -> Result<(Training, bool)> {
    let (network, split, seed) = (recorder.evaluator.network, recorder.evaluator.split, recorder.run.seed);
    let coordinates = network.coordinates(&split.train);
    let change = coordinates.as_deref().zip(network.description().dense.as_ref());
    let rows = coordinates.as_ref().map_or(&split.train, |coordinates| coordinates.rows());
    let (mut problem, start) = (network.training_problem(rows)?, network.initial_params(rows, seed)?);
    let mut settings = recorder.configuration.optimizer.training.clone();
    let mut training = match change {
        None => train(&mut *problem, start, &settings, seed, recorder)?,
        Some((coordinates, network)) => {
            let passing_cost = &mut settings.monitoring.passing_cost;
            *passing_cost = passing_cost.map(|cost| cost / coordinates.cost_factor());
            train(
                &mut *problem,
                start,
                &settings,
                seed,
                &mut Translator { coordinates, network, recorder, latest: None },
            )?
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
