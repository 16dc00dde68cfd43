//! Intervals for paired differences.

use autoassoc_api::linalg::mean;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that any of a dataset's intervals misses.
const MISS: f64 = 0.05;

/// The variance of a mean, with its degrees of freedom.
#[derive(Clone, Copy)]
pub struct Uncertainty {
    variance: f64,
    freedom: usize,
}

impl Uncertainty {
    /// Of the mean of `samples`; `None` for fewer than two.
    ///
    /// Resampled splits share rows, so their differences agree more than fresh data would. `overlap`, the
    /// ratio of held-out to training rows, widens the variance for that (Nadeau and Bengio, 2003).
    pub fn of_mean(samples: &[f64], overlap: f64) -> Option<Self> {
        let (freedom, centre) = (samples.len().checked_sub(1).filter(|&freedom| freedom > 0)?, mean(samples));
        let spread = samples.iter().map(|sample| (sample - centre).powi(2)).sum::<f64>() / freedom as f64;
        Some(Self { variance: spread * (1.0 / samples.len() as f64 + overlap), freedom })
    }

    /// With a second, independent source of error, and the degrees of freedom of the larger.
    pub fn plus(self, other: Option<Self>) -> Self {
        other.map_or(self, |other| Self {
            variance: self.variance + other.variance,
            freedom: if other.variance > self.variance { other.freedom } else { self.freedom },
        })
    }

    /// Half the width of an interval that holds, together with `comparisons` others like it, 95% of the time.
    pub fn half_width(self, comparisons: usize) -> f64 {
        let distribution =
            StudentsT::new(0.0, 1.0, self.freedom as f64).expect("there is at least one degree of freedom");
        distribution.inverse_cdf(1.0 - 0.5 * MISS / comparisons as f64) * self.variance.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::Uncertainty;

    #[test]
    fn half_widths_match_the_table_of_t() {
        // The samples have variance 2.5. With four degrees of freedom, t is 2.776445 at 97.5% and 4.604095 at 99.5%.
        let samples = [1.0, 2.0, 3.0, 4.0, 5.0];
        assert!((Uncertainty::of_mean(&samples, 0.0).unwrap().half_width(1) - 2.776_445 * 0.5_f64.sqrt()).abs() < 1e-5);
        assert!((Uncertainty::of_mean(&samples, 0.2).unwrap().half_width(5) - 4.604_095).abs() < 1e-5);
        assert!(Uncertainty::of_mean(&[1.0], 0.0).is_none());
    }
}
