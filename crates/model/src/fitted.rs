//! What a fitted model does with rows.

use autoassoc_api::{Error, Field, Forward, Matrix, MatrixRef, Model, Result, unknown};
use autoassoc_core::Estimator;
use autoassoc_numerics::linalg::row_blocks;
use rayon::prelude::*;

use crate::parts::{Intake, Kind, Member};
use crate::rows::{Rows, by_blocks, checked};
use crate::scoring::{Certificate, Score, Scored, Scorer, shortfall, threshold};
use crate::training::Training;

/// An autoencoder or a detector, or with `model_per` a bundle of them.
///
/// It takes and gives rows in their original units. With a `window`, a row is a whole window, the earliest sample first.
#[derive(Clone)]
pub struct Fitted {
    pub(crate) kind: Kind,
    pub(crate) intake: Intake,
    /// At least one.
    pub(crate) members: Vec<Member>,
    pub(crate) false_alarm_rate: Option<f64>,
    pub(crate) run_id: Option<String>,
    /// Files before format 3 do not say.
    pub(crate) training: Option<Training>,
    /// What builds an autoencoder's model again with other settings.
    pub(crate) estimator: Option<Estimator>,
}

/// One member's threshold, and what can be proved of it.
pub struct Guarantee<'a> {
    /// `None` unless the model is a bundle.
    pub member: Option<&'a str>,
    /// The score above which a row is rejected.
    pub threshold: f64,
    /// What holds for far-away rows. A radius is in scaled units, and an accepted row in the original ones.
    pub certificate: Certificate,
}

/// What one member makes of some rows.
pub(crate) struct Pass {
    pub codes: Option<Matrix>,
    /// In the original units.
    pub reconstruction: Option<Matrix>,
    /// `None` where the targets are not the inputs.
    pub scored: Option<Scored>,
}

impl Fitted {
    /// A model of these `members`, whose thresholds promise that `false_alarm_rate`, from the run with that id.
    pub fn new(
        kind: Kind,
        intake: Intake,
        members: Vec<Member>,
        false_alarm_rate: Option<f64>,
        run_id: Option<String>,
    ) -> Result<Self> {
        if members.is_empty() {
            return Err(Error::input("it lists no members"));
        }
        Ok(Self { kind, intake, members, false_alarm_rate, run_id, training: None, estimator: None })
    }

    /// The same, remembering the settings that it was fitted with.
    pub fn fitted_with(self, training: Training) -> Self {
        Self { training: Some(training), ..self }
    }

    /// The same, remembering the estimator of an autoencoder.
    pub fn built_by(self, estimator: Estimator) -> Self {
        Self { estimator: Some(estimator), ..self }
    }

    /// The codes of these rows, a column for each.
    pub fn encode(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        let (model, params, _) = self.autoencoder(member)?;
        by_blocks(self.checked(rows)?, model.description().bottleneck, |block| {
            let codes = member.scale(&self.intake.preparation, block).through(model, params).codes;
            codes.ok_or_else(|| Error::input("this kind of model does not show its codes"))
        })
    }

    /// The rows that these codes stand for.
    pub fn decode(&self, codes: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        let codes = checked(codes.matrix(), self.autoencoder(member)?.0.description().bottleneck, "codes", false)?;
        by_blocks(codes, self.output_names().len(), |block| self.decode_with(member, block))
    }

    /// What the autoencoder makes of these rows.
    pub fn reconstruct(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only()?;
        let (model, params, _) = self.autoencoder(member)?;
        by_blocks(self.checked(rows)?, self.output_names().len(), |block| {
            let outputs = member.scale(&self.intake.preparation, block).through(model, params).output;
            Ok(member.unscale(outputs.as_ref()))
        })
    }

    /// How unusual each row is. For a network it is ‖y − x‖² in scaled units, unless `detection` chose `relative`. For an
    /// ensemble it is the geometric mean of its networks' scores.
    pub fn score(&self, rows: &(impl Rows + ?Sized)) -> Result<Vec<f64>> {
        let (member, rows) = (self.only_scorer()?, self.checked(rows)?);
        let scores = |block| member.score(&member.scale(&self.intake.preparation, rows.get(block, ..))).scores;
        Ok(Vec::from_iter(row_blocks(rows.nrows())).into_par_iter().flat_map_iter(scores).collect())
    }

