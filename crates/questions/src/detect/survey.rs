//! What the first seed's splits show, before anything is trained.

use std::collections::BTreeMap;

use autoassoc_analysis::detection::clean_rows;
use autoassoc_api::{Error, HeldOut, Result, Split};
use autoassoc_model::scoring::calibrating;

use super::request::Detection;

/// Refuses a baseline that the rows do not allow.
pub fn check_baseline(request: &Detection, splits: &[Split]) -> Result<()> {
    for split in splits {
        if request.method.has_components()
            && request.method.fit(&clean_rows(split), request.ensemble.components)?.is_none()
        {
            return Err(Error::input(
                "that many components reproduce the rows exactly, which leaves PCA no error to score",
            ));
        }
    }
    Ok(())
}

/// How the rows are used, and which columns were constant in training and then moved.
pub fn describe(name: &str, splits: &[Split]) -> Vec<String> {
    let mut lines = vec![format!("{name}: {}", uses(splits))];
    if splits[0].preparation.window.as_ref().is_some_and(|window| window.shares_times) {
        lines.push(
            "many rows share their time; if they are of several machines, give --series so that windows do not mix \
             them"
                .into(),
        );
    }
    for (name, count) in departures(splits) {
        lines.push(format!("`{name}` is constant in training, and differs in {count} test rows"));
    }
    lines
}

fn uses(splits: &[Split]) -> String {
    let sum = |count: fn(&Split) -> usize| splits.iter().map(count).sum::<usize>();
    let (trained, calibrating) =
        (sum(|split| split.train.rows()), sum(|split| calibrating(split, false).map_or(0, distinct_rows)));
    let (normal, tested) = (sum(|split| split.test.normal_rows), sum(|split| split.test.inputs.nrows()));
    let unit = match &splits[0].preparation.window {
        Some(window) => format!("windows of {} rows", window.length),
        None => "rows".into(),
    };
    let has_copies = splits.iter().any(|split| split.calibration.is_copy.contains(&true));
    let copies = if has_copies { " (not counting their copies)" } else { "" };
    let judges = match tested - normal {
        0 if splits[0].test.rival_count() > 0 => {
            format!("; the test uses {normal}, and each member's rows count as anomalies for the other members")
        }
        0 if normal == 0 => String::new(),
        0 => format!("; the test uses {normal}"),
        anomalies => format!("; the test uses {normal} normal ones and {anomalies} anomalies"),
    };
    format!("the detector is trained on {trained} {unit}, and its threshold is set on {calibrating}{copies}{judges}")
}

fn distinct_rows(rows: &HeldOut) -> usize {
    rows.is_copy[..rows.normal_rows].iter().filter(|&&is_copy| !is_copy).count()
}

/// For each input that is constant in training, in how many held-out rows it is not.
fn departures(splits: &[Split]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for split in splits {
        let Some(scored) = &split.test.departures else { continue };
        let names = split.preparation.columns(&split.feature_names);
        let latest = split.feature_names.len() - names.len();
        for &input in split.preparation.constant.iter().filter(|&&input| input >= latest) {
            let moved = scored.col(input).iter().filter(|&&value| value != 0.0).count();
            *counts.entry(names[input - latest].clone()).or_default() += moved;
        }
    }
    counts.retain(|_, count| *count > 0);
    counts
}
