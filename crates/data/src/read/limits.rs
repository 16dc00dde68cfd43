//! The sizes past which a table is refused.

use autoassoc_api::{Error, Result};
use autoassoc_memory as memory;

/// The most numbers that a dataset may have.
pub const MOST_CELLS: usize = 500_000_000;

/// The most columns that a dataset may have.
pub const MOST_COLUMNS: usize = 200_000;

/// The largest file that is read whole.
pub const MOST_BYTES: u64 = 8 << 30;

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
