//! The native half of the Python package: it converts arguments and results, and holds no policy.

#![cfg(feature = "extension")]

mod convert;
mod models;
mod options;
mod questions;
mod waiting;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: autoassoc::LargeBlocks = autoassoc::LargeBlocks;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::convert::{Frame, InputError};
    #[pymodule_export]
    use crate::models::{Autoencoder, Detector};
    #[pymodule_export]
    use crate::questions::{Results, compare, detect, open, run};

    /// Runs the command line, and returns its exit code.
    #[pyfunction]
    fn main(py: Python, executable: PathBuf, arguments: Vec<OsString>) -> u8 {
        py.detach(|| autoassoc::main_as(autoassoc::plugins(), executable, arguments))
    }
}
