//! A detector from its request to its file.

use std::path::Path;

use autoassoc_analysis::detection::{clean_rows, ensembles, usual_components};
use autoassoc_api::{Error, Result, runs};
use autoassoc_runner::Plan;

use super::design::design;
use super::request::Detect;
use super::rows::{deal, departures, splits};
use crate::apply::Series;
use crate::detector::{Detector, Making};
use crate::lab::Lab;
use crate::question::{Answered, Asked, Question, Subject};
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
        if !(0.0 < request.false_alarm_rate && request.false_alarm_rate < 1.0) {
            return Err(Error::input("a false-alarm rate must be between 0 and 1"));
        }
        let (mut subjects, mut notes) = (request.inputs.subjects(&self.plugins)?, vec![]);
        for subject in &mut subjects {
            let own = deal(request, subject).and_then(|()| survey(request, subject));
            notes.extend(own.map_err(|error| error.within(&subject.name))?);
        }
        let design = design(request, &subjects)?;
        let asked = Question::Anomalies.ask(self, request.command, &request.inputs.name(), subjects, design, folder)?;
        Ok(PreparedDetection { asked, request: request.clone(), notes })
    }

    /// Trains a prepared detector.
    pub fn execute_detection(&self, detection: PreparedDetection) -> Result<Detected> {
        let PreparedDetection { asked, request, .. } = detection;
        asked.answer(self, |results, subject| detector(&request, results, subject), Detector::to_bytes)
    }
}

fn distinct_rows(rows: &autoassoc_api::HeldOut) -> usize {
    rows.is_copy[..rows.normal_rows].iter().filter(|&&is_copy| !is_copy).count()
}

/// Says how the rows are used. It refuses a baseline that they do not allow.
fn survey(request: &Detect, subject: &Subject) -> Result<Vec<String>> {
    let splits = splits(subject, request.first_seed)?;
    for rows in splits.iter().map(clean_rows).filter(|_| request.method.has_components()) {
        let components = request.components.map_or_else(|| usual_components(&rows), Ok)?;
        if request.method.fit(&rows, components)?.is_none() {
            return Err(Error::input(format!(
                "{components} components reproduce the rows exactly, and leave PCA no error to score"
            )));
        }
    }
    let sum = |count: fn(&autoassoc_api::Split) -> usize| splits.iter().map(count).sum::<usize>();
    let calibrating =
        sum(|split| autoassoc_analysis::detection::threshold::calibrating(split, false).map_or(0, distinct_rows));
    let (normal, tested) = (sum(|split| split.test.normal_rows), sum(|split| split.test.inputs.nrows()));
    let unit = splits[0]
        .preparation
        .window
        .as_ref()
        .map_or("rows".into(), |window| format!("windows of {} rows", window.length));
    let mut uses = format!(
        "{}: {} {unit} train it, and {calibrating} set its threshold",
        subject.name,
        sum(|split| split.train.rows())
    );
    if splits.iter().any(|split| split.calibration.is_copy.contains(&true)) {
        uses += " (not counting their copies)";
    }
    match tested - normal {
        0 if splits[0].test.rival_count() > 0 => {
            uses += &format!("; {normal} judge it, with each member's as the others' anomalies")
        }
        0 if normal == 0 => {}
        0 => uses += &format!("; {normal} judge it"),
        anomalies => uses += &format!("; {normal} normal ones and {anomalies} anomalies judge it"),
    }
    let departure = |(name, count)| format!("`{name}` is constant in training, and differs in {count} test rows");
    let mixed = splits[0].preparation.window.as_ref().filter(|window| window.shares_times);
    let mixed = mixed.map(|_| {
        "many rows share their time; if they are of several machines, give --series, or windows mix them".into()
    });
    Ok([uses].into_iter().chain(mixed).chain(departures(&splits).into_iter().map(departure)).collect())
}

/// The first seed's ensemble, or a baseline on its rows; `None` if all of its runs failed.
fn detector(request: &Detect, results: &Results, subject: &Subject) -> Result<Option<Detector>> {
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
        components: request.components,
        false_alarm_rate: request.false_alarm_rate,
        alarm: request.alarm,
        training: Training {
            dataset: subject.common.clone(),
            contaminated: request.is_contaminated,
            seed: request.first_seed,
            ..Training::default()
        },
        series: Series { group: subject.splitter()?.series_column().cloned(), time: subject.contents.time.clone() },
    };
    making.detector().map(Some)
}
