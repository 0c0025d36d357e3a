//! A claim on an output on HDFS or in S3.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::lease::Lease;
use super::swap::hidden_beside;
use super::{ANY_STAMP, Shape};
use crate::store::remote::{Keys, Stage, Store, Upload};

pub(super) struct Remote {
    store: Arc<dyn Store>,
    keys: Keys,
    stage: Box<dyn Stage>,
    lease: Lease,
}

fn hidden(key: &str, ending: &str) -> String {
    hidden_beside(Path::new(key), ending).to_string_lossy().into_owned()
}

impl Remote {
    /// Locks the output and clears away a dead run's work. Gives `None` if a live one holds it.
    pub fn claim(store: Arc<dyn Store>, key: &str, shape: Shape) -> io::Result<Option<Self>> {
        let Some(lease) = Lease::take(Arc::clone(&store), hidden(key, "lock"))? else {
            return Ok(None);
        };
        let keys =
            Keys { target: key.into(), staged: hidden(key, "new"), set_aside: hidden(key, "old") };
        store.recover(&keys)?;
        let stage = store.stage(&keys, lease.run(), shape == Shape::Folder)?;
        Ok(Some(Self { store, keys, stage, lease }))
    }

    pub fn create(&self, part: &str) -> io::Result<Box<dyn Upload>> {
        self.lease.confirm()?;
        self.stage.create(part)
    }

    /// Whether a failure came of another run's taking over.
    pub fn is_lost(&self) -> bool {
        self.lease.confirm().is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
    }

    pub fn publish(
        &self,
        manifest: Option<&Value>,
        previous: Option<&Value>,
        needs_mark: bool,
    ) -> io::Result<()> {
        let mark = hidden(&self.keys.target, "result");
        if needs_mark {
            // An object has no stamp until it is in place.
            self.lease.confirm()?;
            self.store.put(&mark, ANY_STAMP.as_bytes())?;
        }
        self.stage.publish(manifest, previous, &|| self.lease.confirm())?;
        if needs_mark && let Some(stamp) = self.store.stat(&self.keys.target)?.stamp() {
            self.store.put(&mark, stamp.as_bytes())?;
        }
        Ok(())
    }
}

impl Drop for Remote {
    /// What is hidden beside the output belongs to whoever holds the lock.
    fn drop(&mut self) {
        let _ = self.lease.confirm().and_then(|()| self.store.recover(&self.keys));
    }
}
