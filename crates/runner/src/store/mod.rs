//! Finished runs on disk, by their ids.

mod record;
mod segment;

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Error, Result, Table};
use autoassoc_optim::executor::Stop;
use autoassoc_tables::RESULTS_FORMAT;

pub use record::{BUNDLE_SIZE, Context, FindingsRecord, Measurement, Point, Recipe, RunId, RunRecord, digest};
pub use segment::Writer;

use record::Item;

pub use autoassoc_tables::STORE_FOLDER as FOLDER;

pub fn check_format(path: &Path, format: u32) -> Result<()> {
    let fix = || format!("its format is {format}, and this build reads up to {RESULTS_FORMAT}; upgrade autoassoc");
    if format > RESULTS_FORMAT { Err(Error::reading(path, fix())) } else { Ok(()) }
}

/// A run as it was read. Its weights stay on disk.
pub(crate) struct StoredRun {
    pub context: Arc<Context>,
    pub record: RunRecord,
    file: Arc<Path>,
    offset: usize,
    weights: usize,
}

/// Everything in a results folder's store, at the time it was read.
#[derive(Default)]
pub struct Store {
    pub(crate) runs: HashMap<RunId, StoredRun>,
    /// By run, analysis and weights.
    pub(crate) findings: BTreeMap<(RunId, u64, u64), FindingsRecord>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) damaged: Vec<PathBuf>,
    /// The keys of the latest experiment's analyses.
    current_analyses: Vec<u64>,
}

impl Store {
    /// Reads the store of a results folder; one that does not exist is empty.
    pub fn read(results: &Path) -> Result<Self> {
        crate::folder::check_marker(results)?;
        let keys = std::fs::read_to_string(results.join(FOLDER).join(crate::folder::ANALYSES)).unwrap_or_default();
        let mut store = Self { current_analyses: keys.lines().flat_map(str::parse).collect(), ..Self::default() };
        store.refresh(results)?;
        Ok(store)
    }

    /// The run whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<RunId> {
        match self.runs.keys().filter(|id| id.to_string().starts_with(prefix)).collect::<Vec<_>>()[..] {
            [id] => Ok(*id),
            [] => Err(Error::input(format!("no stored run has the id `{prefix}`; the ids are in runs.csv"))),
            _ => Err(Error::input(format!("several runs have ids that start with `{prefix}`; give more of it"))),
        }
    }

    /// The run and, with `model_per`, those for the other members of its bundle, in the members' order.
    ///
    /// A bundle that lacks a member is an error: its model would give that member's rows to the others.
    pub fn bundle(&self, id: RunId) -> Result<Vec<RunId>> {
        let key = |run: &StoredRun| {
            (run.record.seed, run.context.part.fold, run.context.part.refit, run.context.recipe.clone())
        };
        let wanted = key(&self.runs[&id]);
        let mut members: Vec<_> = self.runs.values().filter(|run| key(run) == wanted).collect();
        members.sort_by_key(|run| &run.context.part.member);
        if let Some(size) = self.context(id).bundle_size().filter(|&size| members.len() < size) {
            let (stored, fix) = (members.len(), "finish the sweep, or merge its shards");
            return Err(Error::input(format!(
                "the bundle of run {id} is incomplete, with {stored} of its {size} networks; {fix}"
            )));
        }
        Ok(members.into_iter().map(|run| run.record.id).collect())
    }

    /// A run's data and model settings.
    pub fn context(&self, id: RunId) -> &Context {
        &self.runs[&id].context
    }

    /// A run's final parameters.
    pub fn params(&self, id: RunId) -> Result<Vec<f64>> {
        let StoredRun { record, file, offset, weights, .. } = &self.runs[&id];
        if record.end.is_none() {
            return Err(Error::input(format!("run {id} {}, so it has no model", record.stop.name())));
        }
        let mut bytes = vec![0; weights * size_of::<f64>()];
        // A file that its writer replaces only grows, so the offset still holds.
        let read = segment::patiently(|| {
            let mut file = std::fs::File::open(file)?;
            file.seek(SeekFrom::Start(*offset as u64))?;
            file.read_exact(&mut bytes)
        });
        read.map_err(|cause| Error::failure(Error::reading(file, cause)))?;
        Ok(bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes)).collect())
    }

    /// The table of that name that an analysis made of a run, under its latest settings.
    pub fn table(&self, id: RunId, name: &str) -> Option<&Table> {
        let weights = self.runs[&id].record.end.map(|(_, weights)| weights);
        let of_run = self.findings.range((id, 0, 0)..=(id, u64::MAX, u64::MAX)).map(|(_, record)| record);
        let mut records: Vec<_> = of_run.filter(|record| Some(record.weights) == weights).collect();
        records.sort_by_key(|record| (!self.current_analyses.contains(&record.key), record.key));
        let mut tables = records.into_iter().flat_map(|record| &record.end).flat_map(|end| &end.tables);
        tables.find(|(other, _)| other == name).map(|(_, table)| table)
    }

    /// A run that need not be trained again: a failure may have had a passing cause.
    pub(crate) fn finished(&self, id: RunId) -> Option<&StoredRun> {
        self.runs.get(&id).filter(|run| run.record.stop != Stop::Failed)
    }

    pub(crate) fn findings_of(&self, run: &StoredRun, key: u64) -> Option<&FindingsRecord> {
        self.findings.get(&(run.record.id, key, run.record.end?.1))
    }

    /// Reads the files that are new since the last time. Those read before must have had no writer then.
    pub(crate) fn refresh(&mut self, results: &Path) -> Result<()> {
        let known: std::collections::HashSet<PathBuf> = self.files.iter().chain(&self.damaged).cloned().collect();
        for path in files(results)?.into_iter().filter(|path| !known.contains(path)) {
            let Some(items) = segment::read(&path)? else {
                tracing::warn!("{} is damaged; its runs will be redone", path.display());
                self.damaged.push(path);
                continue;
            };
            self.absorb(&path, items);
            self.files.push(path);
        }
        Ok(())
    }

    fn absorb(&mut self, path: &Path, items: Vec<(Item, usize)>) {
        let (file, mut contexts) = (Arc::<Path>::from(path), vec![]);
        for (item, offset) in items {
            match item {
                Item::Context(context) => contexts.push(context),
                Item::Run { context, record, weights } if self.finished(record.id).is_none() => {
                    let context = contexts[context].clone();
                    self.runs.insert(record.id, StoredRun { context, record, file: file.clone(), offset, weights });
                }
                Item::Run { .. } => {}
                Item::Findings(record) => {
                    let key = (record.id, record.key, record.weights);
                    if self.findings.get(&key).is_none_or(|earlier| earlier.end.is_err()) {
                        self.findings.insert(key, record);
                    }
                }
            }
        }
    }
}

/// The store's files, in order of name.
pub fn files(results: &Path) -> Result<Vec<PathBuf>> {
    let folder = results.join(FOLDER);
    if !folder.is_dir() {
        return Ok(vec![]);
    }
    let entries = std::fs::read_dir(&folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>());
    let mut paths = entries.map_err(|cause| Error::reading(&folder, cause))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == segment::EXTENSION));
    paths.sort();
    Ok(paths)
}
