use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::memory::{Pool, Shares};
use crate::{Error, Memory, Plan, Reservation, Result, Stage, StageReport};

/// Hears how far a run has come. Workers call it once per task.
pub trait Progress: Send + Sync {
    /// A stage has begun a round of tasks, whose number may be unknown.
    fn start(&self, stage: &'static str, tasks: Option<usize>);
    /// One more task of that round is done.
    fn advance(&self);
    /// Something that whoever waits may want to know.
    fn say(&self, _message: &str) {}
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

/// Runs stages on a pool of threads, and keeps a report of each.
pub struct Engine {
    pub(crate) workers: rayon::ThreadPool,
    memory: Memory,
    pub(crate) pool: Arc<Pool>,
    pub(crate) plan: Plan,
    pub(crate) cancel: Cancel,
    pub(crate) progress: Option<Arc<dyn Progress>>,
    pub(crate) reports: Mutex<Vec<StageReport>>,
}

impl Engine {
    /// Starts that many workers, or one for each core that the process may use.
    pub fn new(threads: Option<NonZeroUsize>) -> Result<Self> {
        Self::with_memory(threads, Memory::default())
    }

    /// The same, within a budget. A small one starts fewer workers.
    pub fn with_memory(threads: Option<NonZeroUsize>, memory: Memory) -> Result<Self> {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        let shares = Shares::new(memory.budget(), threads.map_or(1, NonZeroUsize::get))?;
        let pool = Pool::new(&memory, shares, None);
        if memory.temp_dir.is_some() {
            pool.disk.open()?;
        }
        let workers = rayon::ThreadPoolBuilder::new().num_threads(shares.workers).build()?;
        let (plan, cancel, reports) = Default::default();
        Ok(Self { workers, memory, pool, plan, cancel, progress: None, reports })
    }

    /// Overrides the planner's choices.
    pub fn with_plan(self, plan: Plan) -> Self {
        Self { plan, pool: Pool::new(&self.memory, self.pool.shares, plan.resident_bytes), ..self }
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
        self.pool.shares.workers
    }

    /// The bytes that each task may work in.
    pub fn task_bytes(&self) -> usize {
        self.plan.task_bytes.unwrap_or(usize::MAX).min(self.pool.shares.task_bytes)
    }

    /// The size of the splits for an input of that many bytes. Each split has a dictionary of its
    /// own, so they are as large as balance allows, and as a task can hold if it is a stream's.
    pub fn split_bytes(&self, input_bytes: u64) -> usize {
        let planned = input_bytes.div_ceil(2 * self.threads() as u64).clamp(1 << 20, 64 << 20);
        self.plan.split_bytes.unwrap_or((planned as usize).min(self.task_bytes() / 3))
    }

    /// Makes room for something that must be in memory, by moving blocks to disk. If it cannot
    /// fit, the error names `what` and a budget that would do.
    pub fn reserve(&self, what: &str, bytes: usize) -> Result<Reservation> {
        self.pool.reserve(what, bytes)
    }

    /// The error for something that does not fit, which names a budget with room for it.
    pub fn refusal(&self, what: &str, bytes: usize) -> Error {
        self.pool.refusal(what, bytes)
    }

    /// The smallest budget in which that much more could be reserved.
    pub fn budget_for(&self, bytes: usize) -> usize {
        self.pool.budget_for(bytes)
    }

    /// Lends the workers to a library that is parallel by itself, and tells it how many they are.
    pub fn with_workers<T: Send>(&self, work: impl FnOnce(usize) -> T + Send) -> T {
        self.workers.install(|| work(self.threads()))
    }

    /// Tells whoever follows the progress.
    pub fn say(&self, message: &str) {
        self.progress.iter().for_each(|progress| progress.say(message));
    }

    /// The largest reservation that would be granted.
    pub fn room(&self) -> usize {
        self.pool.room()
    }

    /// The choices that override the planner's.
    pub(crate) fn plan(&self) -> &Plan {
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

    /// The number of reports that wait to be taken.
    pub fn report_count(&self) -> usize {
        lock(&self.reports).len()
    }

    /// Drops all but that many of them, before their stages run again.
    pub fn forget_reports_after(&self, count: usize) {
        lock(&self.reports).truncate(count);
    }

    /// Joins the reports that have one name, as a stage's several rounds on a cluster do.
    pub fn merge_reports(&self) {
        let mut merged: Vec<StageReport> = Vec::new();
        for report in self.take_reports() {
            let Some(first) = merged.iter_mut().find(|first| first.name == report.name) else {
                merged.push(report);
                continue;
            };
            first.records += report.records;
            first.elapsed += report.elapsed;
            first.counters.merge(&report.counters);
        }
        *lock(&self.reports) = merged;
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
