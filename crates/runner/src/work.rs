//! One job: train a run if it is missing, and analyse it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use autoassoc_api::linalg::norm;
use autoassoc_api::{Error, Findings, HeldOut, Iterate, Model, Result, Split, Trained};
use autoassoc_core::Engine;
use autoassoc_optim::executor::{Observer, Stop, train};

use crate::plan::{Plan, PlannedAnalysis, Run};
use crate::store::{Context, FindingsRecord, Measurement, Point, RunRecord, Store, digest};

/// What a run still needs.
pub struct Job<'a> {
    pub run: &'a Run,
    pub needs_training: bool,
    pub analyses: Vec<&'a PlannedAnalysis>,
}

/// What a job adds to the store.
pub struct Product {
    pub run: Option<(Arc<Context>, RunRecord, Vec<f64>)>,
    pub findings: Vec<FindingsRecord>,
}

impl Product {
    /// The first error in it.
    pub fn error(&self) -> Option<&str> {
        let of_run = self.run.as_ref().and_then(|(_, record, _)| record.error.as_deref());
        of_run.or_else(|| self.findings.iter().find_map(|record| record.end.as_ref().err().map(String::as_str)))
    }
}

impl<'a> Job<'a> {
    /// `None` if the store has all that the plan asks of the run.
    pub fn missing(plan: &'a Plan, store: &Store, run: &'a Run) -> Option<Self> {
        let stored = store.finished(run.id);
        let is_missing = |analysis: &&PlannedAnalysis| {
            stored.is_none_or(|stored| {
                stored.record.end.is_some()
                    && store.findings_of(stored, analysis.key).is_none_or(|found| found.end.is_err())
            })
        };
        let analyses: Vec<_> = plan.analyses_of(run).filter(is_missing).collect();
        (stored.is_none() || !analyses.is_empty()).then_some(Self { run, needs_training: stored.is_none(), analyses })
    }

    /// Does the job. `context` is the one that the last job on this thread used, if any.
    pub fn perform(&self, plan: &Plan, store: &Store, context: &mut Option<Arc<Context>>) -> Product {
        let split = plan.admit(self.run);
        let mut watcher = Watcher {
            job: self,
            plan,
            split: split.clone(),
            curve: vec![],
            samples: vec![vec![]; self.analyses.len()],
        };
        let (record, params) = match store.finished(self.run.id) {
            None => {
                let trained = guarded(|| watcher.train());
                trained.unwrap_or_else(|error| {
                    (RunRecord { error: Some(error.message), ..watcher.record(Stop::Failed) }, vec![])
                })
            }
            Some(stored) => {
                // Only the final weights are stored, so sampling a finished run means going through it again.
                let replayed = if self.analyses.iter().any(|analysis| analysis.in_curves) {
                    guarded(|| watcher.train()).map(drop)
                } else {
                    Ok(())
                };
                match replayed.and_then(|()| store.params(self.run.id)) {
                    Ok(params) => (stored.record.clone(), params),
                    Err(error) => {
                        return Product {
                            run: None,
                            findings: self.findings(&stored.record, vec![], |_| Err(error.clone())),
                        };
                    }
                }
            }
        };
        let samples = std::mem::take(&mut watcher.samples);
        let findings = self.findings(&record, samples, |analysis| {
            let run = watcher.trained(&params, record.last_layer_solved)?;
            guarded(|| analysis.analysis.analyse(&run)).and_then(|findings| measurement(analysis, findings))
        });
        let run = self.needs_training.then(|| (self.context(plan, split.ok().as_deref(), context), record, params));
        Product { run, findings }
    }

    fn findings(
        &self,
        record: &RunRecord,
        samples: Vec<Vec<(u64, Measurement)>>,
        measure: impl Fn(&PlannedAnalysis) -> Result<Measurement>,
    ) -> Vec<FindingsRecord> {
        let Some((_, weights)) = record.end else { return vec![] };
        let mut samples = samples.into_iter();
        let found = |analysis: &&PlannedAnalysis| FindingsRecord {
            id: record.id,
            key: analysis.key,
            weights,
            end: measure(analysis).map_err(|error| format!("analysis `{}`: {error}", analysis.kind)),
            samples: samples.next().unwrap_or_default(),
        };
        self.analyses.iter().map(found).collect()
    }

    fn context(&self, plan: &Plan, split: Option<&Split>, last: &mut Option<Arc<Context>>) -> Arc<Context> {
        let configuration = &plan.configurations[self.run.configuration];
        last.take_if(|last| !Arc::ptr_eq(&last.recipe, &configuration.recipe) || last.part != *self.run.part);
        let variant = &configuration.model_settings.variant;
        let fresh = || Context {
            recipe: configuration.recipe.clone(),
            part: (*self.run.part).clone(),
            architecture: variant.choice.to_value().to_string(),
            model_settings: serde_json::Value::from(variant.common.clone()).to_string(),
            feature_names: split.map_or(vec![], |split| split.feature_names.clone()),
            scaler: split.map(|split| split.scaler.clone()),
            target_columns: split.and_then(|split| split.target_columns.clone()),
            rows: split
                .map_or([0; 3], |split| [split.train.rows(), split.validation.normal_rows, split.test.normal_rows]),
            simd: autoassoc_kernels::simd_level().into(),
        };
        last.get_or_insert_with(|| Arc::new(fresh())).clone()
    }
}

