//! Ctrl-C during training: stop at the next step, save what is finished, and say so.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::SIGINT;
use signal_hook::flag;

static IS_REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// While this is true, Ctrl-C ends the process at once, as it would without a handler.
static IS_IMMEDIATE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

/// Takes over Ctrl-C for the whole process. Only a program's `main` should.
pub fn handle() -> std::io::Result<()> {
    flag::register_conditional_default(SIGINT, IS_IMMEDIATE.clone())?;
    flag::register(SIGINT, IS_REQUESTED.clone()).map(drop)
}

/// Stops all training in the process, or lets it start again, for a host that handles Ctrl-C itself.
pub fn set_requested(is_requested: bool) {
    IS_REQUESTED.store(is_requested, Ordering::SeqCst);
}

/// Whether Ctrl-C was pressed during training.
pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}

/// Does `work`, during which Ctrl-C only makes [`is_requested`] true.
pub(crate) fn deferred<T>(work: impl FnOnce() -> T) -> T {
    IS_IMMEDIATE.store(false, Ordering::SeqCst);
    let result = work();
    IS_IMMEDIATE.store(true, Ordering::SeqCst);
    result
}
