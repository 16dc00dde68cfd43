//! A model's threshold, with the scores that it follows from.

use autoassoc_api::{Cell, Table, row, table};
use serde_json::json;

use super::score::Score;
use super::threshold::{threshold, with_margin};

table! {
    /// A row for each row that set the threshold. A model file keeps them.
    pub mod calibration_table = "calibration" {
        /// Which score: `squared` or `relative`.
        KIND: String = identity("kind");
        /// The rate that was asked for; null if these rows cannot promise it.
        FALSE_ALARM_RATE: f64 = identity("false_alarm_rate");
        /// The row's score.
        SCORE: f64 = metric("score");
    }
}

/// A threshold, and what it was set on. The default has neither.
#[derive(Clone, Default)]
pub struct Calibration {
    /// Scores above this are rejected.
    pub threshold: Option<f64>,
    /// Those of held-out normal rows, from which the threshold for any rate follows.
    pub scores: Vec<f64>,
}

impl Calibration {
    /// The threshold that rejects that share of rows like these.
    pub fn at(scores: Vec<f64>, rate: Option<f64>) -> Self {
        Self { threshold: rate.and_then(|rate| threshold(&scores, rate)), scores }
    }

    /// Whether it has neither a threshold nor scores.
    pub(crate) fn is_empty(&self) -> bool {
        self.threshold.is_none() && self.scores.is_empty()
    }

    /// `None` without a threshold.
    pub fn rejects(&self, score: f64) -> Option<bool> {
        self.threshold.map(|threshold| score > with_margin(threshold))
    }

    /// The table in which a run's `scores` are stored, with what they are and the rate that they can promise.
    pub fn table(scores: &[f64], kind: Score, rate: Option<f64>) -> Table {
        let (mut table, kind) = (Table::default(), Cell::from(&json!(kind)));
        for &score in scores {
            table.push(row![
                calibration_table::KIND => kind.clone(),
                calibration_table::FALSE_ALARM_RATE => rate,
                calibration_table::SCORE => score,
            ]);
        }
        table
    }

    /// What such a [`table`](Self::table) holds. An empty one gives no threshold.
    pub fn from_table(table: &Table) -> autoassoc_api::Result<(Self, Score, Option<f64>)> {
        if table.height() == 0 {
            return Ok(Default::default());
        }
        let kind = serde_json::from_value(json!(table.text(calibration_table::KIND, 0)));
        let rate = table.number(calibration_table::FALSE_ALARM_RATE, 0);
        let calibration = Self::at(table.numbers(calibration_table::SCORE, &table.rows()), rate);
        Ok((calibration, kind.map_err(autoassoc_api::Error::failure)?, rate))
    }
}
