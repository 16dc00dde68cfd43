//! What a comparison is asked for.

use std::path::PathBuf;

use autoassoc_api::Dataset;
use serde::Serialize;

use super::recipe::Effort;
use crate::question::Inputs;

/// A request to compare nonlinear networks with the linear optimum on some data.
///
/// ```no_run
/// use autoassoc::{Compare, Lab};
///
/// let request = Compare::new().file("wine.csv").set("label", "cultivar").bottlenecks(&[1, 2]);
/// println!("{}", Lab::new().compare(&request)?.results.conclusions().join("\n"));
/// # Ok::<(), autoassoc::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Compare {
    pub(crate) inputs: Inputs,
    pub(super) bottlenecks: Vec<usize>,
    pub(super) seeds: Option<usize>,
    pub(super) effort: Effort,
}

impl Compare {
    /// A request with no data yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a data file, or if there is no such file the bundled dataset of that name.
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        Self { inputs: self.inputs.file(path.into()), ..self }
    }

    /// Adds a dataset that is in memory.
    pub fn data(self, name: &str, dataset: Dataset) -> Self {
        Self { inputs: self.inputs.data(name, dataset), ..self }
    }

    /// Adds columns that are in memory, and are read as a file's are.
    pub fn frame(self, name: &str, frame: crate::frame::Frame) -> Self {
        Self { inputs: self.inputs.frame(name, frame), ..self }
    }

    /// Sets a key of `[[dataset]]`, such as `label` or `scale`, for all of the data.
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self { inputs: self.inputs.set(key, value), ..self }
    }

    /// The bottlenecks to try; by default up to four, from 1 to a quarter or half of the features.
    pub fn bottlenecks(self, widths: &[usize]) -> Self {
        Self { bottlenecks: widths.to_vec(), ..self }
    }

    /// How many splits and initial weights to pair over; by default 10, or fewer for large data.
    pub fn seeds(self, count: usize) -> Self {
        Self { seeds: Some(count), ..self }
    }

    /// How much time is spent on the networks; by default [`Effort::Normal`].
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Where its results go unless the caller says: `results/NAME`.
    pub fn default_folder(&self) -> PathBuf {
        self.inputs.default_folder()
    }
}
