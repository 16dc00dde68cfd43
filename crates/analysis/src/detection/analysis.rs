//! One network's threshold, and how well it detects beside the baselines.

use std::collections::BTreeMap;

use autoassoc_api::{
    Analysis, Findings, HeldOut, Matrix, MatrixRef, Output, Result, RunRows, Table, TableSpec, Trained, columns, row,
    table,
};
use autoassoc_numerics::linalg::{mean, shifted};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Score;
use crate::detection::certificate::{Certificate, certify};
use crate::detection::roc::{Roc, threshold};
use crate::subspace::projection_residuals;

/// The most points kept of a ROC curve.
const CURVE_POINTS: usize = 100;
/// A member of a bundle is judged against at most this many others, or the work would grow with their square.
const MOST_RIVALS: usize = 99;

columns! {
    OUTPUTS {
        /// The area under the ROC curve, on the test rows.
        ROC_AUC: f64 = metric("roc_auc").higher_is_better().in_detail();
        /// The mean precision at the test anomalies' scores.
        AVERAGE_PRECISION: f64 = metric("average_precision").higher_is_better();
        /// The equal error rate on the test rows.
        EER: f64 = metric("eer").lower_is_better();
        /// The area on the validation rows, to choose by.
        VALIDATION_ROC_AUC: f64 = metric("validation_roc_auc").higher_is_better().on_validation_rows();
        /// The equal error rate on the validation rows, to choose by.
        VALIDATION_EER: f64 = metric("validation_eer").lower_is_better().on_validation_rows();
        /// Scores above this are flagged.
        THRESHOLD: f64 = metric("threshold");
        /// The share of normal test cases that are flagged.
        FALSE_ALARMS: f64 = metric("false_alarms").lower_is_better();
        /// The share of test anomalies that are flagged.
        DETECTED: f64 = metric("detected").higher_is_better();
        /// Every scaled row with ‖x‖∞ above this is flagged.
        CERTIFIED_RADIUS: f64 = metric("certified_radius").lower_is_better();
    }
}

table! {
    /// A row for the network, and one for each baseline.
    pub mod methods = "detection" as AlsoCsv {
        /// `model`, `pca`, `mahalanobis` or `norm`.
        METHOD: String = identity("method");
        ROC_AUC: f64 = super::ROC_AUC.output();
        AVERAGE_PRECISION: f64 = super::AVERAGE_PRECISION.output();
        EER: f64 = super::EER.output();
        VALIDATION_ROC_AUC: f64 = super::VALIDATION_ROC_AUC.output();
        VALIDATION_EER: f64 = super::VALIDATION_EER.output();
        THRESHOLD: f64 = super::THRESHOLD.output();
        FALSE_ALARMS: f64 = super::FALSE_ALARMS.output();
        DETECTED: f64 = super::DETECTED.output();
    }
}

table! {
    /// Points along each method's ROC curve on the test rows.
    pub mod curve = "roc" {
        METHOD: String = super::methods::METHOD.output();
        FALSE_ALARMS: f64 = super::FALSE_ALARMS.output();
        DETECTED: f64 = super::DETECTED.output();
    }
}

table! {
    /// A row for each normal validation row. A model file keeps them.
    pub mod calibration = "calibration" {
        /// Which score: `squared` or `relative`.
        KIND: String = identity("kind");
        /// The rate that was asked for.
        FALSE_ALARM_RATE: f64 = identity("false_alarm_rate");
        /// The row's score.
        SCORE: f64 = metric("score");
    }
}

table! {
    /// A far-away row that a linear network accepts.
    mod accepted_far = "accepted_far" {
        /// Which feature.
        FEATURE: String = identity("feature");
        /// Its value, in the original units.
        VALUE: f64 = metric("value");
    }
}

