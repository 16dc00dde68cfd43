//! The detector that is saved, which is the one that was judged on the first seed.

use std::collections::BTreeMap;

use autoassoc_analysis::detection::ensembles;
use autoassoc_api::{Error, Result, Trained, runs};
use autoassoc_experiment::Block;
use autoassoc_model::scoring::Method;
use autoassoc_model::{Fitted, Intake, Kind, Member, Series, Training};
use autoassoc_runner::{RunId, trained};

use super::request::Detection;
use crate::request::Outcome;
use crate::subject::Subject;

/// The first seed's ensemble, or a baseline on its rows; `None` if all of its runs failed.
pub fn judged_detector(request: &Detection, outcome: &Outcome, subject: &Subject) -> Result<Option<Fitted>> {
    let bundle = first_seeds_ensembles(request, outcome, subject)?;
    let Some(first) = bundle.values().find(|ids| !ids.is_empty()) else { return Ok(None) };
    let mut members = vec![];
    for (name, ids) in &bundle {
        if ids.len() != first.len() {
            return Err(Error::failure("a network failed for only some members of the bundle; see runs.csv"));
        }
        let networks: Vec<Trained> =
            ids.iter().map(|&id| trained(outcome.plan, outcome.store, id)).collect::<Result<_>>()?;
        let detector = request.ensemble.detector(&networks, request.method)?;
        let (scorer, calibration) = detector.ok_or_else(|| Error::input("PCA leaves these rows no error to score"))?;
        let scaler = networks[0].split.scaler.clone();
        members.push(Member { name: name.map(str::to_owned), scorer, scaler, target_scaler: None, calibration });
    }

    let networks = if request.method == Method::Model { &first[..] } else { &[] };
    let architectures = networks.iter().map(|&id| outcome.store.architecture(id, outcome.parts)).collect();
    let kind = Kind::Detector { method: request.method, architectures, alarm: request.alarm };
    let split = trained(outcome.plan, outcome.store, first[0])?.split;
    let intake = Intake {
        feature_names: split.feature_names.clone(),
        target_names: None,
        preparation: split.preparation.clone(),
        member_column: subject.settings.grouping.model_per.clone(),
        series: Series { group: subject.splitter()?.series_column().cloned(), time: subject.contents.time.clone() },
    };
    let training = Training {
        dataset: Block::of_changes(&subject.settings).settings(),
        contaminated: request.is_contaminated,
        seed: request.first_seed,
        ..Training::default()
    };
    let detector =
        Fitted::new(kind, intake, members, Some(request.ensemble.false_alarm_rate), Some(first[0].to_string()))?;
    Ok(Some(detector.fitted_with(training)))
}

/// By each member's name, the runs that make its ensemble.
fn first_seeds_ensembles<'a>(
    request: &Detection,
    outcome: &Outcome<'a>,
    subject: &Subject,
) -> Result<BTreeMap<Option<&'a str>, Vec<RunId>>> {
    let table = &outcome.tables.runs;
    let is_own = |run: &usize| {
        table.text(runs::DATASET, *run) == Some(&subject.name)
            && *table.get(runs::SEED, *run) == request.first_seed.into()
    };
    let mut bundle: BTreeMap<_, _> =
        table.rows().into_iter().filter(is_own).map(|run| (table.text(runs::MEMBER, run), vec![])).collect();
    for run in ensembles(outcome.tables).into_iter().flatten().filter(is_own) {
        let id = outcome.store.find(table.text(runs::RUN_ID, run).unwrap_or_default())?;
        bundle.entry(table.text(runs::MEMBER, run)).or_default().push(id);
    }
    Ok(bundle)
}
