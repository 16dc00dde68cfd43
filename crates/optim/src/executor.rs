//! The training loop: it alone decides when to stop and what to record.

use std::sync::Arc;
use std::time::{Duration, Instant};

use autoassoc_api::{Iterate, Optimizer, Problem, Progress, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An objective this many times both its start and ‖X‖² has diverged.
const BLOWN_UP: f64 = 1e10;
/// Or this many times, where `patience` ends the run before it can grow further.
const RUNNING_AWAY: f64 = 10.0;

/// When one optimizer stops.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stopping {
    /// The most steps to take. With `batch_size`, a step is one batch.
    pub max_steps: u64,
    /// Converged at this gradient norm over ‖X‖², on well-scaled data of unit RMS; 0 runs every step.
    #[schemars(range(min = 0))]
    pub tolerance: f64,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { max_steps: 10_000, tolerance: 1e-12 }
    }
}

/// What else ends a run, and what is noted on the way.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Watching {
    /// Stops once `pca_gap` is below this, where the floor is a bound.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub target_gap: Option<f64>,
    /// Stops after the step in which this many gradients and Hessian products are reached.
    #[schemars(range(min = 1))]
    pub max_evaluations: Option<u64>,
    /// Stops after this many seconds of training.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub time_limit: Option<f64>,
    /// Stops when the validation cost has not fallen for this many steps, and keeps the weights where it was least.
    #[schemars(range(min = 1))]
    pub patience: Option<u64>,
    /// The column `passed_step` is the first step with a cost below this.
    pub passing_cost: Option<f64>,
    /// Steps between rows of `curves`; by default they are spaced logarithmically.
    #[schemars(range(min = 1))]
    pub record_every: Option<u64>,
}

/// The optimizers of one run, in the order in which they take over.
#[derive(Clone)]
pub struct Schedule {
    /// At least one optimizer, each with its own limits.
    pub stages: Vec<(Arc<dyn Optimizer>, Stopping)>,
    /// What holds for the whole run.
    pub watching: Watching,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// The gradient is within tolerance.
    Converged,
    /// The steps or evaluations ran out.
    MaxSteps,
    /// `target_gap` was met.
    Target,
    /// The optimizer can find no better point.
    Stalled,
    /// The objective blew up.
    Diverged,
    /// `time_limit` was reached.
    Timeout,
    /// The validation cost did not fall for `patience` steps.
    Early,
    /// An error ended it.
    Failed,
}

impl Stop {
    /// Its name in the tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::MaxSteps => "max_steps",
            Self::Target => "target",
            Self::Stalled => "stalled",
            Self::Diverged => "diverged",
            Self::Timeout => "timeout",
            Self::Early => "early",
            Self::Failed => "failed",
        }
    }
}

/// Sees a run as it goes. Its time is not the run's.
pub trait Observer {
    /// Called at the start, at each recorded step, and at the end.
    fn record(&mut self, _step: u64, _at: &Iterate, _last_layer_solved: bool) -> Result<()> {
        Ok(())
    }

    /// The cost on validation rows, if there are any.
    fn validation_cost(&mut self, _params: &[f64]) -> Option<f64> {
        None
    }
}

impl Observer for () {}

