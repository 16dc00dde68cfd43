//! The commands that work on an experiment and its results folder.

use std::path::{Path, PathBuf};

use autoassoc_api::runs::claims;
use autoassoc_api::{Cell, Result};
use autoassoc_runner::{Tally, slurm};

use super::arguments::ExperimentFile;
use super::print::say;
use super::{arguments, print};
use crate::{Experiment, Lab, Prepared, Reproduction, Results};

/// The experiment with its data read, and its folder.
fn prepare(lab: &Lab, arguments: &ExperimentFile) -> Result<(Prepared, PathBuf)> {
    let experiment =
        arguments.set.iter().fold(Experiment::from_file(&arguments.file), |experiment, set| experiment.assign(set));
    let prepared = lab.prepare(&experiment)?;
    print::what_was_read(&prepared.plan);
    let folder = arguments.out.clone().unwrap_or_else(|| prepared.default_folder());
    Ok((prepared, folder))
}

pub fn plan(lab: &Lab, arguments: &ExperimentFile) -> Result<()> {
    const MOST_VALUES: usize = 12;
    let (Prepared { plan, .. }, folder) = prepare(lab, arguments)?;
    say(format!("{}: {}, plan {}", plan.experiment.design.name(), runs_in_words(plan.run_count()), plan.digest()));
    for (name, values) in plan.axes() {
        let rest = values.len().saturating_sub(MOST_VALUES);
        let shown =
            values.iter().take(MOST_VALUES).map(Cell::brief).chain((rest > 0).then(|| format!("and {rest} more")));
        say(format!("  {name}: {}", shown.collect::<Vec<_>>().join(", ")));
    }
    plan.skipped().iter().for_each(|skipped| say(format!("skipped {skipped}")));
    plan.previews().iter().for_each(say);
    say(format!("in {}:", folder.display()));
    autoassoc_runner::status(&plan, &folder)?.iter().for_each(|(state, count)| say(format!("  {count} {state}")));
    Ok(())
}

pub fn run(lab: &Lab, arguments: &arguments::Run) -> Result<bool> {
    let (mut prepared, folder) = prepare(lab, &arguments.experiment)?;
    arguments.expect_plan.as_deref().map(|digest| prepared.plan.expect_digest(digest)).transpose()?;
    prepared.plan.skipped().iter().for_each(|skipped| tracing::info!("skipped {skipped}"));
    prepared.plan.previews().iter().for_each(|preview| tracing::info!("{preview}"));
    prepared.max_failures = arguments.max_failures;
    let Some(shard) = arguments.shard else { return Ok(conclude(&lab.execute(&prepared, Some(&folder))?)) };
    let tally = lab.execute_shard(&prepared, &folder, shard)?;
    say(format!("shard {}/{}: {}", shard.index, shard.count, account(tally)));
    Ok(tally.failed == 0)
}

/// Prints what came of a sweep, and returns whether it passed.
pub fn conclude(results: &Results) -> bool {
    print::summary(results);
    results.tables.table(claims::TABLE).into_iter().for_each(print::ledger);
    print::answer_tables(results);
    print::conclusions(results);
    if let Some(model) = results.outdated_model() {
        let model = model.display();
        say(format!(
            "{model} is from an earlier `compare` or `detect`, and not from this sweep; use `export` to save the \
             model of one of this sweep's runs"
        ));
    }
    say(format!("{}; report: {}", account(results.tally), results.page().unwrap_or_default().display()));
    results.passed()
}

fn runs_in_words(count: usize) -> String {
    format!("{count} run{}", if count == 1 { "" } else { "s" })
}

fn account(Tally { runs, trained, failed }: Tally) -> String {
    let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
    format!("{runs} runs, {trained} trained now{failures}")
}

pub fn report(lab: &Lab, folder: &Path) -> Result<()> {
    let results = lab.report(folder)?;
    print::summary(&results);
    print::answer_tables(&results);
    print::conclusions(&results);
    say(format!("report: {}", results.page().unwrap_or_default().display()));
    Ok(())
}

pub fn reproduce(lab: &Lab, arguments: arguments::Reproduce) -> Result<bool> {
    let arguments::Reproduce { names, out, experiments, set } = arguments;
    let reproduced = lab.reproduce(&Reproduction { names, experiments, overrides: set }, &out)?;
    if let Some(main) = &reproduced.main {
        print::summary(main);
        print::answer_tables(main);
        print::conclusions(main);
        say("");
    }
    let (checks, failed) = (&reproduced.checks, reproduced.failed_runs);
    print::ledger(checks);
    let passed = (0..checks.height()).filter(|&row| checks.is(claims::PASSED, row)).count();
    let failures = if failed > 0 { format!(", and {failed} runs failed") } else { String::new() };
    say(format!("{passed} of {} checks pass{failures}; report: {}", checks.height(), reproduced.page.display()));
    Ok(failed == 0 && passed == checks.height())
}

pub fn submit(lab: &Lab, arguments: arguments::Submit, program: PathBuf) -> Result<()> {
    let (prepared, folder) = prepare(lab, &arguments.experiment)?;
    let request = slurm::Request {
        program,
        shards: arguments.shards.map(usize::from),
        throttle: arguments.throttle.map(usize::from),
        sbatch_arguments: arguments.sbatch,
    };
    let submission = lab.submit(&prepared, &folder, &request)?;
    say(format!("{} runs in {} shards", prepared.plan.run_count(), submission.shards));
    if !submission.waiting.is_empty() {
        say(format!("still in the queue: shards {}", slurm::ranges(&submission.waiting)));
    }
    match submission.array {
        Some((id, shards)) => say(format!("array job {id}: shards {}", slurm::ranges(&shards))),
        None => say("no shard needs submitting"),
    }
    say(format!("merge job {}: writes {}", submission.merge, folder.join(autoassoc_report::PAGE).display()));
    Ok(())
}

pub fn prune(lab: &Lab, folder: &Path) -> Result<()> {
    let (removed, kept) = autoassoc_runner::prune(folder, &lab.plugins)?;
    say(format!("removed {removed} runs, kept {kept}"));
    Ok(())
}
