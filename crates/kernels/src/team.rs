use std::sync::atomic::{AtomicUsize, Ordering};

use autoassoc_api::{Error, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The cores of a sweep. While most of them have no run of their own, they help with the runs that are left.
#[derive(Default)]
pub struct Team {
    pool: Option<ThreadPool>,
    busy: AtomicUsize,
}

impl Team {
    /// A team of `cores` threads. The default team is the calling thread alone.
    pub fn new(cores: usize) -> Result<Self> {
        let pool = (cores > 1).then(|| ThreadPoolBuilder::new().num_threads(cores).build());
        let pool = pool.transpose().map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?;
        Ok(Self { pool, busy: AtomicUsize::new(0) })
    }

    /// Does `work` on the calling thread, which counts as a busy core meanwhile.
    pub fn occupy<T>(&self, work: impl FnOnce() -> T) -> T {
        self.busy.fetch_add(1, Ordering::Relaxed);
        let result = work();
        self.busy.fetch_sub(1, Ordering::Relaxed);
        result
    }

    /// The threads, and how many of them one run may use, if that is more than one.
    pub(crate) fn spare(&self) -> Option<(&ThreadPool, usize)> {
        let pool = self.pool.as_ref()?;
        let share = pool.current_num_threads() / self.busy.load(Ordering::Relaxed).max(1);
        (share > 1).then_some((pool, share))
    }
}
