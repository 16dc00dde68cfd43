//! Which columns are features, and what the others are for.

use std::collections::{BTreeMap, HashSet};

use autoassoc_api::{Error, Gather, Mistakes, Request, Result};
use rayon::prelude::*;

use super::counters;
use super::settings::File;
use super::warnings::misuse;
use crate::read::{Content, Kind, Reader, Sheet, abridged};

/// The column that says which of several files a row is from, unless they have one of that name.
pub const FILE_COLUMN: &str = "file";

/// The positions of the columns that have a role.
pub struct Roles {
    /// By the name that the settings use.
    pub named: BTreeMap<String, usize>,
    pub categorical: HashSet<usize>,
    pub time: Option<usize>,
    pub colour: Option<usize>,
    /// `None` unless the features are asked for.
    pub chosen: Option<HashSet<usize>>,
    pub excluded: HashSet<usize>,
    has_label: bool,
    excludes_counters: bool,
}

impl Roles {
    pub fn new(file: &File, reader: &Reader, request: &Request) -> Result<Self> {
        let all = |key, names: &[String]| reader.positions(key, names).map(HashSet::from_iter);
        let mut mistakes = Mistakes::default();
        let is_added = |name: &str| match name {
            "label" => file.label_path.is_some(),
            name => name == FILE_COLUMN && !file.append_path.is_empty() && reader.named(name).is_none(),
        };
        let others = request.role_columns.iter().filter(|name| !is_added(name));
        let wanted = file.label.iter().map(|label| ("label", label)).chain(others.map(|name| ("path", name)));
        let mut roles = Self {
            named: wanted
                .filter_map(|(key, name)| Some((name.clone(), mistakes.check(reader.position(key, name))?)))
                .collect(),
            categorical: mistakes.check(all("categorical", &file.categorical)).unwrap_or_default(),
            has_label: file.label.is_some() || file.label_path.is_some(),
            excludes_counters: file.exclude_counters,
            excluded: mistakes.check(all("exclude", &file.exclude)).unwrap_or_default(),
            chosen: file.columns.as_deref().and_then(|names| mistakes.check(all("columns", names))),
            time: file.time.as_ref().and_then(|name| mistakes.check(reader.position("time", name))),
            colour: file.colour_by.as_ref().and_then(|name| mistakes.check(reader.position("colour_by", name))),
        };
        roles.named.extend(reader.run_column.map(|index| (reader.names()[index].clone(), index)));
        mistakes.finish().map(|()| roles)
    }

    /// The columns whose values are names, so that `1.10` is not `1.1`.
    pub fn spelled(&self) -> impl Iterator<Item = usize> {
        self.named.values().chain(&self.categorical).copied()
    }

    pub fn is_named(&self, column: usize) -> bool {
        self.named.values().any(|&role| role == column)
    }

    /// The counters and clocks among the columns that would otherwise be features unasked.
    fn counters(&self, sheet: &Sheet, contents: &[Content]) -> Vec<usize> {
        if !self.excludes_counters || self.chosen.is_some() {
            return vec![];
        }
        let has_role =
            |index: usize| self.is_named(index) || self.time == Some(index) || self.excluded.contains(&index);
        let mut candidates: Vec<usize> = (0..contents.len()).collect();
        candidates.retain(|&index| contents[index] == Content::Numbers && !has_role(index));
        candidates.retain(|&index| sheet.columns[index].kind != Kind::Cell);
        counters::find(sheet, &candidates, &self.named.values().copied().collect::<Vec<_>>())
    }

    /// The features' positions. Every other column gets a note, and the first column of dates becomes the time.
    pub fn choose_features(&mut self, sheet: &Sheet, reader: &Reader, notes: &mut Vec<String>) -> Result<Vec<usize>> {
        const TIME: &str = "the time";
        let contents: Vec<Content> =
            sheet.columns.par_iter().enumerate().map(|(index, column)| column.content(index)).collect();
        // Where labels are variables of their own, they are not at the ends of the matrix.
        let has_companions = sheet.columns.iter().any(|column| column.kind == Kind::Beside);
        let counters = self.counters(sheet, &contents);
        let (mut features, mut left_out) = (vec![], BTreeMap::<String, Vec<String>>::new());
        for (index, (column, content)) in sheet.columns.iter().zip(contents).enumerate() {
            let is_chosen = self
                .categorical
                .contains(&index)
                .then_some(true)
                .or(self.chosen.as_ref().map(|chosen| chosen.contains(&index)));
            let reason = match (content, is_chosen) {
                _ if self.is_named(index) => "a label, group or split".into(),
                _ if self.time == Some(index) => TIME.into(),
                _ if self.excluded.contains(&index) => "excluded".into(),
                (Content::Time, None | Some(false)) if self.time.is_none() => {
                    self.time = Some(index);
                    TIME.into()
                }
                (_, None) if counters.contains(&index) => "a counter or a clock, since it changes by even steps".into(),
                (_, Some(false)) => "not among `columns`".into(),
                (Content::Numbers, _) | (_, Some(true)) => {
                    let is_at_an_end = !has_companions && (index == 0 || index + 1 == reader.names().len());
                    if is_chosen.is_none() && column.kind != Kind::Cell {
                        let end = is_at_an_end.then_some(index);
                        notes.extend(misuse(column, end, &reader.argument(index), self.has_label));
                    }
                    features.push(index);
                    continue;
                }
                (Content::Time, _) => "dates".into(),
                (Content::Unwanted(reason), _) => reason,
            };
            left_out.entry(reason).or_default().push(format!("`{}`", column.name));
        }
        features.iter().map(|&index| reader.check_unique(index)).gather()?;
        let reasons: Vec<String> =
            left_out.into_iter().map(|(reason, names)| format!("{} ({reason})", counted(&names))).collect();
        if features.is_empty() {
            return Err(Error::input(format!("no column is a numeric feature: {}", reasons.join("; "))));
        }
        notes.extend(reasons.into_iter().map(|reason| format!("not a feature: {reason}")));
        Ok(features)
    }
}

/// The names, or their number if they are as many as a mask's cells.
fn counted(names: &[String]) -> String {
    const MOST_NAMED: usize = 40;
    if names.len() <= MOST_NAMED {
        return abridged(names);
    }
    format!("{} columns, from {} to {}", names.len(), names[0], names[names.len() - 1])
}
