//! The folders `experiments` and `configs`, built into the program so that `reproduce` needs no checkout.

use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

static EXPERIMENTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/experiments");
static CONFIGS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

/// Writes both folders into an empty one, and returns that of the experiments.
pub fn unpack(folder: &Path) -> io::Result<PathBuf> {
    for (name, contents) in [("experiments", &EXPERIMENTS), ("configs", &CONFIGS)] {
        std::fs::create_dir(folder.join(name))?;
        contents.extract(folder.join(name))?;
    }
    Ok(folder.join("experiments"))
}
