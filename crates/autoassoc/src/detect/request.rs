//! What a detector is asked for.

use std::path::PathBuf;

use autoassoc_analysis::detection::{Method, USUAL_RATE};
use autoassoc_api::Dataset;
use serde::Serialize;

use crate::apply::Alarm;
use crate::question::Inputs;

/// A request for a detector of rows that are unlike some normal ones. Labels, if there are any, only judge it.
///
/// ```no_run
/// use autoassoc::{Detect, Lab};
///
/// let detected = Lab::new().detect(&Detect::new().file("healthy.csv").false_alarm_rate(0.01))?;
/// detected.models[0].model.save("pump.safetensors")?;
/// # Ok::<(), autoassoc::Error>(())
/// ```
#[derive(Clone)]
pub struct Detect {
    pub(crate) inputs: Inputs,
    /// The command that asks, which names the experiment's file.
    pub(crate) command: &'static str,
    pub(super) is_contaminated: bool,
    pub(super) false_alarm_rate: f64,
    pub(super) method: Method,
    pub(super) components: Option<usize>,
    pub(super) alarm: Option<Alarm>,
    pub(super) seeds: Option<usize>,
    pub(super) first_seed: u64,
}

impl Default for Detect {
    fn default() -> Self {
        Self {
            inputs: Inputs::default(),
            command: "detect",
            is_contaminated: false,
            false_alarm_rate: USUAL_RATE,
            method: Method::Model,
            components: None,
            alarm: None,
            seeds: None,
            first_seed: 0,
        }
    }
}

impl Detect {
    /// A request with no data yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a data file, or if there is no such file the bundled dataset of that name. Each gets its own detector.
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

    /// Sets a key of `[[dataset]]`, such as `label`, `normal` or `window`, for all of the data.
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self { inputs: self.inputs.set(key, value), ..self }
    }

    /// Whether there are unknown outliers among the rows, which the networks must then not learn; by default not.
    pub fn contaminated(self, is_contaminated: bool) -> Self {
        Self { is_contaminated, ..self }
    }

    /// The share of normal rows that may be rejected; by default 0.05. One that the rows cannot promise is an error.
    pub fn false_alarm_rate(self, rate: f64) -> Self {
        Self { false_alarm_rate: rate, ..self }
    }

    /// What is saved: by default the ensemble, or else one of the baselines.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The components of the PCA baselines; by default those that hold nine tenths of the variance.
    pub fn components(self, count: Option<usize>) -> Self {
        Self { components: count, ..self }
    }

    /// The rule by which the saved detector raises alarms on a series; by default it raises none.
    pub fn alarm(self, alarm: Option<Alarm>) -> Self {
        Self { alarm, ..self }
    }

    /// How many splits it is judged on; by default 5 where labelled rows are drawn at random, and otherwise 1.
    pub fn seeds(self, count: Option<usize>) -> Self {
        Self { seeds: count, ..self }
    }

    /// The seed of the detector that is saved; by default 0.
    pub fn first_seed(self, seed: u64) -> Self {
        Self { first_seed: seed, ..self }
    }

    /// Where its results go unless the caller says: `results/NAME`.
    pub fn default_folder(&self) -> PathBuf {
        self.inputs.default_folder()
    }
}
