//! The files that `compare` and `detect` add to a results folder: their experiment, and their models.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};
use autoassoc_runner::Plan;
use autoassoc_tables::{DatasetRecord, Manifest, Overwrite, OwnedFiles, bytes};
use serde_json::Value;

use crate::{Comparison, Detection, Models, Policy, Subject};

/// The file of the model, where there is a single dataset.
pub const MODEL: &str = "model.safetensors";
/// That of the plain network beside it.
const NETWORK: &str = "network.safetensors";
/// The folder of all other models, and what the names of those at each bottleneck hold.
const MODELS: &str = "models";
const BOTTLENECK: &str = "bottleneck-";

/// Both commands' files are listed under this name, so that either removes what the other has outdated.
const OWNER: &str = "compare";

/// Where a question's own files go.
pub struct OwnFiles {
    folder: PathBuf,
    overwrite: Overwrite,
    experiment: String,
    /// What each subject's files start with in the folder of models; nothing for a single one.
    prefixes: Vec<String>,
}

impl OwnFiles {
    /// Refuses a folder in which they would replace what `overwrite` does not allow, or that holds other results.
    pub fn new(folder: &Path, command: &str, plan: &Plan, subjects: &[Subject], overwrite: &Overwrite) -> Result<Self> {
        let numbered = |(subject, number): (&Subject, usize)| {
            let safe = subject.name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            if subjects.len() == 1 { String::new() } else { format!("{number}-{safe}.") }
        };
        let files = Self {
            folder: folder.to_owned(),
            overwrite: overwrite.reading(plan.experiment.design.named_inputs()),
            experiment: format!("{command}.toml"),
            prefixes: subjects.iter().zip(1..).map(numbered).collect(),
        };
        // Which bottlenecks will be tried is not known yet.
        let entries = std::fs::read_dir(folder.join(MODELS)).into_iter().flatten().flatten();
        let others = entries.map(|entry| format!("{MODELS}/{}", entry.file_name().display()));
        let others = others.filter(|name| name.contains(BOTTLENECK) && name.ends_with(".safetensors"));
        let models = (0..subjects.len()).flat_map(|subject| files.names(subject));
        files.open()?.check(models.chain(others).chain([files.experiment.clone()]))?;
        if !overwrite.is_forced() {
            check_subject(plan, folder)?;
        }
        Ok(files)
    }

    /// The experiment's file.
    pub fn experiment(&self) -> PathBuf {
        self.folder.join(&self.experiment)
    }

    /// The files of the model and of the plain network of the subject at that position.
    pub fn models(&self, subject: usize) -> [PathBuf; 2] {
        self.names(subject).map(|name| self.folder.join(name))
    }

    /// The file of that subject's model with that many codes.
    pub fn at_bottleneck(&self, subject: usize, codes: usize) -> PathBuf {
        self.folder.join(self.name_at(subject, codes))
    }

    fn names(&self, subject: usize) -> [String; 2] {
        match &self.prefixes[subject][..] {
            "" => [MODEL.into(), NETWORK.into()],
            prefix => ["safetensors", NETWORK].map(|end| format!("{MODELS}/{prefix}{end}")),
        }
    }

    fn name_at(&self, subject: usize, codes: usize) -> String {
        format!("{MODELS}/{}{BOTTLENECK}{codes}.safetensors", self.prefixes[subject])
    }

    /// Replaces them together, so that none is left beside tables that are not its own.
    pub fn write(&self, experiment: &str, models: &[Option<Models>]) -> Result<()> {
        let mut owned = self.open()?;
        for (subject, models) in models.iter().enumerate() {
            let Some(Models { model, network, by_bottleneck }) = models else { continue };
            let [model_file, network_file] = &self.names(subject);
            for model in by_bottleneck {
                owned.stage(&self.name_at(subject, model.bottleneck()), bytes(model.to_bytes()))?;
            }
            owned.stage(model_file, bytes(model.to_bytes()))?;
            if let Some(network) = network {
                owned.stage(network_file, bytes(network.to_bytes()))?;
            }
        }
        owned.stage(&self.experiment, bytes(experiment))?;
        owned.commit()
    }

    fn open(&self) -> Result<OwnedFiles<'_>> {
        OwnedFiles::open(&self.folder, OWNER, &self.overwrite)
    }
}

/// Refuses a folder that holds the results of other data, or of a sweep that somebody wrote.
fn check_subject(plan: &Plan, folder: &Path) -> Result<()> {
    let Ok(earlier) = Manifest::read(folder) else { return Ok(()) };
    let digests = |records: &[DatasetRecord]| records.iter().map(|data| data.digest.clone()).collect::<BTreeSet<_>>();
    let (sources, earlier_sources) = (sources(&plan.experiment.design.to_json()), sources(&earlier.experiment));
    let was_asked =
        [Comparison::QUESTION, Detection::QUESTION].contains(&earlier.description.as_deref().unwrap_or_default());
    // A file may have grown, but a name for rows in memory does not say that they are the same.
    let is_in_memory = |block: &Value| block["kind"] == autoassoc_data::Memory::KIND;
    let was_in_memory = earlier.experiment["dataset"].as_array().into_iter().flatten().any(is_in_memory);
    let holds = if !was_asked {
        format!("the results of the experiment `{}`", earlier.name)
    } else if !digests(&earlier.datasets).is_subset(&digests(&plan.dataset_records()))
        && (was_in_memory || !earlier_sources.is_subset(&sources))
    {
        format!("the results for other data, {}", Vec::from_iter(earlier_sources).join(", "))
    } else {
        return Ok(());
    };
    Err(Error::input(format!("{} holds {holds}; choose another --out, or replace it with --force", folder.display())))
}

/// Where each of an experiment's datasets comes from, in words.
fn sources(experiment: &Value) -> BTreeSet<String> {
    let source = |block: &Value| {
        let place = block["path"].as_str().map(|path| Path::new(path).canonicalize().unwrap_or(path.into()));
        let kind = block["id"].as_str().or(block["kind"].as_str()).unwrap_or_default();
        let name = place.map_or(kind.into(), |path| path.display().to_string());
        block["sheet"].as_str().map_or(name.clone(), |sheet| format!("the sheet `{sheet}` of {name}"))
    };
    experiment["dataset"].as_array().into_iter().flatten().map(source).collect()
}
