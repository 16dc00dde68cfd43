//! Holding out some rows: at random, in blocks, or the latest.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use autoassoc_api::{Error, Result, random};
use rand::Rng;
use rand::seq::SliceRandom;

use super::factor::Factor;
use super::strategy::Draw;

/// Several blocks see more of a recording than one does, but each costs two gaps.
const MOST_BLOCKS: usize = 10;
const GAPS_IN_A_BLOCK: usize = 8;

/// Rows that stay together, in their order.
pub type Unit = smallvec::SmallVec<[usize; 1]>;

/// The `rows` gathered by their `keys`, in the order in which keys first appear.
pub fn units(rows: impl Iterator<Item = usize>, keys: Option<&[usize]>) -> Vec<Unit> {
    let Some(keys) = keys else { return rows.map(|row| Unit::from([row])).collect() };
    let (mut places, mut units) = (HashMap::new(), Vec::<Unit>::new());
    for row in rows {
        let place = *places.entry(keys[row]).or_insert(units.len());
        units.resize(units.len().max(place + 1), Unit::new());
        units[place].push(row);
    }
    units
}

/// A share of the `total`, and at least one unless the share is 0.
pub fn count_of(share: f64, total: usize) -> usize {
    if share > 0.0 { ((share * total as f64).round() as usize).max(1) } else { 0 }
}

/// Some units that are kept, and some that are held out. Those in a gap are in neither.
#[derive(Default)]
pub struct Drawn {
    pub kept: Vec<Unit>,
    pub held_out: Vec<Unit>,
}

/// What must not be kept beside held-out rows, where units alone do not keep copies on one side.
#[derive(Clone, Copy)]
pub enum Exclusion<'a> {
    None,
    /// Copies of held-out rows, which may lie in other groups. It has each row's original.
    Copies(&'a [usize]),
    /// Copies of early rows that come after the cut. It has each row's rank in time.
    Later(&'a [usize]),
}

/// Draws the held-out units of one seed.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub draw: Draw,
    pub seed: u64,
    pub classes: Option<&'a Factor>,
    /// The units that are left out on each side of a block.
    pub gap: usize,
    pub exclusion: Exclusion<'a>,
}

impl Sampler<'_> {
    /// Holds out `count` of the units. `key` is the setting that asks for it.
    pub fn hold_out(&self, units: Vec<Unit>, count: usize, key: &str) -> Result<Drawn> {
        let total = units.len();
        if count >= total {
            return Err(Error::setting(key, format!("`{key}` leaves none of the {total} rows or groups to train on")));
        }
        let drawn = match self.draw {
            // Evenly spaced picks from units that are sorted by class take each class in proportion.
            Draw::Random | Draw::Stratified => divide(self.shuffled(units, key), |position| {
                ((position + 1) * count + total / 2) / total > (position * count + total / 2) / total
            }),
            Draw::Chronological => divide(units, |position| position >= total - count),
            Draw::Blocks => {
                let blocks = (count / (GAPS_IN_A_BLOCK * self.gap.max(1))).clamp(1, MOST_BLOCKS);
                let place = |block: usize| {
                    let start = block * total / blocks;
                    start..start + (block + 1) * count / blocks - block * count / blocks
                };
                self.hold_out_blocks(units, &(0..blocks).map(place).collect::<Vec<_>>(), key)
            }
        };
        Ok(self.separated(drawn))
    }

    /// Holds out the `share` of the normal units for testing, with every anomalous one.
    ///
    /// In time, where a normal stretch comes first, nothing from the first anomaly on is kept.
    pub fn hold_out_anomalies(&self, units: Vec<Unit>, is_normal: &[bool], share: f64) -> Result<Drawn> {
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
        if self.draw == Draw::Chronological && stretch as f64 >= LEAST_STRETCH * normal.len() as f64 {
            count = count.max(normal.len() - stretch);
        }
        let mut drawn = self.hold_out(normal, count, "test_fraction")?;
        drawn.held_out.extend(anomalous);
        Ok(if matches!(self.exclusion, Exclusion::Copies(_)) { self.separated(drawn) } else { drawn })
    }

    /// Holds out one of `folds` folds. In time, each fold is held out from what comes before it.
    pub fn fold(&self, mut units: Vec<Unit>, fold: usize, folds: usize) -> Result<Drawn> {
        let total = units.len();
        if total < folds + usize::from(self.draw == Draw::Chronological) {
            return Err(Error::setting("folds", format!("{total} rows or groups are too few for {folds} folds")));
        }
        let drawn = match self.draw {
            Draw::Random | Draw::Stratified => divide(self.shuffled(units, "folds"), |place| place % folds == fold),
            Draw::Blocks => {
                let block = fold * total / folds..(fold + 1) * total / folds;
                self.hold_out_blocks(units, &[block], "folds")
            }
            Draw::Chronological => {
                units.truncate((fold + 2) * total / (folds + 1));
                divide(units, |position| position >= (fold + 1) * total / (folds + 1))
            }
        };
        Ok(self.separated(drawn))
    }

    fn shuffled(&self, mut units: Vec<Unit>, purpose: &str) -> Vec<Unit> {
        units.shuffle(&mut random::stream(self.seed, purpose));
        if let (Draw::Stratified, Some(classes)) = (self.draw, self.classes) {
            units.sort_by_key(|unit| classes.level(unit[0]));
        }
        units
    }

    /// The blocks are moved on by a random number of units, around the end, so that every unit has the same chance.
    fn hold_out_blocks(&self, units: Vec<Unit>, blocks: &[Range<usize>], purpose: &str) -> Drawn {
        let total = units.len();
        let shift = random::stream(self.seed, purpose).random_range(0..total);
        let mut is_held_out = vec![false; total];
        for position in blocks.iter().cloned().flatten() {
            is_held_out[(position + shift) % total] = true;
        }

        // The gaps take at most a third of what is not held out.
        let others = is_held_out.iter().filter(|&&is_held_out| !is_held_out).count();
        let gap = self.gap.min(others / (6 * blocks.len()));
        let mut is_near = vec![false; total];
        for edge in (1..total).filter(|&edge| is_held_out[edge - 1] != is_held_out[edge]) {
            is_near[edge.saturating_sub(gap)..total.min(edge + gap)].fill(true);
        }

        let mut drawn = Drawn::default();
        for (position, unit) in units.into_iter().enumerate() {
            if is_held_out[position] {
                drawn.held_out.push(unit);
            } else if !is_near[position] {
                drawn.kept.push(unit);
            }
        }
        drawn
    }

    fn separated(&self, mut drawn: Drawn) -> Drawn {
        let held_out = drawn.held_out.iter().flatten();
        match self.exclusion {
            Exclusion::None => return drawn,
            Exclusion::Copies(originals) => {
                let taken: HashSet<usize> = held_out.map(|&row| originals[row]).collect();
                drawn.kept.iter_mut().for_each(|unit| unit.retain(|row| !taken.contains(&originals[*row])));
            }
            Exclusion::Later(ranks) => {
                let cut = held_out.map(|&row| ranks[row]).min().unwrap_or(usize::MAX);
                drawn.kept.iter_mut().for_each(|unit| unit.retain(|row| ranks[*row] < cut));
            }
        }
        drawn.kept.retain(|unit| !unit.is_empty());
        drawn
    }
}

