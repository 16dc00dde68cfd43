//! The shortened configurations that a race's heats run.

use std::collections::HashMap;
use std::sync::Arc;

use autoassoc_api::runs;
use autoassoc_experiment::Heat;

use super::columns::{Block, Columns};
use super::configuration::{Configuration, Standing};
use super::models::PlannedOptimizer;
use super::run::Recipe;

/// Each of the `whole` configurations as it runs in each heat, and then with all of its steps.
pub fn with_heats(whole: Vec<Configuration>, heats: &[Heat], columns: &mut Columns) -> Vec<Configuration> {
    if heats.is_empty() {
        return whole;
    }
    // By the whole optimizer's address and the heat, so that configurations go on sharing them.
    let mut shortened = HashMap::new();
    let mut configurations = vec![];
    for configuration in &whole {
        let first = configurations.len();
        for (index, share) in heats.iter().map(|heat| heat.share).chain([1.0]).enumerate() {
            let optimizer = shortened
                .entry((Arc::as_ptr(&configuration.optimizer), index))
                .or_insert_with(|| Arc::new(shorten(&configuration.optimizer, share, columns)))
                .clone();
            let is_whole = optimizer.recipe == configuration.optimizer.recipe;
            let recipe =
                Arc::new(Recipe { optimizer: optimizer.recipe.clone(), ..Recipe::clone(&configuration.recipe) });
            let standing = Standing { is_entrant: configurations.len() == first, goes_on: !is_whole };
            let digest = recipe.digest();
            configurations.push(Configuration { optimizer, recipe, digest, standing, ..configuration.clone() });
            if is_whole {
                break;
            }
        }
    }
    configurations
}

/// The optimizer with a share of its steps. One that this would not shorten stays whole, and keeps its runs' ids.
fn shorten(whole: &PlannedOptimizer, share: f64, columns: &mut Columns) -> PlannedOptimizer {
    let mut optimizer = whole.clone();
    let is_shorter = optimizer.training.shorten(share);
    if is_shorter {
        optimizer.recipe = serde_json::json!({ "kind": "race", "share": share, "of": whole.recipe }).to_string();
    }
    optimizer.columns.push(columns.fixed(Block::Optimizer, runs::RACE_SHARE, if is_shorter { share } else { 1.0 }));
    optimizer
}
