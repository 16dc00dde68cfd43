//! Configurations that go on from others: the heats of a race, and the steps that follow a network's training.

use std::collections::HashMap;
use std::sync::Arc;

use autoassoc_api::{Result, runs};
use autoassoc_core::{AFTER_TRAINING, Estimator};
use autoassoc_experiment::Heat;

use super::columns::{Block, Columns};
use super::configuration::{Configuration, Standing, Start};
use super::identity::Identities;
use super::models::{PlannedModel, PlannedOptimizer};

/// Turns an experiment's own configurations into all that its runs may have.
pub struct Lineages<'a, 'catalogue> {
    heats: &'a [Heat],
    columns: Columns<'catalogue>,
    identities: &'a mut Identities<'catalogue>,
    configurations: Vec<Configuration>,
    /// Their positions, by their digests.
    places: HashMap<u64, usize>,
    /// By the address of the whole one, so that configurations go on sharing them.
    shortened: HashMap<*const PlannedOptimizer, Vec<Arc<PlannedOptimizer>>>,
    plain_models: HashMap<*const PlannedModel, Arc<PlannedModel>>,
}

impl<'a, 'catalogue> Lineages<'a, 'catalogue> {
    pub fn new(heats: &'a [Heat], columns: Columns<'catalogue>, identities: &'a mut Identities<'catalogue>) -> Self {
        let (places, shortened, plain_models) = Default::default();
        Self { heats, columns, identities, configurations: vec![], places, shortened, plain_models }
    }

    /// The `declared` configurations, each raced one as it runs in every heat.
    pub fn expand(mut self, declared: &[Configuration]) -> Result<Vec<Configuration>> {
        // For the digest of a network's training, the configurations outside the race that share it.
        let mut sharing: HashMap<u64, Vec<usize>> = HashMap::new();
        for whole in declared {
            let (optimizers, plain) = (self.optimizers(&whole.optimizer), self.as_trained(whole)?);
            match plain {
                Some(plain) if optimizers.len() > 1 => self.add_heats(whole, &plain, &optimizers),
                plain => {
                    let place = self.add(whole.with_optimizer(&optimizers[0]));
                    self.configurations[place].standing = Standing::alone();
                    if let Some(plain) = plain {
                        sharing.entry(plain.digest).or_default().push(place);
                    }
                }
            }
        }
        for mut places in sharing.into_values() {
            places.sort_by_key(|&place| !self.configurations[place].model.is_as_trained());
            for &place in &places[1..] {
                self.configurations[place].standing.start = Start::WithNetworkOf(places[0]);
            }
        }
        Ok(self.configurations)
    }

    /// The `plain` network runs the heats, and what the `whole` configuration adds to it can follow any of them.
    fn add_heats(&mut self, whole: &Configuration, plain: &Configuration, optimizers: &[Arc<PlannedOptimizer>]) {
        let mut previous: Option<usize> = None;
        for optimizer in optimizers {
            let heat = self.add(plain.with_optimizer(optimizer));
            match previous.replace(heat) {
                None => self.configurations[heat].standing.is_entrant = true,
                Some(previous) => {
                    self.configurations[previous].standing.next_heat = Some(heat);
                    self.configurations[heat].standing.start = Start::After(previous);
                }
            }
            let candidate = self.add(whole.with_optimizer(optimizer));
            self.configurations[candidate].standing.is_candidate = true;
            if candidate != heat {
                self.configurations[candidate].standing.start = Start::WithNetworkOf(heat);
                self.configurations[heat].standing.refinements.push(candidate);
            }
        }
    }

    /// Its position, which it shares with any equal one.
    fn add(&mut self, configuration: Configuration) -> usize {
        *self.places.entry(configuration.digest).or_insert_with(|| {
            self.configurations.push(configuration);
            self.configurations.len() - 1
        })
    }

    /// The same without the steps that follow training; `None` for a closed form.
    fn as_trained(&mut self, whole: &Configuration) -> Result<Option<Configuration>> {
        if whole.model.is_as_trained() {
            return Ok(Some(whole.clone()));
        }
        let Some(model): Option<Estimator> = whole.model.as_trained() else { return Ok(None) };
        let address = Arc::as_ptr(&whole.model_settings);
        if !self.plain_models.contains_key(&address) {
            let mut variant = whole.model_settings.variant.clone();
            variant.common.retain(|key, _| !AFTER_TRAINING.contains(&key.as_str()));
            let planned = PlannedModel::new(&variant, &mut self.columns, self.identities)?;
            self.plain_models.insert(address, Arc::new(planned));
        }
        Ok(Some(whole.with_model(&self.plain_models[&address], Arc::new(model))))
    }

    /// An optimizer for each heat, with the steps that it adds. One that no heat would shorten stays as it is.
    fn optimizers(&mut self, whole: &Arc<PlannedOptimizer>) -> Vec<Arc<PlannedOptimizer>> {
        if self.heats.is_empty() {
            return vec![whole.clone()];
        }
        let shares = self.heats.iter().map(|heat| heat.share).chain([1.0]);
        let shorten = || {
            let (mut optimizers, mut reached) = (vec![], vec![]);
            for share in shares {
                let mut optimizer = PlannedOptimizer::clone(whole);
                let has_rest = optimizer.training.cut_to(reached.last().copied().unwrap_or(0.0)..share);
                let share = if has_rest { share } else { 1.0 };
                reached.push(share);
                if reached != [1.0] {
                    optimizer.recipe =
                        serde_json::json!({ "kind": "race", "shares": reached, "of": whole.recipe }).to_string();
                }
                optimizer.columns.push(self.columns.fixed(Block::Optimizer, runs::RACE_SHARE, share));
                optimizers.push(Arc::new(optimizer));
                if !has_rest {
                    break;
                }
            }
            optimizers
        };
        self.shortened.entry(Arc::as_ptr(whole)).or_insert_with(shorten).clone()
    }
}
