//! Outputs that appear whole or not at all.
//!
//! A run claims its output before it starts, writes beside it under a hidden name, syncs, and
//! swaps the two in one step. Whatever a dead run left behind, the next one clears away.

mod guard;
mod lock;
mod outlet;
mod swap;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::{Error, ErrorKind, Listing, Result, source::local_path};
use lock::Lock;
pub use outlet::{OutFile, Outlet, PartFiles, Target};

/// The file in a result folder that holds the run's summary and lists the files written.
const MANIFEST: &str = "_itemcf.json";
const SUCCESS: &str = "_SUCCESS";

/// Whether a path is a result, which is never read as part of a folder or a pattern. A folder has
/// its manifest. A file that was written among inputs has its stamp in a hidden mark beside it.
pub(crate) fn is_result(path: &Path) -> bool {
    let is_marked =
        |mark: String| stamp(path).is_ok_and(|stamp| mark.lines().any(|line| line == stamp));
    path.join(MANIFEST).exists()
        || fs::read_to_string(swap::hidden_beside(path, "result")).is_ok_and(is_marked)
}

/// What a rename keeps and any other change to a file does not.
fn stamp(file: &Path) -> io::Result<String> {
    fs::metadata(file).map(|file| format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec()))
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
    paths: Paths,
    previous: Option<Value>,
    is_among_inputs: bool,
    parts: Vec<String>,
    _lock: Lock,
}

/// The output's real path, and the hidden ones beside it.
struct Paths {
    target: PathBuf,
    staged: PathBuf,
    set_aside: PathBuf,
}

impl Destination {
    /// Checks that `path` may be replaced and is none of `inputs`, and locks
    /// it. A folder that itemcf wrote may be replaced, and any file only with `overwrite`.
    pub fn claim(path: &Path, shape: Shape, overwrite: bool, inputs: &Listing) -> Result<Self> {
        let (name, path) = (path.display().to_string(), local_path(path)?);
        let failed = |error| Error::io(&name, "write there", &error);
        let target = guard::real_path(path).map_err(failed)?;
        guard::check_place(&name, &target, inputs.real_paths())?;
        let is_among_inputs = inputs.would_list(&target);
        fs::create_dir_all(target.parent().unwrap_or(&target)).map_err(failed)?;

        let hidden = |ending| swap::hidden_beside(&target, ending);
        let lock = Lock::take(&name, hidden("lock"))?;
        let paths = Paths { staged: hidden("new"), set_aside: hidden("old"), target };
        swap::recover(&paths).map_err(failed)?;
        let previous = guard::check_contents(&name, &paths.target, shape, overwrite)?;
        let destination = Self {
            name: name.clone(),
            shape,
            overwrite,
            paths,
            previous,
            is_among_inputs,
            parts: Vec::new(),
            _lock: lock,
        };
        swap::stage(&destination.paths, shape).map_err(failed)?;
        Ok(destination)
    }

    /// Fails if two outputs of one run are the same, or one lies in the other.
    pub fn check_apart(a: &Path, b: &Path) -> Result<()> {
        match (guard::real_path(local_path(a)?), guard::real_path(local_path(b)?)) {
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
        let path = match self.shape {
            Shape::Folder => self.paths.staged.join(part),
            Shape::File => self.paths.staged.clone(),
        };
        self.parts.push(part.into());
        let file = File::create(path).map_err(|error| self.write_error(&error))?;
        Ok(StagedFile { file, written: 0, flushed: 0 })
    }

    /// The error for a failed write to this output.
    pub fn write_error(&self, error: &io::Error) -> Error {
        Error::io(&self.name, "write the result", error).hint("any earlier result is unchanged")
    }

    /// Publishes what was written. A folder also gets `_SUCCESS`, and a manifest of `summary`.
    pub fn commit(mut self, mut summary: Map<String, Value>) -> Result<()> {
        if self.shape == Shape::Folder {
            summary.insert("files".into(), self.parts.clone().into());
            for (part, content) in
                [(MANIFEST, format!("{:#}\n", Value::from(summary))), (SUCCESS, String::new())]
            {
                let mut file = self.create(part)?;
                let written = file.write_all(content.as_bytes()).and_then(|()| file.finish());
                written.map_err(|error| self.write_error(&error))?;
            }
        }
        if self.shape == Shape::File && self.is_among_inputs {
            let mark = swap::hidden_beside(&self.paths.target, "result");
            // Appended, so that the old file stays marked until the new one has replaced it.
            let marked =
                File::options().create(true).append(true).open(mark).and_then(|mut mark| {
                    mark.write_all((stamp(&self.paths.staged)? + "\n").as_bytes())
                });
            marked.map_err(|error| self.write_error(&error))?;
        }
        // Someone may have put a file there while the job ran.
        guard::check_contents(&self.name, &self.paths.target, self.shape, self.overwrite)?;
        swap::publish(&self.paths).map_err(|error| self.write_error(&error))
    }
}

impl Drop for Destination {
    /// Removes an unfinished result, or the replaced one. If that fails, the next run tries again.
    fn drop(&mut self) {
        let _ = swap::recover(&self.paths);
    }
}

/// A file that is being staged.
pub struct StagedFile {
    file: File,
    written: u64,
    flushed: u64,
}

impl StagedFile {
    /// Waits until the bytes are on the disk.
    pub fn finish(self) -> io::Result<()> {
        self.file.sync_all()
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.written += written as u64;
        if self.written - self.flushed >= 8 << 20 {
            swap::start_writeback(&self.file, self.flushed..self.written);
            self.flushed = self.written;
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
