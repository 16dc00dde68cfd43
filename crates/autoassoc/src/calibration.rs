//! A model's threshold, with the scores that it follows from.

use autoassoc_analysis::detection::threshold::{shortfall, threshold, with_margin};
use autoassoc_api::{Error, Result};
use autoassoc_core::TensorFile;

#[derive(Clone, Default)]
pub struct Calibration {
    pub threshold: Option<f64>,
    /// Those of held-out normal rows, from which the threshold for any rate follows.
    pub scores: Vec<f64>,
}

impl Calibration {
    pub fn at(scores: Vec<f64>, rate: Option<f64>) -> Self {
        Self { threshold: rate.and_then(|rate| threshold(&scores, rate)), scores }
    }

    /// `None` without a threshold.
    pub fn rejects(&self, score: f64) -> Option<bool> {
        self.threshold.map(|threshold| score > with_margin(threshold))
    }

    pub fn write(&self, file: &mut TensorFile, prefix: &str) {
        file.insert_notes(&serde_json::json!({ format!("{prefix}threshold"): self.threshold }));
        file.insert_vector(&format!("{prefix}calibration"), &self.scores);
    }

    pub fn read(file: &TensorFile, prefix: &str) -> Result<Self> {
        let threshold = file.note::<Option<f64>>(&format!("{prefix}threshold"))?.flatten();
        Ok(Self { threshold, scores: file.vector(&format!("{prefix}calibration")) })
    }
}

/// Moves every threshold so that it rejects that share of normal rows, or none if one cannot.
pub fn recalibrate<'a>(all: impl Iterator<Item = &'a mut Calibration>, rate: f64) -> Result<()> {
    if !(0.0 < rate && rate < 1.0) {
        return Err(Error::input("a false-alarm rate must be between 0 and 1"));
    }
    let all: Vec<&mut Calibration> = all.collect();
    let fewest = all.iter().map(|calibration| calibration.scores.len()).min().unwrap_or(0);
    if fewest == 0 {
        return Err(Error::input(
            "the model has no scores of normal rows to set a threshold on; `autoassoc detect` makes one that has",
        ));
    }
    if let Some(why) = shortfall(fewest, rate) {
        return Err(Error::input(why));
    }
    all.into_iter().for_each(|calibration| calibration.threshold = threshold(&calibration.scores, rate));
    Ok(())
}
