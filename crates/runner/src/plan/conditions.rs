//! `only_with` and `[[exclude]]`, which rule combinations out by their settings.

use std::collections::BTreeSet;

use autoassoc_api::{Mistakes, Result, Settings, unknown};
use autoassoc_experiment::{Candidates, Design, ONLY_WITH};

use super::columns::SettingValue;

/// Refuses a condition that names none of the `settings`.
pub fn check(design: &Design, candidates: &Candidates, settings: &BTreeSet<&str>) -> Result<()> {
    let exclusions = design.exclusions.iter().map(|block| (block.origin(), block.settings()));
    let variants = candidates.models.iter().chain(&candidates.optimizers);
    let restrictions = variants.map(|variant| (variant.origin(ONLY_WITH), variant.conditions()));
    let mut mistakes = Mistakes::default();
    for (origin, conditions) in exclusions.chain(restrictions) {
        for key in conditions.keys().filter(|key| !settings.contains(key.as_str())) {
            mistakes.add(origin.error(unknown("setting", key, settings.iter().copied())));
        }
    }
    mistakes.finish()
}

/// Whether the settings of a dataset, a model and an optimizer have every condition's column, with such a value.
pub fn are_met(conditions: &Settings, settings: [&[SettingValue]; 3]) -> bool {
    conditions.iter().all(|(key, condition)| {
        settings.into_iter().flatten().any(|setting| setting.column.name == *key && setting.cell.meets(condition))
    })
}

/// Whether none of these settings goes against the conditions, so that those of other blocks could still meet them.
pub fn may_be_met(conditions: &Settings, settings: &[SettingValue]) -> bool {
    let agrees =
        |setting: &SettingValue| conditions.get(&setting.column.name).is_none_or(|one| setting.cell.meets(one));
    conditions.is_empty() || settings.iter().all(agrees)
}
