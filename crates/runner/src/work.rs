//! One job: train a run if it is missing, and analyse it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use autoassoc_api::{Error, Findings, Result, Split};
use autoassoc_optim::executor::Stop;

use crate::plan::{Plan, PlannedAnalysis, Run};
use crate::progress::Reporter;
use crate::store::{Context, FindingsRecord, Measurement, RunRecord, Store};
use crate::watcher::Watcher;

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
    pub fn perform(
        &self,
        plan: &Plan,
        store: &Store,
        context: &mut Option<Arc<Context>>,
        reporter: &Reporter,
    ) -> Product {
        let (split, configuration) = (plan.admit(self.run), &plan.configurations[self.run.configuration]);
        let mut samples = vec![];
        let mut train = || {
            let split = split.clone()?;
            let mut watcher = Watcher::new(self.run, configuration, &split, &self.analyses, reporter);
            let trained = guarded(|| watcher.train());
            samples = watcher.samples;
            trained
        };
        let (record, params) = match store.finished(self.run.id) {
            None => train().unwrap_or_else(|error| {
                (
                    RunRecord {
                        error: Some(error.message),
                        ..RunRecord::empty(self.run.id, self.run.seed, Stop::Failed)
                    },
                    vec![],
                )
            }),
            Some(stored) => {
                // Only the final weights are stored, so sampling a finished run means going through it again.
                let replayed = self.analyses.iter().any(|analysis| analysis.in_curves).then(train).transpose();
                match replayed.and_then(|_| store.params(self.run.id)) {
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
        let findings = self.findings(&record, samples, |analysis| {
            let run = configuration.trained(self.run, split.clone()?, params.clone(), record.last_layer_solved);
            measure(analysis, || analysis.analysis.analyse(&run))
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

/// What an analysis finds, as the store keeps it.
pub fn measure(analysis: &PlannedAnalysis, find: impl FnOnce() -> Result<Findings>) -> Result<Measurement> {
    let findings = guarded(find)?;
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
