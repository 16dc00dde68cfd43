//! The models and optimizers of a plan.

use std::sync::Arc;

use super::columns::{self, Columns};
use super::identity::Identities;
use crate::experiment::Variant;
use crate::plugins::Stages;
use crate::{Catalogue, Plugins};
use autoassoc_api::{Cell, Choice, Description, Error, Result, Settings};
use autoassoc_core::BurnModel;

use autoassoc_optim::executor::Schedule;

/// Builds a model from the settings of a `[[model]]` block, for that many inputs and, unless they are the inputs, targets.
pub fn build_model(
    plugins: &Plugins,
    kind: &Choice,
    common: &Settings,
    widths: (usize, Option<usize>),
) -> Result<BurnModel> {
    BurnModel::new(&plugins.parts, kind, serde_json::from_value(common.clone().into()).map_err(Error::input)?, widths)
}

pub struct PlannedModel {
    pub variant: Variant,
    pub recipe: String,
    pub columns: Columns,
}

impl PlannedModel {
    pub fn new(variant: &Variant, catalogue: &Catalogue, identities: &mut Identities) -> Result<Self> {
        let mut whole = variant.whole();
        let mut columns = vec![columns::text("model_kind", Some(&whole.kind))];
        columns.extend(columns::of(catalogue, "model", "model", &whole));
        columns.push(columns::text("model_name", variant.name.as_deref()));
        // The recipe has the engine that is used, so naming the one that `auto` picks changes no run.
        whole.settings.shift_remove("engine");
        let recipe = identities.of("model", &whole).map_err(|error| variant.blame(error))?;
        Ok(Self { variant: variant.clone(), recipe: recipe.to_string(), columns })
    }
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
    pub fn candidates(
        variant: &Variant,
        plugins: &Plugins,
        catalogue: &Catalogue,
        identities: &mut Identities,
    ) -> Result<Vec<Arc<Self>>> {
        let kinds = if variant.choice.kind == "auto" {
            &plugins.default_optimizers[..]
        } else {
            std::slice::from_ref(&variant.choice.kind)
        };
        let planned = |kind: &String| {
            let mut variant = variant.clone();
            variant.choice.kind.clone_from(kind);
            Self::new(&variant, plugins, catalogue, identities).map(Arc::new).map_err(|error| variant.blame(error))
        };
        kinds.iter().map(planned).collect()
    }

    /// Why it cannot train the model, if it cannot.
    pub fn refusal(&self, model: &Description) -> Option<String> {
        let reason = self.schedule.stages.iter().find_map(|(optimizer, _)| optimizer.supports(model).err())?;
        Some(format!("optimizer `{}`: {reason}", self.label))
    }

    fn new(variant: &Variant, plugins: &Plugins, catalogue: &Catalogue, identities: &mut Identities) -> Result<Self> {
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
        if variant.common.contains_key("epochs") && !variant.common.contains_key("max_steps") {
            columns
                .iter_mut()
                .filter(|(name, ..)| name == "optimizer_max_steps")
                .for_each(|(.., cell)| *cell = Cell::Null);
        }
        Ok(Self { label, schedule, recipe: identities.of("optimizer", &variant.whole())?.to_string(), columns })
    }
}
