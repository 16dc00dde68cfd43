//! One network's threshold, and how well it detects beside the baselines.

use autoassoc_api::{
    Analysis, Cell, Error, Findings, MatrixRef, Output, Result, Split, Table, TableSpec, Trained, row, table,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::certificate::{Certificate, certify};
use super::judging::{MOST_RIVALS, Trial, calibration_scores, normal_cases};
use super::scorer::Scorer;
use super::tables::{CERTIFIED_RADIUS, OUTPUTS, THRESHOLD, areas, calibration, curve, methods};
use super::threshold::{calibrating, shortfall};
use crate::score::Score;

/// The false-alarm rate where none is asked for.
pub const USUAL_RATE: f64 = 0.05;

table! {
    /// A far-away row that a linear network accepts.
    mod accepted_far = "accepted_far" {
        /// Which feature.
        FEATURE: String = identity("feature");
        /// Its value, in the original units.
        VALUE: f64 = metric("value");
    }
}

/// Scores held-out rows, sets a threshold on normal rows that played no part in training, and measures detection on
/// the test rows beside the baselines: nearest neighbours, the Mahalanobis distance, PCA and the plain norm.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Detection {
    /// `squared` is ‖y − x‖², and `relative` is ‖y − x‖∞ / ‖y‖∞.
    score: Score,
    /// The share of normal cases that the threshold may flag.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    false_alarm_rate: f64,
}

impl Default for Detection {
    fn default() -> Self {
        Self { score: Score::Squared, false_alarm_rate: USUAL_RATE }
    }
}

impl Analysis for Detection {
    fn tables(&self) -> &'static [TableSpec] {
        &[methods::TABLE, curve::TABLE, areas::TABLE, calibration::TABLE, accepted_far::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    /// An experiment that names no rate may want only the ROC curve, so it is not refused, and gets no threshold.
    fn check(&self, split: &Split, is_validated: bool) -> Result<()> {
        let rows = calibrating(split, is_validated).filter(|_| self.false_alarm_rate != USUAL_RATE);
        rows.and_then(|rows| shortfall(normal_cases(rows), self.false_alarm_rate))
            .map_or(Ok(()), |why| Err(Error::input(why)))
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        if run.split.target_columns.is_some() {
            return Ok(Findings::not_applicable("the targets are not the inputs"));
        }
        let trial = Trial {
            split: &run.split,
            is_validated: run.is_validated,
            false_alarm_rate: self.false_alarm_rate,
            components: run.description().bottleneck,
        };
        let scorer = Scorer::Networks(vec![(run.model.clone(), run.params.clone())], self.score);
        let verdicts = trial.judge(&scorer)?;
        let mut findings = Findings::default();
        for output in OUTPUTS.iter().filter(|output| verdicts.methods.column(output.name).is_some()) {
            findings.set(output.name, verdicts.methods.get(output.name, 0).clone());
        }
        let threshold = verdicts.methods.number(THRESHOLD, 0);
        threshold.map(|threshold| self.add_certificate(run, threshold, &mut findings)).transpose()?;
        findings.notes.extend(trial.why_no_threshold().map(|why| format!("no threshold: {why}")));
        if run.split.test.rival_count() > MOST_RIVALS {
            findings.note(format!("the anomalies are the rows of {MOST_RIVALS} of the other members"));
        }
        // Of rows and not of cases, since `apply` decides row by row.
        if let Some(rows) = calibrating(&run.split, run.is_validated) {
            let (mut table, kind) = (Table::default(), Cell::from(&serde_json::json!(self.score)));
            let rate = threshold.map(|_| self.false_alarm_rate);
            for score in calibration_scores(&scorer, rows) {
                table.push(row![
                    calibration::KIND => kind.clone(),
                    calibration::FALSE_ALARM_RATE => rate,
                    calibration::SCORE => score,
                ]);
            }
            findings.add_table(calibration::TABLE, table);
        }
        findings.add_table(methods::TABLE, verdicts.methods);
        findings.add_table(curve::TABLE, verdicts.curve);
        findings.add_table(areas::TABLE, verdicts.areas);
        Ok(findings)
    }
}

impl Detection {
    fn add_certificate(&self, run: &Trained, threshold: f64, findings: &mut Findings) -> Result<()> {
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
        Ok(())
    }
}
