//! What a trained model does with rows.

use std::sync::Arc;

use autoassoc_analysis::Score;
use autoassoc_analysis::detection::Scored;
use autoassoc_analysis::detection::certificate::{Certificate, certify};
use autoassoc_api::{
    Cell, Choice, Error, Filled, Forward, Matrix, MatrixRef, Model, Preparation, Result, Scaler, Settings, unknown,
};
use autoassoc_core::BurnModel;
use autoassoc_numerics::linalg::row_blocks;
use rayon::prelude::*;

use crate::Frame;
use crate::apply::{Applicable, Intake, Pass, Series, all_inputs};
use crate::bundle::only;
use crate::calibration::{Calibration, recalibrate};
use crate::rows::{Rows, by_blocks, checked, checked_inputs};
use crate::training::Training;

/// A trained network, or with `model_per` a bundle of them. It takes and gives rows in their original units.
#[derive(Clone)]
pub struct Autoencoder {
    pub(super) model: Arc<BurnModel>,
    /// Empty in a file that autoassoc did not write.
    pub(super) feature_names: Vec<String>,
    /// Where the targets are other columns than the inputs.
    pub(super) target_names: Option<Vec<String>>,
    /// The data's column that has a member for each of its values.
    pub(super) member_column: Option<String>,
    pub(super) preparation: Preparation,
    pub(super) score: Score,
    pub(super) false_alarm_rate: Option<f64>,
    /// At least one.
    pub(super) members: Vec<Member>,
    /// `None` for a file that autoassoc did not write.
    pub(super) origin: Option<Origin>,
    pub(crate) findings: Vec<(String, Cell)>,
}

/// What a file needs to build the model again.
#[derive(Clone)]
pub struct Origin {
    pub architecture: Choice,
    /// The settings that decide the objective.
    pub objective: Settings,
    pub image_width: Option<usize>,
    pub run_id: Option<String>,
    /// Files before format 3 do not say.
    pub training: Option<Training>,
}

#[derive(Clone)]
pub struct Member {
    pub name: Option<String>,
    pub params: Vec<f64>,
    pub scaler: Option<Scaler>,
    pub target_scaler: Option<Scaler>,
    pub calibration: Calibration,
}

impl Member {
    pub fn unscaled(&self, outputs: MatrixRef) -> Matrix {
        let scaler = self.target_scaler.as_ref().or(self.scaler.as_ref());
        scaler.map_or_else(|| outputs.to_owned(), |scaler| scaler.undo(outputs))
    }
}

impl Autoencoder {
    /// The codes of these rows, a column for each.
    pub fn encode(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        let codes = |block| self.model.infer(&member.params, self.scaled(member, block).inputs.as_ref()).codes;
        let refusal = || Error::input("this kind of model does not show its codes");
        by_blocks(checked_inputs(rows, self.inputs(), &self.preparation)?, self.bottleneck(), |block| {
            codes(block).ok_or_else(refusal)
        })
    }

    /// The rows that these codes stand for.
    pub fn decode(&self, codes: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        by_blocks(checked(codes, self.bottleneck(), "codes")?, self.outputs(), |block| self.decode_with(member, block))
    }

    /// What the network makes of these rows.
    pub fn reconstruct(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        let outputs = |block| self.model.infer(&member.params, self.scaled(member, block).inputs.as_ref()).output;
        by_blocks(checked_inputs(rows, self.inputs(), &self.preparation)?, self.outputs(), |block| {
            Ok(member.unscaled(outputs(block).as_ref()))
        })
    }

    /// How unlike its reconstruction each row is: ‖y − x‖² in scaled units, unless `detection` chose `relative`.
    pub fn score(&self, rows: &(impl Rows + ?Sized)) -> Result<Vec<f64>> {
        let member = self.only()?;
        if self.target_names.is_some() {
            return Err(Error::input("a row has no score where the targets are not the inputs"));
        }
        let rows = checked_inputs(rows, self.inputs(), &self.preparation)?;
        let scores = |block| {
            let scaled = self.scaled(member, rows.get(block, ..));
            let scored = scaled.departures.as_ref().unwrap_or(&scaled.inputs);
            self.scored(member, &scaled, self.model.infer(&member.params, scored.as_ref()).output).scores
        };
        Ok(Vec::from_iter(row_blocks(rows.nrows())).into_par_iter().flat_map_iter(scores).collect())
    }

