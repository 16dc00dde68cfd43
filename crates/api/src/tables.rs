//! The results of a sweep in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use crate::column::Reads;
use crate::{Cell, Role, Schema, Table, runs};

/// `runs` and the other tables, with their schema. A run is known by its row in `runs`.
#[derive(Default)]
pub struct Tables {
    /// What every table and column means.
    pub schema: Schema,
    /// A row for each run.
    pub runs: Table,
    /// The columns that `[select]` chooses a run for each value of, if the experiment selects.
    pub select_by: Option<Vec<String>>,
    /// The further columns of `runs` that the experiment asks to see.
    pub show: Vec<String>,
    others: BTreeMap<String, Indexed>,
    settings: OnceLock<Vec<String>>,
    row_of_run: OnceLock<HashMap<String, usize>>,
}

/// A table, and the rows that each run has in it.
#[derive(Default)]
struct Indexed {
    table: Table,
    rows_of_run: OnceLock<HashMap<usize, Vec<usize>>>,
}

/// One run's rows in a long table. There is at least one.
#[derive(Clone, Copy)]
pub struct RunRows<'a> {
    /// The whole table.
    pub table: &'a Table,
    /// The run's rows in it.
    pub rows: &'a [usize],
}

impl RunRows<'_> {
    /// The pairs of numbers in two columns, without the rows in which either is null.
    pub fn points(&self, x: impl Reads<f64> + Copy, y: impl Reads<f64> + Copy) -> Vec<(f64, f64)> {
        self.rows.iter().filter_map(|&row| self.table.number(x, row).zip(self.table.number(y, row))).collect()
    }
}

impl Tables {
    /// Results that have only `runs` so far.
    pub fn new(schema: Schema, runs: Table) -> Self {
        Self { schema, runs, ..Self::default() }
    }

    /// Adds or replaces a table other than `runs`.
    pub fn insert(&mut self, name: &str, table: Table) {
        self.others.insert(name.to_owned(), Indexed { table, ..Indexed::default() });
    }

    /// The table of that name, if it has been made.
    pub fn table(&self, name: impl AsRef<str>) -> Option<&Table> {
        match name.as_ref() {
            runs::TABLE => Some(&self.runs),
            name => self.others.get(name).map(|indexed| &indexed.table),
        }
    }

    /// Every table with its name, `runs` first.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Table)> {
        let others = self.others.iter().map(|(name, indexed)| (name.as_str(), &indexed.table));
        [(runs::TABLE, &self.runs)].into_iter().chain(others)
    }

    /// One run's rows in a table that has a `run_id`; `None` if it has none there.
    pub fn rows_of(&self, name: impl AsRef<str>, run: usize) -> Option<RunRows<'_>> {
        let Indexed { table, rows_of_run } = self.others.get(name.as_ref())?;
        Some(RunRows { table, rows: rows_of_run.get_or_init(|| self.index(table)).get(&run)? })
    }

    /// The row in `runs` of an id.
    pub fn run_of(&self, id: &Cell) -> Option<usize> {
        let ids = || self.runs.column(runs::RUN_ID).unwrap_or_default().iter().map(Cell::to_string);
        self.row_of_run.get_or_init(|| ids().zip(0..).collect()).get(id.text()?).copied()
    }

    /// The runs that stand for the experiment's answer: the selected ones on real rows, or without any on surrogates.
    pub fn answering(&self) -> Vec<usize> {
        let (real, controls): (Vec<_>, _) = self.selected().into_iter().partition(|&run| self.surrogate(run).is_none());
        if real.is_empty() { controls } else { real }
    }

    /// The kind of surrogate that a run is on, unless its rows are the real ones.
    pub fn surrogate(&self, run: usize) -> Option<&str> {
        self.runs.get(runs::SURROGATE, run).text().filter(|&kind| kind != "none")
    }

    /// The runs that `[select]` chose, or without it all.
    pub fn selected(&self) -> Vec<usize> {
        let selected = self.runs.column(runs::SELECTED);
        (0..self.runs.height()).filter(|&row| selected.is_none_or(|selected| selected[row].is_true())).collect()
    }

    /// The columns that make a configuration: runs that agree in all differ only in seed, fold and member.
    pub fn settings(&self) -> &[String] {
        self.settings.get_or_init(|| {
            let settings = self.schema.runs().iter().filter(|column| column.setting.is_some());
            settings.map(|column| column.name.clone()).chain([runs::REFIT.name().to_owned()]).collect()
        })
    }

    /// The settings that have this role.
    pub fn settings_of(&self, role: Role) -> Vec<String> {
        let settings = self.schema.runs().iter().filter(|column| column.setting.is_some());
        settings.filter(|column| column.traits.role == role).map(|column| column.name.clone()).collect()
    }

    /// The columns that tell the answering runs' configurations apart: all settings, or with a selection the data's
    /// and those that it selects by.
    pub fn answering_keys(&self) -> Vec<String> {
        match &self.select_by {
            Some(by) => [&self.settings_of(Role::Data)[..], by].concat(),
            None => self.settings().to_vec(),
        }
    }

    /// What a run came to, in a word: its verdict if an analysis gave one, and otherwise why it stopped.
    pub fn outcome(&self, run: usize) -> &Cell {
        let outcomes = self.schema.runs().iter().rev().filter(|column| column.traits.is_outcome);
        outcomes.map(|column| self.runs.get(&column.name, run)).find(|cell| !cell.is_null()).unwrap_or(&Cell::Null)
    }

    /// The caveat of a column of `runs` in a sentence, if it applies to any run.
    pub fn caveat(&self, column: &str) -> Option<String> {
        let flag = self.schema.column(self.schema.column(column)?.caveat.as_ref()?)?;
        let applies = self.runs.column(&flag.name)?.iter().any(Cell::is_true);
        applies.then(|| format!("{column} means little where {} is true: {}", flag.name, flag.meaning))
    }

    /// Some runs grouped by these columns, with the groups in the order of their first runs.
    pub fn grouped<S: AsRef<str>>(&self, keys: &[S], runs: &[usize]) -> Vec<Vec<usize>> {
        // Columns that are the same throughout would only slow the comparisons.
        let keys: Vec<&S> = keys.iter().filter(|key| self.runs.differs(key, runs)).collect();
        let mut groups: Vec<Vec<usize>> = self.runs.groups(&keys, runs).into_values().collect();
        groups.sort_by_key(|group| group[0]);
        groups
    }

    fn index(&self, table: &Table) -> HashMap<usize, Vec<usize>> {
        let mut rows_of_run = HashMap::<usize, Vec<usize>>::new();
        let mut start = 0;
        for ids in table.column(runs::RUN_ID).unwrap_or_default().chunk_by(|a, b| a == b) {
            if let Some(run) = self.run_of(&ids[0]) {
                rows_of_run.entry(run).or_default().extend(start..start + ids.len());
            }
            start += ids.len();
        }
        rows_of_run
    }
}
