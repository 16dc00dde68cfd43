//! Doing what a plan lacks, and making its tables.

mod commands;
mod complete;
mod coordinates;
mod evaluator;
mod execute;
mod fitting;
mod gather;
pub mod interrupt;
mod job;
mod measure;
mod options;
mod output;
mod progress;
mod recorder;
mod selection;
pub mod slurm;
mod splits;
mod status;
mod training;

pub use commands::{merge, merged_plan, prune, run, run_in_memory, run_shard, snapshot, trained};
pub use complete::{Finished, Tally};
pub use options::{Options, Shard};
pub use output::check_outputs;
pub use status::{RunState, status};
