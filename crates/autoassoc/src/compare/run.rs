//! A comparison from its request to its saved models.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use autoassoc_api::{Better, Column, Error, Result, Tables, runs};
use autoassoc_core::TensorFile;
use autoassoc_runner::Plan;
use autoassoc_tables::{Manifest, OwnedFiles, bytes};
use serde_json::Value;

use super::design::{Design, QUESTION};
use super::request::Compare;
use crate::experiment::Experiment;
use crate::{Autoencoder, Lab, Prepared, Results};

/// The file in a comparison's folder that has its experiment.
pub const EXPERIMENT: &str = "compare.toml";
const MODEL: &str = "model.safetensors";
const OWNER: &str = "compare";

/// A comparison whose data has been read and whose folder has been checked, with nothing trained yet.
pub struct PreparedComparison {
    prepared: Prepared,
    design: Design,
    folder: Option<PathBuf>,
}

impl PreparedComparison {
    /// Its runs, and what was read.
    pub fn plan(&self) -> &Plan {
        &self.prepared.plan
    }
}

/// What came of a comparison.
pub struct Compared {
    /// Its tables and its answer. The table `comparison` has the figures; for detection, `ranking`.
    pub results: Results,
    /// The experiment that was run, as TOML.
    pub experiment: String,
    /// The best network of each dataset on the first split's validation rows, unless all of its runs failed.
    pub models: Vec<SavedModel>,
    /// Whether the question was how well anomalies are detected.
    pub is_detection: bool,
}

/// One dataset's best network.
pub struct SavedModel {
    /// The dataset's name.
    pub dataset: String,
    /// Its file within the folder, if there is one.
    pub file: String,
    /// The network, or with `model_per` the bundle.
    pub model: Autoencoder,
}

impl Lab {
    /// Asks whether nonlinearity helps on the request's data, in memory.
    pub fn compare(&self, request: &Compare) -> Result<Compared> {
        self.execute_comparison(self.prepare_comparison(request, None)?)
    }

    /// As [`compare`](Self::compare), and writes the tables, the report, the experiment and the models to a folder.
    pub fn compare_in(&self, request: &Compare, folder: impl AsRef<Path>) -> Result<Compared> {
        self.execute_comparison(self.prepare_comparison(request, Some(folder.as_ref()))?)
    }

    /// Reads the data and designs the experiment. It refuses a folder that holds the results of other data.
    pub fn prepare_comparison(&self, request: &Compare, folder: Option<&Path>) -> Result<PreparedComparison> {
        let subjects = request.subjects(&self.plugins)?;
        let design = Design::new(request, &subjects)?;
        let file = folder.unwrap_or(Path::new("")).join(EXPERIMENT);
        let experiment = Experiment::at(&file, &design.experiment);
        let experiment = subjects
            .into_iter()
            .fold(experiment, |experiment, subject| experiment.supply(subject.source, subject.contents));
        let mut prepared = self.prepare(&experiment)?;
        prepared.arguments = Some((vec!["run".into(), file.to_string_lossy().into_owned()], vec![]));
        if let Some(folder) = folder {
            let files = model_files(&design.datasets).into_iter().chain([EXPERIMENT.to_owned()]);
            OwnedFiles::open(folder, OWNER, &self.overwrite().reading(prepared.plan.experiment.named_inputs()))?
                .check(files)?;
            self.check_room(&prepared, folder)?;
            if !self.force {
                check_subject(&prepared.plan, folder)?;
            }
        }
        Ok(PreparedComparison { prepared, design, folder: folder.map(Path::to_owned) })
    }

    /// Runs a prepared comparison.
    pub fn execute_comparison(&self, comparison: PreparedComparison) -> Result<Compared> {
        let PreparedComparison { prepared, design, folder } = comparison;
        let results = self.execute(&prepared, folder.as_deref())?;
        let mut models = vec![];
        for (dataset, file) in design.datasets.iter().zip(model_files(&design.datasets)) {
            if let Some(id) = best(&results.tables, dataset, design.metric()) {
                models.push(SavedModel { dataset: dataset.clone(), file, model: results.model(id)? });
            }
        }
        if let Some(folder) = &folder {
            // They change together, and only now, so that none is left beside tables that are not its own.
            let overwrite = self.overwrite().reading(prepared.plan.experiment.named_inputs());
            let mut owned = OwnedFiles::open(folder, OWNER, &overwrite)?;
            owned.stage(EXPERIMENT, bytes(&design.experiment))?;
            models.iter().try_for_each(|saved| owned.stage(&saved.file, bytes(saved.model.to_bytes()?)).map(drop))?;
            owned.commit()?;
        }
        Ok(Compared { results, experiment: design.experiment, models, is_detection: design.is_detection })
    }
}

impl Results {
    /// The model that `compare` saved in the folder, if the tables no longer have its run.
    pub fn outdated_model(&self) -> Option<PathBuf> {
        let path = self.folder.as_ref()?.join(MODEL);
        let id: String = serde_json::from_str(TensorFile::read(&path).ok()?.metadata.get("run_id")?).ok()?;
        self.tables.run_of(&id.into()).is_none().then_some(path)
    }
}

/// For one dataset `model.safetensors`, and for several a numbered file each.
fn model_files(datasets: &[String]) -> Vec<String> {
    let file = |(name, number): (&String, usize)| {
        let safe: String = name.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
        format!("models/{number}-{safe}.safetensors")
    };
    if datasets.len() == 1 { vec![MODEL.into()] } else { datasets.iter().zip(1..).map(file).collect() }
}

/// The id of the first seed's selected run that is best on its validation rows. A bundle's members count together.
fn best<'a>(tables: &'a Tables, dataset: &str, metric: Column<f64>) -> Option<&'a str> {
    let table = &tables.runs;
    let sign = if metric.output().traits.better == Some(Better::Higher) { -1.0 } else { 1.0 };
    let mut selected = tables.answering();
    selected.retain(|&run| table.text(runs::DATASET, run) == Some(dataset));
    let first_seed = table.groups(&[runs::SEED], &selected).into_values().next()?;
    let score = |bundle: &Vec<usize>| sign * table.numbers(metric, bundle).iter().sum::<f64>();
    let bundles = tables.grouped(&tables.answering_keys(), &first_seed).into_iter();
    table.text(runs::RUN_ID, bundles.min_by(|a, b| score(a).total_cmp(&score(b)))?[0])
}

/// Refuses a folder that holds the results of other data, or of a sweep that `compare` did not make.
fn check_subject(plan: &Plan, folder: &Path) -> Result<()> {
    let Ok(earlier) = Manifest::read(folder) else { return Ok(()) };
    let digests = |records: &[autoassoc_tables::DatasetRecord]| {
        records.iter().map(|data| data.digest.clone()).collect::<BTreeSet<_>>()
    };
    let (sources, earlier_sources) = (sources(&plan.experiment.to_json()), sources(&earlier.experiment));
    let holds = if earlier.description.as_deref() != Some(QUESTION) {
        format!("the results of the experiment `{}`", earlier.name)
    } else if !digests(&earlier.datasets).is_subset(&digests(&plan.dataset_records()))
        && !earlier_sources.is_subset(&sources)
    {
        format!("the comparison of other data, {}", Vec::from_iter(earlier_sources).join(", "))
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
