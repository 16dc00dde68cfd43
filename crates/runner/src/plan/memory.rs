//! What a plan's runs need of the machine's memory. The plan itself never depends on it, since shards must agree.

use autoassoc_api::{Model, memory};

use super::{Configuration, Plan};

/// What the store and the tables hold for each run.
const BYTES_A_RUN: f64 = 2500.0;
/// The copies of the parameters that an optimizer, the engines and the store hold between them.
const PARAMETER_COPIES: f64 = 24.0;
/// The copies of each unit's outputs that autodiff holds for a block of rows.
const OUTPUT_COPIES: f64 = 12.0;
const BLOCK_ROWS: f64 = 512.0;

/// The bytes that that many finished runs take.
pub fn of_results(runs: usize) -> f64 {
    runs as f64 * BYTES_A_RUN
}

impl Plan {
    /// Why one run of the configuration cannot be done on this machine, if it cannot.
    pub(crate) fn shortage(&self, configuration: &Configuration) -> Option<String> {
        memory::shortage(self.shared_bytes + self.run_bytes(configuration))
            .map(|shortage| format!("one run needs {shortage}"))
    }

    /// How many runs may be under way at once.
    pub(crate) fn workers(&self) -> usize {
        let room = memory::available() - self.shared_bytes;
        let needs = self.configurations.iter().map(|configuration| self.run_bytes(configuration));
        let largest = needs.filter(|&bytes| bytes <= room).fold(1.0, f64::max);
        ((room / largest) as usize).clamp(1, self.jobs)
    }

    /// What is held whichever run is under way: the data as read, and the results.
    pub(super) fn measure_shared(&self) -> f64 {
        let mut seen = std::collections::HashSet::new();
        let distinct = self.datasets.iter().filter(|dataset| seen.insert(&dataset.digest));
        let cells: usize =
            distinct.map(|dataset| dataset.contents.features.shape()).map(|(rows, columns)| rows * columns).sum();
        memory::of_numbers(cells as f64) + of_results(self.runs.len())
    }

    fn run_bytes(&self, configuration: &Configuration) -> f64 {
        let (model, dataset) = (configuration.model.description(), &self.datasets[configuration.dataset]);
        let optimizers = || configuration.optimizer.schedule.stages.iter().map(|(optimizer, _)| optimizer);
        let rows = dataset.contents.features.nrows() as f64 * dataset.settings.copies() as f64;
        let columns = (dataset.widths.0 + dataset.widths.1.unwrap_or(0)) as f64;
        // Once scaled, and once packed for the engine.
        let data = 2.0 * rows * columns;
        let is_factorised = !self.analyses.is_empty()
            || model.is_linear()
            || optimizers().any(|optimizer| optimizer.solves_last_layer());
        let factor = if is_factorised { (rows.min(9.0 * columns) + 6.0 * rows.min(columns)) * columns } else { 0.0 };
        let units =
            model.dense.as_ref().map_or(columns, |dense| dense.layers.iter().map(|layer| layer.outputs as f64).sum());
        let network = PARAMETER_COPIES * model.size() as f64 + OUTPUT_COPIES * rows.min(BLOCK_ROWS) * units;
        let plugins = optimizers().map(|optimizer| optimizer.memory(model));
        let plugins = plugins.chain(self.analyses.iter().map(|planned| planned.analysis.memory(model)));
        memory::of_numbers(data + factor + network + plugins.fold(0.0, f64::max))
    }
}
