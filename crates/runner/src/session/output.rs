//! The tables and the manifest of a results folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use autoassoc_api::runs::claims;
use autoassoc_api::{Answer, Error, Result, Schema, TableFiles, Tables};
use autoassoc_tables::{Manifest, OwnedFiles, RESULTS_FORMAT, bytes};

use super::Options;
use crate::Plan;

const OWNER: &str = "tables";

/// Whether the tables have every run.
#[derive(Clone, Copy)]
pub enum State {
    /// With the seconds that this command spent on them.
    Finished {
        running: f64,
    },
    Unfinished {
        missing: usize,
    },
}

/// Refuses, before any training, a folder with a file that the plan's tables may need, and may not replace.
pub fn check_outputs(plan: &Plan, out: &Path, options: &Options) -> Result<()> {
    if out.exists() && !out.is_dir() {
        return Err(Error::input(format!("{} is a file; --out takes a folder", out.display())));
    }
    crate::store::check_marker(out)?;
    let is_made = |name: &str| name != claims::TABLE.name || !plan.experiment.design.checks.is_empty();
    let tables = plan.schema.tables().filter(|(name, _)| is_made(name));
    let files = tables.flat_map(|(name, _)| files_of(&plan.schema, name)).chain([Manifest::FILE.to_owned()]);
    OwnedFiles::open(out, OWNER, &options.overwrite.reading(plan.experiment.design.inputs()))?.check(files)
}

/// A table's files, the Parquet one first.
fn files_of(schema: &Schema, table: &str) -> impl Iterator<Item = String> {
    let is_also_csv = schema.table(table).is_some_and(|declared| declared.files == TableFiles::AlsoCsv);
    ["parquet"].into_iter().chain(is_also_csv.then_some("csv")).map(move |format| format!("{table}.{format}"))
}

/// Replaces the folder's tables and its manifest together. The manifest gets their checksums.
pub fn write(plan: &Plan, out: &Path, tables: &Tables, manifest: &mut Manifest, options: &Options) -> Result<()> {
    let overwrite = options.overwrite.reading(plan.experiment.design.inputs());
    let mut owned = OwnedFiles::open(out, OWNER, &overwrite)?;
    for (name, table) in tables.iter() {
        for file in files_of(&tables.schema, name) {
            let checksum = owned.stage(&file, autoassoc_tables::table(file.as_ref(), table))?;
            manifest.checksums.entry(name.to_owned()).or_insert(checksum);
        }
    }
    owned.stage(Manifest::FILE, bytes(serde_json::to_string_pretty(manifest).map_err(Error::failure)? + "\n"))?;
    owned.commit()
}

pub fn manifest(plan: &Plan, tables: &Tables, answers: Vec<Answer>, options: &Options, state: State) -> Manifest {
    let (running, missing_runs) = match state {
        State::Finished { running } => (running, None),
        State::Unfinished { missing } => (0.0, Some(missing)),
    };
    let (experiment, heading) = (&plan.experiment, &plan.experiment.design.heading);
    let machine = [
        ("system", std::env::consts::OS.to_owned()),
        ("processor", std::env::consts::ARCH.to_owned()),
        ("simd", autoassoc_kernels::simd_level().to_owned()),
        ("threads", plan.jobs.to_string()),
    ];
    let settings = tables.schema.runs().iter().filter(|column| column.setting.is_some());
    let names: BTreeSet<&str> = tables.iter().map(|(name, _)| name).collect();
    Manifest {
        format_version: RESULTS_FORMAT,
        name: experiment.design.name().to_owned(),
        description: heading.description.clone(),
        experiment: experiment.design.to_json(),
        datasets: plan.dataset_records(),
        setting_columns: settings.map(|column| column.name.clone()).collect(),
        schema: Some(tables.schema.clone()),
        answers,
        select_by: tables.select_by.clone(),
        show: heading.show.clone(),
        figure: heading.figure.clone(),
        account: heading.account.clone(),
        skipped: plan.skipped(),
        missing_runs,
        tables: names.into_iter().map(str::to_owned).collect(),
        checksums: BTreeMap::new(),
        command: options.command.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        commit: options.commit.clone(),
        machine: machine.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        seconds: [("planning".to_owned(), plan.seconds), ("running".to_owned(), running)].into(),
    }
}
