//! What a column is, by its type where it has one, and otherwise by its name and values.

use std::collections::HashSet;

use super::column::{Column, Kind};
use super::dates::is_date;
use super::number::{has_unit, is_numberlike};

/// What a column is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Mostly numbers.
    Numbers,
    /// Dates, or numbers under a name such as `timestamp`.
    Time,
    /// No feature unless it is asked for, for this reason.
    Unwanted(String),
}

impl Column {
    /// What the column at `position` in its file is.
    pub fn content(&self, position: usize) -> Content {
        let (numbers, words) = (self.count_numbers(), self.strays().count());
        let count_words = |test: fn(&str) -> bool| self.strays().filter(|(_, word)| test(word)).count();
        let name = self.name.to_lowercase();
        let is_unnamed = name.starts_with("unnamed: 0") || name.starts_with("__index_level_") || name == "...1";
        let is_called_index = ["index", "idx", "row", "rownames", "id"].contains(&name.as_str());
        let counts_rows = self.numbers.len() >= 10
            && [0.0, 1.0].contains(&self.numbers[0])
            && self.numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        // `time` is as often a duration, so it must also be in order.
        let is_called_time =
            ["timestamp", "date", "datetime"].contains(&name.as_str()) || name == "time" && self.numbers.is_sorted();
        let unwanted = |reason: &str| Content::Unwanted(reason.to_owned());
        match &self.kind {
            Kind::Beside => unwanted("beside the matrix of features"),
            Kind::Other(name) => Content::Unwanted(format!("of the type {name}")),
            _ if numbers + words == 0 => {
                unwanted(if self.kind == Kind::Cell { "masked in every row" } else { "empty" })
            }
            Kind::Cell => Content::Numbers,
            Kind::Times => Content::Time,
            _ if 2 * count_words(is_date) > numbers + words || is_called_time && words == 0 => Content::Time,
            Kind::Text => unwanted("text"),
            Kind::Index => unwanted("a row index"),
            _ if is_unnamed || counts_rows && (position == 0 || is_called_index) => unwanted("a row index"),
            // It is then refused, where leaving it out would lose a measurement.
            _ if 2 * count_words(has_unit) > numbers + words => Content::Numbers,
            _ if 2 * (numbers + count_words(is_numberlike)) < numbers + words => unwanted("text"),
            Kind::LongIntegers => unwanted("an identifier"),
            _ if self.is_called_identifier() && self.distinct_integers() == Some(numbers) => unwanted("an identifier"),
            _ => Content::Numbers,
        }
    }

    /// Whether its name is such as `id`, `patient_id` or `PassengerId`.
    pub(crate) fn is_called_identifier(&self) -> bool {
        self.is_called(&["id", "uid", "key", "serial", "identifier"])
            || self.name.ends_with("Id")
            || self.name.ends_with("ID")
    }

    /// Whether one of the words in its name is among these.
    pub(crate) fn is_called(&self, words: &[&str]) -> bool {
        self.name.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word))
    }

    /// How many different numbers it has, if all are whole.
    pub(crate) fn distinct_integers(&self) -> Option<usize> {
        let values = self.numbers.iter().filter(|value| !value.is_nan());
        let whole = values.map(|&value| (value.fract() == 0.0).then_some((value + 0.0).to_bits()));
        whole.collect::<Option<HashSet<u64>>>().map(|distinct| distinct.len())
    }
}
