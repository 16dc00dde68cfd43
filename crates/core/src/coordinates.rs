//! A change of coordinates around training.

use std::sync::Arc;

use autoassoc_api::{Dense, TrainingData};

/// Other coordinates for the training rows, which a network's first and last layers can absorb afterwards.
///
/// The optimizer sees only these. Everything that is recorded or stored is for the original rows.
pub trait Coordinates: Send + Sync {
    /// The rows that are trained on.
    fn rows(&self) -> &Arc<TrainingData>;

    /// A cost on the original rows over the same cost on these.
    fn cost_factor(&self) -> f64;

    /// The parameters that do on the original rows what `params` do on these.
    fn restore(&self, network: &Dense, params: &[f64]) -> Vec<f64>;

    /// The inverse of [`restore`](Self::restore).
    fn enter(&self, network: &Dense, params: &[f64]) -> Vec<f64>;
}
