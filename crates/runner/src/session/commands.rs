//! What can be done with a plan, and with a results folder.

use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Result, Trained};
use autoassoc_experiment::{Experiment, Plugins};
use autoassoc_tables::write_bytes;

use super::output::{State, check_outputs};
use super::status::{RunState, status};
use super::{gather, output, selection};
use crate::plan::Run;
use crate::session::complete::Work;
use crate::session::gather::Gathered;
use crate::session::job::Job;
use crate::session::options::missing_shards;
use crate::store::{Access, Folder, NewRun, SHARDS, UNFINISHED, Writer, lock_tables};
use crate::{Finished, Options, Plan, RunId, Shard, Store, Tally, experiment_of, store};

/// Trains and analyses what the folder lacks, and writes the tables.
pub fn run(plan: &Plan, out: &Path, options: &Options) -> Result<Finished> {
    check_outputs(plan, out, options)?;
    let folder = Folder::open(out, Access::Alone)?;
    folder.adopt(plan)?;
    Work { plan, store: folder.read_store()?, folder: Some(&folder), options }.complete()
}

/// Trains and analyses what the `store` lacks, and writes nothing.
pub fn run_in_memory(plan: &Plan, store: Store, options: &Options) -> Result<Finished> {
    Work { plan, store, folder: None, options }.complete()
}

/// One of the plan's own runs, from a store that has it, with the very split that it was trained and judged on.
pub fn trained(plan: &Plan, store: &Store, id: RunId) -> Result<Trained> {
    let run = plan.runs.iter().find(|run| run.id == id);
    let trained = run.map(|run| gather::trained(plan, store, run)).transpose()?.flatten();
    trained.ok_or_else(|| Error::failure(format!("run {id} has no model")))
}

/// Trains and analyses what one shard lacks. Other shards may share the folder meanwhile.
pub fn run_shard(plan: &Plan, out: &Path, shard: Shard, options: &Options) -> Result<Tally> {
    check_outputs(plan, out, options)?;
    let folder = Folder::open(out, Access::Shard)?;
    folder.adopt(plan)?;
    write_bytes(&folder.in_store(SHARDS), shard.count.to_string())?;
    let runs: Vec<Run> = plan.runs.iter().skip(shard.index).step_by(shard.count).cloned().collect();
    let mut work = Work { plan, store: folder.read_store()?, folder: Some(&folder), options };
    let trained = work.fill(&runs)?;
    let failed = runs.iter().filter(|run| Job::missing(plan, &work.store, run).is_some()).count();
    Ok(Tally { runs: runs.len(), trained, failed })
}

/// The folder whose experiment a merge is for: `out`, or if that is new the first of the `others`.
fn merge_origin<'a>(out: &'a Path, others: &'a [PathBuf]) -> &'a Path {
    others.first().filter(|_| !experiment_of(out).exists()).map_or(out, PathBuf::as_path)
}

/// The plan that the shards in these folders were run for.
pub fn merged_plan(out: &Path, others: &[PathBuf], plugins: &Plugins, jobs: usize) -> Result<Plan> {
    stored_plan(merge_origin(out, others), plugins, jobs)
}

/// Gathers the shards in `out` and in the `others`, names any that are missing, and writes the tables.
pub fn merge(plan: &Plan, out: &Path, others: &[PathBuf], options: &Options) -> Result<Finished> {
    let origin = merge_origin(out, others);
    let count =
        std::fs::read_to_string(origin.join(store::FOLDER).join(SHARDS)).ok().and_then(|text| text.trim().parse().ok());
    check_outputs(plan, out, options)?;
    let folder = Folder::open(out, Access::Alone)?;
    for other in others {
        if !crate::store::check_marker(other)? {
            return Err(Error::input(format!("{} is not a results folder", other.display())));
        }
        for path in store::bases::files(other)?.into_iter().chain(store::files(other)?) {
            let bytes = std::fs::read(&path).map_err(|cause| Error::reading(&path, cause))?;
            write_bytes(&folder.in_store(&path.file_name().unwrap_or_default().to_string_lossy()), bytes)?;
        }
    }
    folder.adopt(plan)?;
    let (store, count) = (folder.read_store()?, count.unwrap_or(1_usize).max(1));
    write_bytes(&folder.in_store(SHARDS), count.to_string())?;
    let missing = missing_shards(plan, count, |run| !store.runs.contains_key(&run.id));
    if !missing.is_empty() {
        for state in status(plan, out)?.keys().filter(|state| matches!(state, RunState::Stale(_))) {
            tracing::warn!("some stored runs are {state}");
        }
        let names: Vec<String> = missing.iter().map(|index| format!("{index}/{count}")).collect();
        return Err(Error::failure(format!(
            "these shards are missing or unfinished: {}. Run them, and merge again",
            names.join(", ")
        )));
    }
    Work { plan, store, folder: Some(&folder), options }.complete()
}