/// How a run ended.
pub struct Training {
    /// The final point, or with `patience` the one with the least validation cost.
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
    schedule: &Schedule,
    seed: u64,
    observer: &mut dyn Observer,
) -> Result<Training> {
    let started = Instant::now();
    let at = Iterate::new(problem, params);
    let (model, data) = (problem.description(), problem.data());
    let target_cost = match schedule.watching.target_gap {
        Some(gap) if model.floor_is_bound() => {
            Some((1.0 + gap) * data.spectrum(model.has_bias())?.floor(model.bottleneck))
        }
        _ => None,
    };
    let mut run = Run {
        watching: schedule.watching,
        units: model.units(data),
        first_size: data.energy().max(at.value.objective),
        target_cost,
        started,
        observing: Duration::ZERO,
        extra_evaluations: 0,
        recorded: None,
        next_record: 0,
        best: None,
        result: Training {
            at,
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
    for (optimizer, stopping) in &schedule.stages {
        run.result.stop = run.stage(&**optimizer, *stopping, seed)?;
        if !matches!(run.result.stop, Stop::Converged | Stop::MaxSteps | Stop::Stalled) {
            break;
        }
    }
    run.finish()
}

struct Run<'a> {
    problem: &'a mut dyn Problem,
    observer: &'a mut dyn Observer,
    watching: Watching,
    /// Turn the gradient into one that does not depend on the data's units.
    units: Vec<f64>,
    /// What divergence is measured against.
    first_size: f64,
    target_cost: Option<f64>,
    started: Instant,
    observing: Duration,
    /// Those made only to record a point, which must not change when the run stops.
    extra_evaluations: u64,
    recorded: Option<u64>,
    next_record: u64,
    best: Option<Best>,
    result: Training,
}

/// The weights with the least validation cost so far.
struct Best {
    cost: f64,
    step: u64,
    params: Vec<f64>,
}

impl Run<'_> {
    fn stage(&mut self, optimizer: &dyn Optimizer, stopping: Stopping, seed: u64) -> Result<Stop> {
        if self.has_grown(BLOWN_UP) {
            return Ok(Stop::Diverged);
        }
        let mut stepper = optimizer.start(self.problem, &self.result.at, seed)?;
        self.result.rate = stepper.rate();
        let last_step = self.result.steps.saturating_add(stopping.max_steps);
        let mut is_evaluated = true;
        loop {
            let spent = self.is_out_of_patience().then_some(Stop::Early).or(self.spent(last_step));
            if !is_evaluated && spent.is_some() {
                self.result.at.evaluate(self.problem);
                is_evaluated = true;
            }
            if is_evaluated && self.has_grown(if spent == Some(Stop::Early) { RUNNING_AWAY } else { BLOWN_UP }) {
                return Ok(Stop::Diverged);
            }
            if self.result.steps >= self.next_record {
                self.record(is_evaluated)?;
            }
            if is_evaluated {
                if self.meets_target() {
                    return Ok(Stop::Target);
                }
                if self.is_within(stopping.tolerance) && !stepper.can_escape(self.problem, &self.result.at)? {
                    return Ok(Stop::Converged);
                }
            }
            if let Some(stop) = spent {
                return Ok(stop);
            }
            match stepper.step(self.problem, &mut self.result.at)? {
                Progress::Stalled => return Ok(Stop::Stalled),
                progress => is_evaluated = progress == Progress::Evaluated,
            }
            self.result.steps += 1;
            self.result.last_layer_solved = optimizer.solves_last_layer();
        }
    }

    /// Which budget has run out, if any.
    fn spent(&self, last_step: u64) -> Option<Stop> {
        let Watching { max_evaluations, time_limit, .. } = self.watching;
        if self.result.steps >= last_step || max_evaluations.is_some_and(|most| self.evaluations() >= most) {
            return Some(Stop::MaxSteps);
        }
        time_limit.is_some_and(|limit| self.seconds() >= limit).then_some(Stop::Timeout)
    }

    /// Holds an evaluated point against `passing_cost` and `target_gap`.
    fn meets_target(&mut self) -> bool {
        let cost = self.result.at.value.cost;
        if self.watching.passing_cost.is_some_and(|passing| cost < passing) {
            self.result.passed_step.get_or_insert(self.result.steps);
        }
        self.target_cost.is_some_and(|target| cost < target)
    }

    /// Validates ten times within each span of `patience` steps, whether or not a pass over the rows has ended.
    fn is_out_of_patience(&mut self) -> bool {
        let (Some(patience), step) = (self.watching.patience, self.result.steps) else { return false };
        let is_due = step < 10 || step.is_multiple_of(patience.div_ceil(10));
        is_due && self.validate().is_some_and(|best_step| step - best_step >= patience)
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

    fn has_grown(&self, factor: f64) -> bool {
        let objective = self.result.at.value.objective;
        !objective.is_finite() || objective > factor * self.first_size
    }

    fn is_within(&self, tolerance: f64) -> bool {
        let (at, data) = (&self.result.at, self.problem.data());
        let squares = || at.gradient.iter().zip(&self.units).map(|(slope, unit)| (slope * unit).powi(2));
        let allowed = tolerance * data.gradient_scale(at.value.objective);
        data.gradient_rounding() <= allowed && squares().sum::<f64>().sqrt() <= allowed
    }

    fn record(&mut self, is_evaluated: bool) -> Result<()> {
        let (paused, step) = (Instant::now(), self.result.steps);
        if is_evaluated {
            self.observer.record(step, &self.result.at, self.result.last_layer_solved)?;
        } else {
            self.extra_evaluations += 1;
            self.observer.record(step, &Iterate::new(self.problem, self.result.at.params.clone()), false)?;
        }
        self.recorded = Some(step);
        self.next_record = step.saturating_add(self.watching.record_every.unwrap_or(step / 3 + 1));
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
            if self.recorded != Some(self.result.steps) {
                self.record(true)?;
            }
            if self.watching.patience.is_some() {
                self.validate();
            }
        }
        (self.result.evaluations, self.result.seconds) = (self.evaluations(), self.seconds());
        let is_earlier = |best: &Best| self.result.stop != Stop::Diverged && best.step < self.result.steps;
        if let Some(best) = self.best.take().filter(is_earlier) {
            (self.result.steps, self.result.at) = (best.step, Iterate::new(self.problem, best.params));
            self.result.last_layer_solved &= best.step > 0;
        }
        Ok(self.result)
    }
}
