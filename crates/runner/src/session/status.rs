//! How much of a plan a folder has, and why the rest is missing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use autoassoc_api::{Choice, Result};

use crate::Plan;
use crate::plan::CODE;
use crate::store::{Recipe, Store};
use crate::work::Job;

/// The part of a recipe that has changed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Change {
    Data,
    Numerics,
    Engine,
    Dataset,
    Model,
    Optimizer,
}

const CHANGES: [Change; 6] =
    [Change::Data, Change::Numerics, Change::Engine, Change::Dataset, Change::Model, Change::Optimizer];

impl Change {
    /// The recipe without this part.
    fn blank(self, recipe: &Recipe) -> (Self, Recipe) {
        let mut recipe = recipe.clone();
        match self {
            Self::Data => recipe.data.clear(),
            Self::Numerics => recipe.numerics = 0,
            Self::Engine => recipe.engine.clear(),
            Self::Dataset => recipe.dataset.clear(),
            Self::Model => recipe.model.clear(),
            Self::Optimizer => recipe.optimizer.clear(),
        }
        (self, recipe)
    }

    fn describe(self, old: &Recipe, new: &Recipe) -> String {
        let keys = |block: &str, old: &str, new: &str| {
            let settings = |text: &str| {
                serde_json::from_str::<Choice>(text).map(|choice| (choice.kind, choice.settings)).unwrap_or_default()
            };
            let ((old_kind, old), (new_kind, new)) = (settings(old), settings(new));
            let differing =
                old.keys().chain(new.keys()).map(String::as_str).filter(|key| old.get(*key) != new.get(*key));
            let keys: BTreeSet<&str> = if old_kind == new_kind { differing.collect() } else { ["kind"].into() };
            if keys.iter().eq([&CODE]) {
                return format!("the {block} is an outside plugin, and the program or its version changed");
            }
            format!("the {block}'s `{}` changed", keys.into_iter().collect::<Vec<_>>().join("`, `"))
        };
        match self {
            Self::Data => "the data changed".into(),
            Self::Numerics => "this version of autoassoc computes differently".into(),
            Self::Engine => "the engine changed".into(),
            Self::Dataset => keys("dataset", &old.dataset, &new.dataset),
            Self::Model => keys("model", &old.model, &new.model),
            Self::Optimizer => keys("optimizer", &old.optimizer, &new.optimizer),
        }
    }
}

/// How many of the plan's runs are in each state, such as `done`, `new` or `stale: the data changed`.
pub fn status(plan: &Plan, out: &Path) -> Result<BTreeMap<String, usize>> {
    let store = Store::read(out)?;
    let current: HashSet<&Recipe> = plan.configurations.iter().map(|configuration| &*configuration.recipe).collect();
    let stored: HashSet<&Recipe> = store.runs.values().map(|run| &*run.context.recipe).collect();
    let mut unused: Vec<&Recipe> = stored.difference(&current).copied().collect();
    unused.sort_by_key(crate::store::digest);
    let near: HashMap<_, _> =
        unused.into_iter().flat_map(|old| CHANGES.map(|change| (change.blank(old), old))).collect();
    let reason = |new: &Recipe| {
        let stale = CHANGES.into_iter().find_map(|change| Some(change.describe(near.get(&change.blank(new))?, new)));
        stale.filter(|_| !stored.contains(new)).map_or("new".to_owned(), |why| format!("stale: {why}"))
    };
    let reasons: Vec<String> = plan.configurations.iter().map(|configuration| reason(&configuration.recipe)).collect();

    let mut states = BTreeMap::from([("done".to_owned(), 0)]);
    for run in &plan.runs {
        let state = match Job::missing(plan, &store, run) {
            None => "done",
            Some(job) if !job.needs_training => "trained, with analyses to do",
            Some(_) if store.runs.contains_key(&run.id) => "failed, to be tried again",
            Some(_) => &reasons[run.configuration],
        };
        *states.entry(state.to_owned()).or_default() += 1;
    }
    Ok(states)
}
