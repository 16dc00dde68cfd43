//! One network on one matrix.

use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Result, runs};
use autoassoc_data::Memory;
use autoassoc_experiment::{Block, Design, Heading};
use autoassoc_runner::Plan;
use serde::Serialize;

use crate::{Autoencoder, Lab, Prepared, Rows, Training};

/// The settings of a dense network with that many codes, to be changed and then [fitted](Params::fit).
pub fn params(bottleneck: usize) -> Params {
    Params { model: Block::new().set("bottleneck", bottleneck), ..Params::default() }
}

/// The settings of one run. Whatever is not set has the default that it has in an experiment.
#[derive(Clone, Default)]
pub struct Params {
    dataset: Block,
    model: Block,
    optimizer: Block,
    analyses: Option<Vec<String>>,
    seed: u64,
}

impl Params {
    /// The widths of the encoder's other layers, which the decoder mirrors; by default none.
    pub fn hidden(self, widths: &[usize]) -> Self {
        self.model("hidden", widths)
    }

    /// The hidden units' activation; by default `sigmoid`. `identity` makes the network linear.
    pub fn activation(self, name: &str) -> Self {
        self.model("activation", name)
    }

    /// μ in ½μ Σ‖W‖², beside a cost that is a sum over rows; by default 0.
    pub fn weight_decay(self, decay: f64) -> Self {
        self.model("weight_decay", decay)
    }

    /// Decides the initial weights, and any split; by default 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets any key of `[[dataset]]`, such as `scale` or `validation_fraction`.
    pub fn dataset(self, key: &str, value: impl Serialize) -> Self {
        Self { dataset: self.dataset.set(key, value), ..self }
    }

    /// Sets any key of `[[model]]`, such as `kind` or `bypass`.
    pub fn model(self, key: &str, value: impl Serialize) -> Self {
        Self { model: self.model.set(key, value), ..self }
    }

    /// Sets any key of `[[optimizer]]`, such as `kind` or `max_steps`.
    pub fn optimizer(self, key: &str, value: impl Serialize) -> Self {
        Self { optimizer: self.optimizer.set(key, value), ..self }
    }

    /// The analyses whose [findings](Autoencoder::finding) are wanted; by default `pca`, `end_of_learning`, `hessian`.
    pub fn analyses(self, kinds: &[&str]) -> Self {
        Self { analyses: Some(kinds.iter().map(|kind| kind.to_string()).collect()), ..self }
    }

    /// Trains on these rows, which it scales itself. NaN is a gap, which is filled from its row's other values.
    ///
    /// A run that diverges or fails is an error.
    pub fn fit(&self, rows: &(impl Rows + ?Sized)) -> Result<Autoencoder> {
        self.fit_in(&Lab::new(), Dataset::new(rows.matrix().to_owned()))
    }

    /// As [`fit`](Self::fit), with that lab's plugins and threads, on a dataset that may have names and labels.
    pub fn fit_in(&self, lab: &Lab, dataset: Dataset) -> Result<Autoencoder> {
        let source = Block::of(Memory::KIND).set("id", "rows").set("name", "rows");
        let design = Design {
            heading: Heading { name: Some("fit".into()), first_seed: self.seed, ..Heading::default() },
            datasets: vec![self.dataset.clone().with(&source)],
            models: vec![self.model.clone()],
            optimizers: Some(vec![self.optimizer.clone()]),
            analyses: self.analyses.as_ref().map(|kinds| kinds.iter().map(|kind| Block::of(kind)).collect()),
            ..Design::default()
        };
        let mut planner = lab.planner()?;
        planner.supply("rows", Arc::new(dataset));
        let prepared = Prepared::of(Plan::of(design.expand(&lab.plugins)?, &mut planner)?);
        if let Some((axis, _)) = prepared.plan.axes().first() {
            return Err(Error::input(format!("`{axis}` has several values, and a fit takes one; use an Experiment")));
        }
        let results = lab.execute(&prepared, None)?;
        let table = &results.tables.runs;
        if let Some(error) = table.rows().into_iter().find_map(|run| table.text(runs::ERROR, run)) {
            return Err(Error::failure(error));
        }
        if table.text(runs::STOP, 0) == Some(autoassoc_api::Stop::Diverged.name()) {
            return Err(Error::failure("training diverged; try a lower rate, or another optimizer"));
        }
        let Self { dataset, model, optimizer, analyses, seed } = self.clone();
        let training = Training {
            dataset: dataset.settings(),
            model: model.settings(),
            optimizer: optimizer.settings(),
            analyses,
            seed,
            contaminated: false,
        };
        let Autoencoder { model, findings } = results.model(table.text(runs::RUN_ID, 0).unwrap_or_default())?;
        Ok(Autoencoder { model: model.fitted_with(training), findings })
    }
}
