//! A dataset with its settings resolved, which makes the split of any seed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Gather, Result, unknown};

use super::annotations::Annotations;
use super::partition::Partition;
use super::role::Role;
use super::sampler::{Drawn, Exclusion, Sampler, Unit, count_of, units};
use super::settings::DataSettings;
use super::strategy::{Draw, Strategy};
use crate::surrogate::Surrogate;

/// Which of a dataset's splits a run has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Part {
    /// The run's seed, or 0 where the split does not depend on it.
    pub seed: u64,
    /// Which fold is for validation.
    pub fold: Option<usize>,
    /// The value of `model_per` that the run is for.
    pub member: Option<String>,
    /// Whether the validation rows are trained on too.
    pub refit: bool,
}

/// A dataset and its settings, checked against each other, with the choice of how to hold out its rows.
#[derive(Clone)]
pub struct Splitter {
    /// The rows as read.
    pub dataset: Arc<Dataset>,
    /// What was asked for.
    pub settings: DataSettings,
    pub(super) annotations: Annotations,
    pub(super) strategy: Strategy,
    /// The features that are inputs, and those that are targets; none where the inputs are the targets.
    pub(super) input_columns: Vec<usize>,
    pub(super) target_columns: Vec<usize>,
}

impl Splitter {
    /// Refuses settings that contradict each other or the data, and finds out which rows depend on each other.
    pub fn new(dataset: Arc<Dataset>, settings: DataSettings) -> Result<Self> {
        if settings.hold_out.folds.is_some() && settings.hold_out.validation_fraction > 0.0 {
            return Err(Error::setting("folds", "give `folds` or `validation_fraction`, not both"));
        }
        let (input_columns, target_columns) = feature_columns(&dataset, &settings.inputs.targets)?;
        let annotations = Annotations::read(&settings, &dataset)?;
        let strategy = Strategy::choose(&settings, &dataset, &annotations)?;
        let splitter = Self { dataset, settings, annotations, strategy, input_columns, target_columns };
        splitter.check_window()?;
        Ok(splitter)
    }

    /// The seed of every run's [`Part`]; `None` if each has its own, and so other data.
    pub fn fixed_seed(&self) -> Option<u64> {
        if self.settings.surrogate != Surrogate::None {
            return None;
        }
        let draws_by_seed = self.settings.hold_out.draws_rows() && self.strategy.draw != Draw::Chronological;
        if draws_by_seed || self.settings.inputs.corruption > 0.0 { self.settings.hold_out.split_seed } else { Some(0) }
    }

    /// What draws a part's rows. A surrogate's part has its run's seed, even where `split_seed` fixes the rows.
    pub(super) fn split_seed(&self, part: &Part) -> u64 {
        self.settings.hold_out.split_seed.unwrap_or(part.seed)
    }

    /// The splits that a run's seed has: one for each fold and member.
    pub fn parts(&self, seed: u64) -> Vec<Part> {
        let seed = self.fixed_seed().unwrap_or(seed);
        let folds: Vec<_> = self.settings.hold_out.folds.map_or(vec![None], |folds| (0..folds).map(Some).collect());
        let members: BTreeSet<Option<&String>> = match &self.annotations.members {
            Some(members) => members.levels.iter().map(Some).collect(),
            None => [None].into(),
        };
        let part = |fold, member: Option<&String>| Part { seed, fold, member: member.cloned(), refit: false };
        folds.into_iter().flat_map(|fold| members.iter().map(move |&member| part(fold, member))).collect()
    }

    /// The number of inputs, and of targets unless they are the inputs.
    pub fn widths(&self) -> (usize, Option<usize>) {
        let inputs = self.settings.inputs.window * self.input_columns.len();
        match self.target_columns.len() {
            0 => (inputs, (self.settings.inputs.corruption > 0.0).then_some(inputs)),
            targets => (inputs, Some(targets)),
        }
    }

    /// Whether any rows are held out for validation.
    pub fn has_validation(&self) -> bool {
        let hold_out = &self.settings.hold_out;
        hold_out.validation_fraction > 0.0 || hold_out.folds.is_some() || self.annotations.has_mark(Role::Validation)
    }

    /// Whether any rows are held out for testing.
    pub fn has_test(&self) -> bool {
        self.settings.hold_out.test_fraction > 0.0 || self.annotations.has_mark(Role::Test)
    }

    /// Whether any rows are held out, for whatever purpose.
    pub fn holds_out(&self) -> bool {
        self.settings.hold_out.draws_rows() || self.has_validation() || self.has_test()
    }