/// If the folder's sweep is unfinished, writes and returns the tables of the runs that it has.
///
/// The sweep may still be running. Selection, checks and the experiment's own studies need all runs, and are left out.
pub fn snapshot(out: &Path, plugins: &Plugins, options: &Options) -> Result<Option<Finished>> {
    let marker = out.join(store::FOLDER).join(UNFINISHED);
    if !marker.exists() {
        return Ok(None);
    }
    let plan = stored_plan(out, plugins, 1)?;
    let _lock = lock_tables(out)?;
    if !marker.exists() {
        return Ok(None);
    }
    let store = Store::read(out)?;
    let listed: Vec<Run> = plan.runs.iter().filter(|run| store.runs.contains_key(&run.id)).cloned().collect();
    if listed.is_empty() {
        return Err(Error::input(format!("the sweep in {} is unfinished, and has no finished run yet", out.display())));
    }
    let mut gathered = Gathered::runs(&plan, &store, &listed)?;
    gathered.add_long_tables()?;
    gathered.tables.select_by = None;
    let answers = gathered.study(plan.studies.iter().filter(|study| plugins.standing_studies.contains(&study.kind)))?;
    let state = State::Unfinished { missing: plan.runs.len() - listed.len() };
    let tables = gathered.tables;
    let mut manifest = output::manifest(&plan, &tables, answers, options, state);
    output::write(&plan, out, &tables, &mut manifest, options)?;
    Ok(Some(Finished { tally: Tally::of(&tables, 0), manifest, tables, store }))
}

/// Drops the stored runs and findings that the folder's experiment does not use. Returns how many runs went, and stay.
pub fn prune(out: &Path, plugins: &Plugins) -> Result<(usize, usize)> {
    let plan = stored_plan(out, plugins, 1)?;
    let folder = Folder::open(out, Access::Alone)?;
    let store = folder.read_store()?;
    let finished = |runs: Vec<Run>| {
        let cause = "the folder's experiment is unfinished, or its data has changed; run it before pruning";
        if runs.iter().all(|run| store.runs.contains_key(&run.id)) { Ok(runs) } else { Err(Error::input(cause)) }
    };
    let mut rounds = vec![finished(plan.runs.clone())?];
    while let Some(round) = selection::next_round(&plan, &store, &rounds)? {
        rounds.push(finished(round)?);
    }
    let mut kept = rounds.concat();
    if let Some(select) = plan.experiment.design.select.as_ref().filter(|select| select.refit) {
        let refits = selection::choose(&plan, select, &store, &kept)?;
        kept.extend(refits.into_iter().filter(|run| store.runs.contains_key(&run.id)));
    }
    // The new files are whole before any old one goes, so a kill in between only leaves copies.
    let mut writer = Writer::new(&folder.in_store(""));
    for run in &kept {
        let stored = &store.runs[&run.id];
        let weights = if stored.record.end.is_some() { store.weights(run.id)? } else { Default::default() };
        let findings =
            plan.analyses_of(run).filter_map(|analysis| store.findings_of(stored, analysis.key)).cloned().collect();
        writer
            .add(Some(NewRun { context: stored.context.clone(), record: stored.record.clone(), weights }), findings)?;
    }
    writer.flush()?;
    let bases = kept.iter().filter_map(|run| store.runs[&run.id].basis).collect();
    for path in store.files.iter().chain(&store::bases::others(out, &bases)?) {
        std::fs::remove_file(path).map_err(|cause| Error::writing(path, cause))?;
    }
    Ok((store.runs.len() - kept.len(), kept.len()))
}

fn stored_plan(results: &Path, plugins: &Plugins, jobs: usize) -> Result<Plan> {
    if !crate::store::check_marker(results)? {
        return Err(Error::input(format!("{} is not a results folder", results.display())));
    }
    Plan::new(&Experiment::from_file(experiment_of(results)), plugins, jobs)
}