    /// Each input's part of each row's score. They are not negative, and add up to it.
    pub fn contributions(&self, rows: &(impl Rows + ?Sized)) -> Result<Matrix> {
        let member = self.only_scorer()?;
        by_blocks(self.checked(rows)?, self.feature_names().len(), |block| {
            Ok(member.score(&member.scale(&self.intake.preparation, block)).contributions)
        })
    }

    /// Whether each row's score is above the threshold. A tie is accepted, whatever rounding does.
    pub fn rejects(&self, rows: &(impl Rows + ?Sized)) -> Result<Vec<bool>> {
        let calibration = &self.only()?.calibration;
        let decide = |score| calibration.rejects(score).ok_or_else(|| Error::input("the model has no threshold"));
        self.score(rows)?.into_iter().map(decide).collect()
    }

    /// Whether it is an autoencoder or a detector, and of what sort.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The number of codes; 0 for a detector.
    pub fn bottleneck(&self) -> usize {
        self.autoencoder(&self.members[0]).map_or(0, |(model, ..)| model.description().bottleneck)
    }

    /// The inputs' names, in the order that rows must have.
    pub fn feature_names(&self) -> &[String] {
        &self.intake.feature_names
    }

    /// The outputs' names, which are the inputs' unless the dataset had `targets`.
    pub fn output_names(&self) -> &[String] {
        self.intake.target_names.as_ref().unwrap_or(&self.intake.feature_names)
    }

    /// The arrays whose cells its first features are; none if it was fitted to a table.
    pub fn fields(&self) -> &[Field] {
        &self.intake.preparation.coding.fields
    }

    /// The names of some `outputs` with those of its fields' masked cells among them, each with its place in `outputs`.
    pub fn with_masked_cells(&self, outputs: &[String]) -> Vec<(String, Option<usize>)> {
        let is_whole = self.intake.target_names.is_none() && outputs.len() == self.columns().len();
        let mut outputs = outputs.iter().cloned().zip((0..).map(Some));
        let fields = if is_whole { self.fields() } else { &[] };
        let is_masked = fields.iter().flat_map(|field| field.unmasked(std::iter::repeat(0.0))).map(f64::is_nan);
        let cell = |(name, is_masked)| if is_masked { Some((name, None)) } else { outputs.next() };
        let cells: Vec<_> = Field::cell_names(fields).into_iter().zip(is_masked).filter_map(cell).collect();
        cells.into_iter().chain(outputs).collect()
    }

    /// The columns that it needs of a file.
    pub(crate) fn columns(&self) -> &[String] {
        self.intake.preparation.columns(&self.intake.feature_names)
    }

    /// The id of the run that it is from; for an ensemble, that of its first network.
    pub fn run_id(&self) -> Option<&str> {
        self.run_id.as_deref()
    }

    /// The settings that it was fitted with. An older file keeps only those of an autoencoder's network.
    pub fn training(&self) -> Option<Training> {
        match &self.kind {
            Kind::Autoencoder { architecture, settings, .. } if self.training.is_none() => {
                let model = architecture.to_block().into_iter().chain(settings.clone()).collect();
                Some(Training { model, ..Training::default() })
            }
            _ => self.training.clone(),
        }
    }

    /// The names of a bundle's members; none for a single model.
    pub fn member_names(&self) -> Vec<&str> {
        self.members.iter().filter_map(|member| member.name.as_deref()).collect()
    }

    /// One model of a bundle.
    pub fn member(&self, name: &str) -> Result<Self> {
        let Self { kind, intake, false_alarm_rate, run_id, training, estimator, .. } = self;
        Ok(Self {
            members: vec![self.named(name)?.clone()],
            kind: kind.clone(),
            intake: intake.clone(),
            false_alarm_rate: *false_alarm_rate,
            run_id: run_id.clone(),
            training: training.clone(),
            estimator: estimator.clone(),
        })
    }

    /// The score above which a row is rejected, if it has one; of a bundle, the first member's.
    pub fn threshold(&self) -> Option<f64> {
        self.members[0].calibration.threshold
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
        if !(0.0 < rate && rate < 1.0) {
            return Err(Error::input("a false-alarm rate must be between 0 and 1"));
        }
        let fewest = self.members.iter().map(|member| member.calibration.scores.len()).min().unwrap_or(0);
        if fewest == 0 {
            return Err(Error::input(
                "the model has no scores of normal rows to set a threshold on; `autoassoc detect` makes a model with \
                 such scores",
            ));
        }
        if let Some(why) = shortfall(fewest, rate) {
            return Err(Error::input(why));
        }
        for Member { calibration, .. } in &mut self.members {
            calibration.threshold = threshold(&calibration.scores, rate);
        }
        self.false_alarm_rate = Some(rate);
        Ok(())
    }

