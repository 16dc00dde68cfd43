//! Is a gain structure? It is held against the gains on surrogates, which have none.

use std::collections::BTreeMap;

use autoassoc_api::{Cell, Tables, runs};
use autoassoc_numerics::linalg::mean;
use autoassoc_numerics::statistics::prediction_half_width;

use super::errors::ERROR;
use super::pairs::Pairing;
use super::table::{Metric, Structure};

/// The surrogate that keeps the covariance.
pub const GAUSSIAN: &str = "gaussian";
/// The surrogate that keeps each column's values too.
pub const MARGINALS: &str = "marginals";
/// Fewer surrogates than this say too little of their spread.
pub const LEAST_DRAWS: usize = 3;
/// Where Gaussian surrogates gain more than this, both costs are too near 0 for their ratio to mean anything.
pub const MOST_SURROGATE_GAIN: f64 = 0.95;
/// No interval is narrower than this, in the logarithm, since surrogates that all fall back on PCA have no spread.
const NEGLIGIBLE: f64 = 0.02;
/// Dealing out n values by rank is rough by a few n-ths of their variance. This many of them are taken for that noise.
const RANK_NOISE: f64 = 10.0;

/// A sweep's selected runs on surrogates.
pub struct Controls<'a> {
    tables: &'a Tables,
    /// The settings that a surrogate's runs share with those on the real rows.
    keys: Vec<String>,
    by_settings: BTreeMap<Vec<&'a Cell>, Vec<usize>>,
}

/// One kind of surrogate, beside one network on the real rows.
pub struct Draws<'a> {
    pub kind: &'a str,
    /// For each surrogate, the logarithm of the network's cost over the linear side's.
    log_ratios: Vec<f64>,
    /// The share of their variance that the network leaves, times the number of rows.
    unexplained_rows: f64,
    /// The network's mean relative error on them.
    pub error: f64,
}

/// The gain on the real rows beyond that on some surrogates.
pub struct Excess {
    pub gain: f64,
    pub interval: Option<(f64, f64)>,
}

impl<'a> Controls<'a> {
    pub fn new(tables: &'a Tables) -> Self {
        let mut keys = tables.answering_keys();
        keys.retain(|key| key != runs::SURROGATE && key != runs::SURROGATE_DRAWS);
        let mut controls = tables.selected();
        controls.retain(|&run| tables.surrogate(run).is_some());
        Self { tables, by_settings: tables.runs.groups(&keys, &controls), keys }
    }

    /// The surrogates that went through the same procedure as that run.
    pub fn of(&self, run: usize, metric: Metric) -> Vec<Draws<'a>> {
        let table = &self.tables.runs;
        let settings: Vec<&Cell> = self.keys.iter().map(|key| table.get(key, run)).collect();
        let own = self.by_settings.get(&settings).map_or(&[][..], Vec::as_slice);
        let pairing = Pairing::new(self.tables, metric, own);
        let parts = [runs::ROWS, runs::VALIDATION_ROWS, runs::TEST_ROWS];
        let rows: f64 = parts.iter().filter_map(|&part| table.number(part, run)).sum();
        let log_ratio = |runs: Vec<usize>| {
            let pairs = pairing.pair(&runs)?;
            Some((pairs.network_cost() / pairs.linear_cost()).ln()).filter(|log_ratio| log_ratio.is_finite())
        };
        let of_kind = |runs: Vec<usize>| Draws {
            kind: self.tables.surrogate(runs[0]).unwrap_or_default(),
            unexplained_rows: pairing
                .pair(&runs)
                .map_or(f64::NAN, |pairs| rows * pairs.network_cost() / pairs.mean_cost()),
            error: mean(&table.numbers(ERROR, &runs)),
            log_ratios: table.groups(&[runs::SEED], &runs).into_values().filter_map(log_ratio).collect(),
        };
        table.groups(&[runs::SURROGATE], own).into_values().map(of_kind).filter(|draws| draws.count() > 0).collect()
    }
}

impl Draws<'_> {
    pub fn count(&self) -> usize {
        self.log_ratios.len()
    }

    pub fn gain(&self) -> f64 {
        1.0 - mean(&self.log_ratios).exp()
    }

    pub fn greatest_gain(&self) -> f64 {
        1.0 - self.log_ratios.iter().copied().fold(f64::INFINITY, f64::min).exp()
    }

    /// Whether the columns' own values explain most of the linear cost, and what is left is the roughness of the
    /// surrogates themselves. Data without noise would beat them by lacking that.
    fn is_at_rank_noise(&self) -> bool {
        self.kind == MARGINALS && self.gain() > 0.5 && self.unexplained_rows < RANK_NOISE
    }

    /// For a `gain` on the real rows whose own interval has that `half_width`, among that many `comparisons`.
    ///
    /// The data is one draw, like each surrogate, so its interval is that within which one more surrogate would lie. It
    /// is never narrower than the gain's own.
    pub fn excess(&self, gain: f64, half_width: Option<f64>, comparisons: usize) -> Excess {
        let ratio = (1.0 - gain).max(f64::MIN_POSITIVE);
        let difference = ratio.ln() - mean(&self.log_ratios);
        let spread = prediction_half_width(&self.log_ratios, comparisons).filter(|_| self.count() >= LEAST_DRAWS);
        let least = if self.is_at_rank_noise() { NEGLIGIBLE - difference.min(0.0) } else { NEGLIGIBLE };
        let margin = spread.zip(half_width).map(|(spread, own)| spread.max((own / ratio).ln_1p()).max(least));
        let excess = |difference: f64| 1.0 - difference.exp();
        let interval = margin.map(|margin| (excess(difference + margin), excess(difference - margin)));
        Excess { gain: excess(difference), interval }
    }
}

