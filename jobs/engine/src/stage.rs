use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::engine::lock;
use crate::{Counters, Engine, StageReport};

/// A named step of a run. Jobs run on it, and it reports to its engine when dropped.
pub struct Stage<'e> {
    pub(crate) engine: &'e Engine,
    pub(crate) name: &'static str,
    opened: Instant,
    own: Mutex<StageReport>,
    fused: Mutex<Option<StageReport>>,
}

impl<'e> Stage<'e> {
    pub(crate) fn open(engine: &'e Engine, name: &'static str) -> Self {
        let own = Mutex::new(StageReport { name, ..StageReport::default() });
        Self { engine, name, opened: Instant::now(), own, fused: Mutex::default() }
    }

    /// Adds to one of the stage's counters.
    pub fn count(&self, name: &'static str, amount: u64) {
        lock(&self.own).counters.add(name, amount);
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
        let planned = (records / (16 * self.engine.threads())).clamp(1 << 12, 1 << 19);
        self.engine.plan.block_records.unwrap_or(planned).max(1)
    }

    pub(crate) fn merge_counters(&self, counters: &Counters) {
        lock(&self.own).counters.merge(counters);
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        let fused = lock(&self.fused).take();
        let lent = fused.as_ref().map_or(Duration::ZERO, |report| report.elapsed);
        let elapsed = self.opened.elapsed().saturating_sub(lent);
        let mut reports = lock(&self.engine.reports);
        reports.push(StageReport { elapsed, ..std::mem::take(&mut lock(&self.own)) });
        reports.extend(fused);
    }
}
