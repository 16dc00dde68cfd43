//! A model from a store, and to and from a safetensors file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_analysis::detection::calibration;
use autoassoc_api::{Choice, Error, Model, Result, Settings};
use autoassoc_core::{DataShape, TensorFile};
use autoassoc_experiment::Plugins;
use autoassoc_runner::{RunId, Store, build_model};
use autoassoc_tables::Overwrite;
use serde_json::json;

use super::network::{Autoencoder, Member, Origin};
use crate::bundle::{DETECTOR, check_output, prefixes, read_ours};
use crate::calibration::Calibration;
use crate::training::{TRAINING, Training};

/// The settings that decide the objective. The others only say how training began and where it ran.
const OBJECTIVE: [&str; 3] = ["weight_decay", "cost", "penalties"];

impl Autoencoder {
    /// Reads a model file that needs only the built-in plugins. For others, use [`Lab::load`](crate::Lab::load).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(&crate::builtin::plugins(), path.as_ref())
    }

    /// Writes the model as safetensors, in one step. It replaces a model file of autoassoc's, and no other.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_over(path.as_ref(), &Overwrite::default())
    }

    /// As [`save`](Self::save), replacing what `overwrite` allows.
    pub fn save_over(&self, path: &Path, overwrite: &Overwrite) -> Result<()> {
        check_output(path, overwrite)?;
        autoassoc_tables::write_bytes(path, self.to_bytes()?)
    }

    /// The bytes of its file. The same model gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let origin =
            self.origin.as_ref().ok_or_else(|| Error::input("a model without feature names cannot be saved"))?;
        let names = Some(self.member_names()).filter(|names| !names.is_empty());
        let has_scores = self
            .members
            .iter()
            .any(|member| member.calibration.threshold.is_some() || !member.calibration.scores.is_empty());
        let preparation = Some(&self.preparation).filter(|preparation| !preparation.is_plain());
        let mut file = TensorFile::default();
        file.insert_notes(&json!({
            "preparation": preparation,
            "architecture": origin.architecture,
            "objective": origin.objective,
            "image_width": origin.image_width,
            "run_id": origin.run_id,
            TRAINING: origin.training,
            "feature_names": self.feature_names,
            "target_names": self.target_names,
            "members": names,
            "member_column": self.member_column,
            "false_alarm_rate": self.false_alarm_rate,
            "score": has_scores.then_some(self.score)}));
        for (prefix, member) in prefixes(names.as_deref()).into_iter().zip(&self.members) {
            file.insert_params(&prefix, self.model.description(), &member.params);
            member.calibration.write(&mut file, &prefix);
            for (name, scaler) in [("scaler", &member.scaler), ("target_scaler", &member.target_scaler)] {
                scaler.iter().for_each(|scaler| file.insert_scaler(&format!("{prefix}{name}"), scaler));
            }
        }
        // A build that does not know a preparation would misread rows that need it, and can read any other file.
        Ok(file.to_bytes(self.preparation.model_format()))
    }

    /// The model whose file has these bytes, if it needs only the built-in plugins.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_file(&crate::builtin::plugins(), &TensorFile::from_bytes(bytes)?)
    }

    pub(crate) fn load_with(plugins: &Plugins, path: &Path) -> Result<Self> {
        read_ours(path, |file| Self::from_file(plugins, file))
    }

    /// A stored run's model, or its whole bundle.
    pub(crate) fn from_store(plugins: &Plugins, store: &Store, id: RunId) -> Result<Self> {
        let context = store.context(id);
        let mut architecture: Choice = serde_json::from_str(&context.architecture).map_err(Error::failure)?;
        let mut objective: Settings = serde_json::from_str(&context.model_settings).map_err(Error::failure)?;
        objective.retain(|key, _| OBJECTIVE.contains(&key.as_str()));
        let (mut false_alarm_rate, mut score) = (None, autoassoc_analysis::Score::default());
        let member = |id: RunId| {
            let context = store.context(id);
            let table = store.table(id, calibration::TABLE).unwrap_or_default();
            let scores = table.numbers(calibration::SCORE, &table.rows());
            let rate = table.numbers(calibration::FALSE_ALARM_RATE, &[0]).pop();
            false_alarm_rate = rate.or(false_alarm_rate);
            score = serde_json::from_value(json!(table.text(calibration::KIND, 0))).unwrap_or(score);
            Ok(Member {
                name: context.member().map(str::to_owned),
                params: store.params(id)?,
                scaler: context.scaler(),
                target_scaler: context.target_columns().map(|(_, scaler)| scaler),
                calibration: Calibration::at(scores, rate),
            })
        };
        let members = store.bundle(id)?.into_iter().map(member).collect::<Result<Vec<_>>>()?;

        let [dataset, model, optimizer] = context.blocks()?;
        let training = Training { dataset, model, optimizer, seed: store.seed(id), ..Training::default() };
        let target_names = context.target_columns().map(|(names, _)| names);
        let (inputs, image_width) = (context.feature_names.len(), context.image_width());
        let shape = DataShape { inputs, targets: target_names.as_ref().map(Vec::len), image_width };
        let model = Arc::new(build_model(plugins, &architecture, &objective, shape)?);
        // Defaults are written out, so that the file means the same whatever they become.
        let defaults = plugins.parts.models.schemas().find(|(kind, _)| *kind == architecture.kind);
        for (key, property) in defaults.and_then(|(_, schema)| schema["properties"].as_object()).into_iter().flatten() {
            if !property["default"].is_null() {
                architecture.settings.entry(key).or_insert(property["default"].clone());
            }
        }
        Ok(Self {
            model,
            feature_names: context.feature_names.clone(),
            target_names,
            member_column: context.member_column(),
            preparation: context.preparation(),
            false_alarm_rate,
            score,
            members,
            origin: Some(Origin {
                architecture,
                objective,
                image_width,
                run_id: Some(id.to_string()),
                training: Some(training),
            }),
            findings: vec![],
        })
    }

    pub(crate) fn from_file(plugins: &Plugins, file: &TensorFile) -> Result<Self> {
        if file.metadata.contains_key(DETECTOR) {
            return Err(Error::input(
                "it is a detector, which `apply` takes; `export` writes one of its networks as an autoencoder",
            ));
        }
        let feature_names: Vec<String> = file.required_note("feature_names")?;
        let target_names: Option<Vec<String>> = file.note("target_names")?;
        let names: Option<Vec<String>> = file.note("members")?;
        let preparation: autoassoc_api::Preparation = file.note("preparation")?.unwrap_or_default();
        preparation.check(feature_names.len())?;
        let origin = Origin {
            architecture: file.required_note("architecture")?,
            objective: file.note("objective")?.unwrap_or_default(),
            image_width: file.note("image_width")?,
            run_id: file.note("run_id")?,
            training: file.note(TRAINING)?,
        };
        let targets = target_names.as_ref().map(Vec::len);
        let shape = DataShape { inputs: feature_names.len(), targets, image_width: origin.image_width };
        let model = build_model(plugins, &origin.architecture, &origin.objective, shape)?;
        let member = |(index, prefix): (usize, String)| {
            Ok(Member {
                name: names.as_ref().map(|names| names[index].clone()),
                params: file.params(&prefix, model.description())?,
                scaler: Some(file.scaler(&format!("{prefix}scaler"), shape.inputs)?),
                target_scaler: targets
                    .map(|width| file.scaler(&format!("{prefix}target_scaler"), width))
                    .transpose()?,
                calibration: Calibration::read(file, &prefix)?,
            })
        };
        let members = prefixes(names.as_deref()).into_iter().enumerate().map(member).collect::<Result<Vec<_>>>()?;
        if members.is_empty() {
            return Err(Error::input("it lists no members"));
        }
        Ok(Self {
            model: Arc::new(model),
            feature_names,
            target_names,
            member_column: file.note("member_column")?,
            preparation,
            score: file.note("score")?.unwrap_or_default(),
            false_alarm_rate: file.note("false_alarm_rate")?,
            members,
            origin: Some(origin),
            findings: vec![],
        })
    }
}
