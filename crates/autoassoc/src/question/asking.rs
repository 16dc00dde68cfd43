//! A written experiment, from the check of its folder to the files that are left there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result};
use autoassoc_runner::Plan;
use autoassoc_tables::{DatasetRecord, Manifest, OwnedFiles, bytes};
use serde_json::Value;

use super::request::{Policy, Request};
use super::subject::Subject;
use crate::lab::{Lab, Prepared};
use crate::results::{MODEL, Results};

/// Both commands' files are listed under this name, so that either removes what the other has outdated.
const OWNER: &str = "compare";

/// An experiment that was written for some data and checked, as was its folder, with nothing trained yet.
pub struct Asked {
    pub prepared: Prepared,
    pub subjects: Vec<Subject>,
    pub folder: Option<PathBuf>,
    /// The experiment's file within the folder.
    file: String,
    experiment: String,
}

/// What came of [`Lab::compare`] or [`Lab::detect`].
pub struct Answered<Model> {
    /// Its tables and its answer.
    pub results: Results,
    /// The experiment that was run, as TOML.
    pub experiment: String,
    /// The file that holds it, if there is a folder.
    pub experiment_file: Option<PathBuf>,
    /// A model for each dataset, from one of its splits, unless all of its runs failed.
    pub models: Vec<SavedModel<Model>>,
}

/// One dataset's model.
pub struct SavedModel<Model> {
    /// The dataset's name.
    pub dataset: String,
    /// Where it was written, if there is a folder.
    pub path: Option<PathBuf>,
    /// The model, or with `model_per` the bundle.
    pub model: Model,
}

impl Asked {
    /// Plans the request's experiment, as `command` writes it. It refuses a folder that holds the results of other data.
    pub fn new<P: Policy + Default>(
        lab: &Lab,
        command: &str,
        request: &Request<P>,
        folder: Option<&Path>,
    ) -> Result<Self> {
        let (plan, subjects) = request.plan(lab.planner()?)?;
        let experiment = format!(
            "# Written by `autoassoc {command}`, which replaces it each time. Copy it to change it, \
             and use `autoassoc run`.\n\n{}",
            plan.experiment.design.to_toml()?
        );
        let file = format!("{command}.toml");
        let path = folder.unwrap_or(Path::new("")).join(&file);
        let mut prepared = Prepared::of(plan);
        prepared.arguments = Some((vec!["run".into(), path.to_string_lossy().into_owned()], vec![]));

        let asked = Asked { prepared, subjects, folder: folder.map(Path::to_owned), file, experiment };
        if let Some(folder) = folder {
            OwnedFiles::open(folder, OWNER, &asked.overwrite(lab))?
                .check(asked.model_files().into_iter().chain([asked.file.clone()]))?;
            lab.check_outputs(&asked.prepared, folder)?;
            if !lab.force {
                check_subject(&asked.prepared.plan, folder)?;
            }
        }
        Ok(asked)
    }

    /// Runs the experiment, and saves the model that `model_of` makes of the results for each subject.
    pub fn answer<Model>(
        self,
        lab: &Lab,
        model_of: impl Fn(&Results, &Subject) -> Result<Option<Model>>,
        to_bytes: fn(&Model) -> Result<Vec<u8>>,
    ) -> Result<Answered<Model>> {
        let results = lab.execute(&self.prepared, self.folder.as_deref())?;
        // They change together, and only now, so that none is left beside tables that are not its own.
        let overwrite = self.overwrite(lab);
        let mut owned = self.folder.as_ref().map(|folder| OwnedFiles::open(folder, OWNER, &overwrite)).transpose()?;
        let within = |file: &str| self.folder.as_ref().map(|folder| folder.join(file));
        let mut models = vec![];
        for (subject, file) in self.subjects.iter().zip(self.model_files()) {
            let Some(model) = model_of(&results, subject)? else { continue };
            if let Some(owned) = &mut owned {
                owned.stage(&file, bytes(to_bytes(&model)?))?;
            }
            models.push(SavedModel { dataset: subject.name.clone(), path: within(&file), model });
        }
        if let Some(mut owned) = owned {
            owned.stage(&self.file, bytes(&self.experiment))?;
            owned.commit()?;
        }
        Ok(Answered { results, experiment_file: within(&self.file), experiment: self.experiment, models })
    }

    fn overwrite(&self, lab: &Lab) -> autoassoc_tables::Overwrite {
        lab.overwrite().reading(self.prepared.plan.experiment.design.named_inputs())
    }

    /// For one dataset `model.safetensors`, and for several a numbered file each.
    fn model_files(&self) -> Vec<String> {
        let file = |(subject, number): (&Subject, usize)| {
            let safe: String =
                subject.name.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
            format!("models/{number}-{safe}.safetensors")
        };
        if self.subjects.len() == 1 { vec![MODEL.into()] } else { self.subjects.iter().zip(1..).map(file).collect() }
    }
}

/// Refuses a folder that holds the results of other data, or of a sweep that somebody wrote.
fn check_subject(plan: &Plan, folder: &Path) -> Result<()> {
    let Ok(earlier) = Manifest::read(folder) else { return Ok(()) };
    let digests = |records: &[DatasetRecord]| records.iter().map(|data| data.digest.clone()).collect::<BTreeSet<_>>();
    let (sources, earlier_sources) = (sources(&plan.experiment.design.to_json()), sources(&earlier.experiment));
    let was_asked =
        ["Does a nonlinear network beat a linear one on this data?", "Which rows are unlike the normal ones?"]
            .contains(&earlier.description.as_deref().unwrap_or_default());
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
