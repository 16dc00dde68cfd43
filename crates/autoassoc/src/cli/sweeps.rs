//! The commands that work on an experiment and its results folder.

use std::path::{Path, PathBuf};

use autoassoc_api::{Cell, Error, Result};
use autoassoc_report::Report;
use autoassoc_report::markup::aligned;
use autoassoc_runner::{Experiment, Finished, Options, Plan, Ruling, Shard, slurm};
use autoassoc_tables::Overwrite;

use super::arguments::Sweep;
use super::{MOST_ROWS, Passed, Program, say};

impl Program {
    fn load(&self, sweep: &Sweep) -> Result<(Plan, PathBuf)> {
        let plan = Plan::new(Experiment::load(&sweep.file, &sweep.set, &self.plugins)?, &self.plugins, self.jobs)?;
        let out = sweep.out.clone().unwrap_or_else(|| Path::new("results").join(&plan.experiment.name));
        say_what_was_read(&plan);
        Ok((plan, out))
    }

    /// Refuses, before any training, a folder in which the tables or the report would replace what they may not.
    /// Returns what the report may replace.
    pub fn check_room(&self, plan: &Plan, out: &Path) -> Result<Overwrite> {
        let overwrite = self.overwrite.reading(plan.experiment.inputs());
        autoassoc_runner::check_room(plan, out, &self.options([]))?;
        autoassoc_report::check_room(out, &overwrite)?;
        Ok(overwrite)
    }

    /// What a command may replace that works on a folder without reading its experiment's data.
    pub fn overwrite_beside_data(&self, results: &Path) -> Overwrite {
        self.overwrite.reading(Experiment::named_files(&autoassoc_runner::experiment_of(results)).unwrap_or_default())
    }

    pub fn report(&self, out: &Path) -> Result<()> {
        let (folder, experiment) = (out.to_string_lossy(), autoassoc_runner::experiment_of(out));
        let options = self.options(["run", &experiment.to_string_lossy(), "--out", &folder]);
        if let Err(error) = autoassoc_runner::snapshot(out, &self.plugins, &options) {
            autoassoc_tables::Manifest::read(out).map_err(|_| error.clone())?;
            tracing::warn!("{error}; showing the tables that the folder had before");
        }
        say_report(&autoassoc_report::build(out, &self.overwrite_beside_data(out))?);
        say(format!("report: {}", out.join("report.html").display()));
        Ok(())
    }

    pub fn plan(&self, sweep: &Sweep) -> Result<()> {
        const MOST_VALUES: usize = 12;
        let (plan, out) = self.load(sweep)?;
        say(format!("{}: {} runs, plan {}", plan.experiment.name, plan.run_count(), plan.digest()));
        for (name, values) in plan.axes() {
            let rest = values.len().saturating_sub(MOST_VALUES);
            let shown =
                values.iter().take(MOST_VALUES).map(Cell::brief).chain((rest > 0).then(|| format!("and {rest} more")));
            say(format!("  {name}: {}", shown.collect::<Vec<_>>().join(", ")));
        }
        plan.skipped().iter().for_each(|skipped| say(format!("skipped {skipped}")));
        say(format!("in {}:", out.display()));
        autoassoc_runner::status(&plan, &out)?.iter().for_each(|(state, count)| say(format!("  {count} {state}")));
        Ok(())
    }

    pub fn run(
        &self,
        sweep: &Sweep,
        shard: Option<Shard>,
        max_failures: Option<usize>,
        expected: Option<String>,
    ) -> Result<Passed> {
        let (plan, out) = self.load(sweep)?;
        if expected.is_some_and(|expected| expected != plan.digest()) {
            return Err(Error::input(
                "the data, the experiment or autoassoc has changed since the plan was frozen; submit it again",
            ));
        }
        plan.skipped().iter().for_each(|skipped| tracing::info!("skipped {skipped}"));
        let (file, folder) = (sweep.file.to_string_lossy(), out.to_string_lossy());
        let words = ["run", &file, "--out", &folder].into_iter().chain(sweep.set.iter().flat_map(|set| ["--set", set]));
        let options = Options { max_failures, ..self.options(words) };
        let overwrite = self.check_room(&plan, &out)?;
        let Some(shard) = shard else {
            return conclude(&autoassoc_runner::run(&plan, &out, &options)?, &out, &overwrite);
        };
        let finished = autoassoc_runner::run_shard(&plan, &out, shard, &options)?;
        say(format!("shard {}/{}: {}", shard.index, shard.count, account(&finished)));
        Ok(finished.failed == 0)
    }

