//! Jobs on every core, with their results saved as they come.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use autoassoc_api::{Error, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::plan::Plan;
use crate::store::{Store, Writer};
use crate::work::{Job, Product};

/// The most finished work that a kill can lose.
const BETWEEN_SAVES: Duration = Duration::from_secs(1);

/// Does the jobs, and adds their results to the files in `store_folder`.
pub fn execute(
    plan: &Plan,
    store: &Store,
    mut jobs: Vec<Job>,
    store_folder: &Path,
    max_failures: Option<usize>,
) -> Result<()> {
    // Runs that share a split come together, so that it is made once and dropped soon.
    jobs.sort_by_key(|job| (plan.configurations[job.run.configuration].dataset, &job.run.part));
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} runs, {eta} left").map_err(Error::failure)?;
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style).with_message(plan.experiment.name.clone());
    let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let has_too_many = || max_failures.is_some_and(|most| failures.load(Ordering::Relaxed) > most);
    let (sender, receiver) = sync_channel(256);
    let outcome = std::thread::scope(|scope| {
        for sender in vec![sender; plan.workers().min(jobs.len())] {
            let (jobs, next, failures) = (&jobs, &next, &failures);
            let work = move || {
                let mut context = None;
                while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !has_too_many()) {
                    let product = job.perform(plan, store, &mut context);
                    if let Some(error) = product.error() {
                        failures.fetch_add(1, Ordering::Relaxed);
                        tracing::warn!("run {} failed: {error}", job.run.id);
                    }
                    if sender.send(product).is_err() {
                        break;
                    }
                }
            };
            scope.spawn(move || plan.team.occupy(work));
        }
        save(receiver, Writer::new(store_folder), &bar)
    });
    bar.finish_and_clear();
    outcome.map_err(|error| Error::failure(format!("{error}. The runs saved so far are kept; run again to go on")))?;
    if has_too_many() {
        return Err(Error::failure(format!(
            "stopped after {} failed runs; the finished ones are kept",
            failures.into_inner()
        )));
    }
    Ok(())
}

/// Saves until the workers are done. An error drops the receiver, which stops them.
fn save(receiver: Receiver<Product>, mut writer: Writer, bar: &ProgressBar) -> Result<()> {
    let mut due = Instant::now() + BETWEEN_SAVES;
    loop {
        match receiver.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(product) => {
                writer.add(product.run, product.findings)?;
                bar.inc(1);
            }
            Err(RecvTimeoutError::Timeout) => bar.tick(),
            Err(RecvTimeoutError::Disconnected) => return writer.flush(),
        }
        if Instant::now() >= due {
            writer.flush()?;
            due = Instant::now() + BETWEEN_SAVES;
        }
    }
}
