//! Outputs that appear whole or not at all.
//!
//! A run claims its output before it starts, writes beside it under a hidden name, syncs, and
//! swaps the two in one step. Whatever a dead run left behind, the next one clears away.
//! The rules are the same on HDFS and in S3, where the steps are the store's own.

mod guard;
mod lease;
mod local;
mod lock;
mod outlet;
mod remote;
mod swap;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::store::remote::Upload;
use crate::store::{self, Entry, if_found};
use crate::{Error, ErrorKind, Listing, Result};
use local::Local;
pub use outlet::{OutFile, Outlet, PartFiles, Target};
use remote::Remote;

/// The file in a result folder that holds the run's summary and lists the files written.
pub(crate) const MANIFEST: &str = "_itemcf.json";
pub(crate) const SUCCESS: &str = "_SUCCESS";
/// In a mark, stands for whatever file is there.
const ANY_STAMP: &str = "*";

/// Whether a path is a result, which is never read as part of a folder or a pattern. A folder has
/// its manifest. A file that was written among inputs has its stamp in a hidden mark beside it.
pub(crate) fn is_result(
    path: &Path,
    entry: Option<&Entry>,
    may_be_marked: bool,
) -> io::Result<bool> {
    let entry = entry.cloned().map_or_else(|| store::stat(path), Ok)?;
    if entry == Entry::Folder {
        return Ok(if_found(store::stat(&path.join(MANIFEST)))?.is_some());
    }
    let Some(stamp) = entry.stamp().filter(|_| may_be_marked) else { return Ok(false) };
    let mark = if_found(store::read_located(&mark_of(path)))?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&mark).lines().any(|line| line == stamp || line == ANY_STAMP))
}

pub(crate) fn mark_of(path: &Path) -> PathBuf {
    swap::hidden_beside(path, "result")
}

/// What an output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A folder of parts.
    Folder,
    /// One file.
    File,
}

/// A claim on an output. Dropping it without [`commit`](Self::commit) leaves the output as it was.
pub struct Destination {
    /// The path as the user gave it.
    name: String,
    shape: Shape,
    overwrite: bool,
    target: PathBuf,
    previous: Option<Value>,
    is_among_inputs: bool,
    parts: Vec<String>,
    place: Place,
}

/// Holds the lock, and clears away what is hidden beside the output when it is dropped.
enum Place {
    Local(Local),
    Remote(Remote),
}

impl Destination {
    /// Checks that `path` may be replaced and is none of `inputs`, and locks
    /// it. A folder that itemcf wrote may be replaced, and any file only with `overwrite`.
    pub fn claim(path: &Path, shape: Shape, overwrite: bool, inputs: &Listing) -> Result<Self> {
        let (path, name) = (store::locate(path)?, path.display().to_string());
        let failed = |error| Error::io(&name, "write there", &error);
        let real_path = guard::real_path(&path).map_err(failed)?;
        guard::check_place(&name, &real_path, inputs.real_paths())?;
        let is_among_inputs = inputs.would_list(&real_path);

        let (place, target) = match store::remote::find(&path).map_err(failed)? {
            Some((store, key)) => {
                let remote = Remote::claim(store, key, shape).map_err(failed)?;
                (Place::Remote(remote.ok_or_else(|| lock::busy(&name))?), path.clone())
            }
            None => (Place::Local(Local::claim(&name, real_path.clone())?), real_path),
        };
        let previous = guard::check_contents(&name, &target, shape, overwrite)?;
        if let Place::Local(local) = &place {
            local.stage(shape).map_err(failed)?;
        }
        let parts = Vec::new();
        Ok(Self { name, shape, overwrite, target, previous, is_among_inputs, parts, place })
    }

    /// Fails if two outputs of one run are the same, or one lies in the other.
    pub fn check_apart(a: &Path, b: &Path) -> Result<()> {
        match (guard::real_path(&store::locate(a)?), guard::real_path(&store::locate(b)?)) {
            (Ok(real_a), Ok(real_b))
                if real_a.starts_with(&real_b) || real_b.starts_with(&real_a) =>
            {
                let message = format!("this overlaps the other output, {}", b.display());
                Err(Error::new(ErrorKind::Refused, a.display(), message)
                    .hint("put them side by side"))
            }
            _ => Ok(()),
        }
    }

    /// The manifest of the folder that will be replaced.
    pub fn previous(&self) -> Option<&Value> {
        self.previous.as_ref()
    }

    /// Opens a part of the staged folder, or the staged file itself, for which `part` is unused.
    pub fn create(&mut self, part: &str) -> Result<StagedFile> {
        self.parts.push(part.into());
        let file = match &self.place {
            Place::Local(local) => local.create(part, self.shape),
            Place::Remote(remote) => remote.create(part),
        };
        file.map(StagedFile).map_err(|error| self.write_error(&error))
    }

    /// The error for a failed write to this output.
    pub fn write_error(&self, error: &io::Error) -> Error {
        if matches!(&self.place, Place::Remote(remote) if remote.is_lost()) {
            let message = "this run's lock expired, and another run took the output";
            return Error::new(ErrorKind::Busy, &self.name, message);
        }
        Error::io(&self.name, "write the result", error).hint("any earlier result is unchanged")
    }

    /// Publishes what was written. A folder also gets `_SUCCESS`, and a manifest of `summary`.
    pub fn commit(self, mut summary: Map<String, Value>) -> Result<()> {
        summary.insert("files".into(), self.parts.clone().into());
        let manifest = (self.shape == Shape::Folder).then(|| Value::from(summary));
        let needs_mark = self.shape == Shape::File && self.is_among_inputs;
        let failed = |error| self.write_error(&error);
        if let Place::Local(local) = &self.place {
            local.seal(manifest.as_ref(), needs_mark).map_err(failed)?;
        }
        // Someone may have put a file there while the job ran.
        let previous = guard::check_contents(&self.name, &self.target, self.shape, self.overwrite)?;
        match &self.place {
            Place::Local(local) => local.publish().map_err(failed),
            Place::Remote(remote) => remote
                .publish(manifest.as_ref(), previous.as_ref(), needs_mark)
                .map_err(|error| failed(error).hint("the commit may be half done; run again")),
        }
    }
}

/// A file that is being staged.
pub struct StagedFile(Box<dyn Upload>);

impl StagedFile {
    /// Waits until the bytes are on the disk, or with the store.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
