//! A stored run as a fitted model.

use autoassoc_api::{Choice, Error, Result};
use autoassoc_core::{Estimator, ModelParts};
use autoassoc_model::scoring::{Calibration, Scorer, calibration_table};
use autoassoc_model::{Fitted, Intake, Kind, Member, Series, Training};

use super::contents::Store;
use crate::RunId;

/// The common settings that a model file keeps. The others only say how training began and where it ran.
const KEPT_SETTINGS: [&str; 7] =
    ["weight_decay", "cost", "penalties", "components", "decoder", "projection_steps", "refine"];

impl Store {
    /// A run's model, or with `model_per` its whole bundle.
    pub fn model(&self, id: RunId, parts: &ModelParts) -> Result<Fitted> {
        let bundle = self.bundle(id)?;
        // A run that failed may know nothing of its data, so this comes before the model is built.
        self.params(id)?;
        let (context, seed) = (&self.runs[&id].context, self.runs[&id].record.seed);
        let mut settings = context.model_settings.clone();
        settings.retain(|key, _| KEPT_SETTINGS.contains(&key.as_str()));
        let kind = Kind::Autoencoder {
            architecture: self.architecture(id, parts),
            settings,
            image_width: context.image_width,
        };
        let intake = Intake {
            feature_names: context.feature_names.to_vec(),
            target_names: context.target_columns.clone().map(|(names, _)| names),
            preparation: context.preparation.clone(),
            member_column: context.member_column.clone(),
            series: Series::of_windows(&context.preparation),
        };
        let estimator = kind.estimators(&intake, parts)?.swap_remove(0);
        let members = bundle.into_iter().map(|id| self.member(id, &estimator));
        let (members, rates): (Vec<Member>, Vec<Option<f64>>) = members.collect::<Result<_>>()?;
        let training = Training {
            dataset: context.dataset_settings.clone(),
            model: context.architecture.to_block().into_iter().chain(context.model_settings.clone()).collect(),
            optimizer: context.optimizer_settings.clone(),
            seed,
            ..Training::default()
        };
        let rate = rates.into_iter().flatten().next();
        Ok(Fitted::new(kind, intake, members, rate, Some(id.to_string()))?.fitted_with(training).built_by(estimator))
    }

    /// A run's kind of model. Its defaults are written out, so that a file means the same whatever they become.
    pub fn architecture(&self, id: RunId, parts: &ModelParts) -> Choice {
        let mut architecture = self.runs[&id].context.architecture.clone();
        let schema = parts.models.schemas().find(|(kind, _)| *kind == architecture.kind);
        for (key, property) in schema.and_then(|(_, schema)| schema["properties"].as_object()).into_iter().flatten() {
            if !property["default"].is_null() {
                architecture.settings.entry(key).or_insert(property["default"].clone());
            }
        }
        architecture
    }

    /// The member, and the false-alarm rate that its threshold promises.
    fn member(&self, id: RunId, estimator: &Estimator) -> Result<(Member, Option<f64>)> {
        let (context, weights) = (&self.runs[&id].context, self.weights(id)?);
        let (calibration, score, rate) =
            Calibration::from_table(&self.table(id, calibration_table::TABLE).unwrap_or_default())?;
        let member = Member {
            name: context.part.member.clone(),
            scorer: Scorer::Networks(
                vec![(estimator.model(&weights.solved, weights.basis.as_ref()), weights.params)],
                score,
            ),
            scaler: context
                .scaler
                .as_deref()
                .cloned()
                .ok_or_else(|| Error::failure(format!("run {id} has no scaler")))?
                .into(),
            target_scaler: context.target_columns.clone().map(|(_, scaler)| scaler.into()),
            calibration,
        };
        Ok((member, rate))
    }
}
