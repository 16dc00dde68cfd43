//! The networks that are ranked where there are anomalies to detect.

use autoassoc_api::Split;
use serde_json::{Value, json};

use crate::experiment::Block;

/// The models, and the optimizers with the model that each is for, on a dataset of that many `cells`.
pub fn blocks(split: &Split, bottlenecks: &[usize], cells: usize) -> (Vec<Block>, Vec<(Option<&'static str>, Block)>) {
    let is_large = cells > 50_000;
    // Decay is in proportion to the rows and to their mean square, as the cost is.
    let unit = split.train.rows() as f64 * split.train.input_rms().powi(2);
    let network = |name: &str, activation: &str, shares: &[f64]| {
        let decays: Vec<f64> = shares.iter().filter_map(|share| format!("{:.1e}", share * unit).parse().ok()).collect();
        let block = Block::new().set("name", name).set("bottleneck", bottlenecks).set("activation", activation);
        block.set("weight_decay", decays)
    };
    let width = (split.feature_names.len() / 2).clamp(12, 32).max(2 * bottlenecks[bottlenecks.len() - 1]);
    let deep = network("deep", "tanh", if is_large { &[0.0003, 0.01] } else { &[0.0001, 0.003, 0.03] });
    let models = vec![
        network("linear", "identity", &[0.0, 0.01, 0.1, 0.3]),
        network("shallow", "tanh", &[0.001, 0.03]),
        deep.set("bottleneck_activation", "identity").set("hidden", [width]),
    ];
    (models, vec![(None, Block::new().set("max_steps", if is_large { 200 } else { 300 }).set("patience", 60))])
}

/// The table `[select]`.
pub fn selection() -> Value {
    json!({ "metric": "validation_roc_auc", "by": ["linear"], "refit": false })
}
