//! Every plugin that a program knows, and the settings that each takes.

use std::collections::BTreeMap;

use autoassoc_api::{Analysis, Choice, Family, Optimizer, Registry, Revision, Source, Study, schema_of};
use autoassoc_core::{ModelParts, ModelSettings};
use autoassoc_data::DataSettings;
use autoassoc_figure::Figure;
use autoassoc_optim::executor::{Monitoring, Stopping};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::field::{Field, one_line};

/// The registries, and the choices that an experiment may leave open.
#[derive(Default)]
pub struct Plugins {
    /// Kinds of dataset.
    pub datasets: Registry<dyn Source>,
    /// Kinds of model, activations, costs, penalties and initialisers.
    pub parts: ModelParts,
    /// What `[[optimizer]]` and its `stages` may name.
    pub optimizers: Registry<dyn Optimizer>,
    /// What `[[analysis]]` may name. Each measures one run.
    pub analyses: Registry<dyn Analysis>,
    /// What `[[study]]` may name. Each looks at all of the finished runs.
    pub studies: Registry<dyn Study>,
    /// What the report draws.
    pub figures: Registry<dyn Figure>,
    /// The kind of a model that names none.
    pub default_model: String,
    /// Where no optimizer is named, the first of these that supports a model trains it.
    pub default_optimizers: Vec<String>,
    /// What runs where the experiment has no `analysis`.
    pub default_analyses: Vec<String>,
    /// The analyses that are added to every experiment that holds rows out.
    pub held_out_analyses: Vec<String>,
    /// The studies that every experiment ends with, in this order. They need nothing but its tables.
    pub standing_studies: Vec<String>,
}

/// `varpro` for an untied network with a linear output on at most 2,048 units and the squared cost, else `lbfgs`.
#[derive(JsonSchema)]
pub(crate) struct Auto {}

/// Several optimizers within one run, each going on from where the last stopped.
#[derive(Deserialize, JsonSchema)]
pub struct Stages {
    /// The optimizers in order, each a table with its `kind`, `max_steps`, `tolerance` and own settings.
    #[schemars(extend("x-plugin" = "stage"))]
    pub stages: Vec<Choice>,
}

/// The settings that every analysis has.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnalysisSettings {
    /// Also measures each recorded step, into `curves` and the analysis's `_curves` tables.
    pub in_curves: bool,
    /// Makes a picture's data for every seed, and not for the first alone.
    pub every_seed: bool,
}

/// One plugin, as its settings struct describes it.
pub struct KindSchema {
    /// The struct's doc comment, on one line.
    pub description: String,
    /// What it alone takes.
    pub fields: Vec<Field>,
}

impl KindSchema {
    fn of(schema: &serde_json::Value) -> Self {
        Self { description: one_line(&schema["description"]), fields: Field::of_struct(schema) }
    }
}

/// The settings of one family of plugins.
pub struct FamilySchema {
    /// What every kind takes.
    pub common: Vec<Field>,
    /// Each kind, by its name.
    pub kinds: BTreeMap<String, KindSchema>,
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
            let kinds = registry.schemas().map(|(name, schema)| (name.to_owned(), KindSchema::of(schema)));
            let common = common.iter().flat_map(Field::of_struct).collect();
            let revisions = registry.revisions().map(|(name, revision)| (name.to_owned(), revision.clone())).collect();
            (T::NAME, FamilySchema { common, kinds: kinds.collect(), revisions, default_kind: None })
        }
        let (name, mut models) = family(&self.parts.models, &[schema_of::<ModelSettings>()]);
        models.default_kind = Some(self.default_model.clone());
        let (_, mut optimizers) = family(&self.optimizers, &[schema_of::<Stopping>(), schema_of::<Monitoring>()]);
        optimizers.kinds.insert("auto".into(), KindSchema::of(&schema_of::<Auto>()));
        optimizers.kinds.insert("stages".into(), KindSchema::of(&schema_of::<Stages>()));
        optimizers.default_kind = Some("auto".into());
        Catalogue::from([
            family(&self.datasets, &[schema_of::<DataSettings>()]),
            (name, models),
            family(&self.parts.activations, &[]),
            family(&self.parts.costs, &[]),
            family(&self.parts.penalties, &[]),
            family(&self.parts.initialisers, &[]),
            family(&self.parts.refinements, &[]),
            ("optimizer", optimizers),
            ("stage", family(&self.optimizers, &[schema_of::<Stopping>()]).1),
            family(&self.analyses, &[schema_of::<AnalysisSettings>()]),
            family(&self.studies, &[]),
            family(&self.figures, &[]),
        ])
    }
}
