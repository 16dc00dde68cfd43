//! The training loop: it alone decides when to stop and what to record.

mod settings;

use std::time::{Duration, Instant};

use autoassoc_api::{Evaluation, Iterate, Optimizer, Problem, Progress, Result, Stepper};

use crate::units::slope_units;

pub use autoassoc_api::Stop;
pub use settings::{Monitoring, Stopping, TrainingSettings, steps_per_epoch};

/// An objective this many times both its start and ‖X‖² has diverged.
const BLOWN_UP: f64 = 1e10;
/// Or this many times, where `patience` ends the run before it can grow further.
const RUNNING_AWAY: f64 = 10.0;
/// The noise of mini-batches keeps the gradient far above this, so a tighter tolerance is not worth a pass to test.
const LEAST_BATCH_TOLERANCE: f64 = 1e-8;

/// The factor between recorded steps, which gives eight points to each tenfold.
pub const USUAL_SPACING: f64 = 4.0 / 3.0;

/// How far a run has come.
#[derive(Clone, Copy)]
pub struct Position {
    /// The steps taken.
    pub step: u64,
    /// With mini-batches, this stage's whole passes over the rows, and how many it may make.
    pub epochs: Option<(u64, u64)>,
    /// The training cost; with mini-batches, a running mean of their estimates.
    pub cost: f64,
}

/// What a run has taken so far.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// The optimizers' steps.
    pub steps: u64,
    /// The gradients and Hessian products that they asked for.
    pub evaluations: u64,
    /// The time of training.
    pub seconds: f64,
}

/// Sees a run as it goes. Its time is not the run's, but for `validation_cost`.
pub trait Observer {
    /// Called at the start, at each recorded step, and at the end.
    fn record(&mut self, _spent: Spent, _at: &Iterate, _last_layer_solved: bool) -> Result<()> {
        Ok(())
    }

    /// Value and gradient where the optimizer has not computed them. By default the run's own problem does.
    fn estimate(&mut self, _params: &[f64]) -> Option<Iterate> {
        None
    }

    /// The factor between the steps at which it records, unless `record_every` is set.
    fn spacing(&self) -> f64 {
        USUAL_SPACING
    }

    /// The cost on validation rows, if there are any.
    fn validation_cost(&mut self, _params: &[f64]) -> Option<f64> {
        None
    }

    /// Called after every step. An error ends the run.
    fn progress(&mut self, _position: Position) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

/// How a run ended.
pub struct Training {
    /// The final point, or with `patience` the one with the least validation cost.
    /// After mini-batches, its value and gradient are the observer's [estimate](Observer::estimate).
    pub at: Iterate,
    /// Why training ended.
    pub stop: Stop,
    /// The step that reached the point.
    pub steps: u64,
    /// Gradients and Hessian products that the optimizers asked for.
    pub evaluations: u64,
    /// Time spent training.
    pub seconds: f64,
    /// The first step below `passing_cost`.
    pub passed_step: Option<u64>,
    /// The last stage's learning rate.
    pub rate: Option<f64>,
    /// Whether the last step solved for the output layer.
    pub last_layer_solved: bool,
}

/// Trains from `params`.
pub fn train(
    problem: &mut dyn Problem,
    params: Vec<f64>,
    settings: &TrainingSettings,
    seed: u64,
    observer: &mut dyn Observer,
) -> Result<Training> {
    let started = Instant::now();
    let (model, data) = (problem.description(), problem.data());
    let target_cost = match settings.monitoring.target_gap {
        Some(gap) if model.floor_is_bound() => {
            Some((1.0 + gap) * data.spectrum(model.has_bias())?.floor(model.bottleneck))
        }
        _ => None,
    };
    let mut trainer = Trainer {
        monitoring: settings.monitoring,
        units: slope_units(model, data),
        first_size: None,
        target_cost,
        started,
        observing: Duration::ZERO,
        extra_evaluations: 0,
        recorded: None,
        next_record: 0,
        best: None,
        is_evaluated: false,
        result: Training {
            at: Iterate { gradient: vec![0.0; params.len()], params, value: Evaluation::default() },
            stop: Stop::MaxSteps,
            steps: 0,
            evaluations: 0,
            seconds: 0.0,
            passed_step: None,
            rate: None,
            last_layer_solved: false,
        },
        problem,
        observer,
    };
    for (optimizer, stopping) in &settings.stages {
        trainer.result.stop = trainer.stage(&**optimizer, *stopping, seed)?;
        if !matches!(trainer.result.stop, Stop::Converged | Stop::MaxSteps | Stop::Stalled) {
            break;
        }
    }
    trainer.finish()
}

struct Trainer<'a> {
    problem: &'a mut dyn Problem,
    observer: &'a mut dyn Observer,
    monitoring: Monitoring,
    /// Turn the gradient into one that does not depend on the data's units.
    units: Vec<f64>,
    /// What divergence is measured against, once there is a first objective.
    first_size: Option<f64>,
    target_cost: Option<f64>,
    started: Instant,
    observing: Duration,
    /// Those made only to record a point, which must not change when the run stops.
    extra_evaluations: u64,
    recorded: Option<u64>,
    next_record: u64,
    best: Option<Best>,
    /// Whether the iterate's value and gradient are those of the stepper's parameters.
    is_evaluated: bool,
    result: Training,
}

