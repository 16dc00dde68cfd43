//! A detector from its request to its file.

use std::path::Path;

use autoassoc_analysis::detection::ensembles;
use autoassoc_api::{Result, runs};
use autoassoc_runner::Plan;

use super::request::Detect;
use super::rows::splits;
use crate::apply::Series;
use crate::detector::{Detector, Making};
use crate::lab::Lab;
use crate::question::{Answered, Asked, Subject};
use crate::results::Results;
use crate::training::Training;

/// A request for a detector whose data has been read and whose folder has been checked, with nothing trained yet.
pub struct PreparedDetection {
    asked: Asked,
    request: Detect,
    /// How the rows are used, and which columns were constant in training and then moved.
    pub notes: Vec<String>,
}

impl PreparedDetection {
    /// Its runs, and what was read.
    pub fn plan(&self) -> &Plan {
        &self.asked.prepared.plan
    }
}

/// What came of a request for a detector. With test rows, the table `ranking` has it beside the baselines.
pub type Detected = Answered<Detector>;

impl Lab {
    /// Makes a detector from the request's normal rows, in memory.
    pub fn detect(&self, request: &Detect) -> Result<Detected> {
        self.execute_detection(self.prepare_detection(request, None)?)
    }

    /// As [`detect`](Self::detect), and writes the tables, the report, the experiment and the detector to a folder.
    pub fn detect_in(&self, request: &Detect, folder: impl AsRef<Path>) -> Result<Detected> {
        self.execute_detection(self.prepare_detection(request, Some(folder.as_ref()))?)
    }

    /// Reads the data and designs the experiment. It refuses a false-alarm rate that the rows cannot promise.
    pub fn prepare_detection(&self, request: &Detect, folder: Option<&Path>) -> Result<PreparedDetection> {
        self.prepare_detection_as("detect", request, folder)
    }

    pub(crate) fn prepare_detection_as(
        &self,
        command: &str,
        request: &Detect,
        folder: Option<&Path>,
    ) -> Result<PreparedDetection> {
        let asked = Asked::new(self, command, request, folder)?;
        let notes = asked.subjects.iter().flat_map(|subject| subject.remarks.clone()).collect();
        Ok(PreparedDetection { asked, request: request.clone(), notes })
    }

    /// Trains a prepared detector.
    pub fn execute_detection(&self, detection: PreparedDetection) -> Result<Detected> {
        let PreparedDetection { asked, request, .. } = detection;
        asked.answer(self, |results, subject| detector(&request.policy, results, subject), Detector::to_bytes)
    }
}

/// The first seed's ensemble, or a baseline on its rows; `None` if all of its runs failed.
fn detector(request: &super::request::Detection, results: &Results, subject: &Subject) -> Result<Option<Detector>> {
    let table = &results.tables.runs;
    let is_own = |run: usize| {
        table.text(runs::DATASET, run) == Some(&subject.name)
            && table.number(runs::SEED, run) == Some(request.first_seed as f64)
    };
    let Some(ensemble) = ensembles(&results.tables).into_iter().find(|runs| is_own(runs[0])) else { return Ok(None) };
    let network = |&run: &usize| results.model(table.text(runs::RUN_ID, run).unwrap_or_default());
    let making = Making {
        networks: ensemble.iter().map(network).collect::<Result<_>>()?,
        splits: splits(subject, request.first_seed)?,
        method: request.method,
        components: request.ensemble.components,
        false_alarm_rate: request.ensemble.false_alarm_rate,
        alarm: request.alarm,
        training: Training {
            dataset: crate::Block::of_changes(&subject.settings).settings(),
            contaminated: request.is_contaminated,
            seed: request.first_seed,
            ..Training::default()
        },
        series: Series { group: subject.splitter()?.series_column().cloned(), time: subject.contents.time.clone() },
    };
    making.detector().map(Some)
}
