//! Refusing, before any training, data that a configuration cannot be trained on.

use std::collections::HashSet;
use std::ops::Range;

use autoassoc_api::{Cell, Result, Split};
use autoassoc_experiment::Expansion;

use crate::plan::{Configuration, PlannedAnalysis, PlannedDataset, Run, Splits};

/// Adam squares gradients, which are of the size of the data's energy.
const F32_ENERGIES: Range<f64> = 1e-10..1e16;

/// Holds each run against its data, and looks at no split twice for one purpose.
pub fn check(
    experiment: &Expansion,
    datasets: &[PlannedDataset],
    configurations: &[Configuration],
    analyses: &[PlannedAnalysis],
    runs: &[Run],
    splits: &Splits,
) -> Result<()> {
    let mut checked_configurations = HashSet::new();
    let mut made_splits = HashSet::new();
    let mut validated_datasets = HashSet::new();
    let mut reached_bounds = HashSet::new();
    for run in runs {
        let configuration = &configurations[run.configuration];
        let dataset = &datasets[configuration.dataset];
        let split = || splits.get(datasets, configuration.dataset, &run.part);
        if run.seed == experiment.seeds[0]
            && made_splits.insert((configuration.dataset, &run.part, configuration.is_validated))
        {
            let split = split()?;
            for planned in analyses {
                planned
                    .analysis
                    .check(&split, configuration.is_validated)
                    .map_err(|error| error.within(&planned.origin))?;
            }
        }
        if checked_configurations.insert(run.configuration) {
            let needs_validation = check_selection(experiment, configuration)?;
            if let Some(what) = needs_validation.filter(|_| validated_datasets.insert(configuration.dataset))
                && !dataset.splitter.has_validation()
            {
                let fix = format!("{what} needs validation rows; set `validation_fraction` or `folds`");
                return Err(dataset.variant.origin("kind").error(fix));
            }
            if !configuration.model.is_exact() && !fits_f32(configuration, &*split()?) {
                let label = &dataset.label;
                let fix = format!("the scaled values of `{label}` are too large or too small for f32; change `scale`");
                return Err(configuration.model_settings.variant.origin("precision").error(fix));
            }
        }
        if let Some((low, high)) = doubtful_bounds(configuration, dataset)
            && reached_bounds.insert((configuration.dataset, &run.part, low.to_bits(), high.to_bits()))
        {
            check_reach(configuration, dataset, &*split()?, low, high)?;
        }
    }
    Ok(())
}

fn fits_f32(configuration: &Configuration, split: &Split) -> bool {
    let network = configuration.model.network();
    network.is_some_and(|network| network.is_normalised()) || F32_ENERGIES.contains(&split.train.energy())
}

/// The setting for which the configuration needs validation rows, if there is one.
fn check_selection(experiment: &Expansion, configuration: &Configuration) -> Result<Option<&'static str>> {
    let is_patient = configuration.optimizer.training.monitoring.patience.is_some();
    match &experiment.design.select {
        Some(select) if select.refit && is_patient => Err(experiment
            .design
            .origin("select")
            .error("a refit has no validation rows for `patience`; set refit = false")),
        _ if is_patient => Ok(Some("`patience`")),
        select => Ok(select.as_ref().map(|_| "[select]")),
    }
}

/// The output units' bounds, unless the data surely lies within them.
fn doubtful_bounds(configuration: &Configuration, dataset: &PlannedDataset) -> Option<(f64, f64)> {
    let (low, high) = configuration.model.description().dense.as_ref()?.last().activation.bounds;
    let is_unbounded = (low, high) == (f64::NEG_INFINITY, f64::INFINITY);
    let covers_unit_range = low <= 0.0 && high >= 1.0 && dataset.splitter.settings.scale.is_unit_range();
    (!is_unbounded && !covers_unit_range).then_some((low, high))
}

fn check_reach(
    configuration: &Configuration,
    dataset: &PlannedDataset,
    split: &Split,
    low: f64,
    high: f64,
) -> Result<()> {
    let mut targets = split.train.targets().col_iter().flat_map(|column| column.iter());
    let Some(&value) = targets.find(|value| !(low..=high).contains(*value)) else { return Ok(()) };
    let (label, value) = (&dataset.label, Cell::from(value).brief());
    let cause = format!("this output lies within [{low}, {high}], and `{label}` has the scaled value {value}");
    Err(configuration.model_settings.variant.origin("output").error(format!("{cause}; set scale = \"minmax\"")))
}