/// The weights with the least validation cost so far.
struct Best {
    cost: f64,
    step: u64,
    params: Vec<f64>,
}

/// One optimizer at work, with its limits in steps.
struct Stage {
    stepper: Box<dyn Stepper>,
    first_step: u64,
    last_step: u64,
    /// The steps of one pass over the rows; `None` without mini-batches.
    epoch: Option<u64>,
    /// The steps that one of `patience` stands for.
    patience_unit: u64,
    /// 0 where convergence is not tested.
    tolerance: f64,
    solves_last_layer: bool,
}

impl Trainer<'_> {
    fn stage(&mut self, optimizer: &dyn Optimizer, stopping: Stopping, seed: u64) -> Result<Stop> {
        let rows = self.problem.data().rows();
        let (is_stochastic, epoch) = (optimizer.batch_size(rows).is_some(), steps_per_epoch(optimizer, rows));
        if !is_stochastic {
            self.evaluate();
            if self.has_grown(self.result.at.value.objective, BLOWN_UP) {
                return Ok(Stop::Diverged);
            }
        }
        let mut stepper = optimizer.start(self.problem, &self.result.at, seed)?;
        stepper.expect(stopping.steps(epoch));
        self.result.rate = stepper.rate();
        // A regulariser leads away from the objective's stationary points, even from one at the start.
        let is_tested =
            optimizer.regularisers().is_empty() && !(is_stochastic && stopping.tolerance < LEAST_BATCH_TOLERANCE);
        let mut stage = Stage {
            stepper,
            first_step: self.result.steps,
            last_step: self.result.steps.saturating_add(stopping.steps(epoch)),
            epoch: is_stochastic.then_some(epoch),
            patience_unit: if stopping.epochs.is_some() { epoch } else { 1 },
            tolerance: if is_tested { stopping.tolerance } else { 0.0 },
            solves_last_layer: optimizer.solves_last_layer(),
        };
        let stop = self.take_steps(&mut stage)?;
        self.publish(&stage);
        Ok(stop)
    }

    fn take_steps(&mut self, stage: &mut Stage) -> Result<Stop> {
        const COST_MEMORY: f64 = 0.95;
        let judges_epochs =
            stage.tolerance > 0.0 || self.target_cost.is_some() || self.monitoring.passing_cost.is_some();
        let mut mean_cost = None;
        loop {
            let taken = self.result.steps - stage.first_step;
            let spent = self.is_out_of_patience(stage).then_some(Stop::Early).or(self.spent(stage.last_step));
            if judges_epochs && (spent.is_some() || stage.epoch.is_some_and(|epoch| taken.is_multiple_of(epoch))) {
                self.publish(stage);
                self.evaluate();
            }
            if self.is_evaluated && self.has_grown(self.result.at.value.objective, BLOWN_UP) {
                return Ok(Stop::Diverged);
            }
            if self.result.steps >= self.next_record && spent.is_none() {
                self.publish(stage);
                self.record()?;
            }
            if self.is_evaluated {
                if self.meets_target() {
                    return Ok(Stop::Target);
                }
                if self.is_within(stage.tolerance) && !stage.stepper.can_escape(self.problem, &self.result.at)? {
                    return Ok(Stop::Converged);
                }
            }
            if let Some(stop) = spent {
                return Ok(stop);
            }
            match stage.stepper.step(self.problem, &mut self.result.at)? {
                Progress::Stalled => return Ok(Stop::Stalled),
                progress => self.is_evaluated = progress == Progress::Evaluated,
            }
            self.result.steps += 1;
            self.result.last_layer_solved = stage.solves_last_layer;
            if let Some(cost) = stage.stepper.batch_cost() {
                if self.has_grown(cost, BLOWN_UP) {
                    return Ok(Stop::Diverged);
                }
                mean_cost = Some(COST_MEMORY * mean_cost.unwrap_or(cost) + (1.0 - COST_MEMORY) * cost);
            }
            self.observer.progress(Position {
                step: self.result.steps,
                epochs: stage
                    .epoch
                    .map(|epoch| ((taken + 1) / epoch, (stage.last_step - stage.first_step).div_ceil(epoch))),
                cost: mean_cost.unwrap_or(self.result.at.value.cost),
            })?;
        }
    }

    /// Brings the iterate's parameters up to date with the stepper's.
    fn publish(&mut self, stage: &Stage) {
        if !self.is_evaluated {
            stage.stepper.publish(&mut self.result.at);
        }
    }

    fn evaluate(&mut self) {
        if !std::mem::replace(&mut self.is_evaluated, true) {
            self.result.at.evaluate(self.problem);
        }
    }

    /// The point at `params`, in time that is not the run's.
    fn estimate(&mut self, params: Vec<f64>) -> Iterate {
        let paused = Instant::now();
        let at = self.observer.estimate(&params).unwrap_or_else(|| {
            self.extra_evaluations += 1;
            Iterate::new(self.problem, params)
        });
        self.observing += paused.elapsed();
        at
    }

    /// Which budget has run out, if any.
    fn spent(&self, last_step: u64) -> Option<Stop> {
        let Monitoring { max_evaluations, time_limit, .. } = self.monitoring;
        if self.result.steps >= last_step || max_evaluations.is_some_and(|most| self.evaluations() >= most) {
            return Some(Stop::MaxSteps);
        }
        time_limit.is_some_and(|limit| self.seconds() >= limit).then_some(Stop::Timeout)
    }

    /// Holds an evaluated point against `passing_cost` and `target_gap`.
    fn meets_target(&mut self) -> bool {
        let cost = self.result.at.value.cost;
        if self.monitoring.passing_cost.is_some_and(|passing| cost < passing) {
            self.result.passed_step.get_or_insert(self.result.steps);
        }
        self.target_cost.is_some_and(|target| cost < target)
    }

    /// Validates ten times within each span of `patience`, and at each of the first ten steps or epochs.
    fn is_out_of_patience(&mut self, stage: &Stage) -> bool {
        let Some(patience) = self.monitoring.patience else { return false };
        let (step, taken, unit) = (self.result.steps, self.result.steps - stage.first_step, stage.patience_unit);
        if !taken.is_multiple_of(unit) || taken / unit >= 10 && !(taken / unit).is_multiple_of(patience.div_ceil(10)) {
            return false;
        }
        self.publish(stage);
        self.validate().is_some_and(|best_step| (step - best_step) / unit >= patience)
    }

    /// Keeps the weights if their validation cost is the least so far, and returns the step of the least.
    fn validate(&mut self) -> Option<u64> {
        let params = &self.result.at.params;
        let cost = self.observer.validation_cost(params)?;
        if self.best.as_ref().is_none_or(|best| cost <= best.cost) {
            self.best = Some(Best { cost, step: self.result.steps, params: params.clone() });
        }
        self.best.as_ref().map(|best| best.step)
    }

    /// Whether an objective is more than `factor` times both ‖X‖² and the first that was asked about.
    fn has_grown(&mut self, objective: f64, factor: f64) -> bool {
        let first_size = *self.first_size.get_or_insert_with(|| self.problem.data().energy().max(objective));
        !objective.is_finite() || objective > factor * first_size
    }

    fn is_within(&self, tolerance: f64) -> bool {
        let (at, data) = (&self.result.at, self.problem.data());
        let squares = || at.gradient.iter().zip(&self.units).map(|(slope, unit)| (slope * unit).powi(2));
        let allowed = tolerance * data.gradient_scale(at.value.objective);
        data.gradient_rounding() <= allowed && squares().sum::<f64>().sqrt() <= allowed
    }

    fn record(&mut self) -> Result<()> {
        let estimate = (!self.is_evaluated).then(|| self.estimate(self.result.at.params.clone()));
        let (paused, step) = (Instant::now(), self.result.steps);
        let spent = Spent { steps: step, evaluations: self.evaluations(), seconds: self.seconds() };
        let at = estimate.as_ref().unwrap_or(&self.result.at);
        self.observer.record(spent, at, self.result.last_layer_solved)?;
        self.first_size.get_or_insert(self.problem.data().energy().max(at.value.objective));
        self.recorded = Some(step);
        let spaced = (step as f64 * self.observer.spacing()) as u64 + 1;
        self.next_record = self.monitoring.record_every.map_or(spaced, |every| step.saturating_add(every));
        self.observing += paused.elapsed();
        Ok(())
    }

    fn evaluations(&self) -> u64 {
        self.problem.evaluations() - self.extra_evaluations
    }

    fn seconds(&self) -> f64 {
        self.started.elapsed().saturating_sub(self.observing).as_secs_f64()
    }

    fn finish(mut self) -> Result<Training> {
        if self.result.stop != Stop::Diverged {
            if !std::mem::replace(&mut self.is_evaluated, true) {
                let params = std::mem::take(&mut self.result.at.params);
                self.result.at = self.estimate(params);
            }
            if self.has_grown(
                self.result.at.value.objective,
                if self.result.stop == Stop::Early { RUNNING_AWAY } else { BLOWN_UP },
            ) {
                self.result.stop = Stop::Diverged;
            }
        }
        if self.result.stop != Stop::Diverged {
            if self.recorded != Some(self.result.steps) {
                self.record()?;
            }
            if self.monitoring.patience.is_some() {
                self.validate();
                self.keep_best();
            }
        }
        (self.result.evaluations, self.result.seconds) = (self.evaluations(), self.seconds());
        Ok(self.result)
    }

    fn keep_best(&mut self) {
        let Some(best) = self.best.take().filter(|best| best.step < self.result.steps) else { return };
        (self.result.steps, self.result.at) = (best.step, self.estimate(best.params));
        self.result.last_layer_solved &= best.step > 0;
        // These two are claims about the weights, which no longer hold.
        if matches!(self.result.stop, Stop::Converged | Stop::Target) {
            self.result.stop = Stop::Early;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::GradientDescent;
    use crate::toy::{Bowl, configured};

    fn descend(rate: f64, monitoring: Monitoring, observer: &mut dyn Observer) -> Training {
        Bowl::new([1.0, 1.0]).descend_with(
            configured::<GradientDescent>(json!({ "lr": rate })),
            200,
            monitoring,
            observer,
        )
    }

    /// Validation rows that want w₁ = ¾, which descent at the rate ½ passes at its second step.
    struct Overfitting;

    impl Observer for Overfitting {
        fn validation_cost(&mut self, params: &[f64]) -> Option<f64> {
            Some((params[0] - 0.75).abs())
        }
    }

    #[test]
    fn each_end_has_its_reason() {
        let stops = [0.5, 1e-3, 2.5].map(|rate| descend(rate, Monitoring::default(), &mut ()).stop);
        assert_eq!(stops, [Stop::Converged, Stop::MaxSteps, Stop::Diverged]);
        let limited = descend(1e-3, Monitoring { max_evaluations: Some(10), ..Monitoring::default() }, &mut ());
        assert_eq!((limited.stop, limited.evaluations), (Stop::MaxSteps, 10));
    }

    #[test]
    fn patience_goes_back_to_the_best_weights_and_hides_no_divergence() {
        let patient = Monitoring { patience: Some(5), ..Monitoring::default() };
        let end = descend(0.5, patient, &mut Overfitting);
        assert_eq!((end.stop, end.steps, end.at.params), (Stop::Early, 2, vec![0.75; 2]));
        assert_eq!(descend(5.0, patient, &mut Overfitting).stop, Stop::Diverged);
    }

    #[test]
    fn the_passing_step_is_the_first_below_the_cost() {
        // The cost is 4⁻ᵗ.
        let end = descend(0.5, Monitoring { passing_cost: Some(0.01), ..Monitoring::default() }, &mut ());
        assert_eq!(end.passed_step, Some(4));
    }
}
