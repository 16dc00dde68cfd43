use serde::{Deserialize, Serialize};

use crate::{Cell, Error, Output, Result, Table, TableSpec, Tables, Trained, unknown};

/// The finished runs of an experiment, as a study sees them.
pub trait Sweep {
    /// Every table so far, with what earlier studies added.
    fn tables(&self) -> &Tables;

    /// The network in a row of `runs`; `None` if the run diverged or failed.
    fn trained(&self, row: usize) -> Result<Option<Trained>>;

    /// A row for each run.
    fn runs(&self) -> &Table {
        &self.tables().runs
    }

    /// The table of that name: `runs`, `curves`, or one that an analysis or an earlier study made.
    fn table(&self, name: &str) -> Result<&Table> {
        let known = || self.tables().iter().map(|(name, _)| name);
        self.tables().table(name).ok_or_else(|| Error::input(unknown("table", name, known())))
    }

    /// The columns of `runs` that are settings. Rows that agree in all of them differ only in seed, fold and member.
    fn setting_columns(&self) -> &[String] {
        self.tables().settings()
    }
}

/// What a study adds to the results.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Columns for `runs`, a value for each row.
    pub columns: Vec<(&'static str, Vec<Cell>)>,
    /// Tables of its own, by name.
    pub tables: Vec<(&'static str, Table)>,
}

/// Something that a study reads, and that an analysis or another study must provide.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// A column of `runs`.
    Column(Output),
    /// A long table.
    Table(TableSpec),
    /// A long table at each recorded step, from an analysis that is `in_curves`.
    Samples(TableSpec),
}

/// What a study found, for the top of the report and the end of the command's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The name of the study's table that has the figures in full.
    pub table: String,
    /// The finding, in plain sentences. Without any, the answer is on the page and is not printed.
    pub sentences: Vec<String>,
    /// The figures for a person to read, in as many columns as fit a screen.
    pub brief: Table,
    /// The table for a paper, unless that is `brief`.
    pub paper: Option<Table>,
    /// How the figures were arrived at, in sentences for a paper's section on methods.
    pub methods: Vec<String>,
    /// The columns of `brief` that a table for a paper has no room for.
    pub minor_columns: Vec<String>,
    /// The column of `brief` whose texts become notes below the table, on the page and in a paper.
    pub remarks: Option<String>,
    /// How to read them.
    pub note: String,
    /// The dataset that each of the first sentences is about. Any after those are about all.
    pub datasets: Vec<String>,
    /// The rows of `brief` that the report opens with; if there are none, all.
    pub leading_rows: Vec<usize>,
    /// The kinds of figure that the report may open with, the best first.
    pub figures: Vec<String>,
}

impl Answer {
    /// The sentences about all datasets, or without any those about each.
    pub fn headlines(&self) -> &[String] {
        self.sentences.get(self.datasets.len()..).filter(|general| !general.is_empty()).unwrap_or(&self.sentences)
    }
}

/// A plugin that looks at many runs together, once all are finished.
pub trait Study: Send + Sync {
    /// Studies the sweep. A column or table that is already there is an error.
    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome>;

    /// The columns that it adds to `runs`, from [`columns!`](crate::columns).
    fn outputs(&self) -> &'static [Output] {
        &[]
    }

    /// The tables that it makes, from [`table!`](crate::table).
    fn tables(&self) -> &'static [TableSpec] {
        &[]
    }

    /// The tables that it makes as an analysis would, with each row's `run_id` before the declared columns.
    fn tables_by_run(&self) -> &'static [TableSpec] {
        &[]
    }

    /// What it reads beyond the columns that every sweep has. Planning refuses an experiment that lacks any.
    fn needs(&self) -> &'static [Need] {
        &[]
    }

    /// The kinds of analysis that are added, at their defaults, to an experiment that has this study and lacks them.
    fn implied_analyses(&self) -> &'static [&'static str] {
        &[]
    }

    /// What it found, in words, once its [`Outcome`] is among the `tables`.
    fn answer(&self, _tables: &Tables) -> Option<Answer> {
        None
    }

    /// What it will do, in a line for `plan`, given the table `runs` with only its settings filled in.
    ///
    /// It has a row for each configuration, whose `data_id` is null if its seeds differ in their rows.
    fn preview(&self, _planned: &Tables) -> Option<String> {
        None
    }
}

crate::family!(Study, "study");