    /// Whether every seed has the same test rows.
    pub fn has_fixed_test(&self) -> bool {
        self.settings.hold_out.split_seed.is_some()
            || self.annotations.marks.is_some()
            || self.strategy.draw == Draw::Chronological
    }

    /// The number of networks in a bundle; `None` without `model_per`.
    pub fn member_count(&self) -> Option<usize> {
        self.annotations.members.as_ref().map(|members| members.levels.len())
    }

    /// A row's value of `model_per`.
    pub fn member_of(&self, row: usize) -> Option<&String> {
        self.annotations.members.as_ref().map(|members| members.level(row))
    }

    /// The column whose values each have their own windows and alarms.
    pub fn series_column(&self) -> Option<&String> {
        self.annotations.series.as_ref().map(|series| &series.column)
    }

    /// The share of the rows that are no copies of earlier ones.
    pub fn distinct_share(&self) -> f64 {
        1.0 - self.strategy.repeats.copies as f64 / self.dataset.features.nrows() as f64
    }

    /// The rows of each role, for all members of the `part`'s bundle, without the anomalies that are not trained on.
    pub fn partition(&self, part: &Part) -> Result<Partition> {
        let mut partition = self.draw(part)?;
        self.check_groups(&partition)?;
        if let Some(is_normal) = self.annotations.is_normal.as_ref().filter(|_| !self.settings.anomalies.contaminated) {
            partition.train.retain(|&row| is_normal[row]);
            partition.calibration.retain(|&row| is_normal[row]);
        }
        Ok(partition)
    }

    /// For each row, a number that grows with time, and that it shares with the rows that it depends on most.
    pub(super) fn places(&self) -> Vec<usize> {
        /// A fifth of a recording should still have ten stretches.
        const LEAST_STRETCHES: usize = 50;
        let units = self.units(self.strategy.order.iter().copied());
        let memory = self.strategy.memory.filter(|_| !self.strategy.interpolates).unwrap_or(1);
        let stretch = memory.min(units.len() / LEAST_STRETCHES).max(1);
        let mut places = vec![0; self.strategy.order.len()];
        for (position, unit) in units.into_iter().enumerate() {
            for row in unit {
                places[row] = position / stretch;
            }
        }
        places
    }

    /// Test rows are held out first, then calibration rows, and validation rows from what is left.
    fn draw(&self, part: &Part) -> Result<Partition> {
        let (hold_out, ranks) = (&self.settings.hold_out, self.ranks_of_copies());
        let sampler = self.sampler(self.split_seed(part), ranks.as_deref());
        let Remainder { mut pool, mut validation, test, total } = self.draw_test(&sampler)?;

        let mut calibration = vec![];
        if hold_out.calibration_fraction > 0.0 {
            let count = count_of(hold_out.calibration_fraction, total);
            Drawn { kept: pool, held_out: calibration } = sampler.hold_out(pool, count, "calibration_fraction")?;
        }
        if part.refit {
            pool.append(&mut validation);
        } else if !pool.is_empty() {
            let drawn = match hold_out.folds.zip(part.fold) {
                Some((folds, fold)) => sampler.fold(pool, fold, folds)?,
                None => sampler.hold_out(pool, count_of(hold_out.validation_fraction, total), "validation_fraction")?,
            };
            pool = drawn.kept;
            validation.extend(drawn.held_out);
        }
        let [train, validation, calibration, test] = [pool, validation, calibration, test].map(|units| {
            let mut rows: Vec<usize> = units.into_iter().flatten().collect();
            rows.sort_unstable();
            rows
        });
        Ok(Partition { train, validation, calibration, test })
    }

    fn draw_test(&self, sampler: &Sampler) -> Result<Remainder> {
        let in_order: Vec<usize> = match self.strategy.draw {
            Draw::Random | Draw::Stratified => (0..self.dataset.features.nrows()).collect(),
            Draw::Blocks | Draw::Chronological => self.strategy.order.clone(),
        };
        let (anomalies, share) = (&self.settings.anomalies, self.settings.hold_out.test_fraction);
        let tests_anomalies = anomalies.test_anomalies && !anomalies.contaminated;
        let is_normal = self.annotations.is_normal.as_ref().filter(|_| tests_anomalies);

        if let Some(marks) = &self.annotations.marks {
            let marked = |role| self.units(in_order.iter().copied().filter(|&row| marks[row] == role));
            let mut pool = marked(Role::Train);
            if let Some(is_normal) = is_normal {
                pool.retain(|unit| unit.iter().any(|&row| is_normal[row]));
            }
            let total = pool.len();
            return Ok(Remainder { pool, validation: marked(Role::Validation), test: marked(Role::Test), total });
        }
        let all = self.units(in_order.into_iter());
        let mut total = all.len();
        let drawn = match is_normal {
            Some(is_normal) => {
                let drawn = sampler.hold_out_anomalies(all, is_normal, share)?;
                total = drawn.kept.len();
                drawn
            }
            None => sampler.hold_out(all, count_of(share, total), "test_fraction")?,
        };
        Ok(Remainder { pool: drawn.kept, validation: vec![], test: drawn.held_out, total })
    }

