//! Threads, progress and cancellation.
//!
//! [`run`] does the work on a pool while the calling thread watches it. The watcher therefore
//! stays on the caller's thread, which is the only one on which Python delivers Ctrl-C.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// How far a job has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// What the job is doing, in a few words.
    pub stage: &'static str,
    /// The estimated share of that stage that is done, from 0 to 1.
    pub fraction: f64,
}

/// Called about 20 times a second during long work. `Break` stops the work.
pub type Watcher<'a> = dyn FnMut(Progress) -> ControlFlow<()> + 'a;

/// Why a job ended before it was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The watcher asked for it.
    Interrupted,
    /// The system refused an allocation of this size.
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
}

#[derive(Default)]
struct Shared {
    interrupted: AtomicBool,
    progress: Mutex<Progress>,
}

/// The handle through which work uses threads, reports progress and learns that it must stop.
/// The default job has one thread and is never interrupted.
#[derive(Clone, Default)]
pub struct Job {
    shared: Arc<Shared>,
    helpers: usize,
    silent: bool,
}

impl Job {
    /// The number of threads that may work at once.
    pub fn threads(&self) -> usize {
        self.helpers + 1
    }

    /// The same job, for a step whose own progress would mislead.
    pub fn silent(&self) -> Job {
        Job { silent: true, ..self.clone() }
    }

    /// The same job on one thread, for work inside a parallel loop or too small to share.
    pub fn serial(&self) -> Job {
        Job { helpers: 0, ..self.silent() }
    }

    /// Fails once the watcher has asked to stop.
    #[inline]
    pub fn check(&self) -> Result<(), Stopped> {
        if self.shared.interrupted.load(Ordering::Relaxed) {
            return Err(Stopped::Interrupted);
        }
        Ok(())
    }

    /// Starts a stage.
    pub fn stage(&self, stage: &'static str) {
        if !self.silent {
            *lock(&self.shared.progress) = Progress { stage, fraction: 0.0 };
        }
    }

    /// Adds `share` to the part of the stage that is done.
    pub fn advance(&self, share: f64) {
        if !self.silent {
            let mut progress = lock(&self.shared.progress);
            progress.fraction = (progress.fraction + share).min(1.0);
        }
    }

    /// Calls `task` on every item. Items start in order, so a task may wait for an earlier one.
    pub fn for_each<I>(&self, items: I, task: impl Fn(I::Item) + Sync) -> Result<(), Stopped>
    where
        I: ExactSizeIterator + Send,
    {
        let helpers = self.helpers.min(items.len().saturating_sub(1));
        let queue = Mutex::new(items);
        let work = || {
            while self.check().is_ok() {
                let Some(item) = lock(&queue).next() else { break };
                task(item);
            }
        };
        if helpers == 0 {
            work();
        } else {
            rayon::in_place_scope(|scope| {
                (0..helpers).for_each(|_| scope.spawn(|_| work()));
                work();
            });
        }
        self.check()
    }

    /// Does a step that cannot be interrupted, such as a library's factorisation. If it is long,
    /// it gets a thread of its own, which an interrupted job leaves to finish unheeded.
    pub fn abandonable<I, T>(
        &self,
        operations: f64,
        input: &I,
        step: impl FnOnce(&I, &Job) -> T + Clone + Send + 'static,
    ) -> Result<T, Stopped>
    where
        I: Clone + Send + 'static,
        T: Send + 'static,
    {
        const LONG: f64 = 1e9;
        if operations > LONG {
            let (sender, receiver) = channel();
            let (step, input, job) = (step.clone(), input.clone(), self.serial());
            // If the thread cannot start, the sender is dropped and the step is done here.
            let _ =
                std::thread::Builder::new().spawn(move || drop(sender.send(step(&input, &job))));
            loop {
                match receiver.recv_timeout(WATCH_INTERVAL) {
                    Ok(result) => return Ok(result),
                    Err(RecvTimeoutError::Timeout) => self.check()?,
                    Err(RecvTimeoutError::Disconnected) => break,
                }
            }
        }
        Ok(step(input, self))
    }

