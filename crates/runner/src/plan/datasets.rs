//! The datasets of a plan, each read once, and their splits, each made once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use autoassoc_api::{Choice, Dataset, Error, Gather, Result, Split, memory};
use autoassoc_data::{DataSettings, Division, Part};

use super::columns::{self, Columns};
use crate::experiment::Variant;
use crate::store::BUNDLE_SIZE;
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

/// Reads the dataset of each variant.
pub fn load(variants: &[Variant], plugins: &Plugins, catalogue: &Catalogue) -> Result<Vec<PlannedDataset>> {
    let mut read: HashMap<String, (String, Arc<Dataset>)> = HashMap::new();
    let (mut digests, mut cells) = (std::collections::BTreeMap::new(), 0.0);
    let plan = |variant: &Variant| {
        let settings: DataSettings = variant.common()?;
        let key = serde_json::json!([variant.choice, settings.request().role_columns]).to_string();
        if !read.contains_key(&key) {
            if let Some(shortage) = memory::shortage(memory::of_numbers(2.0 * cells)) {
                return Err(
                    variant.blame(Error::input(format!("reading all of the datasets needs {shortage}, or more")))
                );
            }
            let contents = plugins.datasets.build(&variant.choice).and_then(|source| source.load(&settings.request()));
            let contents = contents.map_err(|error| variant.blame(error))?;
            cells += (contents.features.nrows() * contents.features.ncols()) as f64;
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
        if digests.insert(columns::sort_key(&columns), digest.clone()).is_some_and(|twin| twin != digest) {
            let fix = "two different files have this name; give each its own block, with a `name`";
            return Err(variant.origin("path").error(fix));
        }
        let mut recipe = Choice { kind: variant.choice.kind.clone(), settings: variant.common.clone() };
        let members = settings.member_count(&contents).map_err(|error| variant.blame(error))?;
        recipe.settings.extend(members.map(|count| (BUNDLE_SIZE.to_owned(), count.into())));
        Ok(PlannedDataset {
            widths: settings.widths(&contents).map_err(|error| variant.blame(error))?,
            recipe: recipe.to_value().to_string(),
            variant: variant.clone(),
            label,
            contents,
            digest,
            settings,
            columns,
        })
    };
    variants.iter().map(plan).gather()
}

/// A file's name without its extension, or its two if it is gzipped.
fn stem(path: &str) -> String {
    Path::new(path.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The splits of a plan, and the divisions that a bundle's members share.
#[derive(Default)]
pub struct Splits {
    splits: Recent<Split>,
    divisions: Recent<Division>,
}

impl Splits {
    pub fn get(&self, datasets: &[PlannedDataset], index: usize, part: &Part) -> Result<Arc<Split>> {
        let PlannedDataset { settings, contents, variant, .. } = &datasets[index];
        let cells = contents.features.nrows() * contents.features.ncols();
        let split = self.splits.get(index, part, cells, || {
            let Some(member) = &part.member else { return settings.split(contents, part) };
            let bundle = Part { member: None, ..part.clone() };
            let division = self.divisions.get(index, &bundle, cells, || settings.divide(contents, &bundle))?;
            division.split(contents, Some(member))
        });
        split.map_err(|error| variant.blame(error))
    }
}

struct Slot<T> {
    dataset: usize,
    part: Part,
    cells: usize,
    value: OnceLock<Result<Arc<T>>>,
}

/// The values that are in use, and as many recent ones as fit a budget of memory.
struct Recent<T>(Mutex<Vec<Arc<Slot<T>>>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Recent<T> {
    fn get(&self, dataset: usize, part: &Part, cells: usize, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        const KEPT_CELLS: usize = 8 << 20;
        const KEPT_SLOTS: usize = 64;
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = slots.iter().rev().find(|slot| slot.dataset == dataset && slot.part == *part).cloned();
        let slot = found.unwrap_or_else(|| {
            // A run that still uses an evicted value keeps it alive, and later runs have moved on.
            while slots.len() >= KEPT_SLOTS || slots.iter().map(|slot| slot.cells).sum::<usize>() > KEPT_CELLS {
                slots.remove(0);
            }
            let slot = Arc::new(Slot { dataset, part: part.clone(), cells, value: OnceLock::new() });
            slots.push(slot.clone());
            slot
        });
        drop(slots);
        slot.value.get_or_init(|| make().map(Arc::new)).clone()
    }
}
