//! Axes written as `{ from, to, steps, log }`, or with `random` in the place of `steps`.

use autoassoc_api::{CellType, Result, random};
use rand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Field;
use crate::node::{Node, Value};
use crate::plain::parse_table;

/// Values between two ends.
#[derive(Deserialize, JsonSchema)]
pub struct Range {
    /// The first value.
    from: f64,
    /// The last value.
    to: f64,
    /// How many evenly spaced values. For a whole-number setting the default is every one.
    #[schemars(range(min = 1, max = 2_000_000))]
    steps: Option<usize>,
    /// How many values to draw at random, instead.
    #[schemars(range(min = 1, max = 2_000_000))]
    random: Option<usize>,
    /// Spaces or draws the values evenly in their logarithm.
    #[serde(default)]
    log: bool,
}

/// The values of the range in `node`, as if they had been listed.
pub fn values(field: &Field, node: &Node, sample_seed: u64) -> Result<Vec<Node>> {
    let Range { from, to, steps, random, log } = parse_table(node)?;
    let is_whole = field.cell_type() == CellType::Int;
    if log && from.min(to) <= 0.0 {
        return Err(node.origin.error("a range with `log` needs `from` and `to` above 0"));
    }
    let every_one =
        Some((to - from).abs() + 1.0).filter(|&count| is_whole && !log && count <= 2e6).map(|count| count as usize);
    let positions: Vec<f64> = match (steps, random, every_one) {
        (None, Some(count), _) => {
            let mut generator = random::stream(sample_seed, &field.name);
            (0..count).map(|_| generator.random()).collect()
        }
        (Some(count), None, _) | (None, None, Some(count)) => {
            (0..count).map(|step| step as f64 / (count - 1).max(1) as f64).collect()
        }
        _ => return Err(node.origin.error("a range needs either `steps` or `random`")),
    };
    let value = |position: f64| {
        let between = |from: f64, to: f64| from * (1.0 - position) + to * position;
        // libm, since the system's last bit may differ between machines, and would change a run's id.
        let value = if log { libm::exp(between(libm::log(from), libm::log(to))) } else { between(from, to) };
        // Rounded so that the middle of 1e-3 and 1e-1 is the same run as a listed 0.01.
        let value = if is_whole { value.round() } else { format!("{value:.11e}").parse().unwrap_or(value) };
        Node { value: Value::Plain(value.into()), origin: node.origin.clone() }
    };
    Ok(positions.into_iter().map(value).collect())
}
