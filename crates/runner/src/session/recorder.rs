//! What is recorded while a network trains: its curve, the analyses along it, and its progress.

use autoassoc_api::{Error, Evaluation, HeldOutPart, Iterate, Reduced, Result, Trained};
use autoassoc_numerics::linalg::norm;
use autoassoc_optim::executor::{Observer, Position, Spent, USUAL_SPACING};

use super::evaluator::{Evaluator, normal_cost};
use super::interrupt;
use super::measure::measure;
use super::progress::Reporter;
use crate::plan::{Configuration, PlannedAnalysis, Run};
use crate::store::record::{Measurement, Point};

/// For each of a job's analyses, what it found at each recorded step.
pub type Samples = Vec<Vec<(u64, Measurement)>>;

pub struct Recorder<'a> {
    pub run: &'a Run,
    pub configuration: &'a Configuration,
    pub evaluator: Evaluator<'a>,
    /// With `components`, the coordinates that the evaluator's rows are in.
    pub reduced: Option<&'a Reduced>,
    pub analyses: &'a [&'a PlannedAnalysis],
    pub reporter: &'a Reporter,
    /// What earlier heats took, whose points are in the curve already.
    pub earlier: Spent,
    pub curve: Vec<Point>,
    pub samples: &'a mut Samples,
}

impl Recorder<'_> {
    /// The network alone, without the steps that will follow its training.
    fn so_far(&self, params: &[f64], last_layer_solved: bool) -> Trained {
        let mut run = Trained::new(self.evaluator.network.clone(), params.to_vec(), self.evaluator.split.clone());
        self.configuration.annotate(&mut run, self.run.seed, last_layer_solved);
        run
    }

    /// The training cost that lies outside any principal coordinates.
    pub fn discarded_cost(&self) -> f64 {
        self.reduced.map_or(0.0, |reduced| reduced.discarded_cost)
    }

    /// From the network's values on the rows that it sees, to those on the original columns.
    pub fn with_discarded(&self, point: Point) -> Point {
        let Some(reduced) = self.reduced else { return point };
        let whole = |cost: Option<f64>, part| Some(cost? + reduced.discarded(part).iter().sum::<f64>());
        Point {
            cost: point.cost + reduced.discarded_cost,
            objective: point.objective + reduced.discarded_cost,
            validation_cost: whole(point.validation_cost, HeldOutPart::Validation),
            test_cost: whole(point.test_cost, HeldOutPart::Test),
            ..point
        }
    }
}

impl Observer for Recorder<'_> {
    fn record(&mut self, spent: Spent, at: &Iterate, last_layer_solved: bool) -> Result<()> {
        let step = self.earlier.steps + spent.steps;
        if self.curve.last().is_some_and(|last| last.step == step) {
            return Ok(());
        }
        let [validation_cost, test_cost] = self.evaluator.estimate_held_out(&at.params);
        let Evaluation { objective, cost } = at.value;
        let effort = Some((self.earlier.evaluations + spent.evaluations, self.earlier.seconds + spent.seconds));
        let point = Point { step, cost, objective, grad_norm: norm(&at.gradient), validation_cost, test_cost, effort };
        self.curve.push(self.with_discarded(point));
        for (index, planned) in self.analyses.iter().enumerate().filter(|(_, planned)| planned.in_curves) {
            let run = self.so_far(&at.params, last_layer_solved);
            // An analysis that fails on the way leaves a gap. At the end its error is reported.
            if let Ok(sample) = measure(planned, || planned.analysis.sample(&run)) {
                self.samples[index].push((step, Measurement { note: None, ..sample }));
            }
        }
        Ok(())
    }

    fn estimate(&mut self, params: &[f64]) -> Option<Iterate> {
        let is_left_to_training = self.evaluator.sample.is_some() && !self.evaluator.estimates_gradient;
        (!is_left_to_training).then(|| self.evaluator.estimate(params.to_vec()))
    }

    fn spacing(&self) -> f64 {
        let (training, rows) = (&self.configuration.optimizer.training, self.evaluator.split.train.rows());
        self.evaluator.sample.as_ref().map_or(USUAL_SPACING, |sample| sample.spacing(training, rows))
    }

    fn validation_cost(&mut self, params: &[f64]) -> Option<f64> {
        normal_cost(&**self.evaluator.network, params, &self.evaluator.split.validation)
    }

    fn progress(&mut self, position: Position) -> Result<()> {
        self.reporter.report(Position { cost: position.cost + self.discarded_cost(), ..position });
        if interrupt::is_requested() { Err(Error::failure("interrupted")) } else { Ok(()) }
    }
}
