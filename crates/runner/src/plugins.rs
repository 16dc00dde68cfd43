//! Every plugin that a program knows, and the settings that each takes.

use std::collections::BTreeMap;

use autoassoc_api::{Analysis, Choice, Family, Optimizer, Registry, Revision, Source, Study, schema_of};
use autoassoc_core::{ModelParts, ModelSettings};
use autoassoc_data::DataSettings;
use autoassoc_optim::executor::{Stopping, Watching};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::experiment::Field;

/// The registries, and the choices that an experiment may leave open.
#[derive(Default)]
pub struct Plugins {
    /// Kinds of dataset.
    pub datasets: Registry<dyn Source>,
    /// Kinds of model, activations, costs, penalties and initialisers.
    pub parts: ModelParts,
    /// Optimizers.
    pub optimizers: Registry<dyn Optimizer>,
    /// Analyses.
    pub analyses: Registry<dyn Analysis>,
    /// Studies.
    pub studies: Registry<dyn Study>,
    /// The kind of a model that names none.
    pub default_model: String,
    /// Where no optimizer is named, the first of these that supports a model trains it.
    pub default_optimizers: Vec<String>,
    /// What runs where the experiment has no `analysis`.
    pub default_analyses: Vec<String>,
}

/// The optimizer that is best suited to each model.
#[derive(JsonSchema)]
pub(crate) struct Auto {}

/// Several optimizers within one run, each going on from where the last stopped.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Stages {
    /// The optimizers in order, each a table with its `kind`, `max_steps`, `tolerance` and own settings.
    #[schemars(extend("x-plugin" = "stage"))]
    pub stages: Vec<Choice>,
}

/// The settings that every analysis has.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct AnalysisSettings {
    /// Also measures each recorded step, into `curves` and the analysis's `_curves` tables.
    pub in_curves: bool,
    /// Makes a picture's data for every seed, and not for the first alone.
    pub every_seed: bool,
}

/// The settings of one family of plugins.
pub struct FamilySchema {
    /// What every kind takes.
    pub common: Vec<Field>,
    /// Each kind's description, and what it alone takes.
    pub kinds: BTreeMap<String, (String, Vec<Field>)>,
    /// What stands for each kind's code in the keys of stored results.
    pub revisions: BTreeMap<String, Revision>,
    /// The kind of a block that names none.
    pub default_kind: Option<String>,
}

/// Every family's settings, by the family's name.
pub type Catalogue = BTreeMap<&'static str, FamilySchema>;

impl Plugins {
    /// The settings of every plugin, which drive validation, `plugins` and `schema` alike.
    pub fn catalogue(&self) -> Catalogue {
        fn family<T: Family + ?Sized>(
            registry: &Registry<T>,
            common: &[serde_json::Value],
        ) -> (&'static str, FamilySchema) {
            let kinds = registry.schemas().map(|(name, schema)| (name.to_owned(), Field::of_struct(schema)));
            let common = common.iter().flat_map(|schema| Field::of_struct(schema).1).collect();
            let revisions = registry.revisions().map(|(name, revision)| (name.to_owned(), revision.clone())).collect();
            (T::NAME, FamilySchema { common, kinds: kinds.collect(), revisions, default_kind: None })
        }
        let (name, mut models) = family(&self.parts.models, &[schema_of::<ModelSettings>()]);
        models.default_kind = Some(self.default_model.clone());
        let (_, mut optimizers) = family(&self.optimizers, &[schema_of::<Stopping>(), schema_of::<Watching>()]);
        optimizers.kinds.insert("auto".into(), Field::of_struct(&schema_of::<Auto>()));
        optimizers.kinds.insert("stages".into(), Field::of_struct(&schema_of::<Stages>()));
        optimizers.default_kind = Some("auto".into());
        Catalogue::from([
            family(&self.datasets, &[schema_of::<DataSettings>()]),
            (name, models),
            family(&self.parts.activations, &[]),
            family(&self.parts.costs, &[]),
            family(&self.parts.penalties, &[]),
            family(&self.parts.initialisers, &[]),
            ("optimizer", optimizers),
            ("stage", family(&self.optimizers, &[schema_of::<Stopping>()]).1),
            family(&self.analyses, &[schema_of::<AnalysisSettings>()]),
            family(&self.studies, &[]),
        ])
    }
}
