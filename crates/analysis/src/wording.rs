pub use autoassoc_figure::names::listed;

/// With its first letter in upper case.
pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Above this, a gain says more as a factor than as a percentage.
const LARGE_GAIN: f64 = 0.9;

/// A number to that many significant digits.
pub fn digits(value: f64, count: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", count - 1).parse().unwrap_or(value);
    let brief = autoassoc_api::Cell::from(rounded).brief();
    if brief.contains('e') { format!("{rounded:e}") } else { brief }
}

/// What a large gain divides the cost by; `None` for a smaller one.
pub fn factor(share: f64) -> Option<String> {
    (share > LARGE_GAIN).then(|| divisor(share))
}

/// What any gain divides the cost by.
pub fn divisor(share: f64) -> String {
    digits((1.0 - share).max(f64::EPSILON).recip(), 2)
}

/// A gain as a percentage; or as a multiple, from a tenth of the linear cost down and from twice that cost up.
pub fn gain(share: f64) -> String {
    match factor(share) {
        Some(factor) => format!("{factor}× lower"),
        None if share > -1.0 => format!("{:.1}%", 100.0 * share).replace("-0.0%", "0.0%"),
        None => format!("{}× worse", digits(1.0 - share, 2)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_large_gain_or_loss_is_a_multiple_and_no_percentage() {
        let printed = [1.0 - 1.0 / 3.9e8, 0.9976, 0.246, -1e-9, -0.5, -1.86, -420.36].map(super::gain);
        assert_eq!(printed, ["3.9e8× lower", "420× lower", "24.6%", "0.0%", "-50.0%", "2.9× worse", "420× worse"]);
    }
}
