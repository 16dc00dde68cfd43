//! A laboratory for autoassociators (autoencoders), as a library.
//!
//! Fit one network, and encode rows with it:
//!
//! ```
//! let rows = [[0.0, 0.1, 1.0], [1.0, 1.9, 0.1], [2.0, 4.1, -1.0], [3.0, 5.9, -2.1]];
//! let model = autoassoc::params(1).activation("tanh").weight_decay(0.01).fit(&rows)?;
//! let codes = model.encode(&rows)?;
//! assert_eq!(codes.shape(), (4, 1));
//! assert!((model.decode(&codes)?[(2, 1)] - 4.1).abs() < 0.3);
//! # Ok::<(), autoassoc::Error>(())
//! ```
//!
//! A [`Lab`] runs a whole [`Experiment`] and gives its [`Results`] as polars frames:
//!
//! ```
//! use autoassoc::{Block, Experiment, Lab};
//!
//! let experiment = Experiment::new("widths")
//!     .set("seeds", 2)
//!     .block("dataset", Block::of("iris").set("test_fraction", 0.25))
//!     .block("model", Block::new().set("bottleneck", [1, 2]).set("weight_decay", 1.0));
//! assert_eq!(Lab::new().run(&experiment)?.runs()?.height(), 4);
//! # Ok::<(), autoassoc::Error>(())
//! ```
//!
//! [`Lab::compare`] asks whether
//! nonlinearity helps on some data, and [`Lab::detect`] makes a [`Detector`] of anomalies. A program with plugins of
//! its own adds them to [`plugins`], and gives those to a `Lab`, or to [`main`] for the whole command line.

mod builtin;
mod cli;
pub mod conformance;
mod fit;
mod lab;
mod migration;
mod questions;
mod reproduce;
mod results;
mod views;

pub use autoassoc_analysis as analysis;
pub use autoassoc_api as api;
pub use autoassoc_api::{Dataset, Error, Matrix, MatrixRef, Result};
pub use autoassoc_core as models;
pub use autoassoc_core::{Half, burn};
pub use autoassoc_data as data;
pub use autoassoc_data::Frame;
pub use autoassoc_experiment as experiment;
pub use autoassoc_experiment::{Block, Experiment, Plugins};
pub use autoassoc_figure as figure;
pub use autoassoc_model::scoring::{self, Certificate, Method};
pub use autoassoc_model::{Alarm, Apply, Assumptions, Counts, Fitted, Guarantee, Inspect, Inspection, Rows, Training};
pub use autoassoc_numerics as numerics;
pub use autoassoc_optim as optim;
pub use autoassoc_questions::{Compare, Detect, Effort};
pub use autoassoc_runner as runner;
pub use autoassoc_tables::Overwrite;
pub use builtin::plugins;
pub use cli::{main, main_as};
pub use fit::{Params, params};
pub use lab::{Lab, Prepared};
pub use questions::{Answered, Compared, Detected, SavedModel};
pub use reproduce::{Reproduced, Reproduction};
pub use results::Results;
pub use views::{Autoencoder, Detector, Saved};
pub use {polars, schemars, serde};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
pub use autoassoc_memory::LargeBlocks;
