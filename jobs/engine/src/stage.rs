use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::engine::lock;
use crate::{Counters, Engine, Result, StageReport, Storable, Stored};

/// A named step of a run. Jobs run on it, and it reports to its engine when dropped.
pub struct Stage<'e> {
    pub(crate) engine: &'e Engine,
    pub(crate) name: &'static str,
    opened: Instant,
    spilled_before: u64,
    own: Mutex<StageReport>,
    fused: Mutex<Option<StageReport>>,
}

impl<'e> Stage<'e> {
    pub(crate) fn open(engine: &'e Engine, name: &'static str) -> Self {
        let own = Mutex::new(StageReport { name, ..StageReport::default() });
        Self {
            engine,
            name,
            opened: Instant::now(),
            spilled_before: engine.pool.disk.written(),
            own,
            fused: Mutex::default(),
        }
    }

    /// Adds to one of the stage's counters.
    pub fn count(&self, name: &'static str, amount: u64) {
        lock(&self.own).counters.add(name, amount);
    }

    /// Forgets what has been counted, before its work is done again.
    pub fn reset_counters(&self) {
        lock(&self.own).counters = Counters::default();
    }

    /// What one of the stage's counters has come to.
    pub fn counted(&self, name: &str) -> u64 {
        lock(&self.own).counters.get(name)
    }

    /// Adds to the number of records in the stage's output.
    pub fn produced(&self, records: usize) {
        lock(&self.own).records += records as u64;
    }

    /// Runs, inside a task of this stage, a piece of the next stage, which gets its own report.
    pub fn fused<T>(&self, next: &'static str, work: impl FnOnce(&mut StageReport) -> T) -> T {
        let (start, mut piece) = (Instant::now(), StageReport::default());
        let result = work(&mut piece);
        let mut fused = lock(&self.fused);
        let report = fused.get_or_insert_with(|| StageReport { name: next, ..Default::default() });
        report.records += piece.records;
        report.counters.merge(&piece.counters);
        report.elapsed += start.elapsed() / self.engine.threads() as u32;
        result
    }

    /// A block size for a job of that many records: enough blocks to keep every worker busy to
    /// the end, each large enough that its overhead is lost.
    pub fn block_records(&self, records: usize) -> usize {
        (records / (16 * self.engine.threads())).max(1 << 12).min(self.largest_block())
    }

    /// The records of a block that a task has room for, with all that it makes of them.
    pub(crate) fn largest_block(&self) -> usize {
        self.engine.plan.block_records.unwrap_or((self.task_bytes() / 128).min(1 << 19)).max(1)
    }

    /// The engine that the stage runs on.
    pub fn engine(&self) -> &'e Engine {
        self.engine
    }

    /// Keeps a value in memory if there is room, and otherwise on disk.
    pub fn store<T: Storable>(&self, value: T) -> Result<Stored<T>> {
        Stored::new(&self.engine.pool, value)
    }

    pub(crate) fn task_bytes(&self) -> usize {
        self.engine.task_bytes()
    }

    /// The size of the pieces in which shuffled records are stored.
    pub(crate) fn page_bytes(&self) -> usize {
        (self.task_bytes() / 256).clamp(256, 1 << 16)
    }

    pub(crate) fn merge_counters(&self, counters: &Counters) {
        lock(&self.own).counters.merge(counters);
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        if let spilled @ 1.. = self.engine.pool.disk.written() - self.spilled_before {
            self.count("SPILLED_BYTES", spilled);
        }
        let fused = lock(&self.fused).take();
        let lent = fused.as_ref().map_or(Duration::ZERO, |report| report.elapsed);
        let elapsed = self.opened.elapsed().saturating_sub(lent);
        let mut reports = lock(&self.engine.reports);
        reports.push(StageReport { elapsed, ..std::mem::take(&mut lock(&self.own)) });
        reports.extend(fused);
    }
}
