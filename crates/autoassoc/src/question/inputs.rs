//! The data that a question is asked of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Choice, Dataset, Error, Gather, Result, Settings};
use autoassoc_data::{DataSettings, Splitter};
use autoassoc_runner::Plugins;
use serde::Serialize;
use serde_json::Value;

use crate::experiment::{Block, MEMORY};
use crate::frame::Frame;

/// Some files and datasets, and the keys of `[[dataset]]` that hold for all of them.
#[derive(Clone, Default)]
pub struct Inputs {
    sources: Vec<Source>,
    settings: Block,
}

#[derive(Clone)]
enum Source {
    /// A file, or else a bundled dataset of that name.
    Named(PathBuf),
    InMemory(String, Arc<Dataset>),
    Frame(String, Frame),
}

/// One dataset, read once.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    /// Its kind and its own settings.
    pub source: Choice,
    /// The settings that every dataset takes.
    pub common: Settings,
    pub contents: Arc<Dataset>,
    /// Whether the asker gave it labels, which a bundled set has unasked.
    pub is_labelled: bool,
}

impl Subject {
    /// Its `[[dataset]]`.
    pub fn block(&self) -> Settings {
        let named = Block::of(&self.source.kind).set("name", &self.name).0;
        named.into_iter().chain(self.source.settings.clone()).chain(self.common.clone()).collect()
    }

    /// Its rows under its settings so far.
    pub fn splitter(&self) -> Result<Splitter> {
        Splitter::new(self.contents.clone(), serde_json::from_value(self.common.clone().into()).map_err(Error::input)?)
    }

    pub fn has(&self, key: &str) -> bool {
        self.common.contains_key(key)
    }

    /// Sets a key that the asker did not.
    pub fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        self.common.entry(key).or_insert(value.into());
    }

    /// Adds a line to what the user is told of the data.
    pub fn note(&mut self, note: String) {
        Arc::make_mut(&mut self.contents).notes.push(note);
    }

    /// Whether the data itself says which rows are for testing.
    pub fn has_given_test(&self) -> bool {
        match self.common.get("split") {
            Some(split) => split == "given" || self.contents.has_test_file,
            None => self.has("split_column") || self.contents.has_test_file,
        }
    }

    /// Whether the scaled rows may be off centre, or far from unit size.
    pub fn needs_normalising(&self) -> bool {
        !matches!(self.common.get("scale").and_then(Value::as_str), None | Some("standard" | "common"))
    }
}

impl Inputs {
    pub fn file(mut self, path: PathBuf) -> Self {
        self.sources.push(Source::Named(path));
        self
    }

    pub fn data(mut self, name: &str, dataset: Dataset) -> Self {
        self.sources.push(Source::InMemory(name.to_owned(), Arc::new(dataset)));
        self
    }