    /// The results of `task` on every item, in the order of the items.
    pub fn map<I, T>(&self, items: I, task: impl Fn(I::Item) -> T + Sync) -> Result<Vec<T>, Stopped>
    where
        I: ExactSizeIterator + Send,
        T: Send,
    {
        let mut results: Vec<Option<T>> = (0..items.len()).map(|_| None).collect();
        self.for_each(items.zip(&mut results), |(item, result)| *result = Some(task(item)))?;
        Ok(results.into_iter().flatten().collect())
    }
}

/// Does `work` on `threads` threads (by default, all that the process may use), while the calling
/// thread reports to `watcher`. Work of too few `operations` to repay that is done on the spot.
pub fn run<T: Send>(
    operations: f64,
    threads: Option<NonZero<usize>>,
    watcher: &mut Watcher<'_>,
    work: impl FnOnce(&Job) -> T + Send,
) -> T {
    const WORTH_A_THREAD: f64 = 2e6;
    let pool = (operations > WORTH_A_THREAD).then(|| pool(threads)).flatten();
    let Some(pool) = pool else { return work(&Job::default()) };
    let job = Job { helpers: pool.current_num_threads() - 1, ..Job::default() };
    let mut result = None;
    pool.in_place_scope(|scope| {
        let (running, finished) = channel::<()>();
        scope.spawn(|_| {
            let _running = running;
            result = Some(work(&job));
        });
        while finished.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let progress = *lock(&job.shared.progress);
            if job.check().is_ok() && watcher(progress).is_break() {
                job.shared.interrupted.store(true, Ordering::Relaxed);
            }
        }
    });
    result.expect("the scope waits for its task")
}

/// A pool for this thread's calls, or `None` if the system has no threads to give.
///
/// Each calling thread has its own, so that no call waits for another to end. A forked child
/// inherits the pool without its threads, so the process id is part of the key.
fn pool(threads: Option<NonZero<usize>>) -> Option<Arc<ThreadPool>> {
    type Key = (u32, Option<NonZero<usize>>);
    thread_local!(static CACHE: std::cell::Cell<Option<(Key, Arc<ThreadPool>)>> = None.into());
    let key = (std::process::id(), threads);
    let pool = match CACHE.take() {
        Some((cached, pool)) if cached == key => pool,
        stale => {
            if stale.as_ref().is_some_and(|((process, _), _)| *process != key.0) {
                // Dropping it would take locks that the parent's threads may have held.
                std::mem::forget(stale);
            }
            let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
            let count = threads.or_else(threads_from_environment).map_or(cores, NonZero::get);
            Arc::new(ThreadPoolBuilder::new().num_threads(count.min(cores)).build().ok()?)
        }
    };
    CACHE.set(Some((key, pool.clone())));
    Some(pool)
}

/// joblib and batch schedulers give each worker its share of the cores through this variable.
fn threads_from_environment() -> Option<NonZero<usize>> {
    std::env::var("OMP_NUM_THREADS").ok()?.parse().ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_items() {
        let squares = run(1e9, None, &mut |_| ControlFlow::Continue(()), |job| {
            job.map(0..1000usize, |i| i * i)
        });
        assert_eq!(squares, Ok((0..1000).map(|i| i * i).collect()));
    }

    #[test]
    fn an_interrupted_job_does_not_wait_for_a_long_step() {
        let outcome = run(1e9, None, &mut |_| ControlFlow::Break(()), |job| {
            job.abandonable(1e12, &(), |(), _| std::thread::sleep(Duration::MAX))
        });
        assert_eq!(outcome, Err(Stopped::Interrupted));
    }

    #[test]
    fn the_watcher_stops_endless_work() {
        let outcome = run(1e9, None, &mut |_| ControlFlow::Break(()), |job| {
            job.for_each(0..usize::MAX, |_| std::thread::yield_now())
        });
        assert_eq!(outcome, Err(Stopped::Interrupted));
    }
}
