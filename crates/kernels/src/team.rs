//! The cores of a sweep. Those that have no run of their own help with the runs that are left.

use std::sync::{Mutex, MutexGuard, PoisonError};

use autoassoc_api::{Error, Result};
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

/// Threads that share work among themselves. On any other thread, work is not shared.
pub struct Team(ThreadPool);

impl Team {
    /// A team of `cores` threads.
    pub fn new(cores: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(cores).build();
        pool.map(Self).map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))
    }

    /// Does `work` on that many of the threads, and waits for them. The others help, and so does each that is done.
    pub fn run(&self, workers: usize, work: impl Fn(usize) + Sync) {
        self.0.broadcast(|thread| (thread.index() < workers).then(|| work(thread.index())));
    }
}

fn lock<X>(mutex: &Mutex<X>) -> MutexGuard<'_, X> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does `work` on every item; with any idle threads of the team, if it `is_worthwhile`.
pub fn share<I: Send>(is_worthwhile: bool, items: impl DoubleEndedIterator<Item = I> + Send, work: impl Fn(I) + Sync) {
    if is_worthwhile {
        Workspaces::default().share(&mut (), || (), items, |(), item| work(item));
    } else {
        items.for_each(work);
    }
}

/// The memory of the threads that have helped so far.
pub struct Workspaces<W>(Mutex<Vec<W>>);

impl<W> Default for Workspaces<W> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<W: Send> Workspaces<W> {
    /// Does `work` on every item: this thread in its `own` workspace, and any idle ones in theirs.
    pub fn share<I>(
        &self,
        own: &mut W,
        make: impl Fn() -> W + Sync,
        items: impl DoubleEndedIterator<Item = I> + Send,
        work: impl Fn(&mut W, I) + Sync,
    ) {
        if rayon::current_thread_index().is_none() || rayon::current_num_threads() == 1 {
            return items.for_each(|item| work(own, item));
        }
        let items = Mutex::new(items);
        // From opposite ends, so that a thread meets the same items each time, and finds them in its cache.
        let (front, back) = (|| lock(&items).next(), || lock(&items).next_back());
        let help = |recruit: &dyn Fn()| {
            let Some(first) = back() else { return };
            recruit();
            let kept = lock(&self.0).pop();
            let mut workspace = kept.unwrap_or_else(&make);
            std::iter::once(first).chain(std::iter::from_fn(back)).for_each(|item| work(&mut workspace, item));
            lock(&self.0).push(workspace);
        };
        rayon::in_place_scope(|scope| {
            recruit(scope, &help);
            std::iter::from_fn(front).for_each(|item| work(own, item));
        });
    }
}

/// Offers `help` to one more thread, which recruits the next only if it finds something to do.
fn recruit<'a>(scope: &Scope<'a>, help: &'a (dyn Fn(&dyn Fn()) + Sync)) {
    scope.spawn(move |scope| help(&|| recruit(scope, help)));
}
