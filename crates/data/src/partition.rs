//! Which rows are trained on, and which are held out.

use std::collections::HashMap;

use autoassoc_api::random;
use autoassoc_api::{Error, Result};
use rand::seq::SliceRandom;

/// Rows that stay together.
pub type Unit = smallvec::SmallVec<[usize; 1]>;

/// The rows of each role, in the dataset's order.
#[derive(Clone)]
pub struct Rows {
    /// Those to train on, counted from 0.
    pub train: Vec<usize>,
    /// Those to choose by.
    pub validation: Vec<usize>,
    /// Those to set thresholds by.
    pub calibration: Vec<usize>,
    /// Those to judge by.
    pub test: Vec<usize>,
}

impl Rows {
    pub(crate) fn of_units(train: Vec<Unit>, validation: Vec<Unit>, calibration: Vec<Unit>, test: Vec<Unit>) -> Self {
        let sorted = |units: Vec<Unit>| {
            let mut rows: Vec<usize> = units.into_iter().flatten().collect();
            rows.sort_unstable();
            rows
        };
        Self {
            train: sorted(train),
            validation: sorted(validation),
            calibration: sorted(calibration),
            test: sorted(test),
        }
    }

    /// Refuses a group that has rows in two roles.
    pub(crate) fn check_groups(&self, groups: &[String]) -> Result<()> {
        let mut roles = HashMap::new();
        for (role, rows) in self.by_role() {
            if let Some(group) =
                rows.iter().map(|&row| &groups[row]).find(|&group| *roles.entry(group).or_insert(role) != role)
            {
                let (first, fix) = (roles[group], "mark all of a group's rows alike, or remove `group` and `score_by`");
                return Err(Error::setting(
                    "split_column",
                    format!("the group `{group}` has both {first} and {role} rows; {fix}"),
                ));
            }
        }
        Ok(())
    }

    /// Refuses groups that overlap in time across a cut. `order` has the rows from the earliest to the latest.
    pub(crate) fn check_chronology(&self, order: &[usize], groups: &[String]) -> Result<()> {
        let mut stages = vec![None; order.len()];
        for (stage, (_, rows)) in self.by_role().into_iter().enumerate() {
            rows.iter().for_each(|&row| stages[row] = Some(stage));
        }
        let used: Vec<(usize, usize)> = order.iter().filter_map(|&row| Some((row, stages[row]?))).collect();
        let Some(&[(held, held_stage), (later, later_stage)]) = used.windows(2).find(|pair| pair[0].1 > pair[1].1)
        else {
            return Ok(());
        };
        let role = |stage: usize| self.by_role()[stage].0;
        let cause = format!(
            "the groups overlap in time: the {} group `{}` has rows later than some of the {} group `{}`",
            role(later_stage),
            groups[later],
            role(held_stage),
            groups[held]
        );
        let fix = "make `split` \"grouped\" to hold out whole groups, \
         or name the column as `series` and not as `group` to hold out the later rows of each";
        Err(Error::setting("split", format!("{cause}; {fix}")))
    }

    /// Each role's name and rows, in their order in time.
    pub fn by_role(&self) -> [(&'static str, &[usize]); 4] {
        [
            ("train", &self.train),
            ("validation", &self.validation),
            ("calibration", &self.calibration),
            ("test", &self.test),
        ]
    }
}

/// How units are dealt out.
#[derive(Clone, Copy)]
pub enum Dealing<'a> {
    /// Shuffled by this seed, and evenly over the strata, if there are any.
    Random { seed: u64, strata: Option<&'a [String]> },
    /// In the order given: what is held out comes after what is trained on.
    Chronological,
}

/// The rows in `order`, gathered by their group, in the order in which groups first appear.
pub fn units(order: impl Iterator<Item = usize>, groups: Option<&[String]>) -> Vec<Unit> {
    let Some(groups) = groups else { return order.map(|row| Unit::from([row])).collect() };
    let (mut places, mut units) = (HashMap::new(), Vec::<Unit>::new());
    for row in order {
        let place = *places.entry(&groups[row]).or_insert(units.len());
        units.resize(units.len().max(place + 1), Unit::new());
        units[place].push(row);
    }
    units
}

impl Dealing<'_> {
    /// Divides the units into those that are kept and `count` that are held out. `key` is the setting that asks for it.
    pub fn hold_out(self, mut units: Vec<Unit>, count: usize, key: &str) -> Result<(Vec<Unit>, Vec<Unit>)> {
        let total = units.len();
        if count >= total {
            return Err(Error::setting(key, format!("`{key}` leaves none of the {total} rows or groups to train on")));
        }
        self.arrange(&mut units, key);
        Ok(divide(units, |position| match self {
            // Evenly spaced picks from units that are sorted by stratum take each stratum in proportion.
            Self::Random { .. } => {
                ((position + 1) * count + total / 2) / total > (position * count + total / 2) / total
            }
            Self::Chronological => position >= total - count,
        }))
    }

