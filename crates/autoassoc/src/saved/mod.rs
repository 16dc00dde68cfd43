//! Model files: a network or a bundle of them, with scalers, feature names and thresholds.

pub mod apply;
mod foreign;
pub mod inspect;

use std::path::Path;
use std::sync::Arc;

use autoassoc_analysis::detection::Score;
use autoassoc_analysis::roc::threshold;
use autoassoc_api::{Choice, Error, Model, Result, Scaler, Settings};
use autoassoc_core::{BurnModel, TensorFile};
use autoassoc_runner::{Plugins, RunId, Store, build_model};
use serde::de::DeserializeOwned;
use serde_json::json;

pub use foreign::Assumptions;

/// A model file, as it is used.
pub struct Saved {
    pub model: Arc<BurnModel>,
    /// The inputs' names; empty in a file that autoassoc did not write.
    pub feature_names: Vec<String>,
    /// The targets' names, where they are other columns than the inputs.
    pub target_names: Option<Vec<String>>,
    /// The data's column that has a member for each of its values.
    pub member_column: Option<String>,
    pub score: Score,
    /// One, or those of a bundle.
    pub members: Vec<Member>,
}

pub struct Member {
    pub name: Option<String>,
    pub params: Vec<f64>,
    pub scaler: Option<Scaler>,
    pub target_scaler: Option<Scaler>,
    pub threshold: Option<f64>,
    /// The scores of held-out normal rows, from which any other threshold follows.
    pub calibration: Vec<f64>,
}

/// The settings that decide the objective. The others only say how training began and where it ran.
const OBJECTIVE: [&str; 3] = ["weight_decay", "cost", "penalties"];

fn prefix(members: Option<usize>) -> String {
    members.map_or(String::new(), |index| format!("members.{index}."))
}

/// The file of a stored run's model, or of its whole bundle.
pub fn export(plugins: &Plugins, store: &Store, id: RunId) -> Result<TensorFile> {
    let (bundle, context) = (store.bundle(id)?, store.context(id));
    store.params(id)?;
    let architecture: Choice = serde_json::from_str(&context.architecture).map_err(Error::failure)?;
    let mut objective: Settings = serde_json::from_str(&context.model_settings).map_err(Error::failure)?;
    objective.retain(|key, _| OBJECTIVE.contains(&key.as_str()));
    let widths = (context.feature_names.len(), context.target_columns.as_ref().map(|(names, _)| names.len()));
    let model = build_model(plugins, &architecture, &objective, widths)?;

    // Defaults are written out, so that the file means the same whatever they become.
    let mut spelled = architecture.clone();
    for field in
        plugins.catalogue()["model"].kinds[&architecture.kind].1.iter().filter(|field| !field.default.is_null())
    {
        spelled.settings.entry(&field.name).or_insert(field.default.clone());
    }
    let mut file = TensorFile::default();
    let mut note = |key: &str, value: serde_json::Value| {
        value.is_null() || file.metadata.insert(key.to_owned(), value.to_string()).is_none()
    };
    let names: Option<Vec<_>> = bundle.iter().map(|&member| store.context(member).part.member.clone()).collect();
    note("architecture", spelled.to_value());
    note("objective", objective.into());
    note("feature_names", json!(context.feature_names));
    note("target_names", json!(context.target_columns.as_ref().map(|(names, _)| names)));
    note("members", json!(names));
    note("member_column", json!(context.member_column()));
    note("run_id", json!(id.to_string()));
    for (index, &member) in bundle.iter().enumerate() {
        let (prefix, context) = (prefix(names.as_ref().map(|_| index)), store.context(member));
        file.insert_params(&prefix, model.description(), &store.params(member)?);
        let mut vector = |name: &str, values: &[f64]| {
            file.tensors.insert(format!("{prefix}{name}"), (vec![values.len()], values.to_vec()))
        };
        let scalers = [
            ("scaler", context.scaler.as_ref()),
            ("target_scaler", context.target_columns.as_ref().map(|(_, scaler)| scaler)),
        ];
        for (name, scaler) in scalers.into_iter().filter_map(|(name, scaler)| Some((name, scaler?))) {
            vector(&format!("{name}.offset"), &scaler.offset);
            vector(&format!("{name}.spread"), &scaler.spread);
        }
        if let Some(calibration) = store.table(member, "calibration") {
            let (scores, rate) =
                (calibration.numbers("score", &calibration.rows()), calibration.number("false_alarm_rate", 0));
            vector("calibration", &scores);
            file.metadata.insert(
                format!("{prefix}threshold"),
                json!(rate.and_then(|rate| threshold(&scores, rate))).to_string(),
            );
            file.metadata.insert("false_alarm_rate".into(), json!(rate).to_string());
            file.metadata.insert("score".into(), json!(calibration.get("kind", 0).text()).to_string());
        }
    }
    Ok(file)
}

impl Saved {
    /// Reads a model file. `assumptions` supply what a file from elsewhere does not say.
    pub fn read(plugins: &Plugins, path: &Path, assumptions: &Assumptions) -> Result<Self> {
        let file = TensorFile::read(path)?;
        let saved = if file.is_ours() {
            assumptions.refuse_any().and_then(|()| Self::ours(plugins, &file))
        } else {
            foreign::read(plugins, file, assumptions)
        };
        saved.map_err(|error| Error::input(error).within(path.display()))
    }

    fn ours(plugins: &Plugins, file: &TensorFile) -> Result<Self> {
        let required = |key: &str| Error::input(format!("its metadata has no `{key}`"));
        let feature_names: Vec<String> = metadata(file, "feature_names")?.ok_or_else(|| required("feature_names"))?;
        let (target_names, names): (Option<Vec<String>>, Option<Vec<String>>) =
            (metadata(file, "target_names")?, metadata(file, "members")?);
        let widths = (feature_names.len(), target_names.as_ref().map(Vec::len));
        let architecture = metadata(file, "architecture")?.ok_or_else(|| required("architecture"))?;
        let model = build_model(plugins, &architecture, &metadata(file, "objective")?.unwrap_or_default(), widths)?;
        let member = |index: usize| {
            let prefix = prefix(names.as_ref().map(|_| index));
            Ok(Member {
                name: names.as_ref().map(|names| names[index].clone()),
                params: file.params(&prefix, model.description())?,
                scaler: Some(scaler(file, &format!("{prefix}scaler"), widths.0)?),
                target_scaler: widths
                    .1
                    .map(|targets| scaler(file, &format!("{prefix}target_scaler"), targets))
                    .transpose()?,
                threshold: metadata(file, &format!("{prefix}threshold"))?,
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
        let (member_column, score) = (metadata(file, "member_column")?, metadata(file, "score")?.unwrap_or_default());
        Ok(Self { model: Arc::new(model), feature_names, target_names, member_column, score, members })
    }
}

fn metadata<T: DeserializeOwned>(file: &TensorFile, key: &str) -> Result<Option<T>> {
    let parsed = file.metadata.get(key).map(|text| serde_json::from_str(text));
    parsed.transpose().map_err(|cause| Error::input(format!("its metadata `{key}` is damaged: {cause}")))
}

fn scaler(file: &TensorFile, name: &str, width: usize) -> Result<Scaler> {
    let [offset, spread] =
        ["offset", "spread"].map(|part| file.entries(&format!("{name}.{part}"), &[width]).map(<[f64]>::to_vec));
    Some(Scaler { offset: offset?, spread: spread? })
        .filter(|scaler| !scaler.spread.contains(&0.0))
        .ok_or_else(|| Error::input(format!("`{name}.spread` has a zero")))
}
