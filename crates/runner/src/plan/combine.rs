//! The combinations of datasets, models and optimizers that can be trained.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use autoassoc_api::{Gather, Mistakes, Result, Settings, random};
use autoassoc_core::Estimator;
use autoassoc_experiment::{Block, Candidates, Catalogue, Expansion, MOST_RUNS};
use rand::seq::SliceRandom;

use super::columns::{Columns, sort_key};
use super::conditions::{self, are_met, may_be_met};
use super::configuration::Configuration;
use super::datasets::{self, PlannedDataset};
use super::identity::Identities;
use super::limits::admit;
use super::models::{OptimizerChoice, PlannedModel, PlannedOptimizer};
use super::planner::Planner;

/// A sample is drawn from the list of all combinations up to this many, and from the axes beyond.
const MOST_LISTED: usize = 100_000;

/// An experiment's configurations, in an order that does not depend on the file's.
#[derive(Default)]
pub struct Combinations {
    pub datasets: Vec<PlannedDataset>,
    pub configurations: Vec<Configuration>,
    /// How many configurations each reason rules out.
    pub skipped: BTreeMap<String, usize>,
}

pub struct Combiner<'a, 'plugins, 'catalogue> {
    pub experiment: &'a Expansion,
    pub planner: &'a mut Planner<'plugins>,
    pub catalogue: &'catalogue Catalogue,
    pub identities: &'a mut Identities<'catalogue>,
}

/// The three factors of an experiment, each planned by itself.
struct Factors {
    datasets: Vec<PlannedDataset>,
    models: Vec<Arc<PlannedModel>>,
    optimizers: Vec<OptimizerChoice>,
    closed_form: OptimizerChoice,
    exclusions: Vec<Settings>,
}

/// For the positions of a dataset and a model among the [`Factors`], those of the optimizers that go with them.
type Pairs = BTreeMap<(usize, usize), Vec<usize>>;

impl Combiner<'_, '_, '_> {
    /// Every configuration, or the experiment's `sample` of them.
    pub fn configurations(mut self) -> Result<Combinations> {
        let Expansion { space, design, seeds, .. } = self.experiment;
        if let Some(size) = design.heading.sample.filter(|&size| (size as f64) < space.size()) {
            admit(self.experiment, size.saturating_mul(seeds.len()))?;
            return self.sample(size);
        }
        // The blocks first, so that one which is too large by itself is named.
        let candidates = space.whole()?;
        if !space.is_restricted() {
            admit(self.experiment, (space.size() as usize).saturating_mul(seeds.len()))?;
        }
        self.combine(&candidates)
    }

    fn sample(&mut self, size: usize) -> Result<Combinations> {
        let mut combinations = self.at_least(size)?;
        let mut is_drawn: Vec<bool> = (0..combinations.configurations.len()).map(|index| index < size).collect();
        is_drawn.shuffle(&mut random::stream(self.experiment.design.heading.sample_seed, "sample"));
        let all = std::mem::take(&mut combinations.configurations).into_iter().zip(is_drawn);
        combinations.configurations = all.filter(|(_, is_drawn)| *is_drawn).map(|(drawn, _)| drawn).collect();
        Ok(combinations)
    }

    /// All configurations if they can be listed, and otherwise that many or more, drawn at random.
    fn at_least(&mut self, size: usize) -> Result<Combinations> {
        let Expansion { space, design, .. } = self.experiment;
        let most = MOST_LISTED.max(4 * size);
        if space.size() <= most.min(MOST_RUNS) as f64 {
            return self.combine(&space.whole()?);
        }
        // Some draws are excluded, cannot be trained, or come twice.
        let mut draws = size;
        loop {
            let combinations = self.combine(&space.draw(draws, design.heading.sample_seed))?;
            if combinations.configurations.len() >= size || draws > most {
                return Ok(combinations);
            }
            draws *= 2;
        }
    }

    /// The candidates' combinations that are not excluded and can be trained, equal ones once.
    fn combine(&mut self, candidates: &Candidates) -> Result<Combinations> {
        let factors = self.factors(candidates)?;
        let pairs = match &candidates.drawn {
            Some(drawn) => drawn_pairs(drawn),
            None => self.all_pairs(&factors)?,
        };
        let (mut combinations, mut mistakes) = (Combinations::default(), Mistakes::default());
        let (mut built, mut seen) = (HashMap::new(), HashSet::new());
        for ((dataset, model), optimizers) in factors.in_order(pairs) {
            let (data, planned) = (&factors.datasets[dataset], &factors.models[model]);
            let built = built.entry((model, data.shape)).or_insert_with(|| {
                let variant = &planned.variant;
                let model = Estimator::new(&self.planner.plugins.parts, &variant.choice, &variant.common, data.shape);
                model.map(Arc::new).map_err(|error| variant.blame(error))
            });
            let usable = factors.usable(data, planned, built, &optimizers, &mut combinations.skipped);
            for (model, optimizer) in mistakes.check(usable).unwrap_or_default() {
                let selects = self.experiment.design.select.is_some();
                let configuration = Configuration::new((dataset, data), planned.clone(), model, optimizer, selects);
                if seen.insert(configuration.digest) {
                    combinations.configurations.push(configuration);
                }
            }
        }
        mistakes.finish().map(|()| Combinations { datasets: factors.datasets, ..combinations })
    }

    fn factors(&mut self, candidates: &Candidates) -> Result<Factors> {
        let (plugins, design) = (self.planner.plugins, &self.experiment.design);
        let (mut mistakes, mut declared) = (Mistakes::default(), Columns::new(self.catalogue));
        let datasets = datasets::load(&candidates.datasets, self.planner, &mut declared);
        let model = |variant| PlannedModel::new(variant, &mut declared, self.identities).map(Arc::new);
        let models = candidates.models.iter().map(model).gather();
        let optimizer =
            |variant| OptimizerChoice::new(variant, plugins, self.catalogue, &mut declared, self.identities);
        let optimizers = candidates.optimizers.iter().map(optimizer).gather();
        let factors = Factors {
            datasets: mistakes.check(datasets).unwrap_or_default(),
            models: mistakes.check(models).unwrap_or_default(),
            optimizers: mistakes.check(optimizers).unwrap_or_default(),
            closed_form: OptimizerChoice::closed_form(&mut declared),
            exclusions: design.exclusions.iter().map(Block::settings).collect(),
        };
        mistakes.finish()?;
        conditions::check(design, candidates, &factors.setting_names())?;
        Ok(factors)
    }

    /// Leaves out what the dataset alone rules out, so that blocks for different datasets do not multiply.
    fn all_pairs(&self, factors: &Factors) -> Result<Pairs> {
        let (mut pairs, mut count) = (Pairs::new(), 0);
        for (dataset, data) in factors.datasets.iter().enumerate() {
            let suits = |conditions: &Settings| may_be_met(conditions, &data.columns);
            let optimizers: Vec<usize> =
                (0..factors.optimizers.len()).filter(|&index| suits(&factors.optimizers[index].conditions)).collect();
            for model in (0..factors.models.len()).filter(|&index| suits(&factors.models[index].conditions)) {
                count += optimizers.len();
                admit(self.experiment, count)?;
                pairs.insert((dataset, model), optimizers.clone());
            }
        }
        Ok(pairs)
    }
}

