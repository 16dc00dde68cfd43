//! 95% intervals: for paired differences, and for shares.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::linalg::mean;

/// The chance that any of a family of intervals misses.
const MISS: f64 = 0.05;
/// The normal deviate of an interval with that chance.
const Z: f64 = 1.959_963_984_540_054;

/// The difference between two methods that were trained on the same rows, and judged on the same others.
pub struct Pair<K> {
    /// Equal for pairs that were judged on the same rows, and so differ only by their seeds.
    pub held_out: K,
    /// The difference in independent blocks of those rows, which add up to it. One block is the whole.
    pub blocks: Vec<f64>,
}

/// The variance of a mean, with its degrees of freedom.
#[derive(Clone, Copy)]
struct Variance {
    value: f64,
    freedom: usize,
}

impl Variance {
    /// `factor` times the variance of one of the `samples`; `None` for fewer than two.
    fn of(samples: &[f64], factor: f64) -> Option<Self> {
        let freedom = samples.len().checked_sub(1).filter(|&freedom| freedom > 0)?;
        let centre = mean(samples);
        let squares: f64 = samples.iter().map(|sample| (sample - centre).powi(2)).sum();
        Some(Self { value: factor * squares / freedom as f64, freedom })
    }

    fn half_width(self, miss: f64) -> Option<f64> {
        Some(StudentsT::new(0.0, 1.0, self.freedom as f64).ok()?.inverse_cdf(1.0 - 0.5 * miss) * self.value.sqrt())
    }

    /// With a second, independent source of error, and Welch and Satterthwaite's degrees of freedom.
    fn plus(self, other: Self) -> Self {
        let value = self.value + other.value;
        let spread = |part: Self| (part.value / value).powi(2) / part.freedom as f64;
        let freedom = if value > 0.0 { (spread(self) + spread(other)).recip().round() as usize } else { 1 };
        Self { value, freedom }
    }
}

/// The values between which the middle half lie, interpolated; `None` for fewer than two.
pub fn quartiles(values: &[f64]) -> Option<(f64, f64)> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let at = |share: f64| {
        let place = share * (sorted.len() - 1) as f64;
        sorted[place as usize] + place.fract() * (sorted[place as usize + 1] - sorted[place as usize])
    };
    (sorted.len() > 1).then(|| (at(0.25), at(0.75)))
}

/// Half the width of an interval for the mean difference that holds together with `comparisons` like it (Bonferroni).
///
/// Pairs on the same held-out rows count as one split. Different splits share rows, so they agree more than fresh data
/// would, and `overlap`, the ratio of held-out to training rows, widens their variance (Nadeau and Bengio, 2003).
/// With one split the variance is that between its blocks, and between its seeds. `None` if there are two of nothing.
pub fn paired_half_width<K: Ord>(pairs: &[Pair<K>], overlap: f64, comparisons: usize) -> Option<f64> {
    let mut splits: BTreeMap<&K, Vec<f64>> = BTreeMap::new();
    for pair in pairs {
        splits.entry(&pair.held_out).or_default().push(pair.blocks.iter().sum());
    }
    let variance = if splits.len() > 1 {
        let means: Vec<f64> = splits.values().map(|seeds| mean(seeds)).collect();
        Variance::of(&means, 1.0 / means.len() as f64 + overlap)?
    } else {
        let count = pairs.iter().map(|pair| pair.blocks.len()).min()?;
        let of_block = |block: usize| pairs.iter().map(|pair| pair.blocks[block]).sum::<f64>() / pairs.len() as f64;
        let over_rows = Variance::of(&(0..count).map(of_block).collect::<Vec<_>>(), count as f64);
        let over_seeds = Variance::of(splits.values().next()?, 1.0 / pairs.len() as f64);
        over_rows.into_iter().chain(over_seeds).reduce(Variance::plus)?
    };
    variance.half_width(MISS / comparisons as f64)
}

/// Half the width of Student's interval for the mean of independent `values`, which misses with the chance `miss`.
pub fn half_width(values: &[f64], miss: f64) -> Option<f64> {
    Variance::of(values, 1.0 / values.len() as f64)?.half_width(miss)
}

/// Half the width of the interval about the mean of independent normal `values` in which one more will lie.
///
/// It holds at 95% together with `comparisons` like it. `None` for fewer than two values.
pub fn prediction_half_width(values: &[f64], comparisons: usize) -> Option<f64> {
    Variance::of(values, 1.0 + 1.0 / values.len() as f64)?.half_width(MISS / comparisons as f64)
}

/// The standard error of the sum of independent `values`; 0 for fewer than two.
pub fn error_of_sum(values: &[f64]) -> f64 {
    Variance::of(values, values.len() as f64).map_or(0.0, |variance| variance.value.sqrt())
}

/// The share of the standard normal distribution that lies below `deviate`.
pub fn normal_share(deviate: f64) -> f64 {
    Normal::standard().cdf(deviate)
}

