//! The combinations of datasets, models and optimizers that can be trained.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use autoassoc_api::{Gather, Mistakes, Model, Result, Settings, random, unknown};
use rand::seq::SliceRandom;

use super::columns::{Columns, SettingValue};
use super::datasets::PlannedDataset;
use super::identity::Identities;
use super::limits::admit;
use super::models::{PlannedModel, PlannedOptimizer, build_model};
use super::{columns, datasets};
use crate::experiment::{Candidates, Variant};
use crate::plan::configuration::Standing;
use crate::plan::{Configuration, Recipe};
use crate::{Catalogue, Experiment, NUMERICS_VERSION, ONLY_WITH, Plugins};

/// A sample is drawn from the list of all combinations up to this many, and from the axes beyond.
const MOST_LISTED: f64 = 100_000.0;

/// An experiment's configurations, in an order that does not depend on the file's.
#[derive(Default)]
pub struct Combinations {
    pub datasets: Vec<PlannedDataset>,
    pub configurations: Vec<Configuration>,
    /// How many configurations each reason rules out.
    pub skipped: BTreeMap<String, usize>,
}

pub struct Combiner<'a> {
    pub experiment: &'a Experiment,
    pub plugins: &'a Plugins,
    pub catalogue: &'a Catalogue,
}

impl Combiner<'_> {
    /// Every configuration, or the experiment's `sample` of them.
    pub fn configurations(&self, identities: &mut Identities) -> Result<Combinations> {
        let Experiment { space, heading, seeds, .. } = self.experiment;
        let size = space.size();
        let Some(sample) = heading.sample.filter(|&sample| (sample as f64) < size) else {
            // The blocks first, so that one which is too large by itself is named.
            let candidates = space.whole()?;
            if !space.is_restricted() {
                admit(self.experiment, (size as usize).saturating_mul(seeds.len()))?;
            }
            return self.combine(&candidates, identities);
        };
        admit(self.experiment, sample.saturating_mul(seeds.len()))?;
        let mut combinations;
        if size <= MOST_LISTED.max(sample as f64 * 4.0).min(crate::experiment::MOST_RUNS as f64) {
            combinations = self.combine(&space.whole()?, identities)?;
        } else {
            // Some draws are excluded, cannot be trained, or come twice.
            let mut count = sample;
            loop {
                combinations = self.combine(&space.draw(count, heading.sample_seed), identities)?;
                if combinations.configurations.len() >= sample || count as f64 > MOST_LISTED.max(sample as f64 * 4.0) {
                    break;
                }
                count *= 2;
            }
        }
        let mut is_drawn: Vec<bool> = (0..combinations.configurations.len()).map(|index| index < sample).collect();
        is_drawn.shuffle(&mut random::stream(heading.sample_seed, "sample"));
        let mut is_drawn = is_drawn.into_iter();
        combinations.configurations.retain(|_| is_drawn.next().unwrap_or(false));
        Ok(combinations)
    }

    /// The candidates' combinations that are not excluded and can be trained, equal ones once.
    fn combine(&self, candidates: &Candidates, identities: &mut Identities) -> Result<Combinations> {
        let Self { plugins, catalogue, .. } = self;
        let mut mistakes = Mistakes::default();
        let mut declared = Columns::new(catalogue);
        let datasets = datasets::load(&candidates.datasets, self.experiment, plugins, &mut declared);
        let datasets = mistakes.check(datasets).unwrap_or_default();
        let model = |variant| PlannedModel::new(variant, &mut declared, identities).map(Arc::new);
        let models = mistakes.check(candidates.models.iter().map(model).gather()).unwrap_or_default();
        let optimizer = |variant| PlannedOptimizer::candidates(variant, plugins, catalogue, &mut declared, identities);
        let optimizers = candidates.optimizers.iter().map(optimizer);
        let optimizers = mistakes.check(optimizers.gather()).unwrap_or_default();
        mistakes.finish()?;

        let columns = datasets.iter().map(|dataset| &dataset.columns).chain(models.iter().map(|model| &model.columns));
        let columns = columns.chain(optimizers.iter().flatten().map(|optimizer| &optimizer.columns));
        self.check_conditions(candidates, columns.flatten().map(|setting| setting.column.name.as_str()).collect())?;
        let [of_models, of_optimizers] = [&candidates.models, &candidates.optimizers]
            .map(|variants| variants.iter().map(Variant::conditions).collect::<Vec<_>>());

        let mut pairs: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
        match &candidates.drawn {
            Some(drawn) => {
                drawn.iter().for_each(|&[dataset, model, optimizer]| {
                    pairs.entry((dataset, model)).or_default().push(optimizer)
                });
            }
            None => {
                let mut count = 0;
                let every =
                    (0..datasets.len()).flat_map(|dataset| (0..models.len()).map(move |model| (dataset, model)));
                for (dataset, model) in
                    every.filter(|&(dataset, model)| allows(&of_models[model], &datasets[dataset].columns))
                {
                    let is_allowed = |&optimizer: &usize| allows(&of_optimizers[optimizer], &datasets[dataset].columns);
                    let wanted: Vec<usize> = (0..optimizers.len()).filter(is_allowed).collect();
                    count += wanted.len();
                    admit(self.experiment, count)?;
                    pairs.insert((dataset, model), wanted);
                }
            }
        }
        let dataset_keys: Vec<_> = datasets.iter().map(|dataset| columns::sort_key(&dataset.columns)).collect();
        let model_keys: Vec<_> = models.iter().map(|model| columns::sort_key(&model.columns)).collect();
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|&((dataset, model), _)| (&dataset_keys[dataset], &model_keys[model]));

        let (mut combinations, mut mistakes) = (Combinations::default(), Mistakes::default());
        let (mut built, mut seen) = (HashMap::new(), HashSet::new());
        for ((index, position), wanted) in pairs {
            let (dataset, settings) = (&datasets[index], &models[position]);
            let variant = &settings.variant;
            let model = built.entry((position, dataset.shape)).or_insert_with(|| {
                let model = build_model(plugins, &variant.choice, &variant.common, dataset.shape);
                model.map(Arc::new).map_err(|error| variant.blame(error))
            });
            let mut chosen = vec![];
            for (candidates, conditions) in wanted.into_iter().map(|index| (&optimizers[index], &of_optimizers[index]))
            {
                let refusal = |optimizer: &PlannedOptimizer| optimizer.refusal(model.as_ref().ok()?.description());
                let optimizer =
                    candidates.iter().find(|candidate| refusal(candidate).is_none()).unwrap_or(&candidates[0]);
                let columns = [&dataset.columns[..], &settings.columns, &optimizer.columns];
                if !of_models[position].iter().chain(conditions).all(|condition| holds(condition, columns)) {
                    continue;
                }
                if let Some(reason) = self.exclusion(columns) {
                    *combinations.skipped.entry(reason).or_default() += 1;
                    continue;
                }
                let Some(model) = mistakes.check(model.clone()) else { break };
                match model.unfit().map(str::to_owned).or_else(|| refusal(optimizer)) {
                    Some(reason) => *combinations.skipped.entry(reason).or_default() += 1,
                    None => chosen.push((optimizer.clone(), model)),
                }
            }
            chosen.sort_by_cached_key(|(optimizer, _)| columns::sort_key(&optimizer.columns));
            for (optimizer, model) in chosen {
                let recipe = Arc::new(Recipe {
                    numerics: NUMERICS_VERSION,
                    data: dataset.key.clone(),
                    dataset: dataset.recipe.clone(),
                    model: settings.recipe.clone(),
                    optimizer: optimizer.recipe.clone(),
                    engine: format!("{:?}", model.engine()).to_lowercase(),
                });
                let digest = recipe.digest();
                if seen.insert(digest) {
                    combinations.configurations.push(Configuration {
                        dataset: index,
                        model_settings: settings.clone(),
                        standing: Standing::ALONE,
                        is_validated: self.experiment.select.is_some()
                            || optimizer.training.monitoring.patience.is_some(),
                        model,
                        optimizer,
                        recipe,
                        digest,
                    });
                }
            }
        }
        mistakes.finish().map(|()| Combinations { datasets, ..combinations })
    }

    /// Refuses an `[[exclude]]` or an `only_with` that names none of the `settings`.
    fn check_conditions(&self, candidates: &Candidates, settings: BTreeSet<&str>) -> Result<()> {
        let mut mistakes = Mistakes::default();
        let variants = candidates.models.iter().chain(&candidates.optimizers);
        let restrictions = variants.map(|variant| (variant.origin(ONLY_WITH).clone(), variant.conditions()));
        for (origin, conditions) in self.experiment.exclusions.iter().cloned().chain(restrictions) {
            for key in conditions.keys().filter(|key| !settings.contains(key.as_str())) {
                mistakes.add(origin.error(unknown("setting", key, settings.iter().copied())));
            }
        }
        mistakes.finish()
    }

    /// The first `[[exclude]]` block that matches these settings, in words.
    fn exclusion(&self, settings: [&[SettingValue]; 3]) -> Option<String> {
        let is_met = |conditions: &Settings| conditions.iter().all(|condition| holds(condition, settings));
        let (_, conditions) = self.experiment.exclusions.iter().find(|(_, conditions)| is_met(conditions))?;
        Some(format!("excluded by {}", serde_json::Value::from(conditions.clone())))
    }
}

/// Whether the settings have the condition's column, with such a value.
fn holds((key, condition): (&String, &serde_json::Value), settings: [&[SettingValue]; 3]) -> bool {
    settings.into_iter().flatten().any(|setting| setting.column.name == *key && setting.cell.meets(condition))
}

/// Whether none of these settings goes against the conditions.
fn allows(conditions: &Settings, settings: &[SettingValue]) -> bool {
    let is_met =
        |setting: &SettingValue| conditions.get(&setting.column.name).is_none_or(|one| setting.cell.meets(one));
    conditions.is_empty() || settings.iter().all(is_met)
}
