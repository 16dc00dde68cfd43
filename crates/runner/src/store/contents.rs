//! What a store holds, by the runs' ids.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Basis, Error, Result, Table};
use autoassoc_core::{MatrixShape, Weights};

use super::bases;
use super::layout::{ANALYSES, FOLDER, check_marker, files};
use super::record::{Context, FindingsRecord, RunRecord, Stop};
use super::segment;
use super::segment::{Item, NewRun};
use crate::RunId;

/// A run in the store.
pub struct StoredRun {
    pub context: Arc<Context>,
    pub record: RunRecord,
    pub solved: Vec<MatrixShape>,
    /// The digest of its basis, with `components`.
    pub basis: Option<u64>,
    params: Params,
}

enum Params {
    InFile { path: Arc<Path>, offset: usize, count: usize },
    InMemory(Vec<f64>, Option<Arc<Basis>>),
}

/// Everything in a results folder's store at the time it was read, or all that was trained without a folder.
#[derive(Default)]
pub struct Store {
    pub(crate) runs: HashMap<RunId, StoredRun>,
    /// By run, analysis and weights.
    pub(crate) findings: BTreeMap<(RunId, u64, u64), FindingsRecord>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) damaged: Vec<PathBuf>,
    /// The keys of the latest experiment's analyses.
    current_analyses: Vec<u64>,
    /// The context that was read last, whose columns the next one is likely to repeat.
    latest_context: Option<Arc<Context>>,
}

