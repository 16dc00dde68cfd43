//! What planning works with: the plugins, and each dataset, read once.

use std::collections::HashMap;
use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Result};
use autoassoc_data::{DataSettings, Memory};
use autoassoc_experiment::{Plugins, Variant};
use autoassoc_memory as memory;

/// Reads the data that a plan is made from. A caller may look at a dataset first, to design the experiment for it.
pub struct Planner<'a> {
    /// Everything that an experiment may name.
    pub plugins: &'a Plugins,
    /// The threads that the runs will use.
    pub jobs: usize,
    /// By their `id`.
    in_memory: HashMap<String, Arc<Dataset>>,
    /// By all of the settings that decide what is read.
    read: HashMap<String, Contents>,
    cells: f64,
}

/// A dataset as it was read.
#[derive(Clone)]
pub struct Contents {
    /// Its rows.
    pub dataset: Arc<Dataset>,
    pub(super) digest: String,
}

impl<'a> Planner<'a> {
    /// One that has read nothing yet.
    pub fn new(plugins: &'a Plugins, jobs: usize) -> Self {
        Self { plugins, jobs, in_memory: HashMap::new(), read: HashMap::new(), cells: 0.0 }
    }

    /// Gives the rows of the dataset of the kind `memory` that has this `id`.
    pub fn supply(&mut self, id: &str, dataset: Arc<Dataset>) {
        self.in_memory.entry(id.to_owned()).or_insert(dataset);
    }

    /// The rows of a dataset block's variant.
    pub fn read(&mut self, variant: &Variant) -> Result<Contents> {
        let (source, request) = (&variant.choice, variant.common::<DataSettings>()?.request());
        let key = serde_json::json!([source, request.role_columns]).to_string();
        if let Some(contents) = self.read.get(&key) {
            return Ok(contents.clone());
        }
        if let Some(shortage) = memory::shortage(memory::of_numbers(2.0 * self.cells)) {
            return Err(variant.blame(Error::input(format!("reading all of the datasets needs {shortage}, or more"))));
        }
        let id = source.settings.get("id").filter(|_| source.kind == Memory::KIND).and_then(|id| id.as_str());
        let loaded = match id.and_then(|id| self.in_memory.get(id)) {
            Some(dataset) => Ok(dataset.clone()),
            None => self.plugins.datasets.build(source).and_then(|source| source.load(&request)).map(Arc::new),
        };
        let dataset = loaded.map_err(|error| variant.blame(error))?;
        dataset.check().map_err(|error| variant.blame(error.within(variant.name.as_deref().unwrap_or_default())))?;
        self.cells += (dataset.features.nrows() * dataset.features.ncols()) as f64;
        Ok(self.read.entry(key).or_insert(Contents { digest: dataset.digest(), dataset }).clone())
    }
}
