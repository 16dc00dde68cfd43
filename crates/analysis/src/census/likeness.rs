//! How alike two runs are that are at no stationary point.

use autoassoc_api::{Result, Sweep, Trained, runs};

use super::matching::matched;
use crate::function;

/// The stretches into which the line between two runs is cut.
const STRETCHES: usize = 10;

pub struct Likeness {
    pub function_distance: f64,
    /// `None` where units cannot be matched.
    pub barrier: Option<f64>,
}

impl Likeness {
    /// Each of the `wanted` runs beside the run with the least objective on their `landscape`, but for that run itself.
    pub fn to_best(sweep: &dyn Sweep, landscape: &[usize], wanted: &[usize]) -> Result<Vec<(usize, Self)>> {
        let objective = |run: usize| sweep.runs().get(runs::OBJECTIVE, run);
        let finished = landscape.iter().copied().filter(|&run| !objective(run).is_null());
        let Some(row) = finished.min_by_key(|&run| objective(run)).filter(|_| !wanted.is_empty()) else {
            return Ok(vec![]);
        };
        let Some(best) = sweep.trained(row)? else { return Ok(vec![]) };
        let mut found = vec![];
        for &other in wanted.iter().filter(|&&other| other != row) {
            let Some(run) = sweep.trained(other)? else { continue };
            let function_distance = (function::outputs(&run) - function::outputs(&best)).norm_l2();
            let barrier = matched(&run, &best)?.and_then(|params| barrier(&best, &params));
            found.push((other, Self { function_distance, barrier }));
        }
        Ok(found)
    }
}

/// The most that the objective rises above the chord, on the line from `params` to those of `best`.
fn barrier(best: &Trained, params: &[f64]) -> Option<f64> {
    let mut problem = best.problem()?;
    let mut height = |position: f64| {
        let between: Vec<f64> =
            params.iter().zip(&best.params).map(|(from, to)| from + position * (to - from)).collect();
        problem.value(&between).objective
    };
    let (first, last) = (height(0.0), height(1.0));
    let positions = (1..STRETCHES).map(|step| step as f64 / STRETCHES as f64);
    Some(positions.map(|position| height(position) - first - position * (last - first)).fold(0.0, f64::max))
}
