//! From an experiment to a plan, to stored runs, to tables. It names no plugin.
//!
//! Its three parts each use only those before: `plan`, `store`, `session`.

mod plan;
mod session;
mod store;

pub use plan::{NUMERICS_VERSION, Plan, Planner, RunId, core_schema, setting_schema};
pub use session::{
    Finished, Options, RunState, Shard, Tally, check_outputs, interrupt, merge, merged_plan, prune, run, run_in_memory,
    run_shard, slurm, snapshot, status, trained,
};
pub use store::{Store, experiment_of};
