//! One dataset that a question is asked of.

use std::sync::Arc;

use autoassoc_api::{Dataset, Result};
use autoassoc_data::{DataSettings, Scale, SplitMethod, Splitter};
use autoassoc_experiment::Block;

use crate::compare::trial::Trial;

/// A dataset as the planner has read it, with the settings that a policy completes.
#[derive(Clone)]
pub struct Subject {
    /// Its value in the column `dataset`.
    pub name: String,
    /// Its `[[dataset]]`, with what the asker gave.
    pub given: Block,
    /// The settings that every dataset has.
    pub settings: DataSettings,
    /// Its rows.
    pub contents: Arc<Dataset>,
    /// Whether the asker gave it labels, which a bundled set has unasked.
    pub is_labelled: bool,
    /// What a comparison tries on it.
    pub(crate) trial: Trial,
    /// What is added to the notes on how it was read, which the report has too.
    pub notes: Vec<String>,
    /// What the command says of how its rows are used.
    pub remarks: Vec<String>,
}

impl Subject {
    /// Its `[[dataset]]`, with the settings so far.
    pub fn block(&self) -> Block {
        self.given.clone().with(&Block::of_changes(&self.settings))
    }

    /// Its rows under its settings so far.
    pub fn splitter(&self) -> Result<Splitter> {
        Splitter::new(self.contents.clone(), self.settings.clone())
    }

    /// Holds out that share for testing, unless the asker or the data says which rows are.
    pub fn hold_out_test_rows(&mut self, share: f64) {
        let hold_out = &mut self.settings.hold_out;
        let is_marked = match hold_out.split {
            SplitMethod::Auto => hold_out.split_column.is_some(),
            method => method == SplitMethod::Given,
        };
        if !is_marked && !self.contents.has_test_file && !self.given.has("test_fraction") {
            hold_out.test_fraction = share;
        }
    }

    /// Whether the scaled rows may be off centre, or far from unit size.
    pub fn needs_normalising(&self) -> bool {
        !matches!(self.settings.scale, Scale::Standard | Scale::Common) || !self.contents.weights.is_empty()
    }
}
