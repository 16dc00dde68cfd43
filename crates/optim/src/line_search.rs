use autoassoc_api::{Iterate, Result};
use autoassoc_numerics::linalg::dot;

use crate::descent::Descent;

const SUFFICIENT_DECREASE: f64 = 1e-4;
const SUFFICIENT_FLATTENING: f64 = 0.9;
const MOST_TRIALS: usize = 30;

/// A point along `direction` that meets the weak Wolfe conditions, or failing that one that is lower.
///
/// `direction` may cover only the first parameters. `evaluate` may set the others.
pub fn search(
    descent: &Descent,
    from: &Iterate,
    direction: &[f64],
    mut evaluate: impl FnMut(&mut Iterate) -> Result<()>,
) -> Result<Option<Iterate>> {
    let slope_at = |point: &Iterate| dot(&point.gradient[..direction.len()], direction);
    let first_slope = slope_at(from);
    if first_slope >= 0.0 || first_slope.is_nan() {
        return Ok(None);
    }
    let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
    let (mut trial, mut lower) = (from.clone(), None);
    for _ in 0..MOST_TRIALS {
        for ((param, start), step) in trial.params.iter_mut().zip(&from.params).zip(direction) {
            *param = start + length * step;
        }
        evaluate(&mut trial)?;
        let slope = slope_at(&trial);
        let decrease = descent.decrease(from, &trial, length * first_slope, length * slope);
        if decrease < -SUFFICIENT_DECREASE * length * first_slope {
            long = length;
            // The least of the parabola through the start's value and slope and this value.
            let vertex = 0.5 * length * length * first_slope / (decrease + length * first_slope);
            length = vertex.max(short + 0.1 * (long - short)).min(0.5 * (short + long));
        } else if slope < SUFFICIENT_FLATTENING * first_slope {
            (short, lower) = (length, Some(trial.clone()));
            length = if long.is_finite() { 0.5 * (short + long) } else { 4.0 * length };
        } else {
            return Ok(Some(trial));
        }
    }
    Ok(lower)
}
