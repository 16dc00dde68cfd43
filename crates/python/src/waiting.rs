//! Long work that leaves the interpreter free, and stops on Ctrl-C.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use autoassoc::Lab;
use autoassoc::runner::{guarded, interrupt};
use pyo3::prelude::*;

use crate::convert::raise;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Does the `work` on another thread, since only this one can run Python's signal handlers.
pub fn in_lab<T: Send>(
    py: Python,
    jobs: Option<usize>,
    work: impl FnOnce(&Lab) -> autoassoc::Result<T> + Send,
) -> PyResult<T> {
    let mut lab = Lab::new();
    lab.jobs = jobs.unwrap_or(lab.jobs);
    let (sender, receiver) = channel();
    let receiver = Mutex::new(receiver);
    let wait = || receiver.lock().expect("only this thread takes the lock").recv_timeout(BETWEEN_LOOKS);
    std::thread::scope(|scope| {
        scope.spawn(move || sender.send(guarded(|| work(&lab))).is_ok());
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
