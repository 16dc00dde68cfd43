use crate::column::Assign;
use crate::{Cell, Description, Output, Result, Split, Table, TableSpec, Trained};

/// What an analysis found in one run.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Values of the declared outputs. Those left out are null.
    pub values: Vec<(&'static str, Cell)>,
    /// Rows for long tables, by the table's name.
    pub tables: Vec<(&'static str, Table)>,
    /// Why some value is null, or how to read it. They go to the column `KIND_note`.
    pub notes: Vec<String>,
}

impl Findings {
    /// The column of `runs` that has the notes of the analysis of that kind.
    pub fn note_column(kind: &str) -> String {
        format!("{kind}_note")
    }

    /// No values, and the reason.
    pub fn not_applicable(reason: impl Into<String>) -> Self {
        Self { notes: vec![reason.into()], ..Self::default() }
    }

    /// What an analysis of the objective finds in a model that has none.
    pub fn without_gradients() -> Self {
        Self::not_applicable("the model is solved for, and has no gradients")
    }

    /// Gives an output its value, by its handle or its name.
    pub fn set<V>(&mut self, column: impl Assign<'static, V>, value: V) {
        self.values.push(column.assign(value));
    }

    /// Gives the run's rows of one of the analysis's tables.
    pub fn add_table(&mut self, table: TableSpec, rows: Table) {
        self.tables.push((table.name, rows));
    }

    /// Adds a note.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// An output's value; null if it has none.
    pub fn get(&self, name: &str) -> &Cell {
        self.values.iter().find(|(key, _)| *key == name).map_or(&Cell::Null, |(_, cell)| cell)
    }
}

/// A plugin that measures one trained network.
pub trait Analysis: Send + Sync {
    /// The columns that it adds to `runs`, from [`columns!`](crate::columns). Setting any other fails the run.
    fn outputs(&self) -> &'static [Output];

    /// Measures a run. Where its theory does not cover the model, it gives null and a note, not an error.
    fn analyse(&self, run: &Trained) -> Result<Findings>;

    /// Refuses, before any training, a split on which its settings cannot be met.
    fn check(&self, _split: &Split, _is_validated: bool) -> Result<()> {
        Ok(())
    }

    /// Measures a run part of the way through training, for `curves`.
    fn sample(&self, run: &Trained) -> Result<Findings> {
        self.analyse(run)
    }

    /// The long tables that it may make, from [`table!`](crate::table), so that planning can check their names.
    fn tables(&self) -> &'static [TableSpec] {
        &[]
    }

    /// Roughly how many numbers it holds at once for such a model, if that is far more than the parameters.
    fn memory(&self, _model: &Description) -> f64 {
        0.0
    }

    /// Whether it is about a network's weights or objective. It is then given the [network as trained](Trained::network),
    /// without any projection, solved decoder or basis, and its note says so.
    fn is_about_network(&self) -> bool {
        false
    }

    /// Whether no selection depends on it, so that with `[select]` only the chosen runs need it.
    fn is_for_selected_runs(&self) -> bool {
        false
    }

    /// Whether it makes data for a picture, of which one seed's is enough.
    fn is_illustration(&self) -> bool {
        false
    }
}

crate::family!(Analysis, "analysis");

impl Trained {
    /// What an analysis finds in it, or in its network if the analysis is about that.
    pub fn analysed_by(&self, analysis: &dyn Analysis) -> Result<Findings> {
        let Some(network) = self.network.as_ref().filter(|_| analysis.is_about_network()) else {
            return analysis.analyse(self);
        };
        let mut findings = analysis.analyse(network)?;
        findings.note(match self.in_components {
            Some(_) => "it is about the network as trained, in its principal coordinates",
            None => "it is about the network as trained, without the steps that follow",
        });
        Ok(findings)
    }
}
