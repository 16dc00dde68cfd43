//! How far a sweep has come: a bar on a terminal, and otherwise a line in the log now and then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use autoassoc_api::Cell;
use autoassoc_optim::executor::{Position, TrainingSettings};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

const BAR_STEPS: u64 = 10_000;
const BETWEEN_LOG_LINES: Duration = Duration::from_secs(30);
/// A run that has lasted this long has its epoch and cost shown.
const LONG_RUN: Duration = Duration::from_secs(1);

/// One thread's run under way.
#[derive(Clone, Copy)]
struct Current {
    /// The job's share of the sweep's work.
    weight: f64,
    started: Instant,
    planned_steps: u64,
    time_limit: Option<f64>,
    position: Option<Position>,
}

impl Current {
    fn fraction(&self) -> f64 {
        let of_steps = self.position.map_or(0.0, |position| position.step as f64 / self.planned_steps as f64);
        self.time_limit.map_or(of_steps, |limit| of_steps.max(self.started.elapsed().as_secs_f64() / limit)).min(1.0)
    }
}

/// Where one thread says how far it is.
#[derive(Default)]
pub struct Reporter {
    /// Set when the bar is next to be drawn, so that most steps cost one load and no lock.
    is_asked: AtomicBool,
    current: Mutex<Option<Current>>,
}

impl Reporter {
    /// Begins a job of that weight, or with `None` ends it.
    pub fn take_job(&self, weight: Option<f64>) {
        let started = Instant::now();
        *self.current() =
            weight.map(|weight| Current { weight, started, planned_steps: 1, time_limit: None, position: None });
    }

    /// Begins the job's training, on that many rows.
    pub fn begin(&self, training: &TrainingSettings, rows: usize) {
        if let Some(current) = &mut *self.current() {
            (current.planned_steps, current.time_limit) = (training.steps(rows).max(1), training.monitoring.time_limit);
        }
    }

    pub fn report(&self, position: Position) {
        if self.is_asked.load(Ordering::Relaxed) {
            self.is_asked.store(false, Ordering::Relaxed);
            self.current().iter_mut().for_each(|current| current.position = Some(position));
        }
    }

    fn current(&self) -> MutexGuard<'_, Option<Current>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Progress<'a> {
    bar: ProgressBar,
    name: &'a str,
    reporters: &'a [Reporter],
    jobs: usize,
    pub finished: usize,
    /// The share of the work that the finished jobs were.
    finished_weight: f64,
    /// When the first work was seen, and how much it was. What came before it was reading and setting up.
    first_seen: Option<(Instant, f64)>,
    logged: Instant,
}

impl<'a> Progress<'a> {
    pub fn new(name: &'a str, jobs: usize, reporters: &'a [Reporter]) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}").expect("the template is valid");
        let bar = ProgressBar::new(BAR_STEPS).with_style(style).with_prefix(name.to_owned());
        Self { bar, name, reporters, jobs, finished: 0, finished_weight: 0.0, first_seen: None, logged: Instant::now() }
    }

    pub fn finish_job(&mut self, weight: f64) {
        self.finished += 1;
        self.finished_weight += weight;
    }

    pub fn draw(&mut self) {
        let current: Vec<Current> = self.reporters.iter().filter_map(|reporter| *reporter.current()).collect();
        self.reporters.iter().for_each(|reporter| reporter.is_asked.store(true, Ordering::Relaxed));
        let done = self.finished_weight + current.iter().map(|run| run.weight * run.fraction()).sum::<f64>();
        let mut parts = vec![format!("{}/{} runs", self.finished, self.jobs)];
        let oldest = current.iter().filter(|run| run.started.elapsed() > LONG_RUN).min_by_key(|run| run.started);
        if let Some((run, position)) = oldest.and_then(|run| Some((run, run.position?))) {
            parts.push(match position.epochs {
                Some((whole, planned)) => format!("epoch {}/{planned}", planned.min(whole + 1)),
                None => format!("step {}/{}", position.step, run.planned_steps),
            });
            parts.push(format!("cost {}", Cell::from(position.cost).brief()));
        }
        match self.first_seen {
            Some((since, first)) if done > first => {
                parts.extend(
                    time_left(since.elapsed(), done - first, 1.0 - done)
                        .map(|left| format!("{:#} left", HumanDuration(left))),
                );
            }
            None if done > 0.0 => self.first_seen = Some((Instant::now(), done)),
            _ => {}
        }
        if self.bar.is_hidden() && self.logged.elapsed() > BETWEEN_LOG_LINES {
            tracing::info!("{}: {}", self.name, parts.join(", "));
            self.logged = Instant::now();
        }
        self.bar.set_position((done * BAR_STEPS as f64) as u64);
        self.bar.set_message(parts.join(", "));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn time_left(elapsed: Duration, done: f64, left: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(elapsed.as_secs_f64() * left / done).ok()
}
