use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Error, Plan, Result, Stage, StageReport};

/// Hears how far a run has come. Workers call it once per task.
pub trait Progress: Send + Sync {
    /// A stage has begun a round of tasks, whose number may be unknown.
    fn start(&self, stage: &'static str, tasks: Option<usize>);
    /// One more task of that round is done.
    fn advance(&self);
}

/// A flag that stops a run when raised, from any thread or from a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes running and later jobs fail with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails if the flag has been raised.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

/// Runs stages on a pool of threads, and keeps a report of each.
pub struct Engine {
    pub(crate) pool: rayon::ThreadPool,
    pub(crate) plan: Plan,
    pub(crate) cancel: Cancel,
    pub(crate) progress: Option<Arc<dyn Progress>>,
    pub(crate) reports: Mutex<Vec<StageReport>>,
}

impl Engine {
    /// Starts that many workers, or one for each core that the process may use.
    pub fn new(threads: Option<NonZeroUsize>) -> Result<Self> {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.map_or(1, NonZeroUsize::get))
            .build()?;
        let (plan, cancel, reports) = Default::default();
        Ok(Self { pool, plan, cancel, progress: None, reports })
    }

    /// Overrides the planner's choices.
    pub fn with_plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Stops when this flag is raised.
    pub fn with_cancel(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// Tells `progress` of every task.
    pub fn with_progress(self, progress: Arc<dyn Progress>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// The number of workers.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The choices that override the planner's.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The flag that stops this engine.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// Opens a stage. It is timed until it is dropped.
    pub fn stage(&self, name: &'static str) -> Stage<'_> {
        Stage::open(self, name)
    }

    /// The reports of the stages that have ended since the last call, in the order they ended.
    pub fn take_reports(&self) -> Vec<StageReport> {
        std::mem::take(&mut lock(&self.reports))
    }
}

/// A panic in a task reaches the caller through the pool, so poisoning adds nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
