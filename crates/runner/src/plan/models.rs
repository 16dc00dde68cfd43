//! The models and optimizers of a plan.

use std::sync::Arc;

use autoassoc_api::{Choice, Description, Error, Result, Settings};
use autoassoc_core::BurnModel;
use autoassoc_kernels::Team;
use autoassoc_optim::executor::Schedule;
use serde_json::Value as Json;

use super::columns::{self, Columns};
use crate::experiment::{Variant, is_path_key};
use crate::plugins::Stages;
use crate::{Catalogue, Plugins};

/// Builds a model from the settings of a `[[model]]` block, for that many inputs and, unless they are the inputs, targets.
pub fn build_model(
    plugins: &Plugins,
    kind: &Choice,
    common: &Settings,
    widths: (usize, Option<usize>),
    team: &Arc<Team>,
) -> Result<BurnModel> {
    BurnModel::new(
        &plugins.parts,
        kind,
        serde_json::from_value(common.clone().into()).map_err(Error::input)?,
        widths,
        team,
    )
}

pub struct PlannedModel {
    pub variant: Variant,
    pub recipe: String,
    pub columns: Columns,
}

impl PlannedModel {
    pub fn new(variant: &Variant, catalogue: &Catalogue) -> Result<Self> {
        let mut whole = variant.whole();
        let mut columns = vec![columns::text("model_kind", Some(&whole.kind))];
        columns.extend(columns::of(catalogue, "model", "model", &whole));
        columns.push(columns::text("model_name", variant.name.as_deref()));
        // The recipe has the engine that is used, so naming the one that `auto` picks changes no run.
        whole.settings.shift_remove("engine");
        let recipe = with_digests(None, whole.to_value())
            .map_err(|error| variant.blame(Error { key: Some("init".into()), ..error }))?;
        Ok(Self { variant: variant.clone(), recipe: recipe.to_string(), columns })
    }
}

/// Settings with each file's path replaced by the hash of its contents.
fn with_digests(key: Option<&str>, value: Json) -> Result<Json> {
    Ok(match value {
        Json::String(path) if key.is_some_and(is_path_key) => {
            let hashed = std::fs::File::open(&path)
                .and_then(|file| blake3::Hasher::new().update_reader(file).map(|hasher| hasher.finalize()));
            hashed.map_err(|cause| Error::reading(path.as_ref(), cause))?.to_hex().as_str().into()
        }
        Json::Array(items) => items.into_iter().map(|item| with_digests(key, item)).collect::<Result<_>>()?,
        Json::Object(entries) => {
            let entry = |(key, value): (String, Json)| Ok((key.clone(), with_digests(Some(&key), value)?));
            Json::Object(entries.into_iter().map(entry).collect::<Result<_>>()?)
        }
        plain => plain,
    })
}

pub struct PlannedOptimizer {
    /// Its value in the column `optimizer`.
    pub label: String,
    pub schedule: Schedule,
    pub recipe: String,
    pub columns: Columns,
}

impl PlannedOptimizer {
    /// What a variant may come to, in order of preference: `auto` is each of the default optimizers.
    pub fn candidates(variant: &Variant, plugins: &Plugins, catalogue: &Catalogue) -> Result<Vec<Arc<Self>>> {
        let kinds = if variant.choice.kind == "auto" {
            &plugins.default_optimizers[..]
        } else {
            std::slice::from_ref(&variant.choice.kind)
        };
        let planned = |kind: &String| {
            let mut variant = variant.clone();
            variant.choice.kind.clone_from(kind);
            Self::new(&variant, plugins, catalogue).map(Arc::new).map_err(|error| variant.blame(error))
        };
        kinds.iter().map(planned).collect()
    }

    /// Why it cannot train the model, if it cannot.
    pub fn refusal(&self, model: &Description) -> Option<String> {
        let reason = self.schedule.stages.iter().find_map(|(optimizer, _)| optimizer.supports(model).err())?;
        Some(format!("optimizer `{}`: {reason}", self.label))
    }

    fn new(variant: &Variant, plugins: &Plugins, catalogue: &Catalogue) -> Result<Self> {
        let is_stopping = |key: &str| catalogue["stage"].common.iter().any(|field| field.name == key);
        let mut stages = vec![variant.whole()];
        if variant.choice.kind == "stages" {
            stages =
                serde_json::from_value::<Stages>(variant.choice.settings.clone().into()).map_err(Error::input)?.stages;
            if let Some(key) = variant.common.keys().find(|key| is_stopping(key)) {
                return Err(Error::setting(key, format!("with `stages`, `{key}` belongs within each stage")));
            }
        }
        let stage = |stage: &Choice| {
            let is_own = |key: &str| catalogue["stage"].kinds[&stage.kind].1.iter().any(|field| field.name == key);
            let own = Choice {
                kind: stage.kind.clone(),
                settings: stage.settings.clone().into_iter().filter(|(key, _)| is_own(key)).collect(),
            };
            Ok((
                plugins.optimizers.build(&own)?,
                serde_json::from_value(stage.settings.clone().into()).map_err(Error::input)?,
            ))
        };
        let schedule =
            Schedule { stages: stages.iter().map(stage).collect::<Result<_>>()?, watching: variant.common()? };
        if stages.is_empty() {
            return Err(Error::setting("stages", "`stages` needs at least one optimizer"));
        }
        let label = stages.iter().map(|stage| stage.kind.as_str()).collect::<Vec<_>>().join("+");
        let mut columns =
            vec![columns::text("optimizer", Some(&label)), columns::text("optimizer_name", variant.name.as_deref())];
        columns.extend(columns::of(catalogue, "optimizer", "optimizer", &variant.whole()));
        if variant.choice.kind == "stages" {
            columns.retain(|(name, ..)| !is_stopping(name.trim_start_matches("optimizer_")));
        }
        Ok(Self { label, schedule, recipe: variant.whole().to_value().to_string(), columns })
    }
}
