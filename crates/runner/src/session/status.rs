//! How much of a plan a folder has, and why the rest is missing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use autoassoc_api::{Choice, Result};

use super::job::Job;
use crate::Plan;
use crate::plan::CODE;
use crate::plan::Recipe;
use crate::store::Store;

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

/// How far a folder has come with one run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunState {
    /// Trained and analysed.
    Done,
    /// It failed, and is tried again.
    Failed,
    /// Nothing like it is stored.
    New,
    /// It is stored as it was before this change.
    Stale(String),
    /// Some of its analyses are missing.
    Unanalysed,
}

impl std::fmt::Display for RunState {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Done => out.write_str("done"),
            Self::Failed => out.write_str("failed, to be tried again"),
            Self::New => out.write_str("new"),
            Self::Stale(change) => write!(out, "stale: {change}"),
            Self::Unanalysed => out.write_str("trained, with analyses to do"),
        }
    }
}

/// How many of the plan's runs are in each state.
pub fn status(plan: &Plan, out: &Path) -> Result<BTreeMap<RunState, usize>> {
    let store = Store::read(out)?;
    let current: HashSet<&Recipe> = plan.configurations.iter().map(|configuration| &*configuration.recipe).collect();
    let stored: HashSet<_> = store.runs.values().map(|run| &run.context.recipe).collect();
    let stored: HashSet<Recipe> = stored.into_iter().map(|recipe| recipe.clone().into()).collect();
    let mut unused: Vec<&Recipe> = stored.iter().filter(|recipe| !current.contains(recipe)).collect();
    unused.sort_by_key(|recipe| recipe.digest());
    let near: HashMap<_, _> =
        unused.into_iter().flat_map(|old| CHANGES.map(|change| (change.blank(old), old))).collect();
    let reason = |new: &Recipe| {
        let stale = CHANGES.into_iter().find_map(|change| Some(change.describe(near.get(&change.blank(new))?, new)));
        stale.filter(|_| !stored.contains(new)).map_or(RunState::New, RunState::Stale)
    };
    let reasons: Vec<RunState> =
        plan.configurations.iter().map(|configuration| reason(&configuration.recipe)).collect();

    let mut states = BTreeMap::from([(RunState::Done, 0)]);
    for run in &plan.runs {
        let state = match Job::missing(plan, &store, run) {
            None => RunState::Done,
            Some(job) if !job.needs_training => RunState::Unanalysed,
            Some(_) if store.runs.contains_key(&run.id) => RunState::Failed,
            Some(_) => reasons[run.configuration].clone(),
        };
        *states.entry(state).or_default() += 1;
    }
    Ok(states)
}
