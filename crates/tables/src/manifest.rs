use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Answer, Error, Result, Schema, Table};
use serde::{Deserialize, Serialize};

/// The version of the results folder that this build writes, and the newest that it reads.
pub const RESULTS_FORMAT: u32 = 2;

/// `manifest.json`: what was run, on what, by what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// [`RESULTS_FORMAT`] when the folder was written.
    pub format_version: u32,
    /// The experiment's name.
    pub name: String,
    /// The question that it asks.
    pub description: Option<String>,
    /// The experiment, with its includes and overrides resolved.
    pub experiment: serde_json::Value,
    /// Each dataset that was read.
    pub datasets: Vec<DatasetRecord>,
    /// The columns of `runs` that are settings.
    pub setting_columns: Vec<String>,
    /// What every table and column means. Folders of numerics version 1 have none.
    #[serde(default)]
    pub schema: Option<Schema>,
    /// What the studies found, in words.
    #[serde(default)]
    pub answers: Vec<Answer>,
    /// The columns that `[select]` chooses a run for each value of, if the experiment selects.
    pub select_by: Option<Vec<String>>,
    /// Further columns for the summary.
    pub show: Vec<String>,
    /// The figure that stands for the experiment.
    pub figure: Option<String>,
    /// How its claim is told.
    #[serde(default)]
    pub account: autoassoc_api::Account,
    /// Combinations that were not run, and why.
    pub skipped: Vec<String>,
    /// If the sweep is unfinished, how many of its runs the tables lack.
    #[serde(default)]
    pub missing_runs: Option<usize>,
    /// The tables in the folder, each as `NAME.parquet`.
    pub tables: Vec<String>,
    /// The checksum of each of those files, by the table's name. Folders of numerics version 1 have none.
    #[serde(default)]
    pub checksums: BTreeMap<String, String>,
    /// A shell command that runs the experiment again.
    pub command: String,
    /// autoassoc's version.
    pub version: String,
    /// The commit that it was built from, if known.
    pub commit: Option<String>,
    /// The system, processor, SIMD level and threads.
    pub machine: BTreeMap<String, String>,
    /// Wall-clock seconds of the last command's `planning`, which reads the data, and `running`.
    pub seconds: BTreeMap<String, f64>,
}

/// One dataset of an experiment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatasetRecord {
    /// Its value in the column `dataset`.
    pub dataset: String,
    /// The hash of its contents.
    pub digest: String,
    /// What was read and what was left out.
    pub notes: Vec<String>,
    /// How its rows were split, and why. Folders before numerics version 3 do not say.
    #[serde(default)]
    pub splits: Vec<String>,
}

impl Manifest {
    /// Its file's name within a results folder.
    pub const FILE: &str = "manifest.json";

    /// Reads the manifest of a results folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let failed = |cause: &dyn std::fmt::Display| {
            Error::reading(&path, format!("{cause}; is this a finished results folder?"))
        };
        let bytes = std::fs::read(&path).map_err(|cause| failed(&cause))?;
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(|cause| failed(&cause))?;
        if let Some(format) = value["format_version"].as_u64().filter(|&format| format > RESULTS_FORMAT.into()) {
            let fix = format!("its format is {format}, and this build reads up to {RESULTS_FORMAT}; upgrade autoassoc");
            return Err(Error::reading(&path, fix));
        }
        serde_json::from_value(value).map_err(|cause| failed(&cause))
    }

    /// The sentences of the studies' answers, after one that says so if the sweep is unfinished.
    ///
    /// Of very many, the first few and the last are kept.
    pub fn conclusions(&self) -> Vec<String> {
        const MOST: usize = 40;
        let unfinished = self.missing_runs.map(|missing| {
            format!("The sweep is unfinished: it lacks {missing} of its runs, and its selection and checks.")
        });
        let found = self.answers.iter().flat_map(|answer| answer.sentences.iter().cloned());
        let mut sentences: Vec<String> = unfinished.into_iter().chain(found).collect();
        if sentences.len() > MOST {
            sentences.drain(MOST - 1..sentences.len() - 1);
        }
        sentences
    }

    /// Reads one of the folder's tables, and refuses one that was not written together with this manifest.
    pub fn read_table(&self, folder: &Path, name: &str) -> Result<Table> {
        let path = folder.join(format!("{name}.parquet"));
        let table = crate::read_parquet(&path);
        // Checked afterwards, so that a file which is replaced meanwhile is noticed too.
        let is_same = |expected: &String| crate::atomic::checksum(&path).is_ok_and(|found| found == *expected);
        if !self.checksums.get(name).is_none_or(is_same) {
            let cause = "the folder is unfinished, or was changed: this table is not the one in its manifest";
            return Err(Error::reading(
                &path,
                format!("{cause}; run the experiment again, with --force if it was changed"),
            ));
        }
        table.map_err(|cause| Error::reading(&path, cause))
    }
}
