/// Such as `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// With its first letter in upper case.
pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A gain as a percentage; or, from twice the linear cost on, as that multiple.
pub fn gain(share: f64) -> String {
    if share > -1.0 {
        format!("{:.1}%", 100.0 * share).replace("-0.0%", "0.0%")
    } else {
        let factor = 1.0 - share;
        format!("{}× worse", autoassoc_api::Cell::from(format!("{factor:.1e}").parse().unwrap_or(factor)).brief())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_large_loss_is_a_multiple_and_no_percentage() {
        let printed = [0.246, -1e-9, -0.5, -1.86, -420.36].map(super::gain);
        assert_eq!(printed, ["24.6%", "0.0%", "-50.0%", "2.9× worse", "420× worse"]);
    }
}
