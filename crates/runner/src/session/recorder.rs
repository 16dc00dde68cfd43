//! The training of one run, and what is recorded on the way and at its end.

use std::borrow::Cow;
use std::sync::Arc;

use autoassoc_api::{Error, Evaluation, HeldOut, Iterate, Model, Problem, Result, Split};
use autoassoc_core::{Engine, Normalised};
use autoassoc_numerics::linalg::{norm, scale};
use autoassoc_optim::executor::{Observer, Position, Stop, USUAL_SPACING, train};

use super::interrupt;
use super::measure::measure;
use super::progress::Reporter;
use crate::plan::sample::{Sample, SampledRows};
use crate::plan::{Configuration, PlannedAnalysis, Run, digest};
use crate::store::record::{End, Measurement, Point, RunRecord};

pub struct Recorder<'a> {
    run: &'a Run,
    configuration: &'a Configuration,
    split: &'a Arc<Split>,
    sample: Option<Sample>,
    /// With `normalise`, the rows that the optimizer sees. What is recorded is for the split's own.
    normalised: Option<Arc<Normalised>>,
    /// With it, the last estimate as it is for the split's rows.
    estimated: Option<Iterate>,
    /// The f64 objective on the sample, or else on all rows, once it is needed.
    problem: Option<Box<dyn Problem>>,
    analyses: &'a [&'a PlannedAnalysis],
    reporter: &'a Reporter,
    curve: Vec<Point>,
    /// For each of the analyses, what it found at each recorded step.
    pub samples: Vec<Vec<(u64, Measurement)>>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        run: &'a Run,
        configuration: &'a Configuration,
        split: &'a Arc<Split>,
        analyses: &'a [&'a PlannedAnalysis],
        reporter: &'a Reporter,
    ) -> Self {
        let sample = Sample::of(configuration.model.description(), split);
        let samples = vec![vec![]; analyses.len()];
        let normalised = configuration.model.normalised(&split.train);
        Self {
            run,
            configuration,
            split,
            sample,
            normalised,
            estimated: None,
            problem: None,
            analyses,
            reporter,
            curve: vec![],
            samples,
        }
    }

    /// Trains the run, and returns its record and its weights.
    pub fn train(&mut self) -> Result<(RunRecord, Vec<f64>)> {
        let (Configuration { model, optimizer, .. }, data, seed) =
            (self.configuration, &self.split.train, self.run.seed);
        self.reporter.begin(&optimizer.training, data.rows());
        let seen = self.normalised.as_ref().map_or(data, |normalised| &normalised.data).clone();
        let mut settings = optimizer.training.clone();
        settings.monitoring.passing_cost = settings.monitoring.passing_cost.map(|cost| cost / self.cost_factor());
        let start = model.initial_params(&seen, seed)?;
        let mut training = train(&mut *model.training_problem(&seen)?, start, &settings, seed, self)?;
        let mut record = RunRecord {
            steps: training.steps,
            evaluations: training.evaluations,
            seconds: training.seconds,
            passed_step: training.passed_step,
            rate: training.rate,
            last_layer_solved: training.last_layer_solved,
            curve: std::mem::take(&mut self.curve),
            ..RunRecord::empty(self.run.id, seed, training.stop)
        };
        if training.stop == Stop::Diverged {
            return Ok((record, vec![]));
        }
        let mut params = training.at.params.clone();
        // Fresh noise moves weights that the rows themselves say nothing of.
        if !settings.regularisers().is_empty() {
            model.ignore_idle_inputs(&seen, &mut params);
        }
        let params = self.restored(&params).into_owned();
        let is_evaluated = self.normalised.is_none() && params == training.at.params;
        training.at.params = params;
        let (value, grad_norm) = self.certify(&training.at, is_evaluated)?;
        let params = training.at.params;
        if !value.objective.is_finite() {
            return Ok((RunRecord { stop: Stop::Diverged.into(), ..record }, vec![]));
        }
        let recorded = record.curve.last().filter(|point| point.step == training.steps && self.sample.is_none());
        let (validation_cost, test_cost) = recorded.map_or_else(
            || (self.held_out_cost(&params, &self.split.validation), self.held_out_cost(&params, &self.split.test)),
            |point| (point.validation_cost, point.test_cost),
        );
        let point = Point {
            step: training.steps,
            cost: value.cost,
            objective: value.objective,
            grad_norm,
            validation_cost,
            test_cost,
        };
        record.end = Some(End { point, weights: digest(&params) });
        Ok((record, params))
    }

    /// Has burn confirm the point where training ended, and returns its value on all rows in f64, and its slope.
    fn certify(&mut self, end: &Iterate, is_evaluated: bool) -> Result<(Evaluation, f64)> {
        let (model, data) = (&self.configuration.model, &self.split.train);
        let is_usable = is_evaluated && self.sample.is_none() && model.is_exact();
        let fresh = (!is_usable).then(|| Iterate::new(self.problem(), end.params.clone()));
        let at = fresh.as_ref().unwrap_or(end);
        if model.engine() == Engine::Fused {
            model.cross_check(self.sample.as_ref().map_or(data, |sample| &sample.train), at)?;
        }
        Ok(match &self.sample {
            None => (at.value, norm(&at.gradient)),
            Some(sample) if self.configuration.estimates_gradient(data.rows()) => {
                (model.problem(data).value(&end.params), norm(&at.gradient) / sample.train.share())
            }
            Some(_) if is_evaluated => (end.value, norm(&end.gradient)),
            Some(_) => {
                let whole = Iterate::new(&mut *model.problem(data), end.params.clone());
                (whole.value, norm(&whole.gradient))
            }
        })
    }

    /// The parameters for the split's rows, from those that the optimizer has.
    fn restored<'p>(&self, params: &'p [f64]) -> Cow<'p, [f64]> {
        match self.normalised.as_ref().zip(self.configuration.model.description().dense.as_ref()) {
            Some((normalised, dense)) => normalised.restore(dense, params).into(),
            None => params.into(),
        }
    }

    fn cost_factor(&self) -> f64 {
        self.normalised.as_ref().map_or(1.0, |normalised| normalised.cost_factor())
    }

    /// Value and gradient in f64, from the sample if there is one.
    fn evaluate(&mut self, params: Vec<f64>) -> Iterate {
        let problem = self.problem();
        let factor = problem.data().share().recip();
        scaled(Iterate::new(problem, params), factor)
    }

    fn problem(&mut self) -> &mut dyn Problem {
        let data = self.sample.as_ref().map_or(&self.split.train, |sample| &sample.train);
        &mut **self.problem.get_or_insert_with(|| self.configuration.model.problem(data))
    }

    fn held_out_cost(&self, params: &[f64], rows: &HeldOut) -> Option<f64> {
        (rows.normal_rows > 0).then(|| rows.cost(&*self.configuration.model, params, 0..rows.normal_rows))
    }
}