fn divide(units: Vec<Unit>, is_held_out: impl Fn(usize) -> bool) -> Drawn {
    let mut drawn = Drawn::default();
    for (position, unit) in units.into_iter().enumerate() {
        if is_held_out(position) {
            drawn.held_out.push(unit);
        } else {
            drawn.kept.push(unit);
        }
    }
    drawn
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampler(draw: Draw, seed: u64) -> Sampler<'static> {
        Sampler { draw, seed, classes: None, gap: 0, exclusion: Exclusion::None }
    }

    #[test]
    fn a_group_is_one_unit_in_the_order_of_its_first_row() {
        assert_eq!(units([3, 2, 1, 0].into_iter(), Some(&[0, 1, 0, 1])), [[3, 1], [2, 0]].map(Unit::from_iter));
    }

    #[test]
    fn each_class_is_held_out_in_proportion() {
        let classes =
            Factor { column: "class".into(), codes: [0, 0, 0, 1].repeat(10), levels: vec!["a".into(), "b".into()] };
        for seed in 0..5 {
            let stratified = Sampler { classes: Some(&classes), ..sampler(Draw::Stratified, seed) };
            let Drawn { kept, held_out } = stratified.hold_out(units(0..40, None), 8, "test_fraction").unwrap();
            assert_eq!((kept.len(), held_out.iter().filter(|unit| classes.codes[unit[0]] == 1).count()), (32, 2));
        }
    }

    #[test]
    fn folds_validate_on_every_row_once_and_folds_in_time_on_what_follows() {
        let fold = |draw: Draw, fold| sampler(draw, 1).fold(units(0..8, None), fold, 3).unwrap();
        for draw in [Draw::Random, Draw::Blocks] {
            let mut validated: Vec<usize> = (0..3).flat_map(|index| fold(draw, index).held_out.concat()).collect();
            validated.sort_unstable();
            assert_eq!(validated, Vec::from_iter(0..8));
        }
        let Drawn { kept, held_out } = fold(Draw::Chronological, 1);
        assert_eq!((kept.concat(), held_out.concat()), (vec![0, 1, 2, 3], vec![4, 5]));
    }

    #[test]
    fn blocks_differ_by_seed_and_keep_their_gap() {
        let mut firsts = HashSet::new();
        for seed in 0..10 {
            let blocks = Sampler { gap: 5, ..sampler(Draw::Blocks, seed) };
            let Drawn { kept, held_out } = blocks.hold_out(units(0..1000, None), 200, "test_fraction").unwrap();
            let (kept, held_out) = (kept.concat(), held_out.concat());
            let nearest = kept.iter().flat_map(|row| held_out.iter().map(|other| row.abs_diff(*other))).min();
            assert!(held_out.len() == 200 && nearest == Some(6) && kept.len() >= 750, "seed {seed}");
            firsts.insert(held_out);
        }
        assert!(firsts.len() > 8);
    }
}
