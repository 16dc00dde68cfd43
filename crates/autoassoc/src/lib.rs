//! A laboratory for autoassociators, as a library: the built-in plugins, and the whole command line.
//!
//! A program with plugins of its own adds them and hands over:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let mut plugins = autoassoc::plugins();
//!     plugins.optimizers.add::<autoassoc::optim::Adam>("my_optimizer");
//!     autoassoc::main(plugins)
//! }
//! ```

mod builtin;
mod cli;
pub mod conformance;
mod saved;

pub use autoassoc_analysis as analysis;
pub use autoassoc_api as api;
pub use autoassoc_core as models;
pub use autoassoc_core::burn;
pub use autoassoc_data as data;
pub use autoassoc_optim as optim;
pub use autoassoc_runner as runner;
pub use autoassoc_runner::Plugins;
pub use builtin::plugins;
pub use cli::main;
pub use {schemars, serde};
