//! One file of the store: a header, items, and a checksum of all that.

use std::collections::HashMap;
use std::io;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Error, Result};
use autoassoc_core::{MatrixShape, Weights};
use autoassoc_tables::{RESULTS_FORMAT, write_with};
use serde::{Deserialize, Serialize};

use super::format_1;
use super::record::{Context, FindingsRecord, RunRecord};
use crate::store::layout::{EXTENSION, check_format};

const MAGIC: &[u8; 12] = b"autoassoc\0\r\n";
const HEADER: usize = MAGIC.len() + size_of::<u32>();

/// A file is full at this many runs or bytes.
const FULL_RUNS: usize = 2000;
const FULL_BYTES: usize = 32 << 20;

/// One item of a file. Variants are encoded by their position, so a new one goes last.
#[derive(Serialize, Deserialize)]
pub enum Item {
    ContextOfFormat1(Box<format_1::Context>),
    /// It belongs to the context of that number within its file, and that many weights follow it.
    Run {
        context: usize,
        record: RunRecord,
        weights: usize,
    },
    Findings(FindingsRecord),
    Context(Arc<Context>),
    /// The solved matrices among the weights of the next run.
    Solved(Vec<MatrixShape>),
    /// The digest of the next run's [basis](super::bases).
    Basis(u64),
    /// The effort at each point of the next run's curve.
    Efforts(Vec<Option<(u64, f64)>>),
}

/// A run that has just been trained.
pub struct NewRun {
    pub context: Arc<Context>,
    pub record: RunRecord,
    /// Empty if it diverged or failed.
    pub weights: Weights,
}

/// Adds to a file of its own, which it replaces whole at each flush until it is full.
///
/// Nothing is ever changed in place and no file has two writers, which is what keeps a store safe on NFS.
pub struct Writer {
    folder: PathBuf,
    path: PathBuf,
    bytes: Vec<u8>,
    flushed: usize,
    /// Each context's number within the file, by its address, which the clone keeps from being reused.
    contexts: HashMap<usize, (usize, Arc<Context>)>,
    runs: usize,
}

impl Writer {
    pub fn new(folder: &Path) -> Self {
        use std::hash::{BuildHasher, RandomState};
        let unique = RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()));
        let path = folder.join(format!("{unique:016x}.{EXTENSION}"));
        let bytes = [&MAGIC[..], &RESULTS_FORMAT.to_le_bytes()].concat();
        Self { folder: folder.to_owned(), path, bytes, flushed: HEADER, contexts: HashMap::new(), runs: 0 }
    }

    /// Adds what one job made: a run with its weights, findings, or both.
    pub fn add(&mut self, run: Option<NewRun>, findings: Vec<FindingsRecord>) -> Result<()> {
        if let Some(NewRun { context, record, weights: Weights { params, solved, basis } }) = run {
            let (address, next) = (Arc::as_ptr(&context) as usize, self.contexts.len());
            let number = self.contexts.entry(address).or_insert((next, context.clone())).0;
            if number == next {
                self.push(&Item::Context(context));
            }
            if !solved.is_empty() {
                self.push(&Item::Solved(solved));
            }
            if let Some(basis) = basis {
                // Before the run, so that no run is ever stored without it.
                super::bases::write(&self.folder, &basis)?;
                self.push(&Item::Basis(basis.digest()));
            }
            self.push(&Item::Efforts(record.curve.iter().map(|point| point.effort).collect()));
            self.push(&Item::Run { context: number, record, weights: params.len() });
            self.bytes.extend(params.iter().flat_map(|param| param.to_le_bytes()));
        }
        findings.into_iter().for_each(|record| self.push(&Item::Findings(record)));
        self.runs += 1;
        if self.runs >= FULL_RUNS || self.bytes.len() >= FULL_BYTES {
            self.flush()?;
            *self = Self::new(&self.folder);
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.bytes.len() > self.flushed {
            let checksum = blake3::hash(&self.bytes);
            let parts = [&self.bytes[..], checksum.as_bytes()];
            let fill = |file: &mut (dyn Write + Send)| {
                parts.iter().try_for_each(|part| file.write_all(part)).map_err(Error::failure)
            };
            write_with(&self.path, fill)?;
            self.flushed = self.bytes.len();
        }
        Ok(())
    }

    fn push(&mut self, item: &Item) {
        self.bytes = postcard::to_extend(item, std::mem::take(&mut self.bytes)).expect("plain data always encodes");
    }
}

/// Reads again where the file may have been replaced by another shard meanwhile, which NFS reports as an error.
pub fn with_retries<T>(mut read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const PAUSES_IN_MILLISECONDS: [u64; 5] = [0, 10, 50, 200, 1000];
    let is_passing = |cause: &io::Error| {
        matches!(cause.kind(), ErrorKind::StaleNetworkFileHandle | ErrorKind::NotFound | ErrorKind::UnexpectedEof)
    };
    for pause in PAUSES_IN_MILLISECONDS {
        match read() {
            Err(cause) if is_passing(&cause) => std::thread::sleep(std::time::Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    read()
}

/// A file's items, each with the offset of what follows it; `None` if the file is damaged.
pub fn read(path: &Path) -> Result<Option<Vec<(Item, usize)>>> {
    let bytes = with_retries(|| std::fs::read(path)).map_err(|cause| Error::failure(Error::reading(path, cause)))?;
    let Some((body, checksum)) = bytes.split_last_chunk::<32>().filter(|(body, _)| body.len() >= HEADER) else {
        return Ok(None);
    };
    if !body.starts_with(MAGIC) || blake3::hash(body) != *checksum {
        return Ok(None);
    }
    check_format(path, u32::from_le_bytes(body[MAGIC.len()..].as_chunks().0[0]))?;
    let (mut rest, mut items) = (&body[HEADER..], vec![]);
    while !rest.is_empty() {
        let Ok((item, after)) = postcard::take_from_bytes(rest) else { return Ok(None) };
        let weights = if let Item::Run { weights, .. } = item { weights } else { 0 };
        items.push((item, body.len() - after.len()));
        let Some(after) = after.get(weights.saturating_mul(size_of::<f64>())..) else { return Ok(None) };
        rest = after;
    }
    Ok(Some(items))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_was_replaced_during_the_read_is_read_again_and_a_forbidden_one_is_not() {
        let mut outcomes = [Err(ErrorKind::StaleNetworkFileHandle), Err(ErrorKind::NotFound), Ok(7)].into_iter();
        assert_eq!(with_retries(|| outcomes.next().unwrap().map_err(io::Error::from)).unwrap(), 7);
        let mut outcomes = [Err(ErrorKind::PermissionDenied), Ok(7)].into_iter();
        assert!(with_retries(|| outcomes.next().unwrap().map_err(io::Error::from)).is_err());
    }
}
