use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use autoassoc_api::{Cell, Result, Table};
use autoassoc_tables::Manifest;

/// The other tables that the report draws on.
const WANTED: [&str; 16] = [
    "curves",
    "claims",
    "hessian",
    "census",
    "detection",
    "roc",
    "test_blocks",
    "codes",
    "decoder",
    "images",
    "region",
    "landscape",
    "patterns",
    "components_curves",
    "line",
    "phi",
];

/// A results folder in memory.
pub struct Results {
    pub manifest: Manifest,
    pub runs: Table,
    tables: BTreeMap<&'static str, Long>,
    row_of_run: HashMap<String, usize>,
    /// The columns that are settings. Runs that agree in all of them differ only in seed, fold and member.
    pub settings: Vec<String>,
    /// The rows of each configuration, in the order of `runs`.
    pub configurations: Vec<Vec<usize>>,
}

/// A table with a `run_id`, and the rows that each run has in it.
struct Long {
    table: Table,
    rows_of_run: HashMap<usize, Vec<usize>>,
}

impl Results {
    pub fn read(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let read = |name: &str| manifest.read_table(folder, name);
        let runs = read("runs")?;
        let row_of_run: HashMap<String, usize> = runs.require("run_id")?.iter().map(Cell::to_string).zip(0..).collect();
        let mut tables = BTreeMap::new();
        for name in WANTED.into_iter().filter(|name| manifest.tables.iter().any(|listed| listed == name)) {
            let (table, mut rows_of_run) = (read(name)?, HashMap::<usize, Vec<usize>>::new());
            let mut start = 0;
            for ids in table.column("run_id").unwrap_or_default().chunk_by(|a, b| a == b) {
                if let Some(&run) = ids[0].text().and_then(|id| row_of_run.get(id)) {
                    rows_of_run.entry(run).or_default().extend(start..start + ids.len());
                }
                start += ids.len();
            }
            tables.insert(name, Long { table, rows_of_run });
        }
        let settings: Vec<String> = manifest.setting_columns.iter().cloned().chain(["refit".to_owned()]).collect();
        let mut results = Self { manifest, runs, tables, row_of_run, settings, configurations: vec![] };
        results.configurations = results.grouped(&results.settings, &results.runs.rows());
        Ok(results)
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.get(name).map(|long| &long.table)
    }

    /// A long table and one run's rows in it, if it has any.
    pub fn rows_of(&self, name: &str, run: usize) -> Option<(&Table, &[usize])> {
        let long = self.tables.get(name)?;
        Some((&long.table, long.rows_of_run.get(&run)?))
    }

    /// The row in `runs` of an id.
    pub fn run_of(&self, id: &Cell) -> Option<usize> {
        self.row_of_run.get(id.text()?).copied()
    }

    /// The rows that stand for the experiment's answer: the selected ones, if it selects.
    pub fn answering(&self) -> Vec<usize> {
        let selected = self.runs.column("selected");
        (0..self.runs.height()).filter(|&row| selected.is_none_or(|selected| selected[row].is_true())).collect()
    }

    /// The settings of one block, such as `dataset`.
    pub fn settings_of(&self, block: &str) -> Vec<String> {
        self.settings.iter().filter(|name| name.starts_with(block)).cloned().collect()
    }

    /// Rows of `runs` grouped by these columns, with the groups in the order of their first rows.
    pub fn grouped<S: AsRef<str>>(&self, keys: &[S], rows: &[usize]) -> Vec<Vec<usize>> {
        // Columns that are the same throughout would only slow the comparisons.
        let is_telling = |key: &&str| {
            self.runs.column(key).is_some_and(|cells| rows.iter().any(|&row| cells[row] != cells[rows[0]]))
        };
        let keys: Vec<&str> = keys.iter().map(AsRef::as_ref).filter(is_telling).collect();
        let mut groups: Vec<Vec<usize>> = self.runs.groups(&keys, rows).into_values().collect();
        groups.sort_by_key(|group| group[0]);
        groups
    }
}