    /// Holds out the `share` of the normal units for testing, with every anomalous one.
    ///
    /// In time, where a normal stretch comes first, nothing from the first anomaly on is kept.
    pub fn hold_out_anomalies(
        self,
        units: Vec<Unit>,
        is_normal: &[bool],
        share: f64,
    ) -> Result<(Vec<Unit>, Vec<Unit>)> {
        /// An opening stretch with less than this share of the normal units is too short to learn from.
        const LEAST_STRETCH: f64 = 0.25;
        let is_sound = |unit: &Unit| unit.iter().all(|&row| is_normal[row]);
        let stretch = units.iter().take_while(|unit| is_sound(unit)).count();
        let (normal, anomalous): (Vec<Unit>, Vec<Unit>) = units.into_iter().partition(is_sound);
        if normal.len() < 2 {
            let cause =
                format!("{} rows or groups are without an anomaly, and only those are trained on", normal.len());
            return Err(Error::input(format!(
                "{cause}; to train on each group's early rows, name its column as `series` and not as `group`"
            )));
        }
        let mut count = count_of(share, normal.len());
        if matches!(self, Self::Chronological) && stretch as f64 >= LEAST_STRETCH * normal.len() as f64 {
            count = count.max(normal.len() - stretch);
        }
        let (kept, test) = self.hold_out(normal, count, "test_fraction")?;
        Ok((kept, [test, anomalous].concat()))
    }

    /// The training and validation units of one of `folds` folds. In time, each fold validates on what
    /// follows its training.
    pub fn fold(self, mut units: Vec<Unit>, fold: usize, folds: usize) -> Result<(Vec<Unit>, Vec<Unit>)> {
        let total = units.len();
        if total < folds + usize::from(matches!(self, Self::Chronological)) {
            return Err(Error::setting("folds", format!("{total} rows or groups are too few for {folds} folds")));
        }
        self.arrange(&mut units, "folds");
        Ok(match self {
            Self::Random { .. } => divide(units, |position| position % folds == fold),
            Self::Chronological => {
                units.truncate((fold + 2) * total / (folds + 1));
                divide(units, |position| position >= (fold + 1) * total / (folds + 1))
            }
        })
    }

    fn arrange(self, units: &mut [Unit], purpose: &str) {
        if let Self::Random { seed, strata } = self {
            units.shuffle(&mut random::stream(seed, purpose));
            units.sort_by_key(|unit| strata.map(|strata| &strata[unit[0]]));
        }
    }
}

/// A share of the `total`, and at least one unless the share is 0.
pub fn count_of(share: f64, total: usize) -> usize {
    if share > 0.0 { ((share * total as f64).round() as usize).max(1) } else { 0 }
}

fn divide(units: Vec<Unit>, is_held_out: impl Fn(usize) -> bool) -> (Vec<Unit>, Vec<Unit>) {
    let (mut kept, mut held_out) = (vec![], vec![]);
    for (position, unit) in units.into_iter().enumerate() {
        if is_held_out(position) { &mut held_out } else { &mut kept }.push(unit);
    }
    (kept, held_out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(letters: &str) -> Vec<String> {
        letters.chars().map(String::from).collect()
    }

    #[test]
    fn a_group_is_one_unit_in_the_order_of_its_first_row() {
        assert_eq!(units([3, 2, 1, 0].into_iter(), Some(&texts("abab"))), [[3, 1], [2, 0]].map(Unit::from_iter));
    }

    #[test]
    fn each_stratum_is_held_out_in_proportion() {
        let strata = texts(&"aaab".repeat(10));
        for seed in 0..5 {
            let dealing = Dealing::Random { seed, strata: Some(&strata) };
            let (kept, held_out) = dealing.hold_out(units(0..40, None), 8, "test_fraction").unwrap();
            assert_eq!((kept.len(), held_out.iter().filter(|unit| strata[unit[0]] == "b").count()), (32, 2));
        }
    }

    #[test]
    fn random_folds_validate_on_every_row_once_and_folds_in_time_on_what_follows() {
        let fold = |dealing: Dealing, fold| dealing.fold(units(0..8, None), fold, 3).unwrap();
        let random = Dealing::Random { seed: 1, strata: None };
        let mut validated: Vec<usize> = (0..3).flat_map(|index| fold(random, index).1.concat()).collect();
        validated.sort_unstable();
        assert_eq!(validated, Vec::from_iter(0..8));
        let (train, validation) = fold(Dealing::Chronological, 1);
        assert_eq!((train.concat(), validation.concat()), (vec![0, 1, 2, 3], vec![4, 5]));
    }
}