/// What a gain that is shown, or is not, says beside these `tests`. The error is why it is not tested.
pub fn judge(tests: &[(Draws, Excess)], is_shown: bool, has_few_frequencies: bool) -> Result<Structure, String> {
    let of_kind = |kind: &str| tests.iter().find(|(draws, _)| draws.kind == kind);
    let is_beaten = |kind: &str| Some(of_kind(kind)?.1.interval?.0 > 0.0);
    if !is_shown {
        let has_interval = is_beaten(GAUSSIAN).or(is_beaten(MARGINALS)).is_some();
        return if has_interval { Ok(Structure::NoneShown) } else { Err("no gain is shown".into()) };
    }
    if has_few_frequencies {
        return Err(
            "the test has no power on a recording that is nearly periodic or very slow, since its surrogates are \
             almost copies of it"
                .into(),
        );
    }
    if of_kind(GAUSSIAN).is_some_and(|(draws, _)| draws.gain() > MOST_SURROGATE_GAIN) {
        return Err("the test has no power, since a network reconstructs even the surrogates almost exactly".into());
    }
    match [GAUSSIAN, MARGINALS].map(is_beaten) {
        [Some(true), Some(true)] => Ok(Structure::BetweenColumns),
        [Some(true), Some(false)] => Ok(Structure::InSingleColumns),
        [Some(false), _] | [None, Some(false)] => Ok(Structure::NoneShown),
        [None, None] if tests.is_empty() => Err("no surrogates were run".into()),
        _ if tests.len() < 2 => Err("the test needs both kinds of `surrogate`, `gaussian` and `marginals`".into()),
        _ => Err(format!("the test needs at least {LEAST_DRAWS} surrogates of each kind, so set `surrogate_draws`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(kind: &'static str, ratios: &[f64], gain: f64) -> (Draws<'static>, Excess) {
        let draws = Draws {
            kind,
            log_ratios: ratios.iter().map(|ratio| ratio.ln()).collect(),
            error: 0.0,
            unexplained_rows: 100.0,
        };
        let excess = draws.excess(gain, Some(1e-3), 1);
        (draws, excess)
    }

    #[test]
    fn the_interval_is_students_for_one_more_draw_of_the_logarithm() {
        // The logarithms have deviation 0.1, and with two degrees of freedom t is 4.302653.
        let (draws, excess) = test(GAUSSIAN, &[-0.6, -0.5, -0.4].map(f64::exp), 1.0 - (-1.5_f64).exp());
        let margin = 4.302_653 * 0.1 * (4.0_f64 / 3.0).sqrt();
        assert!((draws.gain() - 0.393_469).abs() < 1e-6 && (excess.gain - 0.632_121).abs() < 1e-6);
        assert!((excess.interval.unwrap().0 - (1.0 - (margin - 1.0).exp())).abs() < 1e-6);
    }

    #[test]
    fn surrogates_that_leave_only_the_noise_of_their_ranks_are_not_beaten() {
        let is_beaten = |ratios: &[f64], unexplained_rows: f64| {
            let draws = Draws { unexplained_rows, ..test(MARGINALS, ratios, 0.0).0 };
            draws.excess(0.99, Some(1e-3), 1).interval.unwrap().0 > 0.0
        };
        let (gaining, flat) = ([0.09, 0.1, 0.11], [0.98, 0.99, 1.0]);
        assert_eq!([is_beaten(&gaining, 3.0), is_beaten(&gaining, 30.0), is_beaten(&flat, 3.0)], [false, true, true]);
    }

    #[test]
    fn structure_between_columns_needs_both_kinds_beaten() {
        let (far, near) = ([0.8, 0.81, 0.82], [0.39, 0.4, 0.41]);
        let structure = |gaussian: &[f64], marginals: &[f64]| {
            judge(&[test(GAUSSIAN, gaussian, 0.6), test(MARGINALS, marginals, 0.6)], true, false)
                .ok()
                .map(Structure::name)
        };
        assert_eq!(structure(&far, &far), Some("between columns"));
        assert_eq!(structure(&far, &near), Some("in single columns"));
        assert_eq!(structure(&near, &far), Some("none shown"));
        assert_eq!([structure(&far, &far[..2]), structure(&[0.01; 3], &far)], [None; 2]);
    }
}
