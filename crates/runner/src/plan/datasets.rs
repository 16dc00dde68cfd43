//! The datasets of a plan, each read once, and their splits, each made once.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use autoassoc_api::{Choice, Dataset, Result, Split};
use autoassoc_data::{DataSettings, Part};

use super::columns::{self, Columns};
use crate::experiment::Variant;
use crate::{Catalogue, Plugins};

pub struct PlannedDataset {
    pub variant: Variant,
    /// Its value in the column `dataset`.
    pub label: String,
    pub contents: Arc<Dataset>,
    pub digest: String,
    pub settings: DataSettings,
    /// The kind and the common settings. The contents' digest stands for the kind's own settings.
    pub recipe: String,
    /// The numbers of inputs, and of targets unless they are the inputs.
    pub widths: (usize, Option<usize>),
    pub columns: Columns,
}

/// Reads every dataset, in an order that does not depend on the file's.
pub fn load(variants: &[Variant], plugins: &Plugins, catalogue: &Catalogue) -> Result<Vec<PlannedDataset>> {
    let mut read: HashMap<String, (String, Arc<Dataset>)> = HashMap::new();
    let mut planned = BTreeMap::new();
    for variant in variants {
        let settings: DataSettings = variant.common()?;
        let key = serde_json::json!([variant.choice, settings.request().role_columns]).to_string();
        if !read.contains_key(&key) {
            let contents = plugins.datasets.build(&variant.choice).and_then(|source| source.load(&settings.request()));
            let contents = contents.map_err(|error| variant.blame(error))?;
            read.insert(key.clone(), (contents.digest(), Arc::new(contents)));
        }
        let (digest, contents) = read[&key].clone();
        let path = variant.choice.settings.get("path").and_then(|path| path.as_str());
        let label = path.map_or(variant.choice.kind.clone(), stem);
        let mut columns = vec![
            columns::text("dataset", Some(&label)),
            columns::text("dataset_name", variant.name.as_deref()),
            columns::text("dataset_kind", Some(&variant.choice.kind)),
        ];
        columns.extend(columns::of(catalogue, "dataset", "dataset", &variant.whole()));
        let dataset = PlannedDataset {
            widths: settings.widths(&contents).map_err(|error| variant.blame(error))?,
            recipe: Choice { kind: variant.choice.kind.clone(), settings: variant.common.clone() }
                .to_value()
                .to_string(),
            variant: variant.clone(),
            label,
            contents,
            digest: digest.clone(),
            settings,
            columns,
        };
        if planned.insert(columns::sort_key(&dataset.columns), dataset).is_some_and(|twin| twin.digest != digest) {
            return Err(variant
                .origin("path")
                .error("two different files have this name; give each its own block, with a `name`"));
        }
    }
    Ok(planned.into_values().collect())
}

/// A file's name without its extension, or its two if it is gzipped.
fn stem(path: &str) -> String {
    Path::new(path.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

type Slot = Arc<OnceLock<Result<Arc<Split>>>>;

/// The splits that are in use, and as many recent ones as fit a budget of memory.
#[derive(Default)]
pub struct Splits(Mutex<Vec<(usize, Part, usize, Slot)>>);

impl Splits {
    pub fn get(&self, datasets: &[PlannedDataset], index: usize, part: &Part) -> Result<Arc<Split>> {
        const KEPT_CELLS: usize = 8 << 20;
        const KEPT_SPLITS: usize = 64;
        let dataset = &datasets[index];
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = slots.iter().rev().find(|(other, other_part, ..)| (*other, other_part) == (index, part));
        let slot = found.map(|(.., slot)| slot.clone()).unwrap_or_else(|| {
            // A run that still uses an evicted split keeps it alive, and later runs have moved on.
            while slots.len() >= KEPT_SPLITS || slots.iter().map(|(_, _, cells, _)| cells).sum::<usize>() > KEPT_CELLS {
                slots.remove(0);
            }
            let (rows, features) = dataset.contents.features.shape();
            slots.push((index, part.clone(), rows * features, Slot::default()));
            slots[slots.len() - 1].3.clone()
        });
        drop(slots);
        let split = || {
            dataset.settings.split(&dataset.contents, part).map(Arc::new).map_err(|error| dataset.variant.blame(error))
        };
        slot.get_or_init(split).clone()
    }
}
