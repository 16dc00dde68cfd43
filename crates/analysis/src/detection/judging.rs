//! How well some networks detect on one split, beside the baselines.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use autoassoc_api::{HeldOut, Result, Split, Table, TrainingData, row};
use autoassoc_model::scoring::{Method, Scorer, calibrating, shortfall, threshold, with_margin};
use autoassoc_numerics::linalg::mean;

use super::rivals::with_rivals;
use super::roc::{Roc, area_in_blocks};
use super::tables::{areas, curve, methods};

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

/// The training rows as they were before any corruption, which the baselines are fitted to.
pub fn clean_rows(split: &Split) -> Arc<TrainingData> {
    struct Clean(Arc<TrainingData>);
    if split.train.is_autoassociative() {
        return split.train.clone();
    }
    let originals = || split.train.targets().subrows(0, split.train.rows() / split.copies).to_owned();
    split.train.shared(|| Clean(Arc::new(TrainingData::new(originals(), None)))).0.clone()
}

/// One method on one split, with its scores of the normal cases and of the anomalies in each held-out part.
pub struct Entrant {
    pub scorer: Scorer,
    validation: [Vec<f64>; 2],
    calibration: [Vec<f64>; 2],
    test: [Vec<f64>; 2],
    /// The score of each distinct normal row that may set a threshold. `apply` decides row by row, and not by cases.
    pub row_scores: Vec<f64>,
}

impl Entrant {
    fn new(scorer: Scorer, split: &Split) -> Self {
        let score = |rows: &HeldOut, counts_copies: bool| {
            let rows = with_rivals(rows, MOST_RIVALS);
            let scores = scorer.held_out_scores(&rows);
            let Cases { mut normal, anomalies } = Cases::new(&rows, &scores);
            let (copies, distinct): (Vec<usize>, Vec<usize>) =
                (0..rows.normal_rows).partition(|&row| rows.is_copy[row]);
            if !counts_copies {
                copies.iter().for_each(|&row| _ = normal.remove(&rows.cases[row]));
            }
            let by_row: Vec<f64> = distinct.into_iter().map(|row| scores[row]).collect();
            ([normal, anomalies].map(|cases| cases.into_values().collect()), by_row)
        };
        // Copies would make a threshold too low, but a user's new rows have them as the test rows do.
        let (validation, of_validation) = score(&split.validation, false);
        let (calibration, of_calibration) = score(&split.calibration, false);
        let row_scores = if of_calibration.is_empty() { of_validation } else { of_calibration };
        Self { validation, calibration, test: score(&split.test, true).0, row_scores, scorer }
    }
}

/// What is asked of a detector on one split.
pub struct Trial<'a> {
    pub split: &'a Split,
    pub is_validated: bool,
    pub false_alarm_rate: f64,
    /// Those of the PCA baselines, unless they have the usual number.
    pub components: Option<usize>,
    pub networks: Scorer,
}

/// The rows of the three tables, the networks' first.
#[derive(Default)]
pub struct Performance {
    pub methods: Table,
    pub curve: Table,
    pub areas: Table,
    /// The networks' [`Entrant::row_scores`].
    pub row_scores: Vec<f64>,
}

impl Trial<'_> {
    /// Why there is no threshold, if there is none.
    pub fn why_no_threshold(&self) -> Option<String> {
        match calibrating(self.split, self.is_validated) {
            Some(rows) => shortfall(normal_cases(rows), self.false_alarm_rate),
            None if self.split.validation.normal_rows > 0 => {
                Some("the validation rows chose the network, so the threshold needs a `calibration_fraction`".into())
            }
            None => Some("the threshold needs rows of its own, from `calibration_fraction`".into()),
        }
    }

    /// `None` for a baseline that the rows do not allow. Every run on a split has the same ones, so each is made once.
    pub fn entrant(&self, method: Method) -> Result<Option<Arc<Entrant>>> {
        type Baselines = Mutex<HashMap<(&'static str, Option<usize>), Option<Arc<Entrant>>>>;
        if method == Method::Model {
            return Ok(Some(Arc::new(Entrant::new(self.networks.clone(), self.split))));
        }
        let baselines = self.split.train.shared(Baselines::default);
        let lock = || baselines.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (method.name(), self.components.filter(|_| method.has_components()));
        if let Some(entrant) = lock().get(&key) {
            return Ok(entrant.clone());
        }
        let scorer = method.fit(&clean_rows(self.split), self.components)?;
        let entrant = scorer.map(|scorer| Arc::new(Entrant::new(scorer, self.split)));
        lock().insert(key, entrant.clone());
        Ok(entrant)
    }

    pub fn judge(&self) -> Result<Performance> {
        let mut performance = Performance::default();
        for method in Method::ALL {
            let Some(entrant) = self.entrant(method)? else { continue };
            self.add(method, &entrant, &mut performance);
            if method == Method::Model {
                performance.row_scores.clone_from(&entrant.row_scores);
            }
        }
        Ok(performance)
    }

    fn add(&self, method: Method, entrant: &Entrant, performance: &mut Performance) {
        let Entrant { validation, calibration, test, .. } = entrant;
        let [chosen_on, roc] = [validation, test].map(|[normal, anomalies]| Roc::new(normal, anomalies));
        let [normal, _] = if calibration[0].is_empty() { validation } else { calibration };
        let threshold = threshold(normal, self.false_alarm_rate).filter(|_| self.why_no_threshold().is_none());
        let flagged = |scores: &[f64]| {
            let above = |limit: f64| scores.iter().filter(|&&score| score > limit).count();
            threshold.map(|threshold| above(with_margin(threshold)) as f64 / scores.len() as f64)
        };
        performance.methods.push(row![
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
            performance.curve.push(row![
                curve::METHOD => method.name(),
                curve::FALSE_ALARMS => false_alarms,
                curve::DETECTED => detected,
            ]);
        }
        for part in area_in_blocks(&test[0], &test[1]) {
            performance.areas.push(row![areas::METHOD => method.name(), areas::PART => part]);
        }
    }
}

/// Evenly spaced along the curve, with both ends.
fn thinned(roc: &Roc) -> impl Iterator<Item = (f64, f64)> {
    let stretch = |&(alarms, hits): &(f64, f64)| ((alarms + hits) * 0.5 * CURVE_POINTS as f64).ceil();
    roc.points.chunk_by(move |a, b| stretch(a) == stretch(b)).map(|points| points[points.len() - 1])
}