fn drawn_pairs(drawn: &BTreeSet<[usize; 3]>) -> Pairs {
    let mut pairs = Pairs::new();
    for &[dataset, model, optimizer] in drawn {
        pairs.entry((dataset, model)).or_default().push(optimizer);
    }
    pairs
}

impl Factors {
    fn setting_names(&self) -> BTreeSet<&str> {
        let of_datasets = self.datasets.iter().flat_map(|dataset| &dataset.columns);
        let of_models = self.models.iter().flat_map(|model| &model.columns);
        let optimizers = self.optimizers.iter().flat_map(|choice| &choice.alternatives);
        let settings = of_datasets.chain(of_models).chain(optimizers.flat_map(|optimizer| &optimizer.columns));
        settings.map(|setting| setting.column.name.as_str()).collect()
    }

    /// The pairs in the order of their settings.
    fn in_order(&self, pairs: Pairs) -> Vec<((usize, usize), Vec<usize>)> {
        let dataset_keys: Vec<_> = self.datasets.iter().map(|dataset| sort_key(&dataset.columns)).collect();
        let model_keys: Vec<_> = self.models.iter().map(|model| sort_key(&model.columns)).collect();
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|&((dataset, model), _)| (&dataset_keys[dataset], &model_keys[model]));
        pairs
    }

    /// The `built` model with each of the `optimizers` that can train it. The others are counted as `skipped`.
    ///
    /// A model that could not be built is an error only if some combination wants it.
    fn usable(
        &self,
        dataset: &PlannedDataset,
        planned: &PlannedModel,
        built: &Result<Arc<Estimator>>,
        optimizers: &[usize],
        skipped: &mut BTreeMap<String, usize>,
    ) -> Result<Vec<(Arc<Estimator>, Arc<PlannedOptimizer>)>> {
        let choices = match built {
            Ok(model) if model.network().is_none() => vec![&self.closed_form],
            _ => optimizers.iter().map(|&index| &self.optimizers[index]).collect(),
        };
        let mut usable = vec![];
        for choice in choices {
            let optimizer = choice.best_for(built.as_ref().ok().map(|model| model.description()));
            let settings = [&dataset.columns[..], &planned.columns, &optimizer.columns];
            if !are_met(&planned.conditions, settings) || !are_met(&choice.conditions, settings) {
                continue;
            }
            if let Some(exclusion) = self.exclusions.iter().find(|exclusion| are_met(exclusion, settings)) {
                *skipped.entry(format!("excluded by {}", serde_json::json!(exclusion))).or_default() += 1;
                continue;
            }
            let model = built.clone()?;
            match model.unfit().map(str::to_owned).or_else(|| optimizer.refusal(model.description())) {
                Some(reason) => *skipped.entry(reason).or_default() += 1,
                None => usable.push((model, optimizer.clone())),
            }
        }
        usable.sort_by_cached_key(|(_, optimizer)| sort_key(&optimizer.columns));
        Ok(usable)
    }
}
