//! What the text of one cell is.

/// The meaning of a cell.
#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Number(f64),
    Missing,
    Word,
}

const MISSING: [&str; 9] = ["", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat"];

impl Token {
    /// `text` is already trimmed. Infinity is a word, so that it is refused where a number is needed.
    pub fn of(text: &str, decimal_comma: bool) -> Self {
        let plain = text.parse::<f64>().ok().filter(|_| !(decimal_comma && text.contains('.')));
        let number = plain.or_else(|| localised(text, decimal_comma));
        match number {
            Some(number) if number.is_finite() => Self::Number(number),
            _ if MISSING.iter().any(|mark| mark.eq_ignore_ascii_case(text)) => Self::Missing,
            _ => Self::Word,
        }
    }
}

/// A number with the file's decimal mark, a true minus sign, or its thousands set apart.
fn localised(text: &str, decimal_comma: bool) -> Option<f64> {
    let (mark, other_mark) = if decimal_comma { (',', '.') } else { ('.', ',') };
    let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) =
        unsigned.split_once(mark).map_or((unsigned, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole.split([other_mark, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
    {
        let is_grouped =
            (1..=3).contains(&first.len()) && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3);
        // Among decimal commas, a bare 1.234 is as likely a decimal that some other program wrote.
        if !is_grouped || fraction.is_none() && rest.len() == 1 && whole.contains('.') {
            return None;
        }
    }
    format!("{sign}{}{}", groups.concat(), fraction.map_or(String::new(), |fraction| format!(".{fraction}")))
        .parse()
        .ok()
}

/// Whether the text is a number under either decimal mark.
pub fn is_number(text: &str) -> bool {
    [false, true].into_iter().any(|decimal_comma| matches!(Token::of(text, decimal_comma), Token::Number(_)))
}

/// Whether the text is a number, or one dressed up, as in `$1,200` or `12 %`.
pub fn is_numberlike(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| "$€£¥%()<>°".contains(c) || c.is_whitespace());
    let plain: String = bare.chars().filter(|&c| !",'’".contains(c) && !c.is_whitespace()).collect();
    is_number(text) || plain.parse::<f64>().is_ok_and(|number| !number.is_nan())
}

/// Whether the text is a measurement with a short unit, as in `5.1 cm` or `-3 K`, and no name such as `12 Oak`.
pub fn has_unit(text: &str) -> bool {
    const LONGEST_UNIT: usize = 6;
    let Some((number, unit)) = text.trim().split_once(' ') else { return false };
    is_number(number)
        && number.contains(['.', ',', '-'])
        && unit.chars().count() <= LONGEST_UNIT
        && !is_numberlike(unit)
}

/// A class or a category as it is told from others: `1.0` is `1`, since one program writes what another does not.
pub fn level(text: &str) -> &str {
    let is_whole =
        |(whole, zeros): &(&str, &str)| whole.parse::<i64>().is_ok() && zeros.bytes().all(|digit| digit == b'0');
    text.split_once('.').filter(is_whole).map_or(text, |(whole, _)| whole)
}

/// Whether that `mark` in the text could be separating thousands, as in `1,234`.
pub fn may_group_thousands(text: &str, mark: char) -> bool {
    let Some((head, tail)) = text.trim_start_matches(['-', '+']).split_once(mark) else { return false };
    (1..=3).contains(&head.len())
        && !head.starts_with('0')
        && tail.len() == 3
        && tail.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_as_people_write_it() {
        let cases = [
            ("1e3", false, 1000.0),
            ("−2.5", false, -2.5),
            ("1,234.5", false, 1234.5),
            ("1.234,5", true, 1234.5),
            ("12 345", false, 12345.0),
            ("0,25", true, 0.25),
        ];
        for (text, decimal_comma, number) in cases {
            assert!(Token::of(text, decimal_comma) == Token::Number(number), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_a_word() {
        for (text, decimal_comma) in [("1,23", false), ("0,123", false), ("1.234", true), ("inf", false)] {
            assert!(Token::of(text, decimal_comma) == Token::Word, "{text}");
        }
        assert!(["NA", "NaN", "?", ""].iter().all(|text| Token::of(text, false) == Token::Missing));
    }
}
