//! The tables and the manifest of a results folder.

use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Error, Result, Table};
use autoassoc_tables::{Manifest, OwnedFiles, RESULTS_FORMAT, bytes};

use super::Options;
use crate::Plan;

const OWNER: &str = "tables";
/// The tables that people open by hand are also written as CSV.
const ALSO_CSV: [&str; 4] = ["runs", "claims", "census", "detection"];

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
pub fn check_room(plan: &Plan, out: &Path, options: &Options) -> Result<()> {
    if out.exists() && !out.is_dir() {
        return Err(Error::input(format!("{} is a file; --out takes a folder", out.display())));
    }
    crate::folder::check_marker(out)?;
    let mut tables = vec!["runs".to_owned(), "curves".to_owned()];
    tables.extend((!plan.experiment.checks.is_empty()).then(|| "claims".to_owned()));
    for planned in &plan.analyses {
        let names = planned.analysis.tables().iter();
        tables.extend(names.clone().map(|name| name.to_string()));
        tables.extend(names.filter(|_| planned.in_curves).map(|name| format!("{name}_curves")));
    }
    tables.extend(plan.studies.iter().flat_map(|study| study.tables()).map(|name| name.to_string()));
    let files = tables.iter().flat_map(|name| files_of(name)).chain([Manifest::FILE.to_owned()]);
    OwnedFiles::open(out, OWNER, &options.overwrite.reading(plan.experiment.inputs()))?.check(files)
}

/// A table's files, the Parquet one first.
fn files_of(table: &str) -> impl Iterator<Item = String> {
    let formats = ["parquet"].into_iter().chain(ALSO_CSV.contains(&table).then_some("csv"));
    formats.map(move |format| format!("{table}.{format}"))
}

pub fn write(plan: &Plan, out: &Path, tables: BTreeMap<String, Table>, options: &Options, state: State) -> Result<()> {
    let overwrite = options.overwrite.reading(plan.experiment.inputs());
    let (mut owned, mut checksums) = (OwnedFiles::open(out, OWNER, &overwrite)?, BTreeMap::new());
    for (name, table) in tables.into_iter().filter(|(_, table)| table.names().next().is_some()) {
        for file in files_of(&name) {
            let checksum = owned.stage(&file, autoassoc_tables::table(file.as_ref(), &table))?;
            checksums.entry(name.clone()).or_insert(checksum);
        }
    }
    let manifest = serde_json::to_string_pretty(&manifest(plan, checksums, options, state)).map_err(Error::failure)?;
    owned.stage(Manifest::FILE, bytes(manifest + "\n"))?;
    owned.commit()
}

fn manifest(plan: &Plan, checksums: BTreeMap<String, String>, options: &Options, state: State) -> Manifest {
    let (running, missing_runs) = match state {
        State::Finished { running } => (running, None),
        State::Unfinished { missing } => (0.0, Some(missing)),
    };
    let (experiment, heading) = (&plan.experiment, &plan.experiment.heading);
    let machine = [
        ("system", std::env::consts::OS.to_owned()),
        ("processor", std::env::consts::ARCH.to_owned()),
        ("simd", autoassoc_kernels::simd_level().to_owned()),
        ("threads", plan.jobs.to_string()),
    ];
    Manifest {
        format_version: RESULTS_FORMAT,
        name: experiment.name.clone(),
        description: heading.description.clone(),
        experiment: experiment.to_json(),
        datasets: plan.dataset_records(),
        setting_columns: plan.setting_columns.iter().map(|(name, _)| name.clone()).collect(),
        select_by: experiment.select.as_ref().filter(|_| missing_runs.is_none()).map(|(_, select)| select.by.clone()),
        show: heading.show.clone(),
        figure: heading.figure.clone(),
        skipped: plan.skipped(),
        missing_runs,
        tables: checksums.keys().cloned().collect(),
        checksums,
        command: options.command.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        commit: options.commit.clone(),
        machine: machine.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        seconds: [("planning".to_owned(), plan.seconds), ("running".to_owned(), running)].into(),
    }
}