/// The inverse of [`normal_share`].
pub fn normal_deviate(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

/// Wilson's interval for the chance of a hit.
pub fn wilson_interval(hits: usize, trials: usize) -> (f64, f64) {
    let (hits, trials) = (hits as f64, trials as f64);
    let (centre, half) = (hits + 0.5 * Z * Z, Z * (hits * (trials - hits) / trials + 0.25 * Z * Z).sqrt());
    (((centre - half) / (trials + Z * Z)).max(0.0), ((centre + half) / (trials + Z * Z)).min(1.0))
}

/// A 95% upper bound on the chance that the next of some `draws` is of a kind not yet seen.
///
/// `alone` counts the draws whose kind came once, and `paired` those whose kind came twice. Good and Turing's estimate
/// is the share of the first, and its error has the variance of both counts (Esty, 1983), since the unseen share varies
/// from sample to sample too. As in Wilson's interval, the first count's variance is taken at the bound.
pub fn unseen_share_bound(alone: usize, paired: usize, draws: usize) -> f64 {
    let (alone, paired) = (alone as f64, paired as f64);
    let count = alone + 0.5 * Z * Z + Z * (alone + paired + 0.25 * Z * Z).sqrt();
    (count / draws as f64).min(1.0)
}

/// The sample standard deviation; `None` for fewer than two values.
pub fn deviation(values: &[f64]) -> Option<f64> {
    let (centre, count) = (crate::linalg::mean(values), values.len() as f64);
    (count > 1.0).then(|| (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random;

    fn on_splits(differences: &[f64], split: fn(usize) -> usize) -> Vec<Pair<usize>> {
        let pair = |(seed, &difference)| Pair { held_out: split(seed), blocks: vec![difference] };
        differences.iter().enumerate().map(pair).collect()
    }

    #[test]
    fn half_widths_match_the_table_of_t() {
        // The samples have variance 2.5. With four degrees of freedom, t is 2.776445 at 97.5% and 4.604095 at 99.5%.
        let pairs = on_splits(&[1.0, 2.0, 3.0, 4.0, 5.0], |seed| seed);
        assert!((paired_half_width(&pairs, 0.0, 1).unwrap() - 2.776_445 * 0.5_f64.sqrt()).abs() < 1e-5);
        assert!((paired_half_width(&pairs, 0.2, 5).unwrap() - 4.604_095).abs() < 1e-5);
        assert_eq!(paired_half_width(&pairs[..1], 0.0, 1), None);
    }

    #[test]
    fn one_more_value_lies_within_the_prediction_interval_nineteen_times_in_twenty() {
        const TRIALS: usize = 4000;
        let mut generator = random::stream(0, "prediction");
        let mut misses = || {
            let values = random::normals(&mut generator, 4);
            (values[3] - mean(&values[..3])).abs() > prediction_half_width(&values[..3], 1).unwrap()
        };
        let share = (0..TRIALS).filter(|_| misses()).count() as f64 / TRIALS as f64;
        assert!((share - MISS).abs() < 4.0 * (MISS * (1.0 - MISS) / TRIALS as f64).sqrt(), "{share}");
    }

    #[test]
    fn seeds_on_the_same_folds_are_no_new_rows() {
        let half_width = |seeds| paired_half_width(&on_splits(&[1.0, 2.0, 6.0].repeat(seeds), |run| run % 3), 0.5, 1);
        assert_eq!(half_width(10), half_width(1));
    }

    #[test]
    fn on_one_split_the_interval_covers_the_truth_nineteen_times_in_twenty() {
        const TRIALS: usize = 2000;
        let mut generator = random::stream(0, "coverage");
        let mut misses = || {
            let rows = random::normals(&mut generator, 10);
            let seed = |_| {
                let luck = 0.3 * random::normal(&mut generator);
                Pair { held_out: (), blocks: rows.iter().map(|row| row + luck).collect() }
            };
            let pairs: Vec<_> = (0..3).map(seed).collect();
            let difference = pairs.iter().flat_map(|pair| &pair.blocks).sum::<f64>() / 3.0;
            difference.abs() > paired_half_width(&pairs, 0.25, 1).unwrap()
        };
        let share = (0..TRIALS).filter(|_| misses()).count() as f64 / TRIALS as f64;
        // Four standard errors.
        assert!((share - MISS).abs() < 4.0 * (MISS * (1.0 - MISS) / TRIALS as f64).sqrt(), "{share}");
    }

    #[test]
    fn the_unseen_share_exceeds_its_bound_in_under_one_sample_of_twenty() {
        use rand::Rng;
        const TRIALS: usize = 2000;
        let mut generator = random::stream(0, "kinds");
        for (kinds, draws) in [(5, 20), (10, 20), (17, 50), (50, 50), (30, 200), (100, 200)] {
            let mut is_exceeded = || {
                let mut counts = vec![0; kinds];
                (0..draws).for_each(|_| counts[generator.random_range(0..kinds)] += 1);
                let seen = |times: usize| counts.iter().filter(|&&count| count == times).count();
                seen(0) as f64 / kinds as f64 > unseen_share_bound(seen(1), 2 * seen(2), draws)
            };
            let share = (0..TRIALS).filter(|_| is_exceeded()).count() as f64 / TRIALS as f64;
            assert!(share < MISS, "{share} for {kinds} kinds in {draws} draws");
        }
    }

    #[test]
    fn each_end_of_a_share_is_z_of_its_own_deviations_away() {
        let (low, high) = wilson_interval(7, 40);
        for end in [low, high] {
            assert!(((7.0 / 40.0 - end).abs() / (end * (1.0 - end) / 40.0).sqrt() - 1.959_964).abs() < 1e-6);
        }
        assert!(low < 7.0 / 40.0 && 7.0 / 40.0 < high);
    }
}
