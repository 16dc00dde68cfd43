//! A comparison from its request to its saved models.

use std::path::Path;

use autoassoc_analysis::comparison::is_untrained_pca;
use autoassoc_api::{Result, Tables, runs};
use autoassoc_numerics::linalg::mean;
use autoassoc_runner::Plan;

use super::request::Compare;
use crate::autoencoder::Autoencoder;
use crate::lab::Lab;
use crate::question::{Answered, Asked, Subject};
use crate::results::Results;

/// A comparison whose data has been read and whose folder has been checked, with nothing trained yet.
pub struct PreparedComparison(Asked);

impl PreparedComparison {
    /// Its runs, and what was read.
    pub fn plan(&self) -> &Plan {
        &self.0.prepared.plan
    }
}

/// What came of a comparison. The table `comparison` has the figures, and a model is the best on validation rows.
pub type Compared = Answered<Autoencoder>;

impl Lab {
    /// Asks whether nonlinearity helps on the request's data, in memory.
    pub fn compare(&self, request: &Compare) -> Result<Compared> {
        self.execute_comparison(self.prepare_comparison(request, None)?)
    }

    /// As [`compare`](Self::compare), and writes the tables, the report, the experiment and the models to a folder.
    pub fn compare_in(&self, request: &Compare, folder: impl AsRef<Path>) -> Result<Compared> {
        self.execute_comparison(self.prepare_comparison(request, Some(folder.as_ref()))?)
    }

    /// Reads the data and designs the experiment. It refuses a folder that holds the results of other data.
    pub fn prepare_comparison(&self, request: &Compare, folder: Option<&Path>) -> Result<PreparedComparison> {
        Asked::new(self, "compare", request, folder).map(PreparedComparison)
    }

    /// Runs a prepared comparison.
    pub fn execute_comparison(&self, comparison: PreparedComparison) -> Result<Compared> {
        let model_of = |results: &Results, subject: &Subject| {
            best(&results.tables, &subject.name).map(|id| results.model(id)).transpose()
        };
        comparison.0.answer(self, model_of, Autoencoder::to_bytes)
    }
}

/// The id of the run that is saved: at the bottleneck with the least validation cost, the first that was selected.
fn best<'a>(tables: &'a Tables, dataset: &str) -> Option<&'a str> {
    let table = &tables.runs;
    let mut selected = tables.answering();
    selected.retain(|&run| table.text(runs::DATASET, run) == Some(dataset));
    selected.sort_by_key(|&run| table.get(runs::SEED, run));
    let mut candidates = vec![];
    for own in table.groups(&[runs::MODEL_BOTTLENECK], &selected).into_values() {
        let (linear, nonlinear): (Vec<usize>, Vec<usize>) =
            own.into_iter().partition(|&run| table.is(runs::LINEAR, run));
        let trained: Vec<usize> = nonlinear.iter().copied().filter(|&run| !is_untrained_pca(table, run)).collect();
        // A network that beats PCA in only a few splits does so by luck, and is worse on new rows.
        let (side, first) =
            if 2 * trained.len() > nonlinear.len() { (&nonlinear, trained.first()) } else { (&linear, linear.first()) };
        if let Some(&first) = first {
            candidates.push((mean(&table.numbers(runs::VALIDATION_COST, side)), first));
        }
    }
    let (_, run) = candidates.into_iter().min_by(|first, second| first.0.total_cmp(&second.0))?;
    table.text(runs::RUN_ID, run)
}
