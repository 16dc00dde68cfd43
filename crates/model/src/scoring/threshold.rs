//! Thresholds that keep a promised rate of false alarms, on rows that are exchangeable with those that set them.

use autoassoc_api::{HeldOut, Split};

/// The false-alarm rate where none is asked for.
pub const USUAL_RATE: f64 = 0.05;

/// The rows that may set a threshold: those for calibration, or validation rows that had no say in the network.
pub fn calibrating(split: &Split, is_validated: bool) -> Option<&HeldOut> {
    let has_rows = |rows: &&HeldOut| rows.normal_rows > 0;
    Some(&split.calibration).filter(has_rows).or(Some(&split.validation).filter(|rows| has_rows(rows) && !is_validated))
}

/// How many of that many normal scores a new one may exceed, at this rate, counting itself.
fn allowed(count: usize, rate: f64) -> usize {
    (rate * (count + 1) as f64 + 1e-9) as usize
}

/// Why that many normal cases cannot promise the rate, if they cannot.
pub fn shortfall(count: usize, rate: f64) -> Option<String> {
    (allowed(count, rate) == 0).then(|| {
        // Rounded up, so that the rate which is named can be had.
        let least = (1e4 / (count + 1) as f64).ceil() / 1e4;
        let needed = (rate.recip() - 1.0 - 1e-9).ceil();
        format!(
            "a false-alarm rate of {rate} needs {needed} normal cases to set the threshold on; {count} allow no less \
             than {least}"
        )
    })
}

/// The score that a new normal case exceeds with probability at most `rate`; their greatest, if there is a
/// [`shortfall`].
pub fn threshold(scores: &[f64], rate: f64) -> Option<f64> {
    let mut sorted = scores.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    sorted.get(allowed(sorted.len(), rate).saturating_sub(1).min(sorted.len().checked_sub(1)?)).copied()
}

/// The greatest score that is accepted. A row that ties with the threshold stays accepted, whatever rounding does.
pub fn with_margin(threshold: f64) -> f64 {
    threshold * (1.0 + 1e-9) + 1e-20
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_leaves_the_asked_share_of_ranks_above_it() {
        let scores: Vec<f64> = (1..=99).map(f64::from).collect();
        assert_eq!(
            [threshold(&scores, 0.05), threshold(&scores, 0.01), threshold(&[], 0.05)],
            [Some(95.0), Some(99.0), None]
        );
    }

    #[test]
    fn nineteen_cases_promise_one_in_twenty() {
        assert_eq!(shortfall(19, 0.05), None);
        assert!(
            shortfall(18, 0.05)
                .unwrap()
                .ends_with("needs 19 normal cases to set the threshold on; 18 allow no less than 0.0527")
        );
    }
}
