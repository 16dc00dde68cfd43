//! Fitting one run's model: its network is trained or taken from an earlier run, and then the rest is solved for.

use std::sync::Arc;
use std::time::Instant;

use autoassoc_api::{Errors, HeldOutPart, Model, Reduced, Result, Split, Trained};
use autoassoc_core::{BurnModel, FittingRows, Weights};
use autoassoc_optim::executor::{Spent, Stop};

use super::evaluator::Evaluator;
use super::progress::Reporter;
use super::recorder::{Recorder, Samples};
use super::training::{Network, train_network};
use crate::plan::{Configuration, Plan, PlannedAnalysis, Run, Start, digest};
use crate::store::Store;
use crate::store::record::{End, Point, RunRecord};

/// One run that is to be fitted.
pub struct Fitting<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub run: &'a Run,
    pub split: &'a Arc<Split>,
    /// Those that are measured on the way have their findings added to `samples`.
    pub analyses: &'a [&'a PlannedAnalysis],
    pub reporter: &'a Reporter,
}

/// What came of a run.
pub struct Fit {
    pub record: RunRecord,
    /// Empty if it diverged or failed.
    pub weights: Weights,
    /// The model with whatever has been measured of it; `None` if it has no weights.
    pub trained: Option<Trained>,
}

impl Fit {
    pub fn without_weights(record: RunRecord) -> Self {
        Self { record, weights: Weights::default(), trained: None }
    }
}

impl Fitting<'_> {
    pub fn fit(&self, samples: &mut Samples) -> Result<Fit> {
        let (run, configuration) = (self.run, self.configuration(self.run.configuration));
        let estimator = &configuration.model;
        let reduced = estimator.components().map(|count| self.split.reduced(count)).transpose()?;
        let Network { mut record, params } = match estimator.network() {
            Some(network) => self.network(run.configuration, network, reduced.as_deref(), samples)?,
            None => Network { record: RunRecord::empty(run.id, run.seed, Stop::Converged), params: vec![] },
        };
        record.id = run.id;
        if estimator.network().is_some() && record.end.is_none() {
            return Ok(Fit::without_weights(record));
        }

        let (rows, started) = (reduced.as_ref().map_or(self.split, |reduced| &reduced.split), Instant::now());
        let mut weights = estimator.solve(params, FittingRows::of(rows, run.seed))?;
        if estimator.description().is_solved {
            record.seconds += started.elapsed().as_secs_f64();
        }
        weights.basis = reduced.map(|reduced| reduced.basis.clone());
        let trained = configuration.trained(run.seed, self.split, &weights, record.last_layer_solved);
        if !estimator.is_as_trained() || weights.basis.is_some() {
            record.end = Some(End { point: whole_point(&trained, &record), weights: digest(&weights.params) });
        }
        Ok(Fit { record, weights, trained: Some(trained) })
    }

    fn configuration(&self, index: usize) -> &Configuration {
        &self.plan.configurations[index]
    }

    /// The network of the configuration at that `index`, on this run's rows.
    fn network(
        &self,
        index: usize,
        network: &Arc<BurnModel>,
        reduced: Option<&Reduced>,
        samples: &mut Samples,
    ) -> Result<Network> {
        let configuration = self.configuration(index);
        let mut earlier = |earlier: usize| match self.stored(earlier, network, reduced)? {
            Some(stored) => Ok(stored),
            None => self.network(earlier, network, reduced, samples),
        };
        let earlier = match configuration.standing.start {
            Start::Afresh => None,
            Start::WithNetworkOf(other) => return earlier(other),
            Start::After(heat) => match earlier(heat)? {
                diverged if diverged.record.end.is_none() => return Ok(diverged),
                ended => Some(ended),
            },
        };
        let split = reduced.map_or(self.split, |reduced| &reduced.split);
        self.reporter.begin(&configuration.optimizer.training, split.train.rows());
        let evaluator = Evaluator::new(configuration, network, split);
        let Self { run, analyses, reporter, .. } = *self;
        let recorder = Recorder {
            run,
            configuration,
            evaluator,
            reduced,
            analyses,
            reporter,
            earlier: Spent::default(),
            curve: vec![],
            samples,
        };
        train_network(recorder, earlier)
    }

    /// The same from the store, unless its training must be gone through again.
    fn stored(&self, index: usize, network: &BurnModel, reduced: Option<&Reduced>) -> Result<Option<Network>> {
        let id = self.plan.run(index, self.run.seed, self.run.part.clone()).id;
        let Some(stored) = self.store.finished(id).filter(|stored| stored.record.end.is_some()) else {
            return Ok(None);
        };
        // Another machine's rounding may have turned the axes of equal eigenvalues.
        let has_same_basis = stored.basis == reduced.map(|reduced| reduced.basis.digest());
        if !has_same_basis || self.analyses.iter().any(|analysis| analysis.in_curves) {
            return Ok(None);
        }
        let mut params = self.store.params(id)?;
        params.truncate(network.description().size());
        Ok(Some(Network { record: stored.record.clone(), params }))
    }
}

/// The costs of the whole model in the original columns, with the objective and the gradient of its network.
fn whole_point(run: &Trained, record: &RunRecord) -> Point {
    let [validation_cost, test_cost] = [HeldOutPart::Validation, HeldOutPart::Test]
        .map(|part| Some(run.errors(part)).filter(|errors| !errors.rows.is_empty()).map(Errors::total));
    let cost = run.cost();
    let (objective, grad_norm) = record.end.map_or((cost, f64::NAN), |end| (end.point.objective, end.point.grad_norm));
    Point { step: record.steps, cost, objective, grad_norm, validation_cost, test_cost, effort: None }
}
