//! Reads a data file into a matrix, and does nothing else, for `bench/reading.py`.

use autoassoc_api::{Request, Result, Source};
use autoassoc_data::File;

/// As the command has it.
#[global_allocator]
static ALLOCATOR: autoassoc_memory::LargeBlocks = autoassoc_memory::LargeBlocks;

fn main() -> Result<()> {
    std::env::args_os().skip(1).try_for_each(|path| File::at(path).load(&Request::default()).map(drop))
}
