//! Where the data of a question comes from, and how each source becomes a block `[[dataset]]`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Field, Gather, Result, Settings, unknown};
use autoassoc_data::{DataSettings, File, Frame, Memory, Scale};
use autoassoc_experiment::{Block, Catalogue};
use autoassoc_runner::Planner;

use crate::subject::Subject;

#[derive(Clone)]
pub enum Source {
    /// A file, or else a bundled dataset of that name.
    Named(PathBuf),
    InMemory(String, Arc<Dataset>),
    Frame(String, Frame),
}

/// A name for each source: its file's stem, or where two have the same, their whole paths.
pub fn names(sources: &[Source]) -> Vec<String> {
    let stems: Vec<String> = sources.iter().map(Source::stem).collect();
    let is_shared = |stem: &String| stems.iter().filter(|other| *other == stem).count() > 1;
    let name = |(source, stem): (&Source, &String)| match source {
        Source::Named(path) if is_shared(stem) => path.to_string_lossy().into_owned(),
        _ => stem.clone(),
    };
    sources.iter().zip(&stems).map(name).collect()
}

/// Has the planner read every source. The `options` are keys of `[[dataset]]`, and hold for all that take them.
pub fn read(sources: &[Source], options: &Block, planner: &mut Planner) -> Result<Vec<Subject>> {
    let (names, catalogue) = (names(sources), planner.plugins.catalogue());
    if names.is_empty() {
        return Err(Error::input("no data is given"));
    }
    if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        return Err(Error::input(format!("`{name}` is given twice")));
    }
    let for_files = check_options(options, &catalogue)?;
    // Bundled sets have their classes in `label` already.
    let unusable = for_files.iter().find(|(key, value)| *key != "label" || *value != "label");
    if let Some((key, _)) = unusable.filter(|_| !sources.iter().any(|source| source.is_file_like(&catalogue))) {
        return Err(Error::input(format!("--{} is for files, and `{}` is not one", key.replace('_', "-"), names[0])));
    }
    sources.iter().zip(names).map(|(source, name)| source.subject(name, options, planner, &catalogue)).gather()
}

/// Refuses options that no file takes. Returns those that only a file takes, without any at its default.
fn check_options(options: &Block, catalogue: &Catalogue) -> Result<Settings> {
    let family = &catalogue["dataset"];
    let known = || family.common.iter().chain(&family.kinds["file"].fields).map(|field| field.name.as_str());
    if let Some(key) = options.settings().keys().find(|key| known().all(|name| name != *key)) {
        return Err(Error::input(unknown("option", key, known())));
    }
    if let Some(key) = ["surrogate", "surrogate_draws"].into_iter().find(|key| options.has(key)) {
        return Err(Error::input(format!("`{key}` is for sweeps; `compare` draws the surrogates that it needs")));
    }
    let mut own = Block::of("file").with(options).set("path", "").only_variant("dataset", catalogue)?.choice.settings;
    own.shift_remove("path");
    Ok(own)
}

impl Source {
    fn stem(&self) -> String {
        match self {
            Self::InMemory(name, _) | Self::Frame(name, _) => name.clone(),
            Self::Named(path) => {
                let text = path.to_string_lossy();
                Path::new(text.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy().into_owned()
            }
        }
    }

    fn is_bundled(&self, catalogue: &Catalogue) -> bool {
        let Self::Named(path) = self else { return false };
        !path.exists() && catalogue["dataset"].kinds.contains_key(&*path.to_string_lossy())
    }

    /// Whether its columns have yet to be given their roles.
    fn is_file_like(&self, catalogue: &Catalogue) -> bool {
        !matches!(self, Self::InMemory(..)) && !self.is_bundled(catalogue)
    }

    fn subject(&self, name: String, options: &Block, planner: &mut Planner, catalogue: &Catalogue) -> Result<Subject> {
        let given = self.block(&name, options, planner, catalogue)?;
        let variant = given.only_variant("dataset", catalogue)?;
        let (contents, mut settings) = (planner.read(&variant)?.dataset, variant.common::<DataSettings>()?);
        let (fields, mut notes) = (&contents.coding.fields, vec![]);
        let has_fields = fields.len() > 1 || fields.iter().any(Field::is_one_quantity);
        if (has_fields || contents.image_width.is_some()) && !given.has("scale") {
            settings.scale = Scale::Common;
            let note = "the cells of each variable share one scale; --scale standard gives each cell its own";
            notes.extend(has_fields.then(|| note.to_owned()));
        } else if !given.has("scale") && contents.runs.is_some() {
            // The last axis of runs × times × values may as well hold different quantities.
            notes.push(
                "each value gets a scale of its own; if they are one field or spectrum, give --scale common".into(),
            );
        }
        let is_labelled = contents.label.is_some() && (!self.is_bundled(catalogue) || options.has("label"));
        Ok(Subject { name, given, settings, contents, is_labelled, trial: Default::default(), notes, remarks: vec![] })
    }

    /// Its block. Rows that are in memory are handed to the planner.
    fn block(&self, name: &str, options: &Block, planner: &mut Planner, catalogue: &Catalogue) -> Result<Block> {
        let for_files = Block::new().set("exclude_counters", true).with(options);
        let common: Settings = options.settings().into_iter().filter(|(key, _)| !File::takes(key)).collect();
        let dataset = match self {
            Self::Named(_) if self.is_bundled(catalogue) => {
                return Ok(Block::of(name).set("name", name).with(&common.into()));
            }
            Self::Named(path) => {
                let file = Block::of("file").set("name", name).set("path", path.to_string_lossy());
                return file.with(&for_files).with_absolute_paths();
            }
            Self::InMemory(_, dataset) => dataset.clone(),
            Self::Frame(_, frame) => Arc::new(frame.read(for_files.settings()).map_err(|error| error.within(name))?.0),
        };
        planner.supply(name, dataset);
        Ok(Block::of(Memory::KIND).set("name", name).set("id", name).with(&common.into()))
    }
}
