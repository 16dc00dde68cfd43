//! How a dataset's rows are split, and why, in words for the user.

use std::collections::HashSet;

use super::role::Role;
use super::settings::SplitMethod;
use super::splitter::Splitter;
use super::strategy::{Draw, Reason};

const RESEMBLE: &str = "rows resemble their neighbours, as in a recording";

impl Splitter {
    /// The method that is used, as the setting `split` would name it; `None` if no rows are held out.
    pub fn method(&self) -> Option<&'static str> {
        let name = match self.strategy.draw {
            _ if self.annotations.marks.is_some() => "given",
            Draw::Random if self.annotations.groups.is_some() => "grouped",
            Draw::Random => "random",
            Draw::Stratified => "stratified",
            Draw::Blocks => "blocks",
            Draw::Chronological => "chronological",
        };
        self.holds_out().then_some(name)
    }

    /// A few lines on how the rows are split and why; none if no rows are held out.
    pub fn explanation(&self) -> Vec<String> {
        if !self.holds_out() {
            return vec![];
        }
        let drawn = format!("{}, because {}", self.how(), self.why());
        let mut lines = match self.marked_by() {
            None => vec![format!("split: {drawn}")],
            Some(marks) if self.settings.hold_out.draws_rows() => {
                vec![format!("split: as given by {marks}. Further rows are held out {drawn}")]
            }
            Some(marks) => vec![format!("split: as given by {marks}")],
        };
        if self.strategy.reason == Reason::Recording && self.settings.hold_out.draws_rows() {
            let other_data = "if the rows are a sweep that is sorted by its parameter, and you want to interpolate";
            lines.push(format!("{other_data}, give --split random"));
        }
        lines.extend(self.repeats());
        lines.extend(self.caveats().into_iter().map(|caveat| format!("caveat: {caveat}")));
        lines
    }

    /// What a reader of the held-out costs must know about the split.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = vec![];
        if self.strategy.interpolates {
            caveats.push("the split measures interpolation between neighbouring rows".to_owned());
        }
        let crossing = self.marked_copies();
        if crossing > 0 {
            caveats.push(format!(
                "the given split holds out {crossing} rows that are identical to rows in another part of the split"
            ));
        }
        caveats
    }

    fn marked_by(&self) -> Option<String> {
        self.annotations.marks.as_ref()?;
        let column = self.settings.hold_out.split_column.as_ref().or(self.dataset.given_split.as_ref())?;
        Some(if self.dataset.has_test_file { "the test file".into() } else { format!("the column `{column}`") })
    }

    fn how(&self) -> String {
        let groups = self.annotations.groups.as_ref();
        let whole_groups = groups.map_or(String::new(), |groups| format!(", in whole groups of `{}`", groups.column));
        let method = match self.strategy.draw {
            Draw::Stratified if self.annotations.classes().is_some() => "at random within each class".into(),
            Draw::Random | Draw::Stratified => "at random".into(),
            Draw::Blocks => match self.strategy.gap() {
                0 => "in contiguous blocks".into(),
                gap => format!("in contiguous blocks, with gaps of up to {gap} rows around them"),
            },
            Draw::Chronological => match &self.dataset.time {
                Some(time) => format!("chronologically by `{time}`, with the latest rows held out"),
                None => "chronologically by the rows' order, with the last ones held out".into(),
            },
        };
        method + &whole_groups
    }

    fn why(&self) -> String {
        match self.strategy.reason {
            Reason::Asked if self.settings.hold_out.split == SplitMethod::Blocks && self.strategy.memory.is_some() => {
                format!("`split` says so, and {RESEMBLE}")
            }
            Reason::Asked => "`split` says so".into(),
            Reason::TimeColumn => "the rows have times".into(),
            Reason::Window => "a `window` needs consecutive rows".into(),
            Reason::Groups => "a group's rows depend on each other".into(),
            Reason::SortedSample => "the rows are a generated sample, not a recording".into(),
            Reason::Recording => RESEMBLE.into(),
            Reason::LikeMarks => "the given rows lie between training rows too".into(),
            Reason::Independent => "rows do not resemble their neighbours".into(),
        }
    }

    fn repeats(&self) -> Vec<String> {
        let repeats = &self.strategy.repeats;
        let mut lines = vec![];
        if repeats.copies > 0 && self.settings.hold_out.draws_rows() {
            let copies = match repeats.copies {
                1 => "1 row repeats an earlier one".to_owned(),
                count => format!("{count} rows repeat earlier ones"),
            };
            lines.push(format!("{copies}; identical rows are kept in the same part of the split"));
        }
        if repeats.natural() > 0 {
            lines.push(format!(
                "only {} of the {} rows are distinct, and {} repeats are so common that new rows would repeat too; \
                 they are split like any other rows",
                repeats.distinct,
                repeats.originals.len(),
                repeats.natural()
            ));
        }
        lines
    }

    /// How many marked rows are identical to a row that is marked for an earlier role.
    fn marked_copies(&self) -> usize {
        let repeats = &self.strategy.repeats;
        let Some(marks) = self.annotations.marks.as_ref().filter(|_| repeats.copies > 0) else { return 0 };
        let (mut earlier, mut count) = (HashSet::new(), 0);
        for role in [Role::Train, Role::Validation, Role::Test] {
            let own = || (0..marks.len()).filter(|&row| marks[row] == role).map(|row| repeats.originals[row]);
            count += own().filter(|original| earlier.contains(original)).count();
            earlier.extend(own());
        }
        count
    }
}
