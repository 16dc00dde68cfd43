//! How many runs a sweep may have.

use autoassoc_api::Result;
use autoassoc_experiment::{Expansion, MOST_RUNS};
use autoassoc_memory as memory;

/// What the store and the tables hold for each run.
pub const BYTES_A_RUN: f64 = 2500.0;

/// Refuses more runs than the limit, or than this machine's memory can hold.
pub fn admit(experiment: &Expansion, runs: usize) -> Result<()> {
    let fix = || {
        experiment.design.origin("seeds").error(format!(
            "the experiment has more than {MOST_RUNS} runs, the limit; use fewer seeds, shorter axes, or `sample`"
        ))
    };
    if runs > MOST_RUNS {
        return Err(fix());
    }
    let shortage = memory::shortage(runs as f64 * BYTES_A_RUN);
    shortage.map_or(Ok(()), |shortage| {
        Err(experiment.design.origin("seeds").error(format!("a sweep of {runs} runs needs {shortage}")))
    })
}
