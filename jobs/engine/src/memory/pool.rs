use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::spill_file::SpillFile;
use super::{Memory, Shares};
use crate::engine::lock;
use crate::{Error, Result};

/// A block that can move to disk.
pub(super) trait Evict: Send + Sync {
    fn evict(&self) -> Result<()>;
}

/// The memory that blocks and reservations share.
pub(crate) struct Pool {
    pub shares: Shares,
    pub disk: Arc<SpillFile>,
    /// The most that blocks may take, where a plan sets that.
    most_resident: usize,
    reserved: AtomicUsize,
    resident: AtomicUsize,
    /// Blocks in memory, oldest first.
    evictable: Mutex<VecDeque<Weak<dyn Evict>>>,
}

/// Room for something that must be in memory. It is given back on drop.
#[must_use]
pub struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Pool {
    pub fn new(memory: &Memory, shares: Shares, most_resident: Option<usize>) -> Arc<Self> {
        let (reserved, resident, evictable) = Default::default();
        let (disk, most_resident) =
            (Arc::new(SpillFile::new(memory)), most_resident.unwrap_or(usize::MAX));
        Arc::new(Self { shares, disk, most_resident, reserved, resident, evictable })
    }

    /// The largest reservation that would be granted.
    pub fn room(&self) -> usize {
        self.shares.pool_bytes.saturating_sub(self.reserved.load(Relaxed))
    }

    pub fn refusal(&self, what: &str, bytes: usize) -> Error {
        Error::Memory {
            budget: self.shares.budget,
            what: what.into(),
            enough: self.budget_for(bytes),
        }
    }

    pub fn budget_for(&self, bytes: usize) -> usize {
        Shares::budget_for(self.reserved.load(Relaxed).saturating_add(bytes).min(usize::MAX / 4))
    }

    /// Moves blocks to disk until there is room.
    pub fn reserve(self: &Arc<Self>, what: &str, bytes: usize) -> Result<Reservation> {
        if bytes > self.room() {
            return Err(self.refusal(what, bytes));
        }
        self.reserved.fetch_add(bytes, Relaxed);
        let reservation = Reservation { pool: Arc::clone(self), bytes };
        while self.resident.load(Relaxed) > self.room() {
            let Some(oldest) = lock(&self.evictable).pop_front() else { break };
            oldest.upgrade().map_or(Ok(()), |block| block.evict())?;
        }
        Ok(reservation)
    }

    /// Counts a block as being in memory, if there is room for it.
    pub(super) fn admit(&self, bytes: usize) -> bool {
        let limit = self.room().min(self.most_resident);
        self.resident
            .fetch_update(Relaxed, Relaxed, |now| Some(now + bytes).filter(|&sum| sum <= limit))
            .is_ok()
    }

    pub(super) fn release(&self, bytes: usize) {
        self.resident.fetch_sub(bytes, Relaxed);
    }

    pub(super) fn track(&self, block: Weak<dyn Evict>) {
        let mut evictable = lock(&self.evictable);
        if evictable.len() == evictable.capacity() {
            evictable.retain(|block| block.strong_count() > 0);
            let live = evictable.len();
            evictable.reserve(live);
        }
        evictable.push_back(block);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pool.reserved.fetch_sub(self.bytes, Relaxed);
    }
}

impl std::fmt::Debug for Reservation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} bytes reserved", self.bytes)
    }
}
