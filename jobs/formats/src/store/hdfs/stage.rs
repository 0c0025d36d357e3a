//! A result on HDFS is written under a hidden name, and renamed.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use hdfs_native::WriteOptions;
use hdfs_native::file::FileWriter;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{Hdfs, absolute, failure};
use crate::commit::{MANIFEST, SUCCESS};
use crate::store::if_found;
use crate::store::remote::{Keys, Stage, Upload};

/// Bytes go to the client about this many at a time.
const BATCH: usize = 1 << 20;
/// The name of an output that is one file, while it is staged.
const ONLY_FILE: &str = "file";

const MOST_CLOSING: usize = 32;

/// Files that are being closed. The NameNode often has a client wait half a second for that, so
/// they wait together.
#[derive(Clone, Default)]
struct Closing(Arc<Mutex<VecDeque<JoinHandle<hdfs_native::Result<()>>>>>);

impl Closing {
    fn start(&self, hdfs: &Hdfs, mut file: FileWriter) -> io::Result<()> {
        let closed = hdfs.io.0.spawn(async move { file.close().await });
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push_back(closed);
        self.wait_until(hdfs, MOST_CLOSING)
    }

    fn wait_until(&self, hdfs: &Hdfs, left: usize) -> io::Result<()> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let surplus = files.len().saturating_sub(left);
        files.drain(..surplus).try_for_each(|closed| hdfs.io.wait(closed)?.map_err(failure))
    }
}

pub(super) struct Staged {
    hdfs: Hdfs,
    keys: Keys,
    /// This run's alone, so that one that has lost the lock cannot write into its successor's.
    folder: String,
    is_folder: bool,
    replaced: Option<hdfs_native::client::FileStatus>,
    closing: Closing,
}

impl Staged {
    pub fn new(hdfs: Hdfs, keys: Keys, run: &str, is_folder: bool) -> io::Result<Self> {
        let folder = format!("{}/{run}", keys.staged);
        hdfs.call(hdfs.client.mkdirs(&absolute(&folder), 0o777, true))?;
        let replaced = if_found(hdfs.status(&keys.target))?.filter(|old| old.isdir == is_folder);
        let staged = Self { hdfs, keys, folder, is_folder, replaced, closing: Closing::default() };
        if is_folder {
            staged.inherit_access(&staged.folder)?;
        }
        Ok(staged)
    }

    /// Makes the result no more widely readable than what it will replace.
    fn inherit_access(&self, key: &str) -> io::Result<()> {
        let (Self { hdfs, .. }, path) = (self, absolute(key));
        let Some(old) = &self.replaced else { return Ok(()) };
        // Only a member can keep the group.
        let _ = hdfs.call(hdfs.client.set_owner(&path, None, Some(&old.group)));
        hdfs.call(hdfs.client.set_permission(&path, old.permission.into()))
    }

    fn key(&self, part: &str) -> String {
        format!("{}/{}", self.folder, if self.is_folder { part } else { ONLY_FILE })
    }
}

/// If the staged folder is gone, another run has taken over, and it must not come back.
fn in_staged_folder() -> WriteOptions {
    WriteOptions::default().create_parent(false)
}

impl Stage for Staged {
    fn create(&self, part: &str) -> io::Result<Box<dyn Upload>> {
        let (hdfs, key) = (self.hdfs.clone(), self.key(part));
        let file = hdfs.call(hdfs.client.create(&absolute(&key), in_staged_folder()))?;
        if !self.is_folder {
            self.inherit_access(&key)?;
        }
        Ok(Box::new(Writer { hdfs, file, batch: Vec::new(), closing: self.closing.clone() }))
    }

    fn publish(
        &self,
        manifest: Option<&Value>,
        _: Option<&Value>,
        still_held: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let Self { hdfs, keys, .. } = self;
        if let Some(manifest) = manifest {
            let text = format!("{manifest:#}\n");
            hdfs.write(&self.key(MANIFEST), text.as_bytes(), in_staged_folder())?;
            hdfs.write(&self.key(SUCCESS), &[], in_staged_folder())?;
        }
        self.closing.wait_until(hdfs, 0)?;
        still_held()?;
        if manifest.is_none() {
            return hdfs.rename(&self.key(ONLY_FILE), &keys.target, true);
        }
        if_found(hdfs.rename(&keys.target, &keys.set_aside, false))?;
        hdfs.rename(&self.folder, &keys.target, false)
    }
}

struct Writer {
    hdfs: Hdfs,
    file: FileWriter,
    batch: Vec<u8>,
    closing: Closing,
}

impl Writer {
    fn send(&mut self) -> io::Result<()> {
        let batch = Bytes::from(std::mem::take(&mut self.batch));
        self.hdfs.call(self.file.write_bytes(batch)).map(drop)
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.batch.len() == BATCH {
            self.send()?;
        }
        self.batch.write(&bytes[..bytes.len().min(BATCH - self.batch.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.batch.is_empty() {
            self.send()?;
        }
        self.closing.start(&self.hdfs, self.file)
    }
}
