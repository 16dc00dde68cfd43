//! One job: train a run if it is missing, and analyse it.

use std::sync::Arc;

use autoassoc_api::{Result, Split, Trained, guarded};
use autoassoc_data::Part;
use autoassoc_optim::executor::Stop;

use super::fitting::{Fit, Fitting};
use super::measure::measure;
use super::progress::Reporter;
use super::recorder::Samples;
use crate::plan::{Plan, PlannedAnalysis, Recipe, Run};
use crate::store::record::{Context, End, FindingsRecord, RowCounts, RunRecord, Scaler};
use crate::store::{NewRun, Store};

/// What a run still needs.
pub struct Job<'a> {
    pub run: &'a Run,
    pub needs_training: bool,
    pub analyses: Vec<&'a PlannedAnalysis>,
}

/// What a job adds to the store.
pub struct JobOutput {
    pub run: Option<NewRun>,
    pub findings: Vec<FindingsRecord>,
}

impl JobOutput {
    /// The first error in it.
    pub fn error(&self) -> Option<&str> {
        let of_run = self.run.as_ref().and_then(|run| run.record.error.as_deref());
        of_run.or_else(|| self.findings.iter().find_map(|record| record.end.as_ref().err().map(String::as_str)))
    }
}

impl<'a> Job<'a> {
    /// `None` if the store has all that the plan asks of the run.
    pub fn missing(plan: &'a Plan, store: &Store, run: &'a Run) -> Option<Self> {
        Self::among(plan.analyses_of(run).filter(|analysis| !analysis.selected_only), store, run)
    }

    /// The same for a run that a selection has chosen, of which more is asked.
    pub fn missing_once_selected(plan: &'a Plan, store: &Store, run: &'a Run) -> Option<Self> {
        Self::among(plan.analyses_of(run), store, run)
    }

    fn among(asked: impl Iterator<Item = &'a PlannedAnalysis>, store: &Store, run: &'a Run) -> Option<Self> {
        let stored = store.finished(run.id);
        let is_missing = |analysis: &&PlannedAnalysis| {
            stored.is_none_or(|stored| {
                stored.record.end.is_some()
                    && store.findings_of(stored, analysis.key).is_none_or(|found| found.end.is_err())
            })
        };
        let analyses: Vec<_> = asked.filter(is_missing).collect();
        (stored.is_none() || !analyses.is_empty()).then_some(Self { run, needs_training: stored.is_none(), analyses })
    }

    /// Does the job. `context` is the one that the last job on this thread used, with its run, so that jobs share it.
    pub fn perform(
        &self,
        plan: &Plan,
        store: &Store,
        context: &mut Option<(&'a Run, Arc<Context>)>,
        reporter: &Reporter,
    ) -> JobOutput {
        let (run, split) = (self.run, plan.admit(self.run));
        let mut samples = vec![vec![]; self.analyses.len()];
        let mut fit = || {
            let analyses = &self.analyses[..];
            guarded(|| Fitting { plan, store, run, split: &split.clone()?, analyses, reporter }.fit(&mut samples))
        };
        let Some(stored) = store.finished(run.id) else {
            let Fit { record, weights, trained } = fit().unwrap_or_else(|error| {
                let failed = RunRecord::empty(run.id, run.seed, Stop::Failed);
                Fit::without_weights(RunRecord { error: Some(error.message), ..failed })
            });
            let findings = self.findings(&record, samples, Ok(trained));
            let context = self.context(plan, split.ok().as_deref(), context);
            return JobOutput { run: Some(NewRun { context, record, weights }), findings };
        };
        // Only the final weights are stored, so sampling a finished run means going through it again.
        let replayed = self.analyses.iter().any(|analysis| analysis.in_curves).then(&mut fit).transpose();
        let trained = replayed.and(split).and_then(|_| guarded(|| super::gather::trained(plan, store, run)));
        JobOutput { run: None, findings: self.findings(&stored.record, samples, trained) }
    }

    fn findings(&self, record: &RunRecord, samples: Samples, trained: Result<Option<Trained>>) -> Vec<FindingsRecord> {
        let Some((End { weights, .. }, trained)) = record.end.zip(trained.transpose()) else { return vec![] };
        let measure = |planned: &PlannedAnalysis| {
            let run = trained.as_ref().map_err(Clone::clone)?;
            measure(planned, || run.analysed_by(&*planned.analysis))
        };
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

    fn context(&self, plan: &Plan, split: Option<&Split>, last: &mut Option<(&'a Run, Arc<Context>)>) -> Arc<Context> {
        last.take_if(|(run, _)| run.configuration != self.run.configuration || run.part != self.run.part);
        last.get_or_insert_with(|| (self.run, Arc::new(describe(plan, self.run, split)))).1.clone()
    }
}

fn describe(plan: &Plan, run: &Run, split: Option<&Split>) -> Context {
    let configuration = &plan.configurations[run.configuration];
    let (variant, dataset) = (&configuration.model_settings.variant, &plan.datasets[configuration.dataset]);
    let rows = |split: &Split| RowCounts {
        train: split.train.rows(),
        validation: split.validation.normal_rows,
        test: split.test.normal_rows,
    };
    // On wide data these are large, so all runs on a split share them.
    let columns = |split: &Split| (Arc::from(&split.feature_names[..]), Arc::new(Scaler::from(split.scaler.clone())));
    let (feature_names, scaler): (Option<Arc<[String]>>, _) =
        split.map(|split| split.train.shared_by((), || columns(split))).unzip();
    Context {
        recipe: Recipe::clone(&configuration.recipe).into(),
        part: Part::clone(&run.part).into(),
        architecture: variant.choice.clone(),
        model_settings: variant.common.clone(),
        dataset_settings: dataset.variant.common.clone(),
        optimizer_settings: configuration.optimizer.settings.clone(),
        preparation: split.map(|split| split.preparation.clone()).unwrap_or_default(),
        image_width: dataset.shape.image_width,
        member_column: dataset.splitter.settings.grouping.model_per.clone(),
        bundle_size: dataset.splitter.member_count(),
        feature_names: feature_names.unwrap_or_default(),
        scaler,
        target_columns: split
            .and_then(|split| split.target_columns.clone())
            .map(|(names, scaler)| (names, scaler.into())),
        rows: split.map(rows).unwrap_or_default(),
        simd: autoassoc_kernels::simd_level().into(),
    }
}
