//! Which rows a detector is trained on, sets its threshold on and is judged on.

use std::collections::{BTreeMap, BTreeSet};

use autoassoc_analysis::detection::normal_cases;
use autoassoc_analysis::detection::threshold::{calibrating, shortfall};
use autoassoc_api::{Error, Result, Split};

use super::request::Detect;
use crate::question::Subject;

/// The share of the normal rows that labelled data is judged on.
const TEST_SHARE: f64 = 0.2;
/// The least and the greatest percentage of the normal rows that set the threshold.
const CALIBRATION_PERCENTS: std::ops::RangeInclusive<usize> = 20..=50;
/// The window of a single signal, which has nothing but its own past to be reconstructed from.
const SIGNAL_WINDOW: usize = 16;
/// The labels that are taken as normal unless one is named.
const NORMAL_LABELS: [&str; 4] = ["0", "0.0", "false", "normal"];

/// Completes the subject's settings. It refuses a false-alarm rate that its rows cannot promise.
pub fn deal(request: &Detect, subject: &mut Subject) -> Result<()> {
    if subject.is_labelled && !subject.has("normal") {
        // A bundle's members are each other's anomalies, unless other labels say which rows are.
        match (normal_label(subject), subject.settings()?.members(&subject.contents)?) {
            (label, None) => subject.set_default("normal", label?),
            (Ok(label), members) if members != subject.contents.labels() => subject.set_default("normal", label),
            _ => {}
        }
    }
    if subject.has("normal") {
        subject.set_default(if request.is_contaminated { "contaminated" } else { "test_anomalies" }, true);
    }
    if (subject.has("normal") || subject.has("model_per")) && !subject.has_given_test() {
        subject.set_default("test_fraction", TEST_SHARE);
    }
    if subject.contents.features.ncols() == 1 && subject.contents.chronology.is_some() {
        subject.set_default("window", SIGNAL_WINDOW);
    }
    let has_own_order = ["split", "split_column", "window", "series", "group", "score_by", "model_per", "contaminated"]
        .iter()
        .any(|key| subject.has(key));
    let data = &subject.contents;
    if !has_own_order && data.chronology.is_none() && data.group.is_none() && is_serial(data.features.as_ref()) {
        subject.set_default("split", "chronological");
    }
    choose_calibration(request, subject)
}

/// Whether a row is clearly nearer to the one before it than to one a few earlier, as in a recording without times.
///
/// A held-out row would then have its near copies among the training rows, and the threshold would be too low. Rows
/// that are only sorted by class do not pass, since within a class either is the nearer as often as not. Nor do those
/// that are sorted by a feature, whose last rows are its extremes.
fn is_serial(rows: autoassoc_api::MatrixRef) -> bool {
    const LAG: usize = 5;
    const MOST_ROWS: usize = 2000;
    let is_sorted =
        |column: Vec<f64>| column.first() != column.last() && (column.is_sorted() || column.iter().rev().is_sorted());
    if rows.col_iter().any(|column| is_sorted(column.iter().copied().collect())) {
        return false;
    }
    let count = rows.nrows().min(MOST_ROWS).saturating_sub(LAG);
    let mut leads = vec![0.0; count];
    for column in rows.col_iter() {
        let squares = |lag: usize| (LAG..LAG + count).map(move |row| (column[row] - column[row - lag]).powi(2));
        let unit: f64 = squares(LAG).filter(|square| square.is_finite()).sum();
        for (lead, gain) in leads.iter_mut().zip(squares(LAG).zip(squares(1)).map(|(far, near)| (far - near) / unit)) {
            *lead += if gain.is_finite() { gain } else { 0.0 };
        }
    }
    let share = leads.iter().filter(|&&lead| lead > 0.0).count() as f64 / count as f64;
    share > 0.5 + f64::max(0.1, 2.0 / (count as f64).sqrt())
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
fn choose_calibration(request: &Detect, subject: &mut Subject) -> Result<()> {
    let why_too_few = |subject: &Subject| -> Result<Option<String>> {
        let cases = |split: &Split| calibrating(split, false).map_or(0, normal_cases);
        let fewest = splits(subject, request.first_seed)?.iter().map(cases).min();
        Ok(shortfall(fewest.unwrap_or(0), request.false_alarm_rate))
    };
    let refusal = |why: String| Error::input(format!("{why}; give more normal rows, or a higher --false-alarm-rate"));
    if subject.has("calibration_fraction") {
        return why_too_few(subject)?.map_or(Ok(()), |why| Err(refusal(why)));
    }
    if subject.settings()?.has_validation(&subject.contents) && why_too_few(subject)?.is_none() {
        return Ok(());
    }
    let with_percent = |percent: usize| {
        let mut subject = subject.clone();
        subject.set_default("calibration_fraction", percent as f64 / 100.0);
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
    let (settings, dataset) = (subject.settings()?, &*subject.contents);
    let parts = settings.parts(dataset, settings.fixed_seed(dataset).unwrap_or(seed))?;
    let division = settings.divide(dataset, &parts[0])?;
    parts.iter().map(|part| division.split(dataset, part.member.as_deref())).collect()
}

/// For each input that is constant in training, in how many held-out rows it is not.
pub fn departures(splits: &[Split]) -> BTreeMap<String, usize> {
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

#[cfg(test)]
mod tests {
    use autoassoc_api::{Matrix, random};

    use super::*;

    #[test]
    fn a_recording_is_serial_and_rows_sorted_by_class_are_not() {
        let draws = random::normals(&mut random::stream(0, "rows"), 4 * 310);
        let smoothed = Matrix::from_fn(300, 4, |row, column| draws[310 * column + row..][..4].iter().sum());
        let sorted = Matrix::from_fn(300, 4, |row, column| draws[310 * column + row] + 10.0 * (row / 100) as f64);
        let line = Matrix::from_fn(300, 2, |row, column| (row * column) as f64);
        assert_eq!([smoothed, sorted, line].map(|rows| is_serial(rows.as_ref())), [true, false, false]);
    }
}
