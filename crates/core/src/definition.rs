use std::sync::Arc;

use autoassoc_api::Description;

use crate::{Cost, ImageShape, Network, Penalty};

/// All that decides the objective.
pub(crate) struct Definition {
    pub network: Network,
    pub cost: Arc<dyn Cost>,
    pub penalties: Vec<Arc<dyn Penalty>>,
    pub description: Description,
    pub image: Option<ImageShape>,
}