    /// The number of codes.
    pub fn bottleneck(&self) -> usize {
        self.model.description().bottleneck
    }

    /// The inputs' names, in the order that rows must have; none for a file that autoassoc did not write.
    pub fn feature_names(&self) -> &[String] {
        &self.feature_names
    }

    /// The outputs' names, which are the inputs' unless the dataset had `targets`.
    pub fn output_names(&self) -> &[String] {
        self.target_names.as_ref().unwrap_or(&self.feature_names)
    }

    /// A column of its row in `runs`, such as `verdict` or `pca_gap`; null if it has none, or came from a file.
    pub fn finding(&self, column: impl AsRef<str>) -> &Cell {
        self.findings.iter().find(|(name, _)| name == column.as_ref()).map_or(&Cell::Null, |(_, cell)| cell)
    }

    /// Every column of its row in `runs`; none if it came from a file.
    pub fn findings(&self) -> &[(String, Cell)] {
        &self.findings
    }

    /// The id of the run that it is from.
    pub fn run_id(&self) -> Option<&str> {
        self.origin.as_ref()?.run_id.as_deref()
    }

    /// The names of a bundle's networks; none for a single one.
    pub fn member_names(&self) -> Vec<&str> {
        self.members.iter().filter_map(|member| member.name.as_deref()).collect()
    }

    /// One network of a bundle.
    pub fn member(&self, name: &str) -> Result<Self> {
        let member = self.members.iter().find(|member| member.name.as_deref() == Some(name));
        let member = member.ok_or_else(|| Error::input(unknown("member", name, self.member_names())))?;
        Ok(Self {
            model: self.model.clone(),
            feature_names: self.feature_names.clone(),
            target_names: self.target_names.clone(),
            member_column: self.member_column.clone(),
            preparation: self.preparation.clone(),
            members: vec![member.clone()],
            origin: self.origin.clone(),
            findings: vec![],
            ..*self
        })
    }

