use std::sync::{Arc, Mutex};

use super::pool::{Evict, Pool};
use super::spill_file::Extent;
use crate::engine::lock;
use crate::{Result, Storable};

/// A value that is in memory while there is room for it, and otherwise on disk. Clones share it.
pub struct Stored<T>(Arc<Slot<T>>);

struct Slot<T> {
    pool: Arc<Pool>,
    place: Mutex<Place<T>>,
}

enum Place<T> {
    Memory(Arc<T>, usize),
    Disk(Arc<Extent>),
}

impl<T: Storable> Stored<T> {
    pub(crate) fn new(pool: &Arc<Pool>, value: T) -> Result<Self> {
        let bytes = size_of::<T>() + value.heap_bytes();
        let is_resident = pool.admit(bytes);
        let place = if is_resident {
            Place::Memory(Arc::new(value), bytes)
        } else {
            Place::Disk(Arc::new(pool.disk.write(&value)?))
        };
        let slot = Arc::new(Slot { pool: Arc::clone(pool), place: Mutex::new(place) });
        if is_resident {
            pool.track(Arc::downgrade(&slot) as _);
        }
        Ok(Self(slot))
    }

    /// The value. One that is read from disk counts as the working memory of whoever holds it.
    pub fn load(&self) -> Result<Arc<T>> {
        let extent = match &*lock(&self.0.place) {
            Place::Memory(value, _) => return Ok(Arc::clone(value)),
            Place::Disk(extent) => Arc::clone(extent),
        };
        extent.read().map(Arc::new)
    }

    /// The value itself, which is copied only if something else shares it.
    pub fn take(self) -> Result<T>
    where
        T: Clone,
    {
        let value = self.load()?;
        drop(self);
        Ok(Arc::unwrap_or_clone(value))
    }
}

impl<T: Storable> Evict for Slot<T> {
    fn evict(&self) -> Result<()> {
        let mut place = lock(&self.place);
        if let Place::Memory(value, bytes) = &*place {
            let extent = self.pool.disk.write(&**value)?;
            self.pool.release(*bytes);
            *place = Place::Disk(Arc::new(extent));
        }
        Ok(())
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        if let Place::Memory(_, bytes) = *lock(&self.place) {
            self.pool.release(bytes);
        }
    }
}

impl<T> Stored<T> {
    pub(crate) fn is_on_disk(&self) -> bool {
        matches!(*lock(&self.0.place), Place::Disk(_))
    }
}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> std::fmt::Debug for Stored<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(if self.is_on_disk() { "on disk" } else { "in memory" })
    }
}
