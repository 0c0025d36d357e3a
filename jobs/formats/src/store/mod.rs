//! Looking at a path, whether it is local, on HDFS or in S3.
//!
//! A remote path is a `Path` that holds a URL in the spelling of [`locate`], so that the rules of
//! listing and replacing are written once, over the few functions here.

mod file;
#[cfg(feature = "remote")]
mod hadoop_config;
#[cfg(feature = "remote")]
mod hdfs;
pub(crate) mod remote;
#[cfg(feature = "remote")]
mod runtime;
#[cfg(feature = "remote")]
mod s3;
mod url;

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};
pub use file::File;
pub(crate) use url::root_and_key;
pub use url::{is_remote, locate, on_default_fs, refuse_credentials, require_local};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// A regular file. Its version changes with its content, and a rename keeps it.
    File {
        length: u64,
        version: String,
    },
    Folder,
    /// A pipe or a device.
    Stream,
}

impl Entry {
    pub fn length(&self) -> Option<u64> {
        if let Self::File { length, .. } = self { Some(*length) } else { None }
    }

    /// Tells this content of a file from any other.
    pub fn stamp(&self) -> Option<String> {
        let Self::File { length, version } = self else { return None };
        Some(format!("{length} {version}"))
    }
}

/// Opens the one file that a user named.
pub fn open(path: &Path) -> Result<File> {
    let path = locate(path)?;
    File::open(&path, None).map_err(|error| Error::io(path.display(), "open it", &error))
}

/// All of the one file that a user named.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let path = locate(path)?;
    read_located(&path).map_err(|error| Error::io(path.display(), "read it", &error))
}

/// Opens a regular file, if there is one. A named pipe is not even opened, since closing it
/// would end its writer.
pub fn open_if_file(path: &Path) -> Option<File> {
    let path = locate(path).ok()?;
    let entry = stat(&path).ok().filter(|entry| entry.length().is_some())?;
    File::open(&path, Some(&entry)).ok()
}

pub(crate) fn read_located(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path, None)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Follows links.
pub(crate) fn stat(path: &Path) -> io::Result<Entry> {
    if let Some((store, key)) = remote::find(path)? {
        return store.stat(key);
    }
    fs::metadata(path).map(|file| match file.file_type() {
        kind if kind.is_dir() => Entry::Folder,
        kind if kind.is_file() => {
            let version = format!("{}.{}", file.mtime(), file.mtime_nsec());
            Entry::File { length: file.len(), version }
        }
        _ => Entry::Stream,
    })
}

/// A folder's paths in order, each with what it is if the listing tells that too.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<(PathBuf, Option<Entry>)>> {
    let mut entries: Vec<_> = match remote::find(folder)? {
        Some((store, key)) => {
            let entries = store.list(key)?.into_iter();
            entries.map(|(name, entry)| (folder.join(name), Some(entry))).collect()
        }
        None => fs::read_dir(folder)?
            .map(|entry| Ok((entry?.path(), None)))
            .collect::<io::Result<_>>()?,
    };
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(entries)
}

/// The one name of something that links, or a server's aliases, give several.
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    match remote::find(path)? {
        Some((store, key)) => Ok(Path::new(store.real_root()).join(key)),
        None => fs::canonicalize(path),
    }
}

/// Turns "not found" into `None`, and keeps every other failure.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
