//! An experiment, from a file, from text or from code.

use std::path::PathBuf;
use std::sync::Arc;

use autoassoc_api::{Choice, Dataset, Error, Result, Settings};
use autoassoc_runner::Plugins;
use serde::Serialize;
use serde_json::{Value, json};

use crate::frame::Frame;

/// The kind of dataset whose rows a program supplies.
pub const MEMORY: &str = "memory";

/// One block of an experiment, with the keys that a TOML file would give it. A list is an axis, as it is there.
#[derive(Clone, Debug, Default)]
pub struct Block(pub(crate) Settings);

impl Block {
    /// A block of its type's default kind, with every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// A block of that kind, such as `wine`, `adam` or `hessian`.
    pub fn of(kind: &str) -> Self {
        Self::new().set("kind", kind)
    }

    /// The same with one more key, or without it for `None`. Mistakes are found when the experiment is planned.
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        // What has no form in TOML becomes its error's text, which planning then refuses with the key's name.
        match serde_json::to_value(value).unwrap_or_else(|cause| cause.to_string().into()) {
            Value::Null => self.0.shift_remove(key),
            value => self.0.insert(key.to_owned(), value),
        };
        self
    }
}

/// What a [`Lab`](crate::Lab) runs: datasets × models × optimizers × seeds, with analyses, studies and checks.
///
/// ```
/// use autoassoc::{Block, Experiment, Lab};
///
/// let experiment = Experiment::new("widths")
///     .set("seeds", 2)
///     .block("dataset", Block::of("iris").set("test_fraction", 0.25))
///     .block("model", Block::new().set("bottleneck", [1, 2]).set("weight_decay", 1.0));
/// assert_eq!(Lab::new().run(&experiment)?.runs()?.height(), 4);
/// # Ok::<(), autoassoc::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Experiment {
    /// The file that it is in, or for text the name that messages give it. Paths are relative to its folder.
    path: PathBuf,
    /// `None` if it is to be read from the file.
    text: Option<String>,
    blocks: Vec<(String, Block)>,
    overrides: Vec<String>,
    supplied: Vec<(Choice, Arc<Dataset>)>,
}

impl Experiment {
    /// An experiment with no blocks yet.
    pub fn new(name: &str) -> Self {
        Self::from_toml("").set("name", name)
    }

    /// The experiment in this text. Its paths are relative to the working folder.
    pub fn from_toml(text: &str) -> Self {
        Self::at("experiment", text)
    }

    /// The experiment in this file, which is read when it is planned.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The experiment in the text that the file at `path` is to hold.
    pub(crate) fn at(path: impl Into<PathBuf>, text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..Self::from_file(path) }
    }

    /// Adds a block of that type: `dataset`, `model`, `optimizer`, `analysis`, `study`, `exclude` or `check`.
    pub fn block(mut self, of_type: &str, block: Block) -> Self {
        self.blocks.push((of_type.to_owned(), block));
        self
    }

    /// Adds a dataset that is in memory, with the keys that every dataset takes. Its runs are keyed by its contents.
    pub fn data(self, name: &str, dataset: Dataset, settings: Block) -> Self {
        let source = Choice { kind: MEMORY.into(), settings: Block::new().set("id", name).0 };
        self.supply(source, Arc::new(dataset))
            .block("dataset", settings.set("kind", MEMORY).set("id", name).set("name", name))
    }

    /// As [`data`](Self::data), for columns that are read now, with the keys that a file takes too.
    pub fn frame(self, name: &str, frame: &Frame, mut settings: Block) -> Result<Self> {
        if let Some(key) = ["kind", "id", "name"].into_iter().find(|key| settings.0.contains_key(*key)) {
            return Err(Error::input(format!("`{key}` does not apply to data in memory, which has its own name")));
        }
        let dataset = frame.dataset(&settings.0).map_err(|error| error.within(name))?;
        settings.0.retain(|key, _| !Frame::takes(key));
        Ok(self.data(name, dataset, settings))
    }

    /// The experiment with these keys, as JSON has what TOML would.
    pub fn from_json(keys: &Value) -> Result<Self> {
        let mut keys = keys.clone();
        // A lone table could not be joined by further blocks.
        if let Some(block) = keys.get_mut("dataset").filter(|block| block.is_object()) {
            *block = json!([block.take()]);
        }
        Ok(Self::from_toml(&toml::to_string(&keys).map_err(Error::input)?))
    }

    /// Sets a key as `--set` does: `seeds` at the top, `model.bias` in every model block, or `select.refit`.
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        let value = toml::Value::try_from(value).map_or_else(|cause| cause.to_string(), |value| value.to_string());
        self.assign(&format!("{key}={value}"))
    }

    /// As [`set`](Self::set), from the command line's `KEY=VALUE`.
    pub fn assign(mut self, assignment: &str) -> Self {
        self.overrides.push(assignment.to_owned());
        self
    }

    pub(crate) fn supply(mut self, source: Choice, dataset: Arc<Dataset>) -> Self {
        self.supplied.push((source, dataset));
        self
    }

    /// The arguments of the command that runs it, if it is all in a file.
    pub(crate) fn arguments(&self) -> Option<(String, Vec<String>)> {
        let overrides = self.overrides.iter().flat_map(|assignment| ["--set".to_owned(), assignment.clone()]);
        (self.text.is_none() && self.blocks.is_empty())
            .then(|| (self.path.to_string_lossy().into_owned(), overrides.collect()))
    }

    pub(crate) fn resolve(&self, plugins: &Plugins) -> Result<autoassoc_runner::Experiment> {
        let mut text = self.text.clone().map_or_else(|| autoassoc_runner::Experiment::read(&self.path), Ok)?;
        for (of_type, block) in &self.blocks {
            text += "\n";
            text += &toml::to_string(&json!({ of_type: [block.0] })).map_err(Error::input)?;
        }
        let mut resolved = autoassoc_runner::Experiment::parse(&text, &self.path, &self.overrides, plugins)?;
        self.supplied.iter().for_each(|(source, dataset)| resolved.supply(source.clone(), dataset.clone()));
        Ok(resolved)
    }
}
