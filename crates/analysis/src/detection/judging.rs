//! How well some networks detect on one split, beside the baselines.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use autoassoc_api::{HeldOut, Result, Split, Table, TrainingData, row};
use autoassoc_numerics::linalg::mean;

use super::method::Method;
use super::rivals::with_rivals;
use super::roc::{Roc, area_in_blocks};
use super::scorer::Scorer;
use super::tables::{areas, curve, methods};
use super::threshold::{calibrating, shortfall, threshold, with_margin};

/// The most points kept of a ROC curve.
const CURVE_POINTS: usize = 100;
/// A member of a bundle is judged against at most this many others, or the work would grow with their square.
pub const MOST_RIVALS: usize = 99;

/// The mean score of each case among held-out rows.
#[derive(Default)]
pub struct Cases {
    /// By the case's number.
    pub normal: BTreeMap<usize, f64>,
    pub anomalies: BTreeMap<usize, f64>,
}

impl Cases {
    pub fn new(rows: &HeldOut, scores: &[f64]) -> Self {
        let means = |range: std::ops::Range<usize>| {
            let mut cases: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
            range.for_each(|row| cases.entry(rows.cases[row]).or_default().push(scores[row]));
            cases.into_iter().map(|(case, scores)| (case, mean(&scores))).collect()
        };
        Self { normal: means(0..rows.normal_rows), anomalies: means(rows.normal_rows..scores.len()) }
    }
}

/// The number of distinct normal cases among these rows.
pub fn normal_cases(rows: &HeldOut) -> usize {
    let distinct = (0..rows.normal_rows).filter(|&row| !rows.is_copy[row]);
    distinct.map(|row| rows.cases[row]).collect::<HashSet<_>>().len()
}

/// The score of each normal row, from which a threshold for single rows follows. Copies would make it too low.
pub fn calibration_scores(scorer: &Scorer, rows: &HeldOut) -> Vec<f64> {
    let scores = scorer.scores(rows.scored().subrows(0, rows.normal_rows), rows.observed_in(0..rows.normal_rows));
    scores.into_iter().zip(&rows.is_copy).filter(|(_, is_copy)| !**is_copy).map(|(score, _)| score).collect()
}

/// The training rows as they were before any corruption, which the baselines are fitted to.
pub fn clean_rows(split: &Split) -> Arc<TrainingData> {
    struct Clean(Arc<TrainingData>);
    if split.train.is_autoassociative() {
        return split.train.clone();
    }
    let originals = || split.train.targets().subrows(0, split.train.rows() / split.copies).to_owned();
    split.train.shared(|| Clean(Arc::new(TrainingData::new(originals(), None)))).0.clone()
}

/// One method's scores of the normal cases and of the anomalies, in each held-out part.
struct Scores {
    validation: [Vec<f64>; 2],
    calibration: [Vec<f64>; 2],
    test: [Vec<f64>; 2],
}

impl Scores {
    fn of(scorer: &Scorer, split: &Split) -> Self {
        let scores = |rows: &HeldOut, counts_copies: bool| {
            let rows = with_rivals(rows, MOST_RIVALS);
            let Cases { mut normal, anomalies } = Cases::new(&rows, &scorer.held_out_scores(&rows));
            for row in (0..rows.normal_rows).filter(|&row| rows.is_copy[row] && !counts_copies) {
                normal.remove(&rows.cases[row]);
            }
            [normal, anomalies].map(|cases| cases.into_values().collect())
        };
        // Copies would make a threshold too low, but a user's new rows have them as the test rows do.
        Self {
            validation: scores(&split.validation, false),
            calibration: scores(&split.calibration, false),
            test: scores(&split.test, true),
        }
    }

