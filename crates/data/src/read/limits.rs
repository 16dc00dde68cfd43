//! The sizes past which a table is refused, and what a damaged file may not do.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use autoassoc_api::{Error, Result};
use autoassoc_memory as memory;

/// The most numbers that a dataset may have.
pub const MOST_CELLS: usize = 500_000_000;

/// The most columns that a dataset may have.
pub const MOST_COLUMNS: usize = 200_000;

/// The largest file that is read whole.
pub const MOST_BYTES: u64 = 8 << 30;

/// No deflated byte stands for more than this many.
pub const MOST_INFLATION: u64 = 1032;

/// The copies of a value that reading, splitting and training hold at once.
const COPIES: f64 = 4.0;

/// The bytes that dealing out a row takes, whatever its width.
const BYTES_A_ROW: f64 = 110.0;

/// Refuses a table that is past the limits, or that this machine's memory cannot hold.
pub(crate) fn admit(rows: usize, columns: usize) -> Result<()> {
    let bytes = rows as f64 * (memory::of_numbers(COPIES * columns as f64) + BYTES_A_ROW);
    if columns > MOST_COLUMNS {
        Err(Error::input(format!("{columns} columns are more than the limit of {MOST_COLUMNS}")))
    } else if rows.saturating_mul(columns.max(1)) > MOST_CELLS {
        Err(Error::input(format!("{rows} rows of {columns} columns are more than the limit of {MOST_CELLS} values")))
    } else if let Some(shortage) = memory::shortage(bytes) {
        Err(Error::input(format!("a table of {rows} rows and {columns} columns needs {shortage}")))
    } else {
        Ok(())
    }
}

pub fn admit_bytes(bytes: u64) -> Result<()> {
    if bytes > MOST_BYTES {
        Err(Error::input(format!("it is larger than the limit of {} GiB", MOST_BYTES >> 30)))
    } else {
        Ok(())
    }
}

/// Refuses an array of that many `values`, of so many `bytes` each, that its file of `most_bytes` cannot hold.
pub fn admit_stored(values: usize, bytes: usize, most_bytes: u64) -> Result<()> {
    if values.saturating_mul(bytes) as u64 > most_bytes { Err(damaged("it ends before its data does")) } else { Ok(()) }
}

pub fn damaged(cause: impl Display) -> Error {
    Error::input(format!("it is damaged: {}", cause.to_string().lines().next().unwrap_or_default()))
}

/// Does the `work` of a format's library, which may panic on a damaged file. The user sees only the error.
pub fn unless_damaged<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    static READERS: AtomicUsize = AtomicUsize::new(0);
    static HOOK: Once = Once::new();
    // The panic may be on any of the library's threads, so all are silent for as long as a file is being read.
    HOOK.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if READERS.load(Ordering::SeqCst) == 0 {
                earlier(panic);
            }
        }));
    });
    READERS.fetch_add(1, Ordering::SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    READERS.fetch_sub(1, Ordering::SeqCst);
    outcome.unwrap_or_else(|_| Err(Error::input("it is damaged")))
}
