//! What a detector does with rows.

use autoassoc_analysis::detection::certificate::Certificate;
use autoassoc_analysis::detection::{Method, Scored, Scorer};
use autoassoc_api::{Choice, Error, Matrix, MatrixRef, Preparation, Result, Scaler, unknown};
use autoassoc_numerics::linalg::row_blocks;

use crate::Frame;
use crate::apply::{Alarm, Applicable, Intake, Pass, Series, all_inputs};
use crate::bundle::only;
use crate::calibration::{Calibration, recalibrate};
use crate::rows::{Rows, by_blocks, checked_inputs};
use crate::training::Training;

/// Tells rows that are unlike its normal ones, by an ensemble of networks or by a baseline; with `model_per`, a bundle.
///
/// It takes rows in their original units. With a `window`, a row is a whole window, the earliest sample first.
#[derive(Clone)]
pub struct Detector {
    pub(super) method: Method,
    /// Of each network in the ensemble.
    pub(super) architectures: Vec<Choice>,
    pub(super) feature_names: Vec<String>,
    pub(super) scaler: Scaler,
    pub(super) preparation: Preparation,
    pub(super) member_column: Option<String>,
    pub(super) series: Series,
    pub(super) alarm: Option<Alarm>,
    pub(super) false_alarm_rate: Option<f64>,
    /// That of its first network.
    pub(super) run_id: Option<String>,
    /// Files before format 3 do not say.
    pub(super) training: Option<Training>,
    /// At least one.
    pub(super) members: Vec<Member>,
}

#[derive(Clone)]
pub struct Member {
    pub name: Option<String>,
    pub scorer: Scorer,
    pub calibration: Calibration,
}

impl Detector {
    /// How unusual each row is. For the ensemble it is the geometric mean of the networks' squared errors.
    pub fn score(&self, rows: &(impl Rows + ?Sized)) -> Result<Vec<f64>> {
        let (member, rows) = (self.only()?, self.checked(rows)?);
        Ok(row_blocks(rows.nrows()).flat_map(|block| self.explain(member, rows.get(block, ..)).scores).collect())
    }

    /// Whether each row's score is above the threshold. A tie is accepted, whatever rounding does.
    pub fn rejects(&self, rows: &(impl Rows + ?Sized)) -> Result<Vec<bool>> {
        let calibration = &self.only()?.calibration;
        Ok(self.score(rows)?.into_iter().map(|score| calibration.rejects(score) == Some(true)).collect())
    }

    /// Each input's part of each row's score. They are not negative, and add up to it.
    pub fn contributions(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        by_blocks(self.checked(rows)?, self.feature_names.len(), |block| Ok(self.explain(member, block).contributions))
    }

    /// What gives the scores.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The settings that it was fitted with; `None` from an older file.
    pub fn training(&self) -> Option<Training> {
        self.training.clone()
    }

    /// The number of networks in the ensemble; 0 for a baseline.
    pub fn networks(&self) -> usize {
        self.architectures.len()
    }

    /// As [`Autoencoder::rows_of`](crate::Autoencoder::rows_of).
    pub fn rows_of(&self, frame: &Frame) -> Result<Matrix> {
        all_inputs(&self.intake(), frame.reader()?)
    }

    /// The inputs' names, in the order that rows must have.
    pub fn feature_names(&self) -> &[String] {
        &self.feature_names
    }

    /// The names of a bundle's detectors; none for a single one.
    pub fn member_names(&self) -> Vec<&str> {
        self.members.iter().filter_map(|member| member.name.as_deref()).collect()
    }

    /// One detector of a bundle.
    pub fn member(&self, name: &str) -> Result<Self> {
        let member = self.members.iter().find(|member| member.name.as_deref() == Some(name));
        let member = member.ok_or_else(|| Error::input(unknown("member", name, self.member_names())))?;
        Ok(Self { members: vec![member.clone()], ..self.clone() })
    }

    /// The score above which a row is rejected; of a bundle, the first member's.
    pub fn threshold(&self) -> f64 {
        self.members[0].calibration.threshold.unwrap_or(f64::INFINITY)
    }

    /// The share of normal rows that the threshold may reject; `None` once it is set by hand.
    pub fn false_alarm_rate(&self) -> Option<f64> {
        self.false_alarm_rate
    }

    /// Rejects the scores above this, in every member.
    pub fn set_threshold(&mut self, threshold: f64) {
        self.members.iter_mut().for_each(|member| member.calibration.threshold = Some(threshold));
        self.false_alarm_rate = None;
    }

    /// Moves every member's threshold so that it rejects this share of normal rows, by the scores that it keeps.
    pub fn recalibrate(&mut self, rate: f64) -> Result<()> {
        recalibrate(self.members.iter_mut().map(|member| &mut member.calibration), rate)?;
        self.false_alarm_rate = Some(rate);
        Ok(())
    }

    /// What can be proved about far-away rows, in scaled units.
    pub fn certificate(&self) -> Result<Certificate> {
        self.only()?.scorer.certify(self.threshold())
    }

    fn only(&self) -> Result<&Member> {
        only(&self.members, || self.member_names())
    }

    fn checked<'a>(&self, rows: &'a (impl Rows + ?Sized)) -> Result<MatrixRef<'a>> {
        checked_inputs(rows, self.feature_names.len(), &self.preparation)
    }

    fn explain(&self, member: &Member, rows: MatrixRef) -> Scored {
        let filled = self.preparation.fill(rows);
        let scaled = self.preparation.scale(&self.scaler, filled.as_ref().map_or(rows, |filled| filled.rows.as_ref()));
        let observed = filled.as_ref().map(|filled| filled.observed.as_ref());
        member.scorer.explain(scaled.as_ref()).without_gaps(observed, true)
    }
}

impl Applicable for Detector {
    fn intake(&self) -> Intake<'_> {
        Intake {
            inputs: &self.feature_names,
            outputs: &self.feature_names,
            preparation: &self.preparation,
            scaler: Some(&self.scaler),
            member_column: self.member_column.as_deref(),
            series: self.series.clone(),
            alarm: self.alarm,
        }
    }

    fn members(&self) -> Vec<(Option<&str>, &Calibration)> {
        self.members.iter().map(|member| (member.name.as_deref(), &member.calibration)).collect()
    }

    fn pass(&self, member: usize, rows: MatrixRef) -> Pass {
        let Scored { scores, contributions, reconstruction } = self.explain(&self.members[member], rows);
        let reconstruction = reconstruction.map(|outputs| self.scaler.undo(outputs.as_ref()));
        Pass { codes: None, reconstruction, scores: Some((scores, contributions)) }
    }

    fn certify(&self, member: usize, threshold: f64) -> Result<Certificate> {
        self.members[member].scorer.certify(threshold)
    }
}
