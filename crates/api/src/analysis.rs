use std::sync::Arc;

use crate::{Cell, CellType, Description, Model, Result, Spectrum, Split, Table, TrainingData};

/// One network at one point, with its data.
#[derive(Clone)]
pub struct Trained {
    /// The network and its objective.
    pub model: Arc<dyn Model>,
    /// Its parameters.
    pub params: Vec<f64>,
    /// Its data.
    pub split: Arc<Split>,
    /// The run's seed, for an analysis that draws random numbers.
    pub seed: u64,
    /// Whether the optimizer solved for the output layer.
    pub last_layer_solved: bool,
    /// The optimizer's settings that shaped training and are no part of the objective, such as `noise`.
    pub regularisers: Vec<&'static str>,
}

impl Trained {
    /// The model's shape and objective.
    pub fn description(&self) -> &Description {
        self.model.description()
    }

    /// The training rows.
    pub fn data(&self) -> &Arc<TrainingData> {
        &self.split.train
    }

    /// What a finding about the objective must say of such regularisers, if there are any.
    pub fn objective_note(&self) -> Option<String> {
        let names = self.regularisers.join("` and `");
        (!names.is_empty()).then(|| format!("it judges the fixed objective, without the optimizer's `{names}`"))
    }

    /// The principal components that theory holds this model to: centred if it has biases.
    pub fn spectrum(&self) -> Result<&Spectrum> {
        self.data().spectrum(self.description().has_bias())
    }
}

/// A column that an analysis adds to `runs`.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// The column's name.
    pub name: &'static str,
    /// Its type.
    pub cell_type: CellType,
    /// What it holds, for `autoassoc plugins`.
    pub meaning: &'static str,
}

/// The value of [`Analysis::outputs`], as in `outputs![Float "gap": "How far above the floor"]`.
#[macro_export]
macro_rules! outputs {
    ($($cell_type:ident $name:literal: $meaning:literal),* $(,)?) => {
        &[$($crate::Output { name: $name, cell_type: $crate::CellType::$cell_type, meaning: $meaning }),*]
    };
}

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
    /// No values, and the reason.
    pub fn not_applicable(reason: impl Into<String>) -> Self {
        Self { notes: vec![reason.into()], ..Self::default() }
    }

    /// Gives an output its value.
    pub fn set(&mut self, name: &'static str, value: impl Into<Cell>) {
        self.values.push((name, value.into()));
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
    /// The columns that it adds to `runs`.
    fn outputs(&self) -> &'static [Output];

    /// Measures a run. Where its theory does not cover the model, it gives null and a note, not an error.
    fn analyse(&self, run: &Trained) -> Result<Findings>;

    /// Measures a run part of the way through training, for `curves`.
    fn sample(&self, run: &Trained) -> Result<Findings> {
        self.analyse(run)
    }

    /// The names of the long tables that it may make, so that their files can be checked before any training.
    fn tables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Roughly how many numbers it holds at once for such a model, if that is far more than the parameters.
    fn memory(&self, _model: &Description) -> f64 {
        0.0
    }

    /// Whether it makes data for a picture, of which one seed's is enough.
    fn is_illustration(&self) -> bool {
        false
    }
}

crate::family!(Analysis, "analysis");
