//! A model from a store, and to and from a safetensors file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_analysis::detection::calibration;
use autoassoc_analysis::detection::roc::threshold;
use autoassoc_api::{Choice, Error, Model, Result, Scaler, Settings};
use autoassoc_core::{DataShape, TensorFile};
use autoassoc_runner::{Plugins, RunId, Store, build_model};
use autoassoc_tables::Overwrite;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::network::{Autoencoder, Member, Origin};

/// The settings that decide the objective. The others only say how training began and where it ran.
const OBJECTIVE: [&str; 3] = ["weight_decay", "cost", "penalties"];

/// What the names of a member's tensors and metadata start with.
fn prefix(is_bundle: bool, index: usize) -> String {
    if is_bundle { format!("members.{index}.") } else { String::new() }
}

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
        Self::check_output(path, overwrite)?;
        autoassoc_tables::write_bytes(path, self.to_bytes()?)
    }

    /// The bytes of its file. The same model gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let origin =
            self.origin.as_ref().ok_or_else(|| Error::input("a model without feature names cannot be saved"))?;
        let names = Some(self.member_names()).filter(|names| !names.is_empty());
        let has_scores = self.members.iter().any(|member| member.threshold.is_some());
        let mut notes = json!({
            "architecture": origin.architecture,
            "objective": origin.objective,
            "image_width": origin.image_width,
            "run_id": origin.run_id,
            "feature_names": self.feature_names,
            "target_names": self.target_names,
            "members": names,
            "member_column": self.member_column,
            "false_alarm_rate": self.false_alarm_rate,
            "score": has_scores.then_some(self.score),
        });
        let mut file = TensorFile::default();
        for (index, member) in self.members.iter().enumerate() {
            let prefix = prefix(names.is_some(), index);
            notes[format!("{prefix}threshold")] = json!(member.threshold);
            file.insert_params(&prefix, self.model.description(), &member.params);
            let mut vectors = vec![("calibration".to_owned(), &member.calibration)];
            for (name, scaler) in [("scaler", &member.scaler), ("target_scaler", &member.target_scaler)] {
                let Some(Scaler { offset, spread }) = scaler else { continue };
                vectors.extend([(format!("{name}.offset"), offset), (format!("{name}.spread"), spread)]);
            }
            for (name, values) in vectors.into_iter().filter(|(_, values)| !values.is_empty()) {
                file.tensors.insert(format!("{prefix}{name}"), (vec![values.len()], values.clone()));
            }
        }
        let notes = notes.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        file.metadata = notes.map(|(key, value)| (key.clone(), value.to_string())).collect();
        Ok(file.to_bytes())
    }

    pub(crate) fn check_output(path: &Path, overwrite: &Overwrite) -> Result<()> {
        overwrite.check_output(path, "a model file of autoassoc's", || TensorFile::is_ours_at(path))
    }

    pub(crate) fn load_with(plugins: &Plugins, path: &Path) -> Result<Self> {
        let file = TensorFile::read(path)?;
        if !file.is_ours() {
            let cause = "has no feature names, since autoassoc did not write it; `inspect` reads such files";
            return Err(Error::input(format!("{} {cause}", path.display())));
        }
        Self::from_file(plugins, &file).map_err(|error| Error::input(error).within(path.display()))
    }

    /// A stored run's model, or its whole bundle.
    pub(crate) fn from_store(plugins: &Plugins, store: &Store, id: RunId) -> Result<Self> {
        let context = store.context(id);
        let mut architecture: Choice = serde_json::from_str(&context.architecture).map_err(Error::failure)?;
        let mut objective: Settings = serde_json::from_str(&context.model_settings).map_err(Error::failure)?;
        objective.retain(|key, _| OBJECTIVE.contains(&key.as_str()));
        let mut calibrated = None;
        let member = |id: RunId| {
            let context = store.context(id);
            let table = store.table(id, calibration::TABLE).unwrap_or_default();
            let scores = table.numbers(calibration::SCORE, &table.rows());
            let rate = table.numbers(calibration::FALSE_ALARM_RATE, &[0]).pop();
            calibrated = rate.map(|rate| (rate, json!(table.text(calibration::KIND, 0)))).or(calibrated.take());
            Ok(Member {
                name: context.member().map(str::to_owned),
                params: store.params(id)?,
                scaler: context.scaler(),
                target_scaler: context.target_columns().map(|(_, scaler)| scaler),
                threshold: rate.and_then(|rate| threshold(&scores, rate)),
                calibration: scores,
            })
        };
        let members = store.bundle(id)?.into_iter().map(member).collect::<Result<Vec<_>>>()?;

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
            false_alarm_rate: calibrated.as_ref().map(|(rate, _)| *rate),
            score: calibrated.and_then(|(_, kind): (_, Value)| serde_json::from_value(kind).ok()).unwrap_or_default(),
            members,
            origin: Some(Origin { architecture, objective, image_width, run_id: Some(id.to_string()) }),
            findings: vec![],
        })
    }

    pub(crate) fn from_file(plugins: &Plugins, file: &TensorFile) -> Result<Self> {
        let required = |key: &str| Error::input(format!("its metadata has no `{key}`"));
        let feature_names: Vec<String> = metadata(file, "feature_names")?.ok_or_else(|| required("feature_names"))?;
        let target_names: Option<Vec<String>> = metadata(file, "target_names")?;
        let names: Option<Vec<String>> = metadata(file, "members")?;
        let origin = Origin {
            architecture: metadata(file, "architecture")?.ok_or_else(|| required("architecture"))?,
            objective: metadata(file, "objective")?.unwrap_or_default(),
            image_width: metadata(file, "image_width")?,
            run_id: metadata(file, "run_id")?,
        };
        let targets = target_names.as_ref().map(Vec::len);
        let shape = DataShape { inputs: feature_names.len(), targets, image_width: origin.image_width };
        let model = build_model(plugins, &origin.architecture, &origin.objective, shape)?;
        let member = |index: usize| {
            let prefix = prefix(names.is_some(), index);
            Ok(Member {
                name: names.as_ref().map(|names| names[index].clone()),
                params: file.params(&prefix, model.description())?,
                scaler: Some(scaler(file, &format!("{prefix}scaler"), shape.inputs)?),
                target_scaler: targets
                    .map(|width| scaler(file, &format!("{prefix}target_scaler"), width))
                    .transpose()?,
                threshold: metadata::<Option<f64>>(file, &format!("{prefix}threshold"))?.flatten(),
                calibration: file
                    .tensors
                    .get(&format!("{prefix}calibration"))
                    .map_or(vec![], |(_, scores)| scores.clone()),
            })
        };
        let members = (0..names.as_ref().map_or(1, Vec::len)).map(member).collect::<Result<Vec<_>>>()?;
        if members.is_empty() {
            return Err(required("members"));
        }
        Ok(Self {
            model: Arc::new(model),
            feature_names,
            target_names,
            member_column: metadata(file, "member_column")?,
            score: metadata(file, "score")?.unwrap_or_default(),
            false_alarm_rate: metadata(file, "false_alarm_rate")?,
            members,
            origin: Some(origin),
            findings: vec![],
        })
    }
}

fn metadata<T: DeserializeOwned>(file: &TensorFile, key: &str) -> Result<Option<T>> {
    let parsed = file.metadata.get(key).map(|text| serde_json::from_str(text));
    parsed.transpose().map_err(|cause| Error::input(format!("its metadata `{key}` is damaged: {cause}")))
}

pub fn scaler(file: &TensorFile, name: &str, width: usize) -> Result<Scaler> {
    let [offset, spread] =
        ["offset", "spread"].map(|part| file.entries(&format!("{name}.{part}"), &[width]).map(<[f64]>::to_vec));
    Some(Scaler { offset: offset?, spread: spread? })
        .filter(|scaler| !scaler.spread.contains(&0.0))
        .ok_or_else(|| Error::input(format!("`{name}.spread` has a zero")))
}
