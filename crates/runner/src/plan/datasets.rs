//! The datasets of a plan, and their splits, each made once.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use autoassoc_api::{Cell, Choice, Gather, Result, Split, runs};
use autoassoc_core::{DataShape, Grid};
use autoassoc_data::{DataSettings, Division, Part, Splitter, Surrogate};
use autoassoc_experiment::Variant;

use super::columns;
use super::columns::{Block, Columns, SettingValue};
use super::planner::{Contents, Planner};
use crate::plan::{BUNDLE_SIZE, digest, part_key};

/// Splits are kept for later runs until they have this many cells.
pub const KEPT_CELLS: usize = 8 << 20;

pub struct PlannedDataset {
    pub variant: Variant,
    /// Its value in the column `dataset`.
    pub label: String,
    /// What the user is told of it.
    pub notes: Vec<String>,
    pub splitter: Splitter,
    pub digest: String,
    /// What stands for its contents in the keys of runs: the digest, and how its rows follow one another.
    pub key: String,
    /// Its values in the columns `split_method` and `split_caveats`.
    pub split_method: Cell,
    pub split_caveats: Cell,
    pub has_few_frequencies: bool,
    /// The kind and the common settings. The contents' digest stands for the kind's own settings.
    pub recipe: String,
    pub shape: DataShape,
    pub columns: Vec<SettingValue>,
}

impl PlannedDataset {
    /// The seeds of its runs, in an experiment that has those `seeds`.
    pub fn seeds(&self, seeds: &[u64]) -> Vec<u64> {
        match self.splitter.settings {
            DataSettings { surrogate: Surrogate::None, .. } | DataSettings { surrogate_draws: None, .. } => {
                seeds.to_vec()
            }
            DataSettings { surrogate_draws: Some(draws), .. } => (0..draws).map(|draw| seeds[0] + draw).collect(),
        }
    }

    /// The size of its matrix.
    pub fn cells(&self) -> usize {
        self.splitter.dataset.features.nrows() * self.splitter.dataset.features.ncols()
    }

    /// What the runs share that have the same rows and scaling.
    pub fn data_id(&self, part: &Part) -> String {
        format!("d{:012x}", digest(&(&self.key, &self.recipe, part_key(part))) >> 16)
    }
}

/// Reads the dataset of each variant.
pub fn load(variants: &[Variant], planner: &mut Planner, columns: &mut Columns) -> Result<Vec<PlannedDataset>> {
    let mut digests = BTreeMap::new();
    let plan = |variant: &Variant| {
        let settings: DataSettings = variant.common()?;
        let Contents { dataset: contents, digest } = planner.read(variant)?;
        let path = variant.choice.settings.get("path").and_then(|path| path.as_str());
        let label = variant.name.clone().or(path.map(stem)).unwrap_or_else(|| variant.choice.kind.clone());
        let mut values = vec![
            columns.fixed(Block::Dataset, runs::DATASET, label.as_str()),
            columns.fixed(Block::Dataset, runs::DATASET_NAME, variant.name.as_deref()),
            columns.fixed(Block::Dataset, runs::DATASET_KIND, variant.choice.kind.as_str()),
        ];
        values.extend(columns.of(Block::Dataset, &variant.whole()));
        if digests.insert(columns::sort_key(&values), digest.clone()).is_some_and(|twin| twin != digest) {
            let fix = "two different files have this name; give each its own block, with a `name`";
            return Err(variant.origin("path").error(fix));
        }
        let mut recipe = Choice { kind: variant.choice.kind.clone(), settings: variant.common.clone() };
        // Like the number of seeds, it changes no run.
        recipe.settings.shift_remove("surrogate_draws");
        let splitter = Splitter::new(contents.clone(), settings).map_err(|error| variant.blame(error))?;
        recipe.settings.extend(splitter.member_count().map(|count| (BUNDLE_SIZE.to_owned(), count.into())));
        let (inputs, targets) = splitter.widths();
        let image_width = contents.image_width.filter(|_| inputs == contents.features.ncols());
        let window = Some(splitter.settings.inputs.window).filter(|&length| length > 1);
        let grid = Grid::of(inputs, image_width, &contents.coding.fields, window);
        Ok(PlannedDataset {
            shape: DataShape { inputs, targets, image_width, grid },
            recipe: recipe.to_value().to_string(),
            variant: variant.clone(),
            label,
            notes: contents.notes.clone(),
            split_method: splitter.method().into(),
            split_caveats: Some(splitter.caveats().join("; ")).filter(|caveats| !caveats.is_empty()).into(),
            has_few_frequencies: splitter.has_few_frequencies(),
            key: digest.clone() + &contents.order_digest(),
            splitter,
            digest,
            columns: values,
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
    /// Forgets those that are kept.
    pub fn clear(&self) {
        self.splits.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub fn get(&self, datasets: &[PlannedDataset], index: usize, part: &Part) -> Result<Arc<Split>> {
        let PlannedDataset { splitter, variant, .. } = &datasets[index];
        let cells = datasets[index].cells();
        let split = self.splits.get(index, part, cells, || {
            let Some(member) = &part.member else { return splitter.split(part) };
            let bundle = Part { member: None, ..part.clone() };
            let division = self.divisions.get(index, &bundle, cells, || splitter.divide(&bundle))?;
            division.split(Some(member))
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
        let make = || {
            if cells > KEPT_CELLS {
                autoassoc_memory::release_freed();
            }
            make().map(Arc::new)
        };
        slot.value.get_or_init(make).clone()
    }
}