    /// What can be proved about far-away rows; `None` without a threshold.
    pub fn certificate(&self) -> Result<Option<Certificate>> {
        self.only()?;
        Ok(self.guarantees().next().transpose()?.map(|guarantee| guarantee.certificate))
    }

    /// The number of members that have a threshold.
    pub fn threshold_count(&self) -> usize {
        self.members.iter().filter(|member| member.calibration.threshold.is_some()).count()
    }

    /// One for each member that has a threshold, worked out as it is asked for.
    pub fn guarantees(&self) -> impl Iterator<Item = Result<Guarantee<'_>>> {
        let with_threshold = self.members.iter().filter_map(|member| Some((member, member.calibration.threshold?)));
        with_threshold.map(|(member, threshold)| {
            let certificate = member.scorer.certify(threshold)?.unscaled(&member.scaler);
            Ok(Guarantee { member: member.name.as_deref(), threshold, certificate })
        })
    }

    /// Codes, reconstructions and scores at once, with one pass through an autoencoder where that can serve for all.
    pub(crate) fn pass(&self, member: &Member, rows: MatrixRef) -> Pass {
        let scaled = member.scale(&self.intake.preparation, rows);
        let Ok((model, params, score)) = self.autoencoder(member) else {
            let scored = member.score(&scaled);
            let reconstruction = scored.reconstruction.as_ref().map(|outputs| member.unscale(outputs.as_ref()));
            return Pass { codes: None, reconstruction, scored: Some(scored) };
        };
        let Forward { output, codes } = scaled.through(model, params);
        let reconstruction = Some(member.unscale(output.as_ref()));
        let scored = match scaled.departures {
            _ if self.intake.target_names.is_some() => None,
            Some(_) => Some(member.score(&scaled)),
            None => Some(member.without_gaps(Scored::of_outputs(score, scaled.inputs.as_ref(), output), &scaled)),
        };
        Pass { codes, reconstruction, scored }
    }

    pub(crate) fn decode_with(&self, member: &Member, codes: MatrixRef) -> Result<Matrix> {
        let (model, params, _) = self.autoencoder(member)?;
        let outputs =
            model.decode(params, codes).ok_or_else(|| Error::input("this kind of model cannot start from codes"))?;
        Ok(member.unscale(outputs.as_ref()))
    }

    /// The member's one network, with its parameters and its kind of score.
    pub(crate) fn autoencoder<'a>(&self, member: &'a Member) -> Result<(&'a dyn Model, &'a [f64], Score)> {
        match (&self.kind, &member.scorer) {
            (Kind::Autoencoder { .. }, Scorer::Networks(networks, score)) => {
                Ok((&*networks[0].0, &networks[0].1, *score))
            }
            _ => Err(Error::input("a detector has no codes")),
        }
    }

    pub(crate) fn named(&self, name: &str) -> Result<&Member> {
        let member = self.members.iter().find(|member| member.name.as_deref() == Some(name));
        member.ok_or_else(|| Error::input(unknown("member", name, self.member_names())))
    }

    /// The one member of a model that is no bundle.
    pub(crate) fn only(&self) -> Result<&Member> {
        const MOST_NAMED: usize = 10;
        if let [only] = &self.members[..] {
            return Ok(only);
        }
        let count = self.members.len();
        let examples = self.member_names()[..count.min(MOST_NAMED)].join(", ");
        Err(Error::input(format!("the model is a bundle of {count}; choose a member (--member), such as {examples}")))
    }

    fn only_scorer(&self) -> Result<&Member> {
        match self.intake.target_names {
            Some(_) => Err(Error::input("a row has no score where the targets are not the inputs")),
            None => self.only(),
        }
    }

    /// A model that fills gaps takes NaN, in rows that have some value.
    fn checked<'a>(&self, rows: &'a (impl Rows + ?Sized)) -> Result<MatrixRef<'a>> {
        checked(rows.matrix(), self.feature_names().len(), "features", self.intake.preparation.imputer.is_some())
    }
}