/// Scores held-out rows, calibrates a threshold on the normal validation rows, and measures detection on the
/// test rows beside three baselines: PCA's reconstruction, the Mahalanobis distance and the plain norm.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Detection {
    /// `squared` is ‖y − x‖², and `relative` is eq. 5: ‖y − x‖∞ / ‖y‖∞.
    score: Score,
    /// The share of normal cases that the threshold may flag.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    false_alarm_rate: f64,
}

impl Default for Detection {
    fn default() -> Self {
        Self { score: Score::Squared, false_alarm_rate: 0.05 }
    }
}

/// What scores the rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    Model,
    Pca,
    Mahalanobis,
    Norm,
}

impl Method {
    /// Its value in the column `method`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Pca => "pca",
            Self::Mahalanobis => "mahalanobis",
            Self::Norm => "norm",
        }
    }

    /// What a person calls it.
    pub fn words(self) -> &'static str {
        match self {
            Self::Model => "network",
            Self::Pca => "PCA",
            Self::Mahalanobis => "Mahalanobis",
            Self::Norm => "plain norm",
        }
    }

    /// Its rows among one run's.
    pub fn rows(self, of_run: RunRows) -> Vec<usize> {
        let is_own = |row: &usize| of_run.table.text(methods::METHOD, *row) == Some(self.name());
        of_run.rows.iter().copied().filter(is_own).collect()
    }
}

/// The mean score of each case among held-out rows.
#[derive(Default)]
pub(crate) struct Cases {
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

    fn scores(&self) -> [Vec<f64>; 2] {
        [&self.normal, &self.anomalies].map(|cases| cases.values().copied().collect())
    }
}

impl Analysis for Detection {
    fn tables(&self) -> &'static [TableSpec] {
        &[methods::TABLE, curve::TABLE, calibration::TABLE, accepted_far::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        if run.split.target_columns.is_some() {
            return Ok(Findings::not_applicable("the targets are not the inputs"));
        }
        let (split, centred) = (&run.split, run.data().spectrum(true)?);
        let row_squares = |rows: Matrix| rows.row_iter().map(|row| row.squared_norm_l2()).collect::<Vec<f64>>();
        let pca = |rows: MatrixRef| {
            let residuals = projection_residuals(rows, &centred.centre, centred.leading(run.description().bottleneck));
            self.score.of(rows, (rows - residuals).as_ref())
        };
        let mahalanobis = |rows: MatrixRef| {
            let along = shifted(rows, &centred.centre) * &centred.vectors;
            let variance = |axis: usize| centred.eigenvalues[axis] / run.data().rows() as f64;
            row_squares(Matrix::from_fn(along.nrows(), along.ncols(), |i, j| along[(i, j)] / variance(j).sqrt()))
        };
        type Scorer<'a> = &'a dyn Fn(MatrixRef) -> Vec<f64>;
        let scorers: [(Method, Scorer); 4] = [
            (Method::Model, &|rows| self.score.of_model(&*run.model, &run.params, rows)),
            (Method::Pca, &pca),
            (Method::Mahalanobis, &mahalanobis),
            (Method::Norm, &|rows| row_squares(rows.to_owned())),
        ];

        let (mut table, mut curves) = (Table::default(), Table::default());
        let held_out = [&split.validation, &split.test].map(|rows| rows.with_rivals(MOST_RIVALS));
        // With as many components as the rows have dimensions, PCA's errors are only rounding.
        let compresses = run.description().bottleneck < centred.rank();
        for (method, scorer) in scorers.into_iter().filter(|(method, _)| compresses || *method != Method::Pca) {
            let [validation, test] =
                held_out.each_ref().map(|rows| Cases::new(rows, &scorer(rows.scored().as_ref())).scores());
            let [chosen_on, roc] = [&validation, &test].map(|[normal, anomalies]| Roc::new(normal, anomalies));
            let threshold = threshold(&validation[0], self.false_alarm_rate);
            let flagged = |scores: &[f64]| {
                threshold
                    .map(|limit| scores.iter().filter(|&&score| score > limit).count() as f64 / scores.len() as f64)
            };
            table.push(row![
                methods::METHOD => method.name(),
                methods::ROC_AUC => roc.as_ref().map(Roc::auc),
                methods::AVERAGE_PRECISION => roc.as_ref().map(Roc::average_precision),
                methods::EER => roc.as_ref().map(Roc::equal_error_rate),
                methods::VALIDATION_ROC_AUC => chosen_on.as_ref().map(Roc::auc),
                methods::VALIDATION_EER => chosen_on.as_ref().map(Roc::equal_error_rate),
                methods::THRESHOLD => threshold,
                methods::FALSE_ALARMS => flagged(&test[0]),
                methods::DETECTED => flagged(&test[1]),
            ]);
            for (false_alarms, detected) in roc.iter().flat_map(thinned) {
                curves.push(row![
                    curve::METHOD => method.name(),
                    curve::FALSE_ALARMS => false_alarms,
                    curve::DETECTED => detected,
                ]);
            }
        }

        let mut findings = Findings::default();
        self.outputs().iter().filter(|output| table.column(output.name).is_some()).for_each(|output| {
            findings.set(output.name, table.get(output.name, 0).clone());
        });
        match table.number(THRESHOLD, 0) {
            Some(threshold) => self.report_threshold(run, threshold, &mut findings)?,
            None => findings.note("no threshold: it needs validation rows, from validation_fraction or folds"),
        }
        if split.test.rival_count() > MOST_RIVALS {
            findings.note(format!("the anomalies are the rows of {MOST_RIVALS} of the other members"));
        }
        findings.add_table(methods::TABLE, table);
        findings.add_table(curve::TABLE, curves);
        Ok(findings)
    }
}

