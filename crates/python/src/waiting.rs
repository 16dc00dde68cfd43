//! Work that leaves the interpreter free, stops on Ctrl-C, and goes on in a forked process.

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

/// Does work that is too short to be worth new threads, or an interruption.
pub fn briefly<T: Send>(py: Python, work: impl FnOnce() -> autoassoc::Result<T> + Send) -> PyResult<T> {
    /// By the process that they are of. Dropping another's would wait for threads that are gone.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(vec![]);
    let pool = {
        let (mut pools, process) = (POOLS.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        if pools.last().is_none_or(|(owner, _)| *owner != process) {
            pools.push((process, Arc::new(threads(Lab::new().jobs)?)));
        }
        pools[pools.len() - 1].1.clone()
    };
    py.detach(|| pool.install(work)).map_err(raise)
}

/// A call's threads, of which a negative number means all, and whether it may replace other files.
#[derive(FromPyObject)]
pub struct LabOptions(Option<isize>, bool);

/// Does the `work` on another thread, since only this one can run Python's signal handlers.
pub fn in_lab<T: Send>(
    py: Python,
    LabOptions(jobs, force): LabOptions,
    work: impl FnOnce(&Lab) -> autoassoc::Result<T> + Send,
) -> PyResult<T> {
    let mut lab = Lab::new();
    lab.jobs = jobs.and_then(|jobs| usize::try_from(jobs).ok()).unwrap_or(lab.jobs);
    lab.force = force;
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