/// Turns a panic into an error, so that a plugin's fails its run and not the sweep.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::failure(format!("panicked: {}", message.unwrap_or("no message"))))
    })
}

fn measurement(analysis: &PlannedAnalysis, findings: Findings) -> Result<Measurement> {
    let outputs = analysis.analysis.outputs();
    if let Some((name, _)) = findings.values.iter().find(|(name, _)| !outputs.iter().any(|output| output.name == *name))
    {
        return Err(Error::failure(format!("`{name}` is not among its outputs")));
    }
    Ok(Measurement {
        values: outputs.iter().map(|output| findings.get(output.name).clone()).collect(),
        note: Some(findings.notes.join("; ")).filter(|note| !note.is_empty()),
        tables: findings.tables.into_iter().map(|(name, table)| (name.to_owned(), table)).collect(),
    })
}

/// Trains one run, and keeps what is recorded on the way.
struct Watcher<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    split: Result<Arc<Split>>,
    curve: Vec<Point>,
    /// For each of the job's analyses.
    samples: Vec<Vec<(u64, Measurement)>>,
}

impl Watcher<'_> {
    fn train(&mut self) -> Result<(RunRecord, Vec<f64>)> {
        let (plan, seed, split) = (self.plan, self.job.run.seed, self.split.clone()?);
        let configuration = &plan.configurations[self.job.run.configuration];
        let (model, data) = (&configuration.model, &split.train);
        let start = model.initial_params(data, seed)?;
        let mut training =
            train(&mut *model.training_problem(data)?, start, &configuration.optimizer.schedule, seed, self)?;
        let mut record = RunRecord {
            steps: training.steps,
            evaluations: training.evaluations,
            seconds: training.seconds,
            passed_step: training.passed_step,
            rate: training.rate,
            last_layer_solved: training.last_layer_solved,
            ..self.record(training.stop)
        };
        if training.stop == Stop::Diverged {
            return Ok((record, vec![]));
        }
        if !model.is_exact() {
            training.at.evaluate(&mut *model.problem(data));
        } else if model.engine() == Engine::Fused {
            model.certify(data, &training.at)?;
        }
        let recorded = record.curve.last().filter(|point| point.step == training.steps && model.is_exact());
        let end = recorded.copied().unwrap_or_else(|| self.point(training.steps, &training.at));
        record.end = Some((end, digest(&training.at.params)));
        Ok((record, training.at.params))
    }

    /// A record with the curve so far, and nothing else yet.
    fn record(&mut self, stop: Stop) -> RunRecord {
        let (&Run { id, seed, .. }, curve) = (self.job.run, std::mem::take(&mut self.curve));
        let (error, steps, evaluations, seconds, passed_step, rate, last_layer_solved, end) = Default::default();
        RunRecord {
            id,
            seed,
            stop,
            error,
            steps,
            evaluations,
            seconds,
            passed_step,
            rate,
            last_layer_solved,
            end,
            curve,
        }
    }

    fn trained(&self, params: &[f64], last_layer_solved: bool) -> Result<Trained> {
        let model = self.plan.configurations[self.job.run.configuration].model.clone();
        Ok(Trained {
            model,
            params: params.to_vec(),
            split: self.split.clone()?,
            seed: self.job.run.seed,
            last_layer_solved,
        })
    }

    fn held_out_cost(&self, params: &[f64], rows: impl Fn(&Split) -> &HeldOut) -> Option<f64> {
        let (inputs, targets) = rows(self.split.as_ref().ok()?).normal()?;
        Some(self.plan.configurations[self.job.run.configuration].model.cost(params, inputs, targets))
    }

    fn point(&self, step: u64, at: &Iterate) -> Point {
        Point {
            step,
            cost: at.value.cost,
            objective: at.value.objective,
            grad_norm: norm(&at.gradient),
            validation_cost: self.held_out_cost(&at.params, |split| &split.validation),
            test_cost: self.held_out_cost(&at.params, |split| &split.test),
        }
    }
}

impl Observer for Watcher<'_> {
    fn record(&mut self, step: u64, at: &Iterate, last_layer_solved: bool) -> Result<()> {
        self.curve.push(self.point(step, at));
        for (index, analysis) in self.job.analyses.iter().enumerate().filter(|(_, analysis)| analysis.in_curves) {
            // An analysis that fails on the way leaves a gap. At the end its error is reported.
            let run = self.trained(&at.params, last_layer_solved)?;
            let sample =
                guarded(|| analysis.analysis.sample(&run)).and_then(|findings| measurement(analysis, findings));
            self.samples[index].extend(sample.map(|sample| (step, Measurement { note: None, ..sample })));
        }
        Ok(())
    }

    fn validation_cost(&mut self, params: &[f64]) -> Option<f64> {
        self.held_out_cost(params, |split| &split.validation)
    }
}
