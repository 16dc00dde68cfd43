//! What a trained model does with rows.

use std::sync::Arc;

use autoassoc_analysis::Score;
use autoassoc_analysis::detection::certificate::{Certificate, certify};
use autoassoc_analysis::detection::roc::threshold;
use autoassoc_api::{Cell, Choice, Error, Forward, Matrix, MatrixRef, Model, Result, Scaler, Settings, unknown};
use autoassoc_core::BurnModel;
use autoassoc_numerics::linalg::row_blocks;

use super::rows::Rows;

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
}

#[derive(Clone)]
pub struct Member {
    pub name: Option<String>,
    pub params: Vec<f64>,
    pub scaler: Option<Scaler>,
    pub target_scaler: Option<Scaler>,
    pub threshold: Option<f64>,
    /// The scores of held-out normal rows, from which any other threshold follows.
    pub calibration: Vec<f64>,
}

impl Member {
    fn scaled(&self, rows: MatrixRef) -> Matrix {
        self.scaler.as_ref().map_or_else(|| rows.to_owned(), |scaler| scaler.apply(rows))
    }

    pub fn unscaled(&self, outputs: MatrixRef) -> Matrix {
        let scaler = self.target_scaler.as_ref().or(self.scaler.as_ref());
        scaler.map_or_else(|| outputs.to_owned(), |scaler| scaler.undo(outputs))
    }
}

/// What one member makes of some rows.
pub struct Pass<'a> {
    pub member: &'a Member,
    pub codes: Option<Matrix>,
    /// In the original units.
    pub reconstruction: Matrix,
    /// In scaled units, with their scores; `None` where the targets are not the inputs.
    pub errors: Option<(Matrix, Vec<f64>)>,
}

impl Pass<'_> {
    pub fn score(&self, row: usize) -> Option<f64> {
        self.errors.as_ref().map(|(_, scores)| scores[row])
    }

    pub fn is_rejected(&self, row: usize) -> Option<bool> {
        Some(self.score(row)? > self.member.threshold?)
    }
}

impl Autoencoder {
    /// The codes of these rows, a column for each.
    pub fn encode(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        let codes = |block| self.model.infer(&member.params, member.scaled(block).as_ref()).codes;
        let refusal = || Error::input("this kind of model does not show its codes");
        by_blocks(checked(rows, self.inputs(), "features")?, self.bottleneck(), |block| {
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
        let outputs = |block| self.model.infer(&member.params, member.scaled(block).as_ref()).output;
        by_blocks(checked(rows, self.inputs(), "features")?, self.outputs(), |block| {
            Ok(member.unscaled(outputs(block).as_ref()))
        })
    }

    /// How unlike its reconstruction each row is: ‖y − x‖² in scaled units, unless `detection` chose eq. 5.
    pub fn score(&self, rows: &(impl Rows + ?Sized)) -> Result<Vec<f64>> {
        let member = self.only()?;
        if self.target_names.is_some() {
            return Err(Error::input("a row has no score where the targets are not the inputs"));
        }
        let rows = checked(rows, self.inputs(), "features")?;
        let scores =
            |block| self.score.of_model(&*self.model, &member.params, member.scaled(rows.get(block, ..)).as_ref());
        Ok(row_blocks(rows.nrows()).flat_map(scores).collect())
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
            members: vec![member.clone()],
            origin: self.origin.clone(),
            findings: vec![],
            ..*self
        })
    }

    /// The score above which a row is rejected, if it was trained with `detection`; of a bundle, the first member's.
    pub fn threshold(&self) -> Option<f64> {
        self.members[0].threshold
    }

    /// Rejects the scores above this, in every member.
    pub fn set_threshold(&mut self, threshold: f64) {
        self.members.iter_mut().for_each(|member| member.threshold = Some(threshold));
        self.false_alarm_rate = None;
    }

    /// Moves every member's threshold so that it rejects this share of normal rows, by the scores that it keeps.
    pub fn recalibrate(&mut self, rate: f64) -> Result<()> {
        if !(0.0 < rate && rate < 1.0) {
            return Err(Error::input("a false-alarm rate must be between 0 and 1"));
        }
        if self.members.iter().any(|member| member.calibration.is_empty()) {
            let fix = "train it with validation rows and the analysis `detection`";
            return Err(Error::input(format!("the model has no calibration scores; {fix}")));
        }
        for member in &mut self.members {
            member.threshold = threshold(&member.calibration, rate);
            let count = member.calibration.len();
            let least_rate = 1.0 / (count + 1) as f64;
            if rate < least_rate {
                tracing::warn!("{count} calibration rows promise no false-alarm rate below {least_rate:.4}");
            }
        }
        self.false_alarm_rate = Some(rate);
        Ok(())
    }

    /// What can be proved about far-away rows; `None` without a threshold.
    ///
    /// A radius is in scaled units, and an accepted row in the original ones.
    pub fn certificate(&self) -> Result<Option<Certificate>> {
        let member = self.only()?;
        let Some(threshold) = member.threshold else { return Ok(None) };
        Ok(Some(match certify(&*self.model, &member.params, self.score, threshold)? {
            Certificate::Accepts(scaled) => {
                let row = member.unscaled(MatrixRef::from_row_major_slice(&scaled, 1, scaled.len()));
                Certificate::Accepts(row.row(0).iter().copied().collect())
            }
            other => other,
        }))
    }

    pub(super) fn only(&self) -> Result<&Member> {
        const MOST_NAMED: usize = 10;
        if let [only] = &self.members[..] {
            return Ok(only);
        }
        let (count, names) = (self.members.len(), self.member_names());
        let examples = names[..count.min(MOST_NAMED)].join(", ");
        Err(Error::input(format!("the model is a bundle of {count}; choose a member (--member), such as {examples}")))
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

    pub(super) fn pass<'a>(&self, member: &'a Member, rows: MatrixRef) -> Pass<'a> {
        let inputs = member.scaled(rows);
        let Forward { output, codes } = self.model.infer(&member.params, inputs.as_ref());
        let errors = || (&output - &inputs, self.score.of(inputs.as_ref(), output.as_ref()));
        Pass {
            member,
            codes,
            reconstruction: member.unscaled(output.as_ref()),
            errors: self.target_names.is_none().then(errors),
        }
    }
}

/// The rows, if they are finite and have that many columns, which the error calls `what`.
fn checked<'a>(rows: &'a (impl Rows + ?Sized), columns: usize, what: &str) -> Result<MatrixRef<'a>> {
    let rows = rows.matrix();
    if rows.ncols() != columns {
        return Err(Error::input(format!("the model has {columns} {what}, and these rows have {}", rows.ncols())));
    }
    match (!rows.is_all_finite()).then(|| rows.row_iter().position(|row| !row.is_all_finite())).flatten() {
        Some(row) => Err(Error::input(format!("the row at index {row} has a value that is missing or not finite"))),
        None => Ok(rows),
    }
}

/// What `map` makes of the rows, a block at a time, so that a layer's outputs are never held for all.
fn by_blocks<'a>(rows: MatrixRef<'a>, columns: usize, map: impl Fn(MatrixRef<'a>) -> Result<Matrix>) -> Result<Matrix> {
    let mut mapped = Matrix::zeros(rows.nrows(), columns);
    for block in row_blocks(rows.nrows()) {
        mapped.get_mut(block.clone(), ..).copy_from(map(rows.get(block, ..))?);
    }
    Ok(mapped)
}
