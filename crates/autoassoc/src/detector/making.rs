//! A detector from trained networks and their rows.

use std::sync::Arc;

use autoassoc_analysis::Score;
use autoassoc_analysis::detection::threshold::calibrating;
use autoassoc_analysis::detection::{Method, Scorer, calibration_scores, clean_rows, usual_components};
use autoassoc_api::{Error, Model, Result, Split};

use super::scoring::{Detector, Member};
use crate::apply::{Alarm, Applicable, Series};
use crate::autoencoder::Autoencoder;
use crate::calibration::Calibration;
use crate::training::Training;

/// What a detector is made of.
pub struct Making {
    /// The ensemble. With `model_per`, each is a bundle.
    pub networks: Vec<Autoencoder>,
    /// The rows of each member.
    pub splits: Vec<Split>,
    pub method: Method,
    pub components: Option<usize>,
    pub false_alarm_rate: f64,
    pub alarm: Option<Alarm>,
    pub series: Series,
    pub training: Training,
}

impl Making {
    pub fn detector(self) -> Result<Detector> {
        let (first, split) = (&self.networks[0], &self.splits[0]);
        let member = |(index, (name, _)): (usize, (Option<&str>, _))| {
            let (scorer, split) = (self.scorer(index)?, &self.splits[index]);
            let scores = calibrating(split, false).map(|rows| calibration_scores(&scorer, rows));
            let calibration = Calibration::at(scores.unwrap_or_default(), Some(self.false_alarm_rate));
            Ok(Member { name: name.map(str::to_owned), scorer, calibration })
        };
        let architectures =
            self.networks.iter().filter(|_| self.method == Method::Model).filter_map(Autoencoder::architecture);
        Ok(Detector {
            method: self.method,
            architectures: architectures.cloned().collect(),
            feature_names: split.feature_names.clone(),
            scaler: split.scaler.clone(),
            preparation: split.preparation.clone(),
            member_column: first.intake().member_column.map(str::to_owned),
            series: self.series.clone(),
            alarm: self.alarm,
            false_alarm_rate: Some(self.false_alarm_rate),
            run_id: first.run_id().map(str::to_owned),
            training: Some(self.training.clone()),
            members: first.members().into_iter().enumerate().map(member).collect::<Result<_>>()?,
        })
    }

    fn scorer(&self, member: usize) -> Result<Scorer> {
        if self.method == Method::Model {
            let own = |network: &Autoencoder| -> (Arc<dyn Model>, _) { network.weights(member) };
            return Ok(Scorer::Networks(self.networks.iter().map(own).collect(), Score::Squared));
        }
        let rows = clean_rows(&self.splits[member]);
        let components = self.components.map_or_else(|| usual_components(&rows), Ok)?;
        self.method.fit(&rows, components)?.ok_or_else(|| Error::input("PCA leaves these rows no error to score"))
    }
}
