//! Which rows a detector is trained on, sets its threshold on and is judged on.

use std::collections::BTreeSet;

use autoassoc_analysis::detection::normal_cases;
use autoassoc_api::{Error, Result, Split};
use autoassoc_model::scoring::{calibrating, shortfall};

use super::request::Detection;
use crate::subject::Subject;

/// The share of the normal rows that labelled data is judged on.
const TEST_SHARE: f64 = 0.2;
/// The least and the greatest percentage of the normal rows that set the threshold.
const CALIBRATION_PERCENTS: std::ops::RangeInclusive<usize> = 20..=50;
/// The window of a single signal, which has nothing but its own past to be reconstructed from.
const SIGNAL_WINDOW: usize = 16;
/// The labels that are taken as normal unless one is named.
const NORMAL_LABELS: [&str; 4] = ["0", "0.0", "false", "normal"];

/// Completes the subject's settings. It refuses a false-alarm rate that its rows cannot promise.
pub fn assign_roles(request: &Detection, subject: &mut Subject) -> Result<()> {
    if let Some(key) = ["targets", "folds"].into_iter().find(|key| subject.given.has(key)) {
        return Err(Error::input(format!("`{key}` does not apply to `detect`, which makes one detector of the rows")));
    }
    if subject.is_labelled && subject.settings.anomalies.normal.is_none() {
        // A bundle's members are each other's anomalies, unless other labels say which rows are.
        let members = subject.settings.grouping.model_per.as_ref().and_then(|name| subject.contents.columns.get(name));
        subject.settings.anomalies.normal = match members {
            None => Some(normal_label(subject)?),
            Some(members) if subject.contents.labels() == Some(members) => None,
            Some(_) => normal_label(subject).ok(),
        };
    }
    let Subject { settings, given, contents, .. } = subject;
    if settings.anomalies.normal.is_some() {
        settings.anomalies.contaminated |= request.is_contaminated && !given.has("contaminated");
        settings.anomalies.test_anomalies |= !request.is_contaminated && !given.has("test_anomalies");
    }
    if contents.features.ncols() == 1 && contents.chronology.is_some() && !given.has("window") {
        settings.inputs.window = SIGNAL_WINDOW;
    }
    if settings.anomalies.normal.is_some() || settings.grouping.model_per.is_some() {
        subject.hold_out_test_rows(TEST_SHARE);
    }
    choose_calibration(request, subject)
}

fn normal_label(subject: &Subject) -> Result<String> {
    const MOST_NAMED: usize = 10;
    let labels: BTreeSet<&str> = subject.contents.labels().into_iter().flatten().map(String::as_str).collect();
    let usual = labels.iter().find(|label| NORMAL_LABELS.contains(&label.to_lowercase().as_str()));
    usual.map(|label| label.to_string()).ok_or_else(|| {
        let named: Vec<&str> = labels.iter().copied().filter(|label| !label.is_empty()).take(MOST_NAMED).collect();
        Error::input(format!("which label do the normal rows have? Give --normal, such as one of {}", named.join(", ")))
    })
}

/// Holds out a fifth of the rows, or as many more as the rate needs. Validation rows that the data marks may serve.
fn choose_calibration(request: &Detection, subject: &mut Subject) -> Result<()> {
    let why_too_few = |subject: &Subject| -> Result<Option<String>> {
        let cases = |split: &Split| calibrating(split, false).map_or(0, normal_cases);
        let fewest = splits(subject, request.first_seed)?.iter().map(cases).min();
        Ok(shortfall(fewest.unwrap_or(0), request.ensemble.false_alarm_rate))
    };
    let refusal = |why: String| Error::input(format!("{why}; give more normal rows, or a higher --false-alarm-rate"));
    if subject.given.has("calibration_fraction") {
        return why_too_few(subject)?.map_or(Ok(()), |why| Err(refusal(why)));
    }
    if subject.splitter()?.has_validation() && why_too_few(subject)?.is_none() {
        return Ok(());
    }
    let with_percent = |percent: usize| {
        let mut subject = subject.clone();
        subject.settings.hold_out.calibration_fraction = percent as f64 / 100.0;
        subject
    };
    let mut percent = *CALIBRATION_PERCENTS.start();
    if why_too_few(&with_percent(percent))?.is_some() {
        if let Some(why) = why_too_few(&with_percent(*CALIBRATION_PERCENTS.end()))? {
            return Err(refusal(format!("{why}, and they are half of the rows")));
        }
        let is_too_low = |&percent: &usize| why_too_few(&with_percent(percent)).is_ok_and(|why| why.is_some());
        percent += Vec::from_iter(CALIBRATION_PERCENTS).partition_point(is_too_low);
    }
    *subject = with_percent(percent);
    Ok(())
}

/// That seed's split; with `model_per`, one for each member, in the bundle's order.
pub fn splits(subject: &Subject, seed: u64) -> Result<Vec<Split>> {
    let splitter = subject.splitter()?;
    let parts = splitter.parts(seed);
    let division = splitter.divide(&parts[0])?;
    parts.iter().map(|part| division.split(part.member.as_deref())).collect()
}