fn scaled(mut at: Iterate, factor: f64) -> Iterate {
    scale(&mut at.gradient, factor);
    Iterate { value: Evaluation { objective: factor * at.value.objective, cost: factor * at.value.cost }, ..at }
}

impl Observer for Recorder<'_> {
    fn record(&mut self, step: u64, at: &Iterate, last_layer_solved: bool) -> Result<()> {
        let restored = self.normalised.is_some().then(|| {
            let params = self.restored(&at.params).into_owned();
            self.estimated.take().filter(|last| last.params == params).unwrap_or_else(|| self.evaluate(params))
        });
        let at = restored.as_ref().unwrap_or(at);
        let [validation_cost, test_cost] = match &self.sample {
            None => [&self.split.validation, &self.split.test].map(|rows| self.held_out_cost(&at.params, rows)),
            Some(sample) => [&sample.validation, &sample.test]
                .map(|rows| rows.as_ref().map(|rows: &SampledRows| rows.cost(&*self.configuration.model, &at.params))),
        };
        let Evaluation { objective, cost } = at.value;
        self.curve.push(Point { step, cost, objective, grad_norm: norm(&at.gradient), validation_cost, test_cost });
        for (analysis, samples) in
            self.analyses.iter().zip(&mut self.samples).filter(|(analysis, _)| analysis.in_curves)
        {
            // An analysis that fails on the way leaves a gap. At the end its error is reported.
            let run = self.configuration.trained(self.run, self.split.clone(), at.params.clone(), last_layer_solved);
            let sample = measure(analysis, || analysis.analysis.sample(&run));
            samples.extend(sample.map(|sample| (step, Measurement { note: None, ..sample })));
        }
        Ok(())
    }

    fn estimate(&mut self, params: &[f64]) -> Option<Iterate> {
        let is_estimated = self.configuration.estimates_gradient(self.split.train.rows());
        if self.sample.is_some() && !is_estimated {
            return None;
        }
        let at = self.evaluate(self.restored(params).into_owned());
        if self.normalised.is_none() {
            return Some(at);
        }
        self.estimated = Some(at.clone());
        Some(Iterate { params: params.to_vec(), ..scaled(at, self.cost_factor().recip()) })
    }

    fn spacing(&self) -> f64 {
        let training = &self.configuration.optimizer.training;
        self.sample.as_ref().map_or(USUAL_SPACING, |sample| sample.spacing(training, self.split.train.rows()))
    }

    fn validation_cost(&mut self, params: &[f64]) -> Option<f64> {
        self.held_out_cost(&self.restored(params), &self.split.validation)
    }

    fn progress(&mut self, position: Position) -> Result<()> {
        self.reporter.report(Position { cost: position.cost * self.cost_factor(), ..position });
        if interrupt::is_requested() { Err(Error::failure("interrupted")) } else { Ok(()) }
    }
}