    pub fn frame(mut self, name: &str, frame: Frame) -> Self {
        self.sources.push(Source::Frame(name.to_owned(), frame));
        self
    }

    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self { settings: self.settings.set(key, value), ..self }
    }

    /// Where its results go unless the caller says: `results/NAME`.
    pub fn default_folder(&self) -> PathBuf {
        Path::new("results").join(self.name())
    }

    /// The datasets' names, joined.
    pub fn name(&self) -> String {
        const MOST_JOINED: usize = 4;
        let names = self.names();
        let name = match &names[..] {
            [first, rest @ ..] if rest.len() >= MOST_JOINED => format!("{first}+{}", rest.len()),
            _ => names.join("+"),
        };
        Some(name.replace(['/', '\\'], "_").trim_start_matches('.').to_owned())
            .filter(|name| !name.is_empty())
            .unwrap_or("data".into())
    }

    /// A name for each dataset: its file's stem, or if two have the same, their whole paths.
    fn names(&self) -> Vec<String> {
        let name = |source: &Source, is_whole: bool| match source {
            Source::InMemory(name, _) | Source::Frame(name, _) => name.clone(),
            Source::Named(path) if is_whole => path.to_string_lossy().into_owned(),
            Source::Named(path) => {
                let text = path.to_string_lossy();
                Path::new(text.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy().into_owned()
            }
        };
        let stems: Vec<String> = self.sources.iter().map(|source| name(source, false)).collect();
        let is_shared = |stem: &String| stems.iter().filter(|other| *other == stem).count() > 1;
        self.sources.iter().zip(&stems).map(|(source, stem)| name(source, is_shared(stem))).collect()
    }

    /// Reads every dataset.
    pub fn subjects(&self, plugins: &Plugins) -> Result<Vec<Subject>> {
        let names = self.names();
        if names.is_empty() {
            return Err(Error::input("no data is given"));
        }
        if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
            return Err(Error::input(format!("`{name}` is given twice")));
        }
        let family = &plugins.catalogue()["dataset"];
        let known = || family.common.iter().chain(&family.kinds["file"].fields).map(|field| field.name.as_str());
        if let Some(key) = self.settings.0.keys().find(|key| known().all(|name| name != *key)) {
            return Err(Error::input(autoassoc_api::unknown("option", key, known())));
        }
        let is_common = |key: &String| !family.kinds["file"].fields.iter().any(|field| field.name == *key);
        let (common, mut own): (Settings, Settings) =
            self.settings.0.clone().into_iter().partition(|(key, _)| is_common(key));
        // The rows are split before the experiment is planned, which would check these.
        for field in family.common.iter().filter(|field| field.depth == 0) {
            if let Some(value) = common.get(&field.name) {
                field.check(value, "the options")?;
            }
        }
        // Defaults are left out, as planning leaves them, so that it knows the data which is read here.
        let defaults = &family.kinds["file"].fields;
        let is_default =
            |key: &str, value: &Value| defaults.iter().any(|field| field.name == key && field.default == *value);

        let is_bundled = |source: &Source| match source {
            Source::Named(path) => !path.exists() && family.kinds.contains_key(&*path.to_string_lossy()),
            _ => false,
        };
        let has_files =
            self.sources.iter().any(|source| !matches!(source, Source::InMemory(..)) && !is_bundled(source));
        // Bundled sets have their classes in `label` already.
        if let Some(key) = own
            .iter()
            .find(|(key, value)| !has_files && !is_default(key, value) && (*key != "label" || *value != "label"))
            .map(|(key, _)| key)
        {
            return Err(Error::input(format!(
                "--{} is for files, and `{}` is not one",
                key.replace('_', "-"),
                names[0]
            )));
        }
        own.entry("exclude_counters").or_insert(true.into());
        own.retain(|key, value| !is_default(key, value));
        let of_frames: Settings = own.clone().into_iter().chain(common.clone()).collect();
        let subject = |(given, name): (&Source, String)| {
            let source = match given {
                Source::InMemory(..) | Source::Frame(..) => {
                    Choice { kind: MEMORY.into(), settings: Block::new().set("id", &name).0 }
                }
                Source::Named(_) if is_bundled(given) => name.as_str().into(),
                Source::Named(path) => file(path, &own)?,
            };
            let settings: DataSettings = serde_json::from_value(common.clone().into()).map_err(Error::input)?;
            let contents = match given {
                Source::InMemory(_, contents) => contents.clone(),
                Source::Frame(_, frame) => Arc::new(frame.dataset(&of_frames).map_err(|error| error.within(&name))?),
                Source::Named(_) => Arc::new(plugins.datasets.build(&source)?.load(&settings.request())?),
            };
            contents.check().map_err(|error| error.within(&name))?;
            let is_labelled = contents.label.is_some() && (!is_bundled(given) || own.contains_key("label"));
            let mut subject = Subject { name, source, common: common.clone(), contents, is_labelled };
            if subject.contents.image_width.is_some() {
                subject.set_default("scale", "common");
            }
            Ok(subject)
        };
        self.sources.iter().zip(names.clone()).map(subject).gather()
    }
}

/// The kind `file` with these settings, and with its paths absolute so that the experiment can lie anywhere.
fn file(path: &Path, own: &Settings) -> Result<Choice> {
    let mut settings = own.clone();
    settings.shift_insert(0, "path".into(), path.to_string_lossy().into());
    for (_, value) in settings.iter_mut().filter(|(key, _)| autoassoc_runner::is_path_key(key)) {
        let values = if let Value::Array(values) = value { &mut values[..] } else { std::slice::from_mut(value) };
        for value in values {
            let path = Path::new(value.as_str().unwrap_or_default());
            *value =
                Value::from(std::path::absolute(path).map_err(|cause| Error::reading(path, cause))?.to_string_lossy());
        }
    }
    Ok(Choice { kind: "file".into(), settings })
}
