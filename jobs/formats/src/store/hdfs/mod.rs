//! HDFS, through its own protocol.

mod stage;

use std::io::{self, Read};
use std::net::ToSocketAddrs;
use std::ops::Range;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use super::remote::{Holder, Keys, Stage, Store, changed};
use super::runtime::{self, Io};
use super::{Entry, hadoop_config, if_found};

const ATTEMPTS: &str = "dfs.client.failover.max.attempts";
/// Hadoop's default, which outlasts a failover but would wait minutes for a mistyped address.
const FAILOVER_ATTEMPTS: &str = "15";
const LONE_ATTEMPTS: &str = "4";
const DEFAULT_PORT: u16 = 8020;

#[derive(Clone)]
pub(super) struct Hdfs {
    client: Client,
    io: Io,
    real_root: String,
}

impl Hdfs {
    pub fn connect(root: &str) -> io::Result<Self> {
        let io = runtime::start()?;
        let property = |name: &str| hadoop_config::property(&[name]).map_err(io::Error::other);
        let host = root.trim_start_matches("hdfs://");
        let (name_node, attempts) = match property(&format!("dfs.ha.namenodes.{host}"))? {
            Some(_) => (host.into(), FAILOVER_ATTEMPTS),
            None if host.contains(':') => (host.into(), LONE_ATTEMPTS),
            None => {
                let address = property(&format!("dfs.namenode.rpc-address.{host}"))?;
                (address.unwrap_or(format!("{host}:{DEFAULT_PORT}")), LONE_ATTEMPTS)
            }
        };
        let builder = ClientBuilder::new()
            .with_url(format!("hdfs://{name_node}"))
            .with_config([(ATTEMPTS, property(ATTEMPTS)?.as_deref().unwrap_or(attempts))])
            .with_io_runtime(io.0.handle().clone());
        let addresses = name_node.to_socket_addrs();
        let address = addresses.ok().and_then(Iterator::min);
        let real_root = address.map_or_else(|| root.into(), |address| format!("hdfs://{address}"));
        Ok(Self { client: builder.build().map_err(failure)?, io, real_root })
    }

    fn call<T: Send>(
        &self,
        call: impl Future<Output = hdfs_native::Result<T>> + Send,
    ) -> io::Result<T> {
        self.io.wait(call).map_err(failure)
    }

    fn status(&self, key: &str) -> io::Result<FileStatus> {
        self.call(self.client.get_file_info(&absolute(key)))
    }

    fn rename(&self, from: &str, to: &str, overwrite: bool) -> io::Result<()> {
        self.call(self.client.rename(&absolute(from), &absolute(to), overwrite))
    }

    fn remove(&self, key: &str, recursive: bool) -> io::Result<()> {
        self.call(self.client.delete(&absolute(key), recursive)).map(drop)
    }

    fn write(&self, key: &str, bytes: &[u8], options: WriteOptions) -> io::Result<()> {
        self.call(async {
            let mut file = self.client.create(&absolute(key), options).await?;
            if !bytes.is_empty() {
                file.write_bytes(Bytes::copy_from_slice(bytes)).await?;
            }
            file.close().await
        })
    }
}

impl Store for Hdfs {
    fn real_root(&self) -> &str {
        &self.real_root
    }

    fn stat(&self, key: &str) -> io::Result<Entry> {
        self.status(key).map(|status| entry_of(&status))
    }

    fn list(&self, key: &str) -> io::Result<Vec<(String, Entry)>> {
        let statuses = self.call(self.client.list_status(&absolute(key), false))?;
        let name = |status: &FileStatus| status.path.rsplit('/').next().unwrap_or_default().into();
        Ok(statuses.iter().map(|status| (name(status), entry_of(status))).collect())
    }

    fn read(
        &self,
        key: &str,
        entry: &Entry,
        range: Range<u64>,
    ) -> io::Result<Box<dyn Read + Send>> {
        let file = if_found(self.call(self.client.read(&absolute(key))))?.ok_or_else(changed)?;
        // Looked at second, so that the blocks just located are known to be this version's.
        let is_same = if_found(self.stat(key))?.as_ref() == Some(entry);
        if !is_same || (file.file_length() as u64) < range.end {
            return Err(changed());
        }
        let chunks =
            file.read_range_stream(range.start as usize, (range.end - range.start) as usize);
        Ok(self.io.reader(chunks.map_err(failure).boxed()))
    }

    fn put(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let staged = format!("{key}.tmp");
        self.write(&staged, bytes, WriteOptions::default().overwrite(true))?;
        self.rename(&staged, key, true)
    }

    /// A lock is a folder with one empty file, whose name is the token. So a rename is a
    /// compare-and-swap, and no DataNode takes part.
    fn holder(&self, lock: &str) -> io::Result<Option<Holder>> {
        let mut names = if_found(self.list(lock))?.unwrap_or_default();
        Ok(names.pop().map(|(token, _)| Holder { token, e_tag: None }))
    }

    fn swap_holder(&self, lock: &str, seen: Option<&Holder>, token: &str) -> io::Result<bool> {
        if let Some(seen) = seen {
            let (from, to) = (format!("{lock}/{}", seen.token), format!("{lock}/{token}"));
            return Ok(if_found(self.rename(&from, &to, false))?.is_some());
        }
        let offer = format!("{lock}-{token}");
        self.write(&format!("{offer}/{token}"), &[], WriteOptions::default())?;
        // This replaces an empty folder, and never one that holds a token.
        let Err(error) = self.rename(&offer, lock, true) else { return Ok(true) };
        self.remove(&offer, true)?;
        if error.to_string().contains("not empty") { Ok(false) } else { Err(error) }
    }

    fn release(&self, lock: &str, token: &str) -> io::Result<()> {
        self.remove(&format!("{lock}/{token}"), false)?;
        self.remove(lock, false)
    }

    fn recover(&self, keys: &Keys) -> io::Result<()> {
        // First, so that a run that has lost the lock has nothing left to publish.
        self.remove(&keys.staged, true)?;
        if if_found(self.stat(&keys.set_aside))?.is_none() {
            return Ok(());
        }
        match if_found(self.stat(&keys.target))? {
            Some(_) => self.remove(&keys.set_aside, true),
            None => self.rename(&keys.set_aside, &keys.target, false),
        }
    }

    fn stage(&self, keys: &Keys, run: &str, is_folder: bool) -> io::Result<Box<dyn Stage>> {
        Ok(Box::new(stage::Staged::new(self.clone(), keys.clone(), run, is_folder)?))
    }
}

fn absolute(key: &str) -> String {
    format!("/{key}")
}

fn entry_of(status: &FileStatus) -> Entry {
    if status.isdir {
        return Entry::Folder;
    }
    Entry::File { length: status.length as u64, version: status.modification_time.to_string() }
}

/// A socket's own kind of error is dropped: a broken pipe would pass for a closed standard output.
fn failure(error: HdfsError) -> io::Error {
    let kind = match error {
        HdfsError::FileNotFound(_) => io::ErrorKind::NotFound,
        HdfsError::PermissionDenied(_) => io::ErrorKind::PermissionDenied,
        _ => io::ErrorKind::Other,
    };
    // A Java stack trace follows the first line.
    io::Error::new(kind, error.to_string().lines().next().unwrap_or_default())
}