    pub fn merge(&self, out: &Path, others: &[PathBuf]) -> Result<Passed> {
        let (folder, experiment) = (out.to_string_lossy(), autoassoc_runner::experiment_of(out));
        let overwrite =
            self.overwrite_beside_data(others.first().filter(|_| !experiment.exists()).map_or(out, PathBuf::as_path));
        autoassoc_report::check_room(out, &overwrite)?;
        let options = self.options(["run", &experiment.to_string_lossy(), "--out", &folder]);
        conclude(&autoassoc_runner::merge(out, others, &self.plugins, self.jobs, &options)?, out, &overwrite)
    }

    pub fn submit(
        &self,
        sweep: &Sweep,
        shards: Option<usize>,
        throttle: Option<usize>,
        sbatch_arguments: Vec<String>,
    ) -> Result<()> {
        let (plan, out) = self.load(sweep)?;
        let program =
            std::env::current_exe().map_err(|cause| Error::failure(format!("cannot find this program: {cause}")))?;
        self.check_room(&plan, &out)?;
        // The frozen experiment may be submitted again, and is then replaced by its own equal.
        let overwrite = self.overwrite.clone();
        let submission =
            slurm::submit(&plan, &out, &slurm::Request { program, shards, throttle, sbatch_arguments, overwrite })?;
        say(format!("{} runs in {} shards", plan.run_count(), submission.shards));
        if !submission.waiting.is_empty() {
            say(format!("still in the queue: shards {}", slurm::ranges(&submission.waiting)));
        }
        say(submission.array.map_or("no shard needs submitting".into(), |(id, shards)| {
            format!("array job {id}: shards {}", slurm::ranges(&shards))
        }));
        say(format!("merge job {}: writes {}", submission.merge, out.join("report.html").display()));
        Ok(())
    }

    pub fn prune(&self, out: &Path) -> Result<()> {
        let (removed, kept) = autoassoc_runner::prune(out, &self.plugins)?;
        say(format!("removed {removed} runs, kept {kept}"));
        Ok(())
    }
}

pub fn say_what_was_read(plan: &Plan) {
    for dataset in plan.dataset_records().into_iter().filter(|dataset| !dataset.notes.is_empty()) {
        say(format!("read {}: {}\n", dataset.dataset, dataset.notes.join("\n  ")));
    }
}

pub fn account(finished: &Finished) -> String {
    let failures = if finished.failed > 0 { format!(", {} failed", finished.failed) } else { String::new() };
    format!("{} runs, {} trained now{failures}", finished.runs, finished.trained)
}

fn say_report(report: &Report) {
    for table in [&report.summary, &report.ranking].into_iter().filter(|table| table.height() > 0) {
        say(aligned(table, MOST_ROWS));
    }
    report.conclusions.iter().take(MOST_ROWS).for_each(say);
}

/// Builds the report, and prints what came of the sweep.
fn conclude(finished: &Finished, out: &Path, overwrite: &Overwrite) -> Result<Passed> {
    say_report(&autoassoc_report::build(out, overwrite)?);
    if let Some(model) = super::compare::earlier_model(out) {
        say(format!(
            "{} is from an earlier `compare`, and is none of these runs; `export` saves one of them",
            model.display()
        ));
    }
    if !finished.rulings.is_empty() {
        say(super::reproduce::ledger(&finished.rulings));
    }
    say(format!("{}; report: {}", account(finished), out.join("report.html").display()));
    Ok(finished.failed == 0 && finished.rulings.iter().all(|ruling: &Ruling| ruling.passed))
}
