use std::panic::{AssertUnwindSafe, catch_unwind};

use autoassoc_api::{Error, Result};

/// Turns a panic into an error, so that a plugin's fails its run and not the sweep.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::failure(format!("panicked: {}", message.unwrap_or("no message"))))
    })
}
