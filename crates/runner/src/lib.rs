//! From an experiment file to a plan, to stored runs, to tables. It names no plugin.

mod checks;
mod execute;
mod experiment;
mod folder;
pub mod interrupt;
mod plan;
mod plugins;
mod progress;
mod results;
mod sample;
mod select;
mod session;
pub mod slurm;
mod store;
mod watcher;
mod work;

pub use checks::Ruling;
pub use experiment::{Experiment, Field, describe};
pub use plan::{NUMERICS_VERSION, Plan, build_model};
pub use plugins::{Catalogue, FamilySchema, Plugins};
pub use session::{
    Finished, Options, Shard, check_room, experiment_of, merge, prune, run, run_shard, snapshot, status,
};
pub use store::{Context, RunId, Store};
pub use work::guarded;