impl Detection {
    fn report_threshold(&self, run: &Trained, threshold: f64, findings: &mut Findings) -> Result<()> {
        let rows = &run.split.validation;
        let scores = self.score.of_model(&*run.model, &run.params, rows.scored().subrows(0, rows.normal_rows));
        let cases = Cases::new(rows, &scores).normal.len();
        let least_rate = 1.0 / (cases + 1) as f64;
        if least_rate > self.false_alarm_rate {
            findings.note(format!("{cases} normal validation cases promise no rate below {least_rate:.3}"));
        }
        match certify(&*run.model, &run.params, self.score, threshold)? {
            Certificate::Radius(radius) => findings.set(CERTIFIED_RADIUS, radius),
            Certificate::Unknown(why) => findings.note(format!("no certificate: {why}")),
            Certificate::Accepts(row) => {
                findings.note("no certificate: the model accepts the far-away row in the table `accepted_far`");
                let original = run.split.scaler.undo(MatrixRef::from_row_major_slice(&row, 1, row.len()));
                let mut table = Table::default();
                for (name, &value) in run.split.feature_names.iter().zip(original.row(0).iter()) {
                    table.push(row![accepted_far::FEATURE => name.as_str(), accepted_far::VALUE => value]);
                }
                findings.add_table(accepted_far::TABLE, table);
            }
        }
        // Of rows and not of cases, since `apply` decides row by row.
        let mut table = Table::default();
        let kind = autoassoc_api::Cell::from(format!("{:?}", self.score).to_lowercase());
        for score in scores {
            table.push(row![
                calibration::KIND => kind.clone(),
                calibration::FALSE_ALARM_RATE => self.false_alarm_rate,
                calibration::SCORE => score,
            ]);
        }
        findings.add_table(calibration::TABLE, table);
        Ok(())
    }
}

/// Evenly spaced along the curve, with both ends.
fn thinned(roc: &Roc) -> impl Iterator<Item = (f64, f64)> {
    let stretch = |&(alarms, hits): &(f64, f64)| ((alarms + hits) * 0.5 * CURVE_POINTS as f64).ceil();
    roc.points.chunk_by(move |a, b| stretch(a) == stretch(b)).map(|points| points[points.len() - 1])
}
