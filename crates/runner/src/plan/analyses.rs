//! The analyses and the studies of a plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use autoassoc_api::{Analysis, Error, Findings, Gather, Result, Study};
use autoassoc_experiment::{AnalysisSettings, Expansion, Origin, Plugins, Variant};

use super::identity::Identities;
use super::run::{NUMERICS_VERSION, digest};

pub struct PlannedAnalysis {
    pub kind: String,
    pub note_column: String,
    pub analysis: Arc<dyn Analysis>,
    /// The hash of all that decides its findings for given weights.
    pub key: u64,
    pub in_curves: bool,
    pub first_seed_only: bool,
    pub selected_only: bool,
    pub origin: Origin,
}

pub struct PlannedStudy {
    pub kind: String,
    pub study: Arc<dyn Study>,
    pub origin: Origin,
}

/// The experiment's own `variants`, and at their defaults those of the `implied` kinds that are not among them.
fn with_implied(experiment: &Expansion, family: &str, variants: &[Variant], implied: &[String]) -> Vec<Variant> {
    let missing = implied.iter().filter(|kind| variants.iter().all(|variant| variant.choice.kind != **kind));
    variants
        .iter()
        .cloned()
        .chain(missing.map(|kind| Variant::implied(kind, experiment.design.origin(family))))
        .collect()
}

/// The analyses: the default ones in their order, and then the others by name.
pub fn analyses(
    experiment: &Expansion,
    plugins: &Plugins,
    holds_out: bool,
    studies: &[PlannedStudy],
    identities: &mut Identities,
) -> Result<Vec<PlannedAnalysis>> {
    let mut implied = if holds_out { plugins.held_out_analyses.clone() } else { vec![] };
    implied.extend(studies.iter().flat_map(|planned| planned.study.implied_analyses()).map(|kind| kind.to_string()));
    let mut planned = BTreeMap::new();
    for variant in with_implied(experiment, "analysis", &experiment.analyses, &implied) {
        let analysis = plugins.analyses.build(&variant.choice).map_err(|error| variant.blame(error))?;
        let AnalysisSettings { in_curves, every_seed } = variant.common()?;
        let kind = &variant.choice.kind;
        let outputs: Vec<_> = analysis.outputs().iter().map(|output| output.name).collect();
        let identity = identities.of("analysis", &variant.choice).map_err(|error| variant.blame(error))?;
        let key =
            digest(&(NUMERICS_VERSION, identity.to_string(), in_curves, outputs, experiment.design.select.is_some()));
        let place = plugins.default_analyses.iter().position(|default| default == kind).unwrap_or(usize::MAX);
        let entry = PlannedAnalysis {
            kind: kind.clone(),
            note_column: Findings::note_column(kind),
            first_seed_only: analysis.is_illustration() && !every_seed,
            selected_only: analysis.is_for_selected_runs() && experiment.design.select.is_some() && !in_curves,
            origin: variant.origin("kind").clone(),
            analysis,
            key,
            in_curves,
        };
        if planned.insert((place, kind.clone()), entry).is_some_and(|twin| twin.key != key) {
            return Err(given_twice("analysis", &variant));
        }
    }
    Ok(planned.into_values().collect())
}

/// The studies by name, and then the standing ones in their order.
pub fn studies(experiment: &Expansion, plugins: &Plugins) -> Result<Vec<PlannedStudy>> {
    let mut variants = with_implied(experiment, "study", &experiment.studies, &plugins.standing_studies);
    let place = |variant: &Variant| plugins.standing_studies.iter().position(|kind| *kind == variant.choice.kind);
    variants.sort_by_key(|variant| (place(variant), variant.choice.kind.clone()));
    variants.dedup_by(|first, second| first.choice == second.choice);
    if let Some(twins) = variants.windows(2).find(|pair| pair[0].choice.kind == pair[1].choice.kind) {
        return Err(given_twice("study", &twins[1]));
    }
    let planned = |variant: &Variant| {
        let study = plugins.studies.build(&variant.choice).map_err(|error| variant.blame(error))?;
        Ok(PlannedStudy { kind: variant.choice.kind.clone(), study, origin: variant.origin("kind").clone() })
    };
    variants.iter().map(planned).gather()
}

fn given_twice(family: &str, variant: &Variant) -> Error {
    let cause = format!("the {family} `{}` is given with two sets of settings", variant.choice.kind);
    variant.origin("kind").error(format!("{cause}; it is not an axis, so keep one"))
}
