//! S3 has no rename, but a multipart upload is invisible until it is completed. So each file is
//! uploaded to its final key, and the commit completes them all, copying nothing.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{S3, failure, parsed};
use crate::commit::{MANIFEST, SUCCESS};
use crate::store::remote::{Keys, Stage, Store, Upload};
use crate::store::{Entry, if_found};

/// One chunk fills while another is sent. S3 takes 10,000, so every thousand they grow by this.
const CHUNK: usize = 8 << 20;

pub(super) struct Staged {
    s3: S3,
    keys: Keys,
    run: String,
    is_folder: bool,
    started: AtomicUsize,
    finished: Arc<Mutex<Vec<Pending>>>,
}

/// An upload that is not yet an object.
struct Pending {
    key: Key,
    id: String,
    chunks: Vec<PartId>,
    /// The hidden object that tells the next run what to abort, should this one die.
    note: String,
}

/// Aborts the upload that a note names.
pub(super) fn abandon(s3: &S3, note: &str) -> io::Result<()> {
    if let Some((key, id)) = s3.get(note)?.as_ref().and_then(|(text, _)| text.split_once('\n')) {
        // It may be complete already, and servers differ in how they say so.
        let _ = s3.call(s3.client.abort_multipart(&parsed(key)?, &id.to_owned()));
    }
    s3.remove(note)
}

impl Staged {
    pub fn new(s3: S3, keys: Keys, run: &str, is_folder: bool) -> Self {
        Self { s3, keys, run: run.into(), is_folder, started: 0.into(), finished: Arc::default() }
    }

    fn key(&self, part: &str) -> String {
        let target = &self.keys.target;
        if self.is_folder { format!("{target}/{part}") } else { target.clone() }
    }

    fn complete_all(&self, still_held: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
        let s3 = &self.s3;
        let finished =
            std::mem::take(&mut *self.finished.lock().unwrap_or_else(PoisonError::into_inner));
        for Pending { key, id, chunks, note } in finished {
            still_held()?;
            if chunks.is_empty() {
                // An upload cannot be empty. Its note stays, so that it is aborted.
                s3.put(key.as_ref(), &[])?;
            } else {
                s3.call(s3.client.complete_multipart(&key, &id, chunks))?;
                let _ = s3.remove(&note);
            }
        }
        Ok(())
    }
}

impl Stage for Staged {
    fn create(&self, part: &str) -> io::Result<Box<dyn Upload>> {
        let (s3, key) = (self.s3.clone(), parsed(&self.key(part))?);
        let id = s3.call(s3.client.create_multipart(&key))?;
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        let note = format!("{}/{}-{number}", self.keys.staged, self.run);
        s3.put(&note, format!("{key}\n{id}").as_bytes())?;
        let (upload, finished) =
            (Pending { key, id, chunks: Vec::new(), note }, Arc::clone(&self.finished));
        Ok(Box::new(Writer { s3, upload, chunk: Vec::new(), sent: 0, sending: None, finished }))
    }

    fn publish(
        &self,
        manifest: Option<&Value>,
        previous: Option<&Value>,
        still_held: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(manifest) = manifest else { return self.complete_all(still_held) };
        let s3 = &self.s3;
        let put_manifest =
            |json: &Value| s3.put(&self.key(MANIFEST), format!("{json:#}\n").as_bytes());
        let files = manifest["files"].as_array().cloned().unwrap_or_default();
        let mut stale: Vec<_> = s3.list(&self.keys.target)?.into_iter().map(|(n, _)| n).collect();
        stale.retain(|name| {
            ![MANIFEST, SUCCESS].contains(&name.as_str()) && !files.iter().any(|file| file == name)
        });
        // Until the end the manifest owns both runs' files, so that the next run may replace a
        // mix of them. It keeps the old counts, for the guard against a shrunken input.
        let mut interim = previous.filter(|old| old.is_object()).cloned().unwrap_or(json!({}));
        interim["files"] = files.into_iter().chain(stale.iter().map(|name| json!(name))).collect();
        interim["unfinished"] = true.into();

        still_held()?;
        if if_found(s3.stat(&self.keys.target))?.is_some_and(|entry| entry != Entry::Folder) {
            s3.remove(&self.keys.target)?;
        }
        s3.remove(&self.key(SUCCESS))?;
        put_manifest(&interim)?;
        self.complete_all(still_held)?;
        for name in stale {
            still_held()?;
            s3.remove(&self.key(&name))?;
        }
        still_held()?;
        put_manifest(manifest)?;
        still_held()?;
        s3.put(&self.key(SUCCESS), &[])
    }
}

struct Writer {
    s3: S3,
    upload: Pending,
    chunk: Vec<u8>,
    sent: usize,
    sending: Option<JoinHandle<object_store::Result<PartId>>>,
    finished: Arc<Mutex<Vec<Pending>>>,
}

impl Writer {
    fn chunk_size(&self) -> usize {
        CHUNK * (1 + self.sent / 1000)
    }

    fn settle(&mut self) -> io::Result<()> {
        if let Some(sending) = self.sending.take() {
            let sent = self.s3.io.wait(sending).map_err(io::Error::other)?;
            self.upload.chunks.push(sent.map_err(failure)?);
        }
        Ok(())
    }

    fn send(&mut self) -> io::Result<()> {
        self.settle()?;
        let (client, key, id) =
            (self.s3.client.clone(), self.upload.key.clone(), self.upload.id.clone());
        let (number, chunk) = (self.sent, std::mem::take(&mut self.chunk));
        let put = async move { client.put_part(&key, &id, number, chunk.into()).await };
        self.sending = Some(self.s3.io.0.spawn(put));
        self.sent += 1;
        Ok(())
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == self.chunk_size() {
            self.send()?;
        }
        let room = self.chunk_size() - self.chunk.len();
        self.chunk.reserve_exact(room);
        self.chunk.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.chunk.is_empty() {
            self.send()?;
        }
        self.settle()?;
        let Self { upload, finished, .. } = *self;
        finished.lock().unwrap_or_else(PoisonError::into_inner).push(upload);
        Ok(())
    }
}