impl Store {
    /// Reads the store of a results folder; one that does not exist is empty.
    pub fn read(results: &Path) -> Result<Self> {
        check_marker(results)?;
        let keys = std::fs::read_to_string(results.join(FOLDER).join(ANALYSES)).unwrap_or_default();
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
    pub(crate) fn bundle(&self, id: RunId) -> Result<Vec<RunId>> {
        let wanted = &self.runs[&id];
        let is_member = |run: &&StoredRun| {
            let (part, other) = (&run.context.part, &wanted.context.part);
            (run.record.seed, part.fold, part.refit) == (wanted.record.seed, other.fold, other.refit)
                && run.context.recipe == wanted.context.recipe
        };
        let mut members: Vec<_> = self.runs.values().filter(is_member).collect();
        members.sort_by_key(|run| &run.context.part.member);
        if let Some(size) = wanted.context.bundle_size.filter(|&size| members.len() < size) {
            let (stored, fix) = (members.len(), "finish the sweep, or merge its shards");
            return Err(Error::input(format!(
                "the bundle of run {id} is incomplete, with {stored} of its {size} networks; {fix}"
            )));
        }
        Ok(members.into_iter().map(|run| run.record.id).collect())
    }

    /// A run's final weights.
    pub(crate) fn weights(&self, id: RunId) -> Result<Weights> {
        self.weights_with(id, None)
    }

    /// The same, without reading its basis if that is the one `at_hand`.
    pub(crate) fn weights_with(&self, id: RunId, at_hand: Option<&Arc<Basis>>) -> Result<Weights> {
        let (run, params) = (&self.runs[&id], self.params(id)?);
        let basis = match (run.basis, &run.params) {
            (None, _) => None,
            (Some(digest), _) if at_hand.is_some_and(|basis| basis.digest() == digest) => at_hand.cloned(),
            (Some(_), Params::InMemory(_, basis)) => basis.clone(),
            (Some(digest), Params::InFile { path, .. }) => Some(Arc::new(bases::read(folder_of(path), digest)?)),
        };
        Ok(Weights { params, solved: run.solved.clone(), basis })
    }

    /// Its weights without their shapes and their basis.
    pub(crate) fn params(&self, id: RunId) -> Result<Vec<f64>> {
        let StoredRun { record, params, .. } = &self.runs[&id];
        if record.end.is_none() {
            return Err(Error::input(format!("run {id} {}, so it has no model", record.stop_name())));
        }
        let (file, offset, count) = match params {
            Params::InMemory(params, _) => return Ok(params.clone()),
            Params::InFile { path, offset, count } => (path, offset, count),
        };
        let mut bytes = vec![0; count * size_of::<f64>()];
        // A file that its writer replaces only grows, so the offset still holds.
        let read = segment::with_retries(|| {
            let mut file = std::fs::File::open(file)?;
            file.seek(SeekFrom::Start(*offset as u64))?;
            file.read_exact(&mut bytes)
        });
        read.map_err(|cause| Error::failure(Error::reading(file, cause)))?;
        Ok(bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes)).collect())
    }

    /// The table of that name that an analysis made of a run, under its latest settings.
    pub(crate) fn table(&self, id: RunId, name: impl AsRef<str>) -> Option<Table> {
        let weights = self.runs[&id].record.end.map(|end| end.weights);
        let of_run = self.findings.range((id, 0, 0)..=(id, u64::MAX, u64::MAX)).map(|(_, record)| record);
        let mut records: Vec<_> = of_run.filter(|record| Some(record.weights) == weights).collect();
        records.sort_by_key(|record| (!self.current_analyses.contains(&record.key), record.key));
        let mut tables = records.into_iter().flat_map(|record| &record.end).flat_map(|end| &end.tables);
        let mut table = Table::default();
        tables.find(|(other, _)| other == name.as_ref())?.1.append_to(&mut table, &[]);
        Some(table)
    }

    /// A run that need not be trained again: a failure may have had a passing cause.
    pub(crate) fn finished(&self, id: RunId) -> Option<&StoredRun> {
        self.runs.get(&id).filter(|run| run.record.stop != Stop::Failed)
    }

    pub(crate) fn findings_of(&self, run: &StoredRun, key: u64) -> Option<&FindingsRecord> {
        self.findings.get(&(run.record.id, key, run.record.end?.weights))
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
            self.absorb(&path, items)?;
            self.files.push(path);
        }
        Ok(())
    }

    /// Keeps in memory what one job made.
    pub(crate) fn insert(&mut self, run: Option<NewRun>, findings: Vec<FindingsRecord>) {
        if let Some(NewRun { context, record, weights }) = run {
            self.add_run(StoredRun {
                context,
                record,
                solved: weights.solved,
                basis: weights.basis.as_ref().map(|basis| basis.digest()),
                params: Params::InMemory(weights.params, weights.basis),
            });
        }
        findings.into_iter().for_each(|record| self.add_findings(record));
    }

    fn absorb(&mut self, path: &Path, items: Vec<(Item, usize)>) -> Result<()> {
        let path = Arc::<Path>::from(path);
        let (mut contexts, mut solved, mut basis) = (Vec::<Arc<Context>>::new(), vec![], None);
        let mut efforts = vec![];
        for (item, offset) in items {
            match item {
                Item::Context(context) => contexts.push(self.sharing_columns(context)),
                Item::ContextOfFormat1(context) => {
                    contexts.push(Arc::new(context.migrate().map_err(|cause| Error::reading(&path, cause))?));
                }
                Item::Solved(shapes) => solved = shapes,
                Item::Basis(digest) => basis = Some(digest),
                Item::Efforts(along_curve) => efforts = along_curve,
                Item::Run { context, mut record, weights: count } => {
                    record.curve.iter_mut().zip(efforts.drain(..)).for_each(|(point, effort)| point.effort = effort);
                    let (context, solved) = (contexts[context].clone(), std::mem::take(&mut solved));
                    let params = Params::InFile { path: path.clone(), offset, count };
                    let basis = basis.take();
                    // A run whose basis is gone is no model, and is done again.
                    if basis.is_none_or(|digest| bases::path(folder_of(&path), digest).exists()) {
                        self.add_run(StoredRun { context, record, solved, basis, params });
                    }
                }
                Item::Findings(record) => self.add_findings(record),
            }
        }
        Ok(())
    }

    /// On wide data the names and the scaler are most of a context, so equal ones are held once.
    fn sharing_columns(&mut self, mut context: Arc<Context>) -> Arc<Context> {
        if let Some(latest) = &self.latest_context {
            let Context { feature_names, scaler, .. } = Arc::make_mut(&mut context);
            if *feature_names == latest.feature_names {
                feature_names.clone_from(&latest.feature_names);
            }
            if *scaler == latest.scaler {
                scaler.clone_from(&latest.scaler);
            }
        }
        self.latest_context.insert(context).clone()
    }

    /// The first that did not fail stays.
    fn add_run(&mut self, run: StoredRun) {
        if self.finished(run.record.id).is_none() {
            self.runs.insert(run.record.id, run);
        }
    }

    fn add_findings(&mut self, record: FindingsRecord) {
        let key = (record.id, record.key, record.weights);
        if self.findings.get(&key).is_none_or(|earlier| earlier.end.is_err()) {
            self.findings.insert(key, record);
        }
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().expect("a store's files lie in its folder")
}
