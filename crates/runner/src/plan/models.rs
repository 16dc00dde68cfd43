//! The models and optimizers of a plan.

use std::sync::Arc;

use autoassoc_api::{Cell, Choice, Description, Error, Result, Settings, runs};
use autoassoc_experiment::{Catalogue, Plugins, Stages, Variant};
use autoassoc_optim::executor::TrainingSettings;

use super::columns::{Block, Columns, SettingValue};
use super::identity::Identities;

/// The `optimizer` and the `engine` of a model that is fitted without either.
pub const CLOSED_FORM: &str = "closed_form";

pub struct PlannedModel {
    pub variant: Variant,
    /// Its block's `only_with`.
    pub conditions: Settings,
    pub recipe: String,
    pub columns: Vec<SettingValue>,
}

impl PlannedModel {
    pub fn new(variant: &Variant, declared: &mut Columns, identities: &mut Identities) -> Result<Self> {
        let mut whole = variant.whole();
        // Declared first, so that it is the same column for every kind, and the model fills it where it is no setting.
        let bottleneck = declared.fixed(Block::Model, runs::MODEL_BOTTLENECK, Cell::Null);
        let mut columns = vec![declared.fixed(Block::Model, runs::MODEL_KIND, whole.kind.as_str())];
        columns.extend(declared.of(Block::Model, &whole));
        if !columns.iter().any(|setting| Arc::ptr_eq(&setting.column, &bottleneck.column)) {
            columns.insert(1, bottleneck);
        }
        columns.push(declared.fixed(Block::Model, runs::MODEL_NAME, variant.name.as_deref()));
        // The recipe has the engine that is used, so naming the one that `auto` picks changes no run.
        whole.settings.shift_remove("engine");
        let recipe = identities.of("model", &whole).map_err(|error| variant.blame(error))?;
        Ok(Self { variant: variant.clone(), conditions: variant.conditions(), recipe: recipe.to_string(), columns })
    }
}

#[derive(Clone)]
pub struct PlannedOptimizer {
    /// Its value in the column `optimizer`.
    pub label: String,
    pub training: TrainingSettings,
    /// Its block's kind, and the settings that are not at their defaults.
    pub settings: Settings,
    pub recipe: String,
    pub columns: Vec<SettingValue>,
}

/// What one variant of an optimizer block may come to.
pub struct OptimizerChoice {
    /// In order of preference. `auto` has each of the default optimizers, and any other kind only itself.
    pub alternatives: Vec<Arc<PlannedOptimizer>>,
    /// Its block's `only_with`.
    pub conditions: Settings,
}

impl OptimizerChoice {
    pub fn new(
        variant: &Variant,
        plugins: &Plugins,
        catalogue: &Catalogue,
        declared: &mut Columns,
        identities: &mut Identities,
    ) -> Result<Self> {
        let kinds = if variant.choice.kind == "auto" {
            &plugins.default_optimizers[..]
        } else {
            std::slice::from_ref(&variant.choice.kind)
        };
        let planned = |kind: &String| {
            let mut variant = variant.clone();
            variant.choice.kind.clone_from(kind);
            PlannedOptimizer::new(&variant, plugins, catalogue, declared, identities)
                .map(Arc::new)
                .map_err(|error| variant.blame(error))
        };
        Ok(Self { alternatives: kinds.iter().map(planned).collect::<Result<_>>()?, conditions: variant.conditions() })
    }

    /// What stands for the optimizer of a model that needs none.
    pub fn closed_form(declared: &mut Columns) -> Self {
        let optimizer = PlannedOptimizer {
            label: CLOSED_FORM.into(),
            training: TrainingSettings { stages: vec![], monitoring: Default::default() },
            settings: Settings::new(),
            recipe: Choice::from(CLOSED_FORM).to_value().to_string(),
            columns: vec![declared.fixed(Block::Optimizer, runs::OPTIMIZER, CLOSED_FORM)],
        };
        Self { alternatives: vec![Arc::new(optimizer)], conditions: Settings::new() }
    }

    /// The first alternative that can train the model, or else the first of all.
    pub fn best_for(&self, model: Option<&Description>) -> &Arc<PlannedOptimizer> {
        let can_train =
            |optimizer: &&Arc<PlannedOptimizer>| model.is_none_or(|model| optimizer.refusal(model).is_none());
        self.alternatives.iter().find(can_train).unwrap_or(&self.alternatives[0])
    }
}

impl PlannedOptimizer {
    /// Why it cannot train the model, if it cannot.
    pub fn refusal(&self, model: &Description) -> Option<String> {
        let reason = self.training.stages.iter().find_map(|(optimizer, _)| optimizer.supports(model).err())?;
        Some(format!("optimizer `{}`: {reason}", self.label))
    }

    fn new(
        variant: &Variant,
        plugins: &Plugins,
        catalogue: &Catalogue,
        declared: &mut Columns,
        identities: &mut Identities,
    ) -> Result<Self> {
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
            let is_own = |key: &str| catalogue["stage"].kinds[&stage.kind].fields.iter().any(|field| field.name == key);
            let own = Choice {
                kind: stage.kind.clone(),
                settings: stage.settings.clone().into_iter().filter(|(key, _)| is_own(key)).collect(),
            };
            Ok((
                plugins.optimizers.build(&own)?,
                serde_json::from_value(stage.settings.clone().into()).map_err(Error::input)?,
            ))
        };
        let training = TrainingSettings {
            stages: stages.iter().map(stage).collect::<Result<_>>()?,
            monitoring: variant.common()?,
        };
        if stages.is_empty() {
            return Err(Error::setting("stages", "`stages` needs at least one optimizer"));
        }
        let label = stages.iter().map(|stage| stage.kind.as_str()).collect::<Vec<_>>().join("+");
        let mut columns = vec![
            declared.fixed(Block::Optimizer, runs::OPTIMIZER, label.as_str()),
            declared.fixed(Block::Optimizer, runs::OPTIMIZER_NAME, variant.name.as_deref()),
        ];
        columns.extend(declared.of(Block::Optimizer, &variant.whole()));
        if variant.choice.kind == "stages" {
            columns.retain(|setting| !setting.key().is_some_and(is_stopping));
        }
        if variant.common.contains_key("epochs") && !variant.common.contains_key("max_steps") {
            let limits = columns.iter_mut().filter(|setting| setting.key() == Some("max_steps"));
            limits.for_each(|setting| setting.cell = Cell::Null);
        }
        let recipe = identities.of("optimizer", &variant.whole())?.to_string();
        Ok(Self { label, training, settings: variant.whole().to_block(), recipe, columns })
    }
}
