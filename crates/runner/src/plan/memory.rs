//! What a plan's runs need of the machine's memory. The plan itself never depends on it, since shards must agree.

use std::collections::HashSet;

use autoassoc_data::Surrogate;
use autoassoc_memory as memory;

use super::limits::BYTES_A_RUN;
use crate::plan::{Configuration, PlannedAnalysis, PlannedDataset};

/// The copies of the parameters that an optimizer, the engines and the store hold between them.
const PARAMETER_COPIES: f64 = 24.0;
/// The copies of each unit's outputs that autodiff holds for a block of rows.
const OUTPUT_COPIES: f64 = 12.0;
/// The copies of the data that drawing a surrogate holds at once.
const SURROGATE_COPIES: f64 = 8.0;
const BLOCK_ROWS: f64 = 512.0;

/// Estimates, in bytes.
#[derive(Default)]
pub struct MemoryNeeds {
    /// What is held whichever run is under way: the data as read, and the results.
    shared: f64,
    /// What one run of each configuration adds.
    of_configurations: Vec<f64>,
}

impl MemoryNeeds {
    pub fn estimate(
        datasets: &[PlannedDataset],
        configurations: &[Configuration],
        analyses: &[PlannedAnalysis],
        runs: usize,
    ) -> Self {
        let mut seen = HashSet::new();
        let distinct = datasets.iter().filter(|dataset| seen.insert(&dataset.digest));
        let cells: usize = distinct
            .map(|dataset| dataset.splitter.dataset.features.shape())
            .map(|(rows, columns)| rows * columns)
            .sum();
        let of_run =
            |configuration: &Configuration| run_bytes(configuration, &datasets[configuration.dataset], analyses);
        Self {
            shared: memory::of_numbers(cells as f64) + runs as f64 * BYTES_A_RUN,
            of_configurations: configurations.iter().map(of_run).collect(),
        }
    }

    /// Why one run of that configuration cannot be done on this machine, if it cannot.
    pub fn shortage(&self, configuration: usize) -> Option<String> {
        let shortage = memory::shortage(self.shared + self.of_configurations[configuration])?;
        Some(format!("one run needs {shortage}"))
    }

    /// How many runs may be under way at once, on that many threads.
    pub fn workers(&self, threads: usize) -> usize {
        let room = memory::available() - self.shared;
        let largest = self.of_configurations.iter().copied().filter(|&bytes| bytes <= room).fold(1.0, f64::max);
        ((room / largest) as usize).clamp(1, threads)
    }
}

fn run_bytes(configuration: &Configuration, dataset: &PlannedDataset, analyses: &[PlannedAnalysis]) -> f64 {
    let model = configuration.model.description();
    let optimizers = || configuration.optimizer.training.stages.iter().map(|(optimizer, _)| optimizer);
    let rows = dataset.splitter.dataset.features.nrows() as f64 * dataset.splitter.settings.inputs.copies() as f64;
    let columns = (dataset.shape.inputs + dataset.shape.targets.unwrap_or(0)) as f64;
    // Once scaled, and once packed for the engine.
    let copies = if dataset.splitter.settings.surrogate == Surrogate::None { 2.0 } else { SURROGATE_COPIES };
    let data = copies * rows * columns;
    let is_factorised = !analyses.is_empty() || model.is_solved || configuration.model.components().is_some();
    let needs_factor = model.is_linear() || optimizers().any(|optimizer| optimizer.solves_last_layer());
    let is_wide = columns > 2.0 * rows && (!needs_factor || configuration.model.components().is_some());
    let factor = match is_factorised || needs_factor {
        false => 0.0,
        // Its principal axes, and a copy of the leading ones.
        true if is_wide => 2.0 * rows * columns,
        true => (rows.min(9.0 * columns) + 6.0 * rows.min(columns)) * columns,
    };
    let units =
        model.dense.as_ref().map_or(columns, |dense| dense.layers.iter().map(|layer| layer.outputs as f64).sum());
    let network = PARAMETER_COPIES * model.size() as f64 + OUTPUT_COPIES * rows.min(BLOCK_ROWS) * units;
    let plugins = optimizers().map(|optimizer| optimizer.memory(model));
    let plugins = plugins.chain(analyses.iter().map(|planned| planned.analysis.memory(model)));
    memory::of_numbers(data + factor + network + plugins.fold(0.0, f64::max))
}
