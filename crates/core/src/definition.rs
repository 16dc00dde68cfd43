use std::ops::Add;
use std::sync::Arc;

use autoassoc_api::Description;
use burn::tensor::Tensor;

use crate::{Cost, ImageShape, Jet, Network, Pass, Penalty};

/// All that decides the objective.
pub(crate) struct Definition {
    pub network: Network,
    pub cost: Arc<dyn Cost>,
    pub penalties: Vec<Arc<dyn Penalty>>,
    pub description: Description,
    pub image: Option<ImageShape>,
}

impl Definition {
    /// The objective of some rows, which are that `share` of all, without weight decay or the module's own term.
    pub fn cost_and_penalties(&self, pass: &Pass, targets: &Tensor<2>, share: f64) -> Jet {
        let cost = self.cost.terms(pass, targets.clone().into()).sum();
        self.penalties.iter().map(|penalty| penalty.terms(pass, share).sum()).fold(cost, Add::add)
    }
}
