//! The tables and the manifest of a results folder.

use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Error, Result, Table};
use autoassoc_tables::{Manifest, OwnedFiles, RESULTS_FORMAT, write_bytes, write_table};

use super::Options;
use crate::Plan;

const OWNER: &str = "tables";
/// The tables that people open by hand are also written as CSV.
const ALSO_CSV: [&str; 4] = ["runs", "claims", "census", "detection"];

/// Refuses, before any training, a folder in which the usual files are somebody else's.
pub fn check_room(out: &Path) -> Result<()> {
    if out.exists() && !out.is_dir() {
        return Err(Error::input(format!("{} is a file; --out takes a folder", out.display())));
    }
    OwnedFiles::open(out, OWNER)?.check(["runs.parquet", "runs.csv", "curves.parquet", Manifest::FILE])
}

pub fn write(
    plan: &Plan,
    out: &Path,
    mut tables: BTreeMap<String, Table>,
    options: &Options,
    running: f64,
) -> Result<()> {
    tables.retain(|_, table| table.names().next().is_some());
    let files_of = |name: &String| {
        [Some(format!("{name}.parquet")), ALSO_CSV.contains(&name.as_str()).then(|| format!("{name}.csv"))]
            .into_iter()
            .flatten()
    };
    let mut owned = OwnedFiles::open(out, OWNER)?;
    owned.claim(&tables.keys().flat_map(files_of).chain([Manifest::FILE.to_owned()]).collect::<Vec<_>>())?;
    let names = tables.keys().cloned().collect();
    for (name, table) in tables {
        files_of(&name).try_for_each(|file| write_table(&out.join(file), &table))?;
    }
    let manifest = serde_json::to_string_pretty(&manifest(plan, names, options, running)).map_err(Error::failure)?;
    write_bytes(&out.join(Manifest::FILE), manifest + "\n")?;
    owned.remove_stale()
}

fn manifest(plan: &Plan, tables: Vec<String>, options: &Options, running: f64) -> Manifest {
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
        select_by: experiment.select.as_ref().map(|(_, select)| select.by.clone()),
        show: heading.show.clone(),
        figure: heading.figure.clone(),
        skipped: plan.skipped(),
        tables,
        command: options.command.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        commit: options.commit.clone(),
        machine: machine.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        seconds: [("planning".to_owned(), plan.seconds), ("running".to_owned(), running)].into(),
    }
}
