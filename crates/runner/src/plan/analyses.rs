use std::collections::BTreeMap;
use std::sync::Arc;

use autoassoc_api::{Analysis, Result};

use super::NUMERICS_VERSION;
use super::identity::Identities;
use crate::Plugins;
use crate::experiment::Variant;
use crate::plugins::AnalysisSettings;
use crate::store::digest;

pub struct PlannedAnalysis {
    pub kind: String,
    pub note_column: String,
    pub analysis: Arc<dyn Analysis>,
    /// The hash of all that decides its findings for given weights.
    pub key: u64,
    pub in_curves: bool,
    pub first_seed_only: bool,
}

/// The analyses: the default ones in their order, and then the others by name.
pub fn build(variants: &[Variant], plugins: &Plugins, identities: &mut Identities) -> Result<Vec<PlannedAnalysis>> {
    let mut planned = BTreeMap::new();
    for variant in variants {
        let analysis = plugins.analyses.build(&variant.choice).map_err(|error| variant.blame(error))?;
        let (AnalysisSettings { in_curves, every_seed }, kind) = (variant.common()?, variant.choice.kind.clone());
        let outputs: Vec<_> = analysis.outputs().iter().map(|output| output.name).collect();
        let identity = identities.of("analysis", &variant.choice).map_err(|error| variant.blame(error))?;
        let key = digest(&(NUMERICS_VERSION, identity.to_string(), in_curves, outputs));
        let place = plugins.default_analyses.iter().position(|default| *default == kind).unwrap_or(usize::MAX);
        let first_seed_only = analysis.is_illustration() && !every_seed;
        let entry = PlannedAnalysis {
            kind: kind.clone(),
            note_column: format!("{kind}_note"),
            analysis,
            key,
            in_curves,
            first_seed_only,
        };
        if planned.insert((place, kind.clone()), entry).is_some_and(|twin| twin.key != key) {
            return Err(variant.origin("kind").error(format!(
                "the analysis `{kind}` is given with two sets of settings; it is not an axis, so keep one"
            )));
        }
    }
    Ok(planned.into_values().collect())
}
