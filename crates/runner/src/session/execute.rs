//! Jobs on every core, with their results saved as they come.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use autoassoc_api::{Error, Result};
use autoassoc_kernels::Team;
use autoassoc_optim::executor::steps_per_epoch;

use super::interrupt;
use super::job::{Job, JobOutput};
use super::progress::{Progress, Reporter};
use crate::plan::{Configuration, Plan};
use crate::store::{Store, Writer};

/// The most finished work that a kill can lose.
const BETWEEN_SAVES: Duration = Duration::from_secs(1);
const BETWEEN_DRAWS: Duration = Duration::from_millis(100);

/// Where finished work goes.
pub enum Sink<'a> {
    /// The files in this folder, which is a store's.
    Files(&'a Path),
    Memory(&'a mut Vec<JobOutput>),
}

/// Does the jobs, and hands each one's results to the `sink` as it ends.
pub fn execute(plan: &Plan, store: &Store, mut jobs: Vec<Job>, sink: Sink, max_failures: Option<usize>) -> Result<()> {
    // Runs that share a split come together, so that it is made once and dropped soon.
    jobs.sort_by_key(|job| (plan.configurations[job.run.configuration].dataset, &job.run.part));
    let works: Vec<f64> = plan.configurations.iter().map(|configuration| planned_work(plan, configuration)).collect();
    let work_of = |job: &Job| if job.needs_training { works[job.run.configuration] } else { 1.0 };
    let total_work: f64 = jobs.iter().map(work_of).sum();

    let reporters: Vec<Reporter> =
        (0..plan.memory.workers(plan.jobs).min(jobs.len())).map(|_| Reporter::default()).collect();
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let has_too_many = || max_failures.is_some_and(|most| failures.load(Ordering::Relaxed) > most);
    let (team, (sender, receiver)) = (Team::new(plan.jobs)?, sync_channel(256));
    let work = |reporter: &Reporter, send: &dyn Fn(JobOutput, f64) -> bool| {
        let mut context = None;
        while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !has_too_many()) {
            let weight = work_of(job) / total_work;
            reporter.take_job(Some(weight));
            let output = job.perform(plan, store, &mut context, reporter);
            reporter.take_job(None);
            if interrupt::is_requested() {
                break;
            }
            if let Some(error) = output.error() {
                failures.fetch_add(1, Ordering::Relaxed);
                tracing::warn!("run {} failed: {error}", job.run.id);
            }
            if !send(output, weight) {
                break;
            }
        }
    };
    let outcome = std::thread::scope(|scope| {
        let (reporters, work) = (&reporters, &work);
        scope.spawn(move || {
            team.run(reporters.len(), |worker| {
                work(&reporters[worker], &|output, weight| sender.send((output, weight)).is_ok())
            });
        });
        let store_folder = match sink {
            Sink::Files(folder) => folder,
            Sink::Memory(outputs) => {
                outputs.extend(receiver.into_iter().map(|(output, _)| output));
                return Ok(());
            }
        };
        let mut progress = Progress::new(plan.experiment.design.name(), jobs.len(), reporters);
        let saved = interrupt::deferred(|| save(receiver, Writer::new(store_folder), &mut progress));
        let finished = progress.finished;
        drop(progress);
        // Said at once, since an analysis that is under way may take long to end. Another Ctrl-C does not wait for it.
        if saved.is_ok() && interrupt::is_requested() {
            let (folder, left) = (store_folder.parent().unwrap_or(store_folder).display(), jobs.len() - finished);
            tracing::warn!(
                "{finished} runs finished now, and are saved in {folder} with any earlier ones; {left} are left"
            );
        }
        saved
    });
    outcome.map_err(|error| Error::failure(format!("{error}. The runs saved so far are kept; run again to go on")))?;
    if interrupt::is_requested() {
        let ways = "The same command goes on from the saved runs, and `report` on the folder shows them";
        return Err(Error::failure(format!("interrupted; a run that was under way starts again. {ways}")));
    }
    if has_too_many() {
        return Err(Error::failure(format!(
            "stopped after {} failed runs; the finished ones are kept",
            failures.into_inner()
        )));
    }
    Ok(())
}

/// Roughly the multiplications of a run that takes all of its steps.
fn planned_work(plan: &Plan, configuration: &Configuration) -> f64 {
    /// What a unit's activation costs, and a parameter's update, in multiplications.
    const UNIT: f64 = 30.0;
    const UPDATE: f64 = 10.0;
    let (model, rows) =
        (configuration.model.description(), plan.datasets[configuration.dataset].splitter.dataset.features.nrows());
    let units: usize = model.dense.iter().flat_map(|dense| &dense.layers).map(|layer| layer.outputs).sum();
    let stages = configuration.optimizer.training.stages.iter().map(|(optimizer, stopping)| {
        let batch = optimizer.batch_size(rows).unwrap_or(rows) as f64;
        let step = batch * (model.size() as f64 + UNIT * units as f64) + UPDATE * model.size() as f64;
        step * (1.0 + stopping.steps(steps_per_epoch(&**optimizer, rows)) as f64)
    });
    stages.sum::<f64>() * if configuration.model.is_exact() { 2.0 } else { 1.0 }
}

/// Saves until the workers are done, or Ctrl-C. Returning drops the receiver, which stops them.
fn save(receiver: Receiver<(JobOutput, f64)>, mut writer: Writer, progress: &mut Progress) -> Result<()> {
    let (mut saved, mut drawn) = (Instant::now(), Instant::now());
    loop {
        let is_last = interrupt::is_requested();
        match receiver.recv_timeout(if is_last { Duration::ZERO } else { BETWEEN_DRAWS }) {
            Ok((output, weight)) => {
                writer.add(output.run, output.findings)?;
                progress.finish_job(weight);
            }
            Err(RecvTimeoutError::Timeout) if !is_last => {}
            Err(_) => return writer.flush(),
        }
        if drawn.elapsed() >= BETWEEN_DRAWS {
            progress.draw();
            drawn = Instant::now();
        }
        if saved.elapsed() >= BETWEEN_SAVES {
            writer.flush()?;
            saved = Instant::now();
        }
    }
}
