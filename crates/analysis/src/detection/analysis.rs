//! One network's threshold, and how well it detects beside the baselines.

use autoassoc_api::{Analysis, Error, Findings, Output, Result, Split, Table, TableSpec, Trained, row, table};
use autoassoc_model::scoring::{
    Calibration, Certificate, Score, Scorer, USUAL_RATE, calibrating, calibration_table, shortfall,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::judging::{MOST_RIVALS, Trial, normal_cases};
use super::tables::{CERTIFIED_RADIUS, OUTPUTS, THRESHOLD, areas, curve, methods};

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
        &[methods::TABLE, curve::TABLE, areas::TABLE, calibration_table::TABLE, accepted_far::TABLE]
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
            components: Some(run.description().bottleneck),
            networks: Scorer::Networks(vec![(run.model.clone(), run.params.clone())], self.score),
        };
        let performance = trial.judge()?;
        let mut findings = Findings::default();
        for output in OUTPUTS.iter().filter(|output| performance.methods.column(output.name).is_some()) {
            findings.set(output.name, performance.methods.get(output.name, 0).clone());
        }
        let threshold = performance.methods.number(THRESHOLD, 0);
        if let Some(threshold) = threshold {
            add_certificate(trial.networks.certify(threshold)?, &run.split, &mut findings);
        }
        findings.notes.extend(trial.why_no_threshold().map(|why| format!("no threshold: {why}")));
        if run.split.test.rival_count() > MOST_RIVALS {
            findings.note(format!("the anomalies are the rows of {MOST_RIVALS} of the other members"));
        }
        if calibrating(&run.split, run.is_validated).is_some() {
            let rate = threshold.map(|_| self.false_alarm_rate);
            findings.add_table(calibration_table::TABLE, Calibration::table(&performance.row_scores, self.score, rate));
        }
        findings.add_table(methods::TABLE, performance.methods);
        findings.add_table(curve::TABLE, performance.curve);
        findings.add_table(areas::TABLE, performance.areas);
        Ok(findings)
    }
}

fn add_certificate(certificate: Certificate, split: &Split, findings: &mut Findings) {
    match certificate.unscaled(&split.scaler) {
        Certificate::Radius(radius) => findings.set(CERTIFIED_RADIUS, radius),
        Certificate::Unknown(why) => findings.note(format!("no certificate: {why}")),
        Certificate::Accepts(row) => {
            findings.note("no certificate: the model accepts the far-away row in the table `accepted_far`");
            let mut table = Table::default();
            for (name, value) in split.feature_names.iter().zip(row) {
                table.push(row![accepted_far::FEATURE => name.as_str(), accepted_far::VALUE => value]);
            }
            findings.add_table(accepted_far::TABLE, table);
        }
    }
}
