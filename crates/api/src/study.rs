use crate::{Cell, Result, Table, Trained};

/// The finished runs of an experiment.
pub trait Sweep {
    /// A row for each run, with the columns of earlier studies.
    fn runs(&self) -> &Table;

    /// The table of that name: `runs`, `curves`, or one that an analysis or an earlier study made.
    fn table(&self, name: &str) -> Result<&Table>;

    /// The columns of `runs` that are settings. Rows that agree in all of them differ only in seed, fold and member.
    fn setting_columns(&self) -> &[String];

    /// The network in a row of `runs`; `None` if the run diverged or failed.
    fn trained(&self, row: usize) -> Result<Option<Trained>>;
}

/// What a study adds to the results.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Columns for `runs`, a value for each row.
    pub columns: Vec<(&'static str, Vec<Cell>)>,
    /// Tables of its own, by name.
    pub tables: Vec<(&'static str, Table)>,
}

/// A plugin that looks at many runs together, once all are finished.
pub trait Study: Send + Sync {
    /// Studies the sweep.
    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome>;

    /// The names of the tables that it makes, so that their files can be checked before any training.
    fn tables(&self) -> &'static [&'static str] {
        &[]
    }
}

crate::family!(Study, "study");
