//! Work that leaves the interpreter free, stops on Ctrl-C, and goes on in a forked process.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use autoassoc::Lab;
use autoassoc::api::guarded;
use autoassoc::runner::interrupt;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::convert::raise;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Threads to use in the place of rayon's global ones, which a fork leaves behind.
fn threads(count: usize) -> PyResult<ThreadPool> {
    ThreadPoolBuilder::new().num_threads(count).build().map_err(|cause| raise(autoassoc::Error::failure(cause)))
}

/// Does work that is too short to be worth new threads, or an interruption, on one thread.
pub fn briefly<T: Send>(py: Python, work: impl FnOnce() -> autoassoc::Result<T> + Send) -> PyResult<T> {
    briefly_on(py, 1, work)
}

/// The same on that many threads.
pub fn briefly_on<T: Send>(py: Python, jobs: usize, work: impl FnOnce() -> autoassoc::Result<T> + Send) -> PyResult<T> {
    /// By the process that they are of, and their size. Dropping another's would wait for threads that are gone.
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let pool = match POOLS.lock().unwrap_or_else(PoisonError::into_inner).entry((std::process::id(), jobs)) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(place) => place.insert(Arc::new(threads(jobs)?)).clone(),
    };
    py.detach(|| pool.install(work)).map_err(raise)
}

/// A call's threads, and whether it may replace other files.
#[derive(FromPyObject)]
pub struct LabOptions(pub usize, bool);

/// Does the `work` on another thread, since only this one can run Python's signal handlers.
pub fn in_lab<T: Send>(
    py: Python,
    LabOptions(jobs, force): LabOptions,
    work: impl FnOnce(&Lab) -> autoassoc::Result<T> + Send,
) -> PyResult<T> {
    let mut lab = Lab::new();
    (lab.jobs, lab.force) = (jobs, force);
    let (pool, (sender, receiver)) = (threads(lab.jobs)?, channel());
    let receiver = Mutex::new(receiver);
    let wait = || receiver.lock().expect("only this thread takes the lock").recv_timeout(BETWEEN_LOOKS);
    std::thread::scope(|scope| {
        scope.spawn(move || sender.send(pool.install(|| guarded(|| work(&lab)))).is_ok());
        let mut raised = None;
        let outcome = loop {
            match py.detach(wait) {
                Ok(outcome) => break outcome,
                Err(RecvTimeoutError::Disconnected) => unreachable!("a panic is sent as an error"),
                Err(RecvTimeoutError::Timeout) => raised = raised.or(py.check_signals().err()),
            }
            if raised.is_some() {
                interrupt::set_requested(true);
            }
        };
        let Some(exception) = raised else { return outcome.map_err(raise) };
        interrupt::set_requested(false);
        Err(exception)
    })
}
