//! An experiment, from a file, from text or from code.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Mistakes, Result};
use autoassoc_data::read::read_text;
use autoassoc_data::{Frame, Memory};
use serde::Serialize;

use crate::include::{MOST_BYTES, resolve_includes};
use crate::node::{Node, Value};
use crate::overrides::Override;
use crate::{Block, Design, Expansion, Plugins};

/// What a lab runs: datasets × models × optimizers × seeds, with analyses, studies and checks.
///
/// Nothing is read or checked until it is planned.
#[derive(Clone)]
pub struct Experiment {
    source: Source,
    blocks: Vec<(String, Block)>,
    overrides: Vec<Result<Override>>,
    in_memory: Vec<(String, Arc<Dataset>)>,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Text(String),
    Keys(Node),
}

impl Experiment {
    /// An experiment with no blocks yet.
    pub fn new(name: &str) -> Self {
        Self::from_keys(Block::new().set("name", name))
    }

    /// The experiment in this text. Its paths are relative to the working folder.
    pub fn from_toml(text: &str) -> Self {
        Self::of(Source::Text(text.to_owned()))
    }

    /// The experiment in this file. Its paths are relative to the file's folder.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        Self::of(Source::File(path.into()))
    }

    /// The experiment with these keys at its top, as a file would have them.
    pub fn from_keys(keys: Block) -> Self {
        Self::of(Source::Keys(keys.0))
    }

    fn of(source: Source) -> Self {
        Self { source, blocks: vec![], overrides: vec![], in_memory: vec![] }
    }

    /// Adds a block of that type: `dataset`, `model`, `optimizer`, `analysis`, `study`, `exclude` or `check`.
    pub fn block(mut self, of_type: &str, block: Block) -> Self {
        self.blocks.push((of_type.to_owned(), block));
        self
    }

    /// Adds a dataset that is in memory, with the keys that every dataset takes. Its runs are keyed by its contents.
    pub fn data(mut self, name: &str, dataset: Dataset, settings: Block) -> Self {
        self.in_memory.push((name.to_owned(), Arc::new(dataset)));
        self.block("dataset", settings.set("kind", Memory::KIND).set("id", name).set("name", name))
    }

    /// As [`data`](Self::data), for columns that are read now, with the keys that a file takes too.
    pub fn frame(self, name: &str, frame: &Frame, settings: Block) -> Result<Self> {
        if let Some(key) = ["kind", "id", "name"].into_iter().find(|key| settings.has(key)) {
            return Err(Error::input(format!("`{key}` does not apply to data in memory, which has its own name")));
        }
        let (dataset, common) = frame.read(settings.settings()).map_err(|error| error.within(name))?;
        Ok(self.data(name, dataset, common.into()))
    }

    /// Sets a key as `--set` does: `seeds` at the top, `model.bias` in every model block, or `select.refit`.
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        self.overrides.push(Override::new(key, value));
        self
    }

    /// As [`set`](Self::set), from the command line's `KEY=VALUE`.
    pub fn assign(mut self, assignment: &str) -> Self {
        self.overrides.push(Override::parse(assignment));
        self
    }

    /// The datasets that are in memory, each with its `id`.
    pub fn in_memory(&self) -> &[(String, Arc<Dataset>)] {
        &self.in_memory
    }

    /// Its file and the options `--set` that go with it, if it is all in those.
    pub fn arguments(&self) -> Option<(&Path, Vec<String>)> {
        let Source::File(path) = &self.source else { return None };
        let options = self.overrides.iter().flatten().flat_map(|change| ["--set".into(), change.assignment.clone()]);
        self.blocks.is_empty().then(|| (path.as_path(), options.collect()))
    }

    /// The files that its settings name, whatever else is right or wrong with it.
    pub fn named_inputs(&self) -> Result<Vec<PathBuf>> {
        Ok(self.read(&mut vec![], &mut Mistakes::default())?.paths())
    }

    /// Reads it, applies its overrides, and checks it. Every mistake is reported at once.
    pub fn expand(&self, plugins: &Plugins) -> Result<Expansion> {
        let (catalogue, mut mistakes, mut files) = (plugins.catalogue(), Mistakes::default(), vec![]);
        let mut root = self.read(&mut files, &mut mistakes)?;
        for change in &self.overrides {
            mistakes.check(change.clone().and_then(|change| change.apply(&mut root, &catalogue)));
        }
        let mut design = Design::parse(&root, &catalogue, &mut mistakes);
        if let Source::File(path) = &self.source {
            design.heading.name.get_or_insert(path.file_stem().unwrap_or_default().to_string_lossy().into());
            files.push(path.clone());
        }
        design.origins.files = files;
        design.expand_after(mistakes, plugins, &catalogue)
    }

    /// Its keys, with the added blocks and those of the files that are `included`.
    fn read(&self, included: &mut Vec<PathBuf>, mistakes: &mut Mistakes) -> Result<Node> {
        let path = if let Source::File(path) = &self.source { path } else { Path::new("experiment") };
        let mut root = match &self.source {
            Source::File(_) => Node::parse(&read_text(path, MOST_BYTES)?, &path.to_string_lossy(), mistakes)?,
            Source::Text(text) => Node::parse(text, &path.to_string_lossy(), mistakes)?,
            Source::Keys(keys) => keys.clone(),
        };
        for (of_type, block) in &self.blocks {
            let earlier = root.get(of_type).map_or(&[][..], Node::items);
            let value = Value::List([earlier, std::slice::from_ref(&block.0)].concat());
            root.set(of_type, Node { value, origin: root.origin.clone() });
        }
        resolve_includes(root, path, &mut vec![], included, mistakes)
    }
}
