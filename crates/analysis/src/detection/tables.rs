//! The tables of the analysis `detection`, which the study `ensemble` has too under its own names.

use autoassoc_api::{RunRows, TableFiles, TableSpec, Tables, columns, runs, table};
use autoassoc_model::scoring::Method;

columns! {
    OUTPUTS {
        /// The area under the ROC curve, on the test rows.
        ROC_AUC: f64 = metric("roc_auc").called("area under the ROC curve").higher_is_better().in_detail();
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
        /// `model`, `nearest_neighbours`, `mahalanobis`, `pca`, `pca_t2`, `pca_both` or `norm`.
        METHOD: String = identity("method");
        ROC_AUC: f64 = super::ROC_AUC.output();
        AVERAGE_PRECISION: f64 = super::AVERAGE_PRECISION.output();
        EER: f64 = super::EER.output();
        VALIDATION_ROC_AUC: f64 = super::VALIDATION_ROC_AUC.output();
        VALIDATION_EER: f64 = super::VALIDATION_EER.output();
        /// The share of normal cases that the threshold was set to flag.
        PROMISED: f64 = identity("false_alarm_rate");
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
    /// Each method's ROC-AUC in parts, one for each block of consecutive test cases, for its interval.
    pub mod areas = "roc_blocks" {
        METHOD: String = super::methods::METHOD.output();
        /// The block's part of the area.
        PART: f64 = metric("part");
    }
}

/// The three tables that say how some detectors did.
#[derive(Clone, Copy)]
pub struct Judged {
    pub methods: TableSpec,
    pub curve: TableSpec,
    pub areas: TableSpec,
}

impl Judged {
    pub const OF_RUNS: Self = Self { methods: methods::TABLE, curve: curve::TABLE, areas: areas::TABLE };
    /// Each ensemble's rows have the id of its first run.
    pub const OF_ENSEMBLES: Self = Self {
        methods: TableSpec {
            name: "ensemble",
            meaning: "A row for each ensemble, under the id of its first run, and one for each baseline.",
            columns: &with_run_id::<11>(methods::COLUMNS),
            files: TableFiles::AlsoCsv,
        },
        curve: TableSpec { name: "ensemble_roc", columns: &with_run_id::<4>(curve::COLUMNS), ..curve::TABLE },
        areas: TableSpec { name: "ensemble_roc_blocks", columns: &with_run_id::<3>(areas::COLUMNS), ..areas::TABLE },
    };

    /// Those of the ensembles, if the sweep has any, and otherwise those of its single runs.
    pub fn of(tables: &Tables) -> Option<Self> {
        [Self::OF_ENSEMBLES, Self::OF_RUNS].into_iter().find(|judged| tables.table(judged.methods).is_some())
    }

    pub fn is_of_ensembles(self) -> bool {
        self.methods.name == Self::OF_ENSEMBLES.methods.name
    }
}

const fn with_run_id<const COUNT: usize>(own: &[autoassoc_api::Output]) -> [autoassoc_api::Output; COUNT] {
    let mut columns = [runs::RUN_ID.output(); COUNT];
    columns.split_at_mut(1).1.copy_from_slice(own);
    columns
}

/// One method's rows among one run's.
pub fn rows_of(method: Method, of_run: RunRows) -> Vec<usize> {
    let is_own = |row: &usize| of_run.table.text(methods::METHOD, *row) == Some(method.name());
    of_run.rows.iter().copied().filter(is_own).collect()
}