    /// Every run on a split has the same baselines, so each is scored once.
    fn of_baseline(method: Method, components: usize, split: &Split) -> Result<Option<Arc<Self>>> {
        type Kept = Mutex<HashMap<(&'static str, usize), Option<Arc<Scores>>>>;
        let (kept, key) =
            (split.train.shared(Kept::default), (method.name(), if method.has_components() { components } else { 0 }));
        let lock = || kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(scores) = lock().get(&key) {
            return Ok(scores.clone());
        }
        let scores = method.fit(&clean_rows(split), components)?.map(|scorer| Arc::new(Self::of(&scorer, split)));
        lock().insert(key, scores.clone());
        Ok(scores)
    }
}

/// What is asked of a detector on one split.
pub struct Trial<'a> {
    pub split: &'a Split,
    pub is_validated: bool,
    pub false_alarm_rate: f64,
    /// Those of the PCA baselines.
    pub components: usize,
}

/// The rows of the three tables, the networks' first.
#[derive(Default)]
pub struct Verdicts {
    pub methods: Table,
    pub curve: Table,
    pub areas: Table,
}

impl Trial<'_> {
    /// Why there is no threshold, if there is none.
    pub fn why_no_threshold(&self) -> Option<String> {
        match calibrating(self.split, self.is_validated) {
            Some(rows) => shortfall(normal_cases(rows), self.false_alarm_rate),
            None if self.split.validation.normal_rows > 0 => {
                Some("the validation rows chose the network, so it needs a `calibration_fraction`".into())
            }
            None => Some("it needs rows of its own, from `calibration_fraction`".into()),
        }
    }

    pub fn judge(&self, networks: &Scorer) -> Result<Verdicts> {
        let mut verdicts = Verdicts::default();
        self.add(Method::Model, &Scores::of(networks, self.split), &mut verdicts);
        for method in Method::ALL {
            if let Some(scores) = Scores::of_baseline(method, self.components, self.split)? {
                self.add(method, &scores, &mut verdicts);
            }
        }
        Ok(verdicts)
    }

    fn add(&self, method: Method, scores: &Scores, verdicts: &mut Verdicts) {
        let Scores { validation, calibration, test } = scores;
        let [chosen_on, roc] = [validation, test].map(|[normal, anomalies]| Roc::new(normal, anomalies));
        let [normal, _] = if calibration[0].is_empty() { validation } else { calibration };
        let threshold = threshold(normal, self.false_alarm_rate).filter(|_| self.why_no_threshold().is_none());
        let flagged = |scores: &[f64]| {
            let above = |limit: f64| scores.iter().filter(|&&score| score > limit).count();
            threshold.map(|threshold| above(with_margin(threshold)) as f64 / scores.len() as f64)
        };
        verdicts.methods.push(row![
            methods::METHOD => method.name(),
            methods::ROC_AUC => roc.as_ref().map(Roc::auc),
            methods::AVERAGE_PRECISION => roc.as_ref().map(Roc::average_precision),
            methods::EER => roc.as_ref().map(Roc::equal_error_rate),
            methods::VALIDATION_ROC_AUC => chosen_on.as_ref().map(Roc::auc),
            methods::VALIDATION_EER => chosen_on.as_ref().map(Roc::equal_error_rate),
            methods::PROMISED => threshold.map(|_| self.false_alarm_rate),
            methods::THRESHOLD => threshold,
            methods::FALSE_ALARMS => flagged(&test[0]),
            methods::DETECTED => flagged(&test[1]),
        ]);
        for (false_alarms, detected) in roc.iter().flat_map(thinned) {
            verdicts.curve.push(row![
                curve::METHOD => method.name(),
                curve::FALSE_ALARMS => false_alarms,
                curve::DETECTED => detected,
            ]);
        }
        for part in area_in_blocks(&test[0], &test[1]) {
            verdicts.areas.push(row![areas::METHOD => method.name(), areas::PART => part]);
        }
    }
}

/// Evenly spaced along the curve, with both ends.
fn thinned(roc: &Roc) -> impl Iterator<Item = (f64, f64)> {
    let stretch = |&(alarms, hits): &(f64, f64)| ((alarms + hits) * 0.5 * CURVE_POINTS as f64).ceil();
    roc.points.chunk_by(move |a, b| stretch(a) == stretch(b)).map(|points| points[points.len() - 1])
}
