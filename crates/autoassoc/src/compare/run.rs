//! A comparison from its request to its saved models.

use std::path::Path;

use autoassoc_analysis::comparison::is_untrained_pca;
use autoassoc_api::{Result, Tables, runs};
use autoassoc_runner::Plan;

use super::design::design;
use super::request::Compare;
use crate::autoencoder::Autoencoder;
use crate::lab::Lab;
use crate::question::{Answered, Asked, Question, Subject};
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
        let mut subjects = request.inputs.subjects(&self.plugins)?;
        let design = design(request, &mut subjects)?;
        Question::Gain.ask(self, "compare", &request.inputs.name(), subjects, design, folder).map(PreparedComparison)
    }

    /// Runs a prepared comparison.
    pub fn execute_comparison(&self, comparison: PreparedComparison) -> Result<Compared> {
        let model_of = |results: &Results, subject: &Subject| {
            best(&results.tables, &subject.name).map(|id| results.model(id)).transpose()
        };
        comparison.0.answer(self, model_of, Autoencoder::to_bytes)
    }
}

/// The id of the first seed's selected run that has the least validation cost.
fn best<'a>(tables: &'a Tables, dataset: &str) -> Option<&'a str> {
    let table = &tables.runs;
    let mut selected = tables.answering();
    selected.retain(|&run| table.text(runs::DATASET, run) == Some(dataset));
    let first_seed = table.groups(&[runs::SEED], &selected).into_values().next()?;
    // The linear run stands for a fallback, so that PCA is saved under its own name.
    let networks = first_seed.into_iter().filter(|&run| !is_untrained_pca(table, run));
    let costs = networks.filter_map(|run| Some((table.number(runs::VALIDATION_COST, run)?, run)));
    table.text(runs::RUN_ID, costs.min_by(|first, second| first.0.total_cmp(&second.0))?.1)
}