    /// The score above which a row is rejected, if it was trained with `detection`; of a bundle, the first member's.
    pub fn threshold(&self) -> Option<f64> {
        self.members[0].calibration.threshold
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

    /// What can be proved about far-away rows; `None` without a threshold.
    ///
    /// A radius is in scaled units, and an accepted row in the original ones.
    pub fn certificate(&self) -> Result<Option<Certificate>> {
        self.only()?.calibration.threshold.map(|threshold| self.certify(0, threshold)).transpose()
    }

    /// Its rows from columns that are found by name, coded and windowed as `apply` does. A row that cannot be scored is
    /// all NaN. A model that fills gaps leaves them as NaN here, and fills them when it is given the rows.
    pub fn rows_of(&self, frame: &Frame) -> Result<Matrix> {
        all_inputs(&self.intake(), frame.reader()?)
    }

    /// Its block `[[model]]`, if autoassoc trained it.
    pub fn architecture(&self) -> Option<&Choice> {
        self.origin.as_ref().map(|origin| &origin.architecture)
    }

    /// The settings that it was fitted with, if autoassoc trained it. An older file keeps only those of its network.
    pub fn training(&self) -> Option<Training> {
        let Origin { architecture, objective, training, .. } = self.origin.as_ref()?;
        let mut model = Settings::from_iter([("kind".to_owned(), architecture.kind.as_str().into())]);
        model.extend(architecture.settings.clone().into_iter().chain(objective.clone()));
        Some(training.clone().unwrap_or(Training { model, ..Training::default() }))
    }

    /// The same, remembering its settings as they were given, and not as planning resolved them.
    pub(crate) fn fitted_with(mut self, training: Training) -> Self {
        if let Some(origin) = &mut self.origin {
            origin.training = Some(training);
        }
        self
    }

    pub(crate) fn weights(&self, member: usize) -> (Arc<dyn Model>, Vec<f64>) {
        (self.model.clone(), self.members[member].params.clone())
    }

    pub(super) fn only(&self) -> Result<&Member> {
        only(&self.members, || self.member_names())
    }

    pub(super) fn inputs(&self) -> usize {
        self.model.description().dense.as_ref().map_or(self.feature_names.len(), |dense| dense.layers[0].inputs)
    }

    fn outputs(&self) -> usize {
        self.target_names.as_ref().map_or(self.inputs(), Vec::len)
    }

    pub(super) fn decode_with(&self, member: &Member, codes: MatrixRef) -> Result<Matrix> {
        let outputs = self.model.decode(&member.params, codes);
        Ok(member.unscaled(outputs.ok_or_else(|| Error::input("this kind of model cannot start from codes"))?.as_ref()))
    }

    fn scaled(&self, member: &Member, rows: MatrixRef) -> Scaled {
        let (rows, observed) = match self.preparation.fill(rows) {
            Some(Filled { rows, observed }) => (rows, Some(observed)),
            None => (rows.to_owned(), None),
        };
        let Some(scaler) = &member.scaler else { return Scaled { inputs: rows, departures: None, observed } };
        let mut inputs = scaler.apply_owned(rows);
        let departures = self.preparation.clear_constant(scaler, &mut inputs);
        Scaled { inputs, departures, observed }
    }

    /// `outputs` are for the departures, if there are any.
    fn scored(&self, member: &Member, scaled: &Scaled, outputs: Matrix) -> Scored {
        let rows = scaled.departures.as_ref().unwrap_or(&scaled.inputs);
        let (observed, has_threshold) = (scaled.observed.as_ref(), !member.calibration.scores.is_empty());
        Scored::of_outputs(self.score, rows.as_ref(), outputs).without_gaps(observed.map(Matrix::as_ref), has_threshold)
    }
}

/// Some rows as the network takes them.
struct Scaled {
    inputs: Matrix,
    /// If any input departs from a constant, the rows that are scored in their place.
    departures: Option<Matrix>,
    /// Which values were observed, if any was filled.
    observed: Option<Matrix>,
}

impl Applicable for Autoencoder {
    fn intake(&self) -> Intake<'_> {
        let series = self
            .preparation
            .window
            .as_ref()
            .map(|window| Series { group: window.group.clone(), time: window.time.clone() });
        Intake {
            inputs: &self.feature_names,
            outputs: self.output_names(),
            preparation: &self.preparation,
            scaler: self.members[0].scaler.as_ref(),
            member_column: self.member_column.as_deref(),
            series: series.unwrap_or_default(),
            alarm: None,
        }
    }

    fn members(&self) -> Vec<(Option<&str>, &Calibration)> {
        self.members.iter().map(|member| (member.name.as_deref(), &member.calibration)).collect()
    }

    fn pass(&self, member: usize, rows: MatrixRef) -> Pass {
        let member = &self.members[member];
        let scaled = self.scaled(member, rows);
        let Forward { output, codes } = self.model.infer(&member.params, scaled.inputs.as_ref());
        let reconstruction = Some(member.unscaled(output.as_ref()));
        let scored = || match &scaled.departures {
            Some(rows) => self.scored(member, &scaled, self.model.infer(&member.params, rows.as_ref()).output),
            None => self.scored(member, &scaled, output),
        };
        let scores = self.target_names.is_none().then(scored).map(|scored| (scored.scores, scored.contributions));
        Pass { codes, reconstruction, scores }
    }

    fn certify(&self, member: usize, threshold: f64) -> Result<Certificate> {
        let member = &self.members[member];
        Ok(match certify(&*self.model, &member.params, self.score, threshold)? {
            Certificate::Accepts(scaled) => {
                let row = member.unscaled(MatrixRef::from_row_major_slice(&scaled, 1, scaled.len()));
                Certificate::Accepts(row.row(0).iter().copied().collect())
            }
            other => other,
        })
    }
}
