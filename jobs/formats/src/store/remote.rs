//! What a remote store must do, and finding the one that holds a path.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use super::Entry;
#[cfg(feature = "remote")]
pub(super) use super::hadoop_config::{default_fs, home_folder};
use super::url::root_and_key;
#[cfg(not(feature = "remote"))]
pub(super) use switched_off::{default_fs, home_folder};

/// A bucket, or an HDFS. Keys have no slash at either end. Every call blocks.
pub(crate) trait Store: Send + Sync {
    /// Its URL, the same under each of its aliases.
    fn real_root(&self) -> &str;
    fn stat(&self, key: &str) -> io::Result<Entry>;
    /// The names in a folder.
    fn list(&self, key: &str) -> io::Result<Vec<(String, Entry)>>;
    /// Streams a range, unless the file is no longer `entry`.
    fn read(&self, key: &str, entry: &Entry, range: Range<u64>)
    -> io::Result<Box<dyn Read + Send>>;
    /// Replaces a small file in one step.
    fn put(&self, key: &str, bytes: &[u8]) -> io::Result<()>;

    fn holder(&self, lock: &str) -> io::Result<Option<Holder>>;
    /// Sets a lock's token if it is still as `seen`, atomically. Returns whether it was.
    fn swap_holder(&self, lock: &str, seen: Option<&Holder>, token: &str) -> io::Result<bool>;
    fn release(&self, lock: &str, token: &str) -> io::Result<()>;

    /// Clears away what a run left beside an output. Only the lock's holder may call it.
    fn recover(&self, keys: &Keys) -> io::Result<()>;
    /// Starts a result that no reader sees yet.
    fn stage(&self, keys: &Keys, run: &str, is_folder: bool) -> io::Result<Box<dyn Stage>>;
}

/// What a lock holds.
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub(crate) struct Holder {
    pub token: String,
    pub e_tag: Option<String>,
}

/// An output, and the hidden names beside it.
#[derive(Clone)]
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub(crate) struct Keys {
    pub target: String,
    pub staged: String,
    pub set_aside: String,
}

/// A result on its way to a store.
pub(crate) trait Stage: Send + Sync {
    /// Opens a part of the folder, or the one file.
    fn create(&self, part: &str) -> io::Result<Box<dyn Upload>>;
    /// Puts the result in place. A folder has a manifest, and perhaps one that it replaces.
    /// `still_held` fails once the lock is another run's.
    fn publish(
        &self,
        manifest: Option<&Value>,
        previous: Option<&Value>,
        still_held: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()>;
}

/// A file of a [`Stage`].
pub(crate) trait Upload: Write + Send {
    /// Ends it. The store has all of it by the time that it is published.
    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// The store and the key of a located path, unless it is local.
pub(crate) fn find(path: &Path) -> io::Result<Option<(Arc<dyn Store>, &str)>> {
    type Connected = Vec<(u32, String, Arc<dyn Store>)>;
    static CONNECTED: Mutex<Connected> = Mutex::new(Vec::new());

    let Some((root, key)) = root_and_key(path) else { return Ok(None) };
    // A forked child, as Python makes them, must not share its parent's connections.
    let process = std::process::id();
    let mut connected = CONNECTED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., store)) = connected.iter().find(|(id, url, _)| *id == process && url == root) {
        return Ok(Some((Arc::clone(store), key)));
    }
    let store = connect(root)?;
    connected.push((process, root.into(), Arc::clone(&store)));
    Ok(Some((store, key)))
}

#[cfg(feature = "remote")]
fn connect(root: &str) -> io::Result<Arc<dyn Store>> {
    Ok(match root.strip_prefix("s3://") {
        Some(bucket) => Arc::new(super::s3::S3::connect(bucket)?),
        None => Arc::new(super::hdfs::Hdfs::connect(root)?),
    })
}

#[cfg(not(feature = "remote"))]
fn connect(_: &str) -> io::Result<Arc<dyn Store>> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "this build lacks the feature \"remote\""))
}

/// A build that cannot reach a cluster does not follow Hadoop's settings either.
#[cfg(not(feature = "remote"))]
mod switched_off {
    pub fn default_fs() -> crate::Result<Option<String>> {
        Ok(None)
    }

    pub fn home_folder() -> crate::Result<String> {
        Ok(String::new())
    }
}

/// The kind of [`changed`], which trying again cannot mend.
pub(super) const CHANGED: io::ErrorKind = io::ErrorKind::StaleNetworkFileHandle;

#[cfg(feature = "remote")]
pub(super) fn changed() -> io::Error {
    io::Error::new(CHANGED, "it changed while it was read")
}
