//! A network as a detector of rows that are unlike those it was trained on.

use std::collections::BTreeMap;

use autoassoc_api::linalg::{mean, row_blocks, shifted};
use autoassoc_api::{
    Analysis, Findings, HeldOut, Matrix, MatrixRef, Model, Output, Result, Table, Trained, outputs, row,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::certificate::{Certificate, certify};
use crate::roc::{Roc, threshold};
use crate::subspace::projection_residuals;

/// The most points kept of a ROC curve.
const CURVE_POINTS: usize = 100;
/// A member of a bundle is judged against at most this many others, or the work would grow with their square.
const MOST_RIVALS: usize = 99;

/// How unlike its reconstruction a row is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Score {
    #[default]
    Squared,
    Relative,
}

impl Score {
    /// The score of each row of `inputs`, given their `outputs`.
    pub fn of(self, inputs: MatrixRef, outputs: MatrixRef) -> Vec<f64> {
        let errors = outputs - inputs;
        let score = |row: usize| match self {
            Self::Squared => errors.row(row).squared_norm_l2(),
            Self::Relative => errors.row(row).norm_max() / outputs.row(row).norm_max().max(f64::MIN_POSITIVE),
        };
        // `min` also turns the NaN of an overflow into the worst score, so that such a row is rejected.
        (0..inputs.nrows()).map(|row| score(row).min(f64::MAX)).collect()
    }

    /// The score of each row under a model.
    pub fn of_model(self, model: &dyn Model, params: &[f64], inputs: MatrixRef) -> Vec<f64> {
        let blocks = row_blocks(inputs.nrows()).map(|rows| inputs.get(rows, ..));
        blocks.flat_map(|block| self.of(block, model.forward(params, block).output.as_ref())).collect()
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
    fn tables(&self) -> &'static [&'static str] {
        &["detection", "roc", "calibration", "accepted_far"]
    }

    fn outputs(&self) -> &'static [Output] {
        outputs![
            Float "roc_auc": "The area under the ROC curve, on the test rows",
            Float "average_precision": "The mean precision at the test anomalies' scores",
            Float "eer": "The equal error rate on the test rows",
            Float "validation_roc_auc": "The area on the validation rows, to choose by",
            Float "validation_eer": "The equal error rate on the validation rows, to choose by",
            Float "threshold": "Scores above this are flagged",
            Float "false_alarms": "The share of normal test cases that are flagged",
            Float "detected": "The share of test anomalies that are flagged",
            Float "certified_radius": "Every scaled row with ‖x‖∞ above this is flagged",
        ]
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
        let methods: [(&str, Scorer); 4] = [
            ("model", &|rows| self.score.of_model(&*run.model, &run.params, rows)),
            ("pca", &pca),
            ("mahalanobis", &mahalanobis),
            ("norm", &|rows| row_squares(rows.to_owned())),
        ];

        let (mut table, mut curves) = (Table::default(), Table::default());
        let held_out = [&split.validation, &split.test].map(|rows| rows.with_rivals(MOST_RIVALS));
        // With as many components as the rows have dimensions, PCA's errors are only rounding.
        let compresses = run.description().bottleneck < centred.rank();
        for (method, scorer) in methods.into_iter().filter(|(method, _)| compresses || *method != "pca") {
            let [validation, test] =
                held_out.each_ref().map(|rows| Cases::new(rows, &scorer(rows.inputs.as_ref())).scores());
            let [chosen_on, roc] = [&validation, &test].map(|[normal, anomalies]| Roc::new(normal, anomalies));
            let threshold = threshold(&validation[0], self.false_alarm_rate);
            let flagged = |scores: &[f64]| {
                threshold
                    .map(|limit| scores.iter().filter(|&&score| score > limit).count() as f64 / scores.len() as f64)
            };
            table.push(row![
                "method" => method,
                "roc_auc" => roc.as_ref().map(Roc::auc),
                "average_precision" => roc.as_ref().map(Roc::average_precision),
                "eer" => roc.as_ref().map(Roc::equal_error_rate),
                "validation_roc_auc" => chosen_on.as_ref().map(Roc::auc),
                "validation_eer" => chosen_on.as_ref().map(Roc::equal_error_rate),
                "threshold" => threshold,
                "false_alarms" => flagged(&test[0]),
                "detected" => flagged(&test[1]),
            ]);
            for (false_alarms, detected) in roc.iter().flat_map(thinned) {
                curves.push(row!["method" => method, "false_alarms" => false_alarms, "detected" => detected]);
            }
        }

        let mut findings = Findings::default();
        self.outputs().iter().filter(|output| table.column(output.name).is_some()).for_each(|output| {
            findings.set(output.name, table.get(output.name, 0).clone());
        });
        match table.number("threshold", 0) {
            Some(threshold) => self.report_threshold(run, threshold, &mut findings)?,
            None => findings.note("no threshold: it needs validation rows, from validation_fraction or folds"),
        }
        if split.test.rival_count() > MOST_RIVALS {
            findings.note(format!("the anomalies are the rows of {MOST_RIVALS} of the other members"));
        }
        findings.tables.extend([("detection", table), ("roc", curves)]);
        Ok(findings)
    }
}

impl Detection {
    fn report_threshold(&self, run: &Trained, threshold: f64, findings: &mut Findings) -> Result<()> {
        let rows = &run.split.validation;
        let scores = self.score.of_model(&*run.model, &run.params, rows.inputs.subrows(0, rows.normal_rows));
        let cases = Cases::new(rows, &scores).normal.len();
        let least_rate = 1.0 / (cases + 1) as f64;
        if least_rate > self.false_alarm_rate {
            findings.note(format!("{cases} normal validation cases promise no rate below {least_rate:.3}"));
        }
        match certify(&*run.model, &run.params, self.score, threshold)? {
            Certificate::Radius(radius) => findings.set("certified_radius", radius),
            Certificate::Unknown(why) => findings.note(format!("no certificate: {why}")),
            Certificate::Accepts(row) => {
                findings.note("no certificate: the model accepts the far-away row in the table `accepted_far`");
                let original = run.split.scaler.undo(MatrixRef::from_row_major_slice(&row, 1, row.len()));
                let mut table = Table::default();
                for (name, &value) in run.split.feature_names.iter().zip(original.row(0).iter()) {
                    table.push(row!["feature" => name.as_str(), "value" => value]);
                }
                findings.tables.push(("accepted_far", table));
            }
        }
        // Of rows and not of cases, since `apply` decides row by row.
        let mut table = Table::default();
        let kind = autoassoc_api::Cell::from(format!("{:?}", self.score).to_lowercase());
        for score in scores {
            table.push(row!["kind" => kind.clone(), "false_alarm_rate" => self.false_alarm_rate, "score" => score]);
        }
        findings.tables.push(("calibration", table));
        Ok(())
    }
}

/// Evenly spaced along the curve, with both ends.
fn thinned(roc: &Roc) -> impl Iterator<Item = (f64, f64)> {
    let stretch = |&(alarms, hits): &(f64, f64)| ((alarms + hits) * 0.5 * CURVE_POINTS as f64).ceil();
    roc.points.chunk_by(move |a, b| stretch(a) == stretch(b)).map(|points| points[points.len() - 1])
}
