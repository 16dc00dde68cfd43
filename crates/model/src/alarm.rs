//! Alarms that need several rejected rows.

use std::collections::VecDeque;
use std::str::FromStr;

use autoassoc_api::Error;
use serde::{Deserialize, Serialize};

/// An alarm is raised where at least `least` of the last `of` rows of a series were rejected. It is parsed from `3/5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alarm {
    least: usize,
    of: usize,
}

impl FromStr for Alarm {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = text
            .split_once('/')
            .and_then(|(least, of)| Some(Self { least: least.parse().ok()?, of: of.parse().ok()? }));
        let refusal = || Error::input("an alarm is K/M, for K rejected rows among the last M, such as 3/5");
        parsed.filter(|alarm| (1..=alarm.of).contains(&alarm.least)).ok_or_else(refusal)
    }
}

/// The latest decisions of one series.
#[derive(Default)]
pub struct Recent {
    decisions: VecDeque<bool>,
    rejected: usize,
}

impl Recent {
    /// Takes in the next row's decision, and says whether the alarm is raised at it.
    pub fn push(&mut self, alarm: Alarm, is_rejected: bool) -> bool {
        self.decisions.push_back(is_rejected);
        self.rejected += usize::from(is_rejected);
        if self.decisions.len() > alarm.of {
            self.rejected -= usize::from(self.decisions.pop_front() == Some(true));
        }
        self.rejected >= alarm.least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_of_three_passes_over_a_lone_rejection() {
        let (alarm, mut recent) = ("2/3".parse().unwrap(), Recent::default());
        let raised: String =
            "x..x.xx..".chars().map(|row| if recent.push(alarm, row == 'x') { '!' } else { '.' }).collect();
        assert_eq!(raised, ".....!!!.");
        assert!(["0/3", "4/3", "3", "a/b"].iter().all(|text| text.parse::<Alarm>().is_err()));
    }
}