    /// Groups, or without any the sets of identical rows.
    fn units(&self, rows: impl Iterator<Item = usize>) -> Vec<Unit> {
        let repeats = &self.strategy.repeats;
        let groups = self.annotations.groups.as_ref().map(|groups| &groups.codes[..]);
        units(rows, groups.or((repeats.copies > 0).then_some(&repeats.originals)))
    }

    fn sampler<'a>(&'a self, seed: u64, ranks: Option<&'a [usize]>) -> Sampler<'a> {
        let repeats = &self.strategy.repeats;
        let exclusion = if repeats.copies > 0 && self.annotations.groups.is_some() {
            Exclusion::Copies(&repeats.originals)
        } else {
            ranks.map_or(Exclusion::None, Exclusion::Later)
        };
        let (draw, gap) = (self.strategy.draw, self.strategy.gap());
        Sampler { draw, seed, classes: self.annotations.classes(), gap, exclusion }
    }

    /// Each row's rank in time, where a copy of an early row could come after a chronological cut.
    fn ranks_of_copies(&self) -> Option<Vec<usize>> {
        if self.strategy.draw != Draw::Chronological || self.strategy.repeats.copies == 0 {
            return None;
        }
        let mut ranks = vec![0; self.strategy.order.len()];
        for (rank, &row) in self.strategy.order.iter().enumerate() {
            ranks[row] = rank;
        }
        Some(ranks)
    }

    fn check_groups(&self, partition: &Partition) -> Result<()> {
        let Some(groups) = &self.annotations.groups else { return Ok(()) };
        let is_given = self.annotations.marks.is_some();
        if is_given {
            partition.check_groups(groups)?;
        }
        if self.strategy.draw != Draw::Chronological {
            return Ok(());
        }
        // Marked test rows, and anomalies, are for testing wherever they lie.
        let anomalies = &self.settings.anomalies;
        let tests_anomalies = anomalies.normal.is_some() && anomalies.test_anomalies && !anomalies.contaminated;
        let last = if is_given || tests_anomalies { Role::Calibration } else { Role::Test };
        partition.check_chronology(&self.strategy.order, groups, last)
    }

    fn check_window(&self) -> Result<()> {
        let (length, rows) = (self.settings.inputs.window, self.dataset.features.nrows());
        let is_consecutive = matches!(self.strategy.draw, Draw::Blocks | Draw::Chronological);
        let cause = if length == 1 {
            return Ok(());
        } else if length > rows {
            format!("a `window` of {length} rows is longer than the data, which has {rows}")
        } else if !self.target_columns.is_empty() {
            "a `window` needs the inputs as targets".into()
        } else if !is_consecutive && self.annotations.groups.is_none() {
            "rows that are drawn at random leave no consecutive ones for a `window`; remove `split`, or give a `group`"
                .into()
        } else {
            return Ok(());
        };
        Err(Error::setting("window", cause))
    }
}

/// The units once the test rows are known.
struct Remainder {
    /// Those from which the other roles are still to be drawn.
    pool: Vec<Unit>,
    validation: Vec<Unit>,
    test: Vec<Unit>,
    /// How many units the other fractions are shares of.
    total: usize,
}

/// The columns of the inputs and of the `targets`.
fn feature_columns(dataset: &Dataset, targets: &[String]) -> Result<(Vec<usize>, Vec<usize>)> {
    let names = &dataset.feature_names;
    let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
    let find = |target: &String| {
        let missing = || Error::setting("targets", unknown("feature", target, names.iter().map(String::as_str)));
        places.get(target).copied().ok_or_else(missing)
    };
    let targets = targets.iter().map(find).gather()?;
    let taken: HashSet<&usize> = targets.iter().collect();
    let inputs: Vec<usize> = (0..names.len()).filter(|column| !taken.contains(column)).collect();
    if inputs.is_empty() {
        return Err(Error::setting("targets", "`targets` leaves no feature as an input"));
    }
    Ok((inputs, targets))
}
