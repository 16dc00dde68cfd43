use autoassoc_api::{Description, Result, TrainingData};

/// A plugin that gives a model its first parameters.
pub trait Initialiser: Send + Sync {
    /// The flat parameters. Any randomness comes from `seed`.
    fn initialise(&self, model: &Description, data: &TrainingData, seed: u64) -> Result<Vec<f64>>;

    /// Whether its parameters are a point that the experiment names, which is then left exactly as it is.
    fn is_given(&self) -> bool {
        false
    }

    /// Refuses, before any training, a model that it cannot initialise.
    fn check(&self, _model: &Description) -> Result<()> {
        Ok(())
    }

    /// Why it does not apply to such a model, if it does not. A sweep skips that model, where `check` would refuse it.
    fn supports(&self, _model: &Description) -> std::result::Result<(), String> {
        Ok(())
    }
}

autoassoc_api::family!(Initialiser, "initialiser");
