//! Training in other coordinates, while all that is recorded stays in the split's own.

use autoassoc_api::{Dense, Iterate, Result};
use autoassoc_core::Coordinates;
use autoassoc_optim::executor::{Observer, Position, Spent};

use super::evaluator::scaled;
use super::recorder::Recorder;

/// Stands between the optimizer and the recorder, and translates what passes between them.
pub struct Translator<'a, 'run> {
    pub coordinates: &'a dyn Coordinates,
    pub network: &'a Dense,
    pub recorder: &'a mut Recorder<'run>,
    /// The latest estimate as the recorder gave it, since that point is usually recorded next.
    pub latest: Option<Iterate>,
}

impl Observer for Translator<'_, '_> {
    fn record(&mut self, spent: Spent, at: &Iterate, last_layer_solved: bool) -> Result<()> {
        let params = self.coordinates.restore(self.network, &at.params);
        let at = match self.latest.take() {
            Some(latest) if latest.params == params => latest,
            _ => self.recorder.evaluator.estimate(params),
        };
        self.recorder.record(spent, &at, last_layer_solved)
    }

    fn estimate(&mut self, params: &[f64]) -> Option<Iterate> {
        let at = self.recorder.estimate(&self.coordinates.restore(self.network, params))?;
        self.latest = Some(at.clone());
        Some(Iterate { params: params.to_vec(), ..scaled(at, self.coordinates.cost_factor().recip()) })
    }

    fn spacing(&self) -> f64 {
        self.recorder.spacing()
    }

    fn validation_cost(&mut self, params: &[f64]) -> Option<f64> {
        self.recorder.validation_cost(&self.coordinates.restore(self.network, params))
    }

    fn progress(&mut self, position: Position) -> Result<()> {
        self.recorder.progress(Position { cost: position.cost * self.coordinates.cost_factor(), ..position })
    }
}
