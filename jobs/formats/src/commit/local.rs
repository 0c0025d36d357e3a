//! A claim on an output on a local disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::Value;

use super::lock::Lock;
use super::{MANIFEST, SUCCESS, Shape, mark_of, swap};
use crate::store::remote::Upload;
use crate::{Error, Result, store};

pub(super) struct Local {
    paths: Paths,
    _lock: Lock,
}

/// The output's real path, and the hidden ones beside it.
pub(super) struct Paths {
    pub target: PathBuf,
    pub staged: PathBuf,
    pub set_aside: PathBuf,
}

impl Local {
    /// Locks the output and clears away a dead run's work.
    pub fn claim(name: &str, target: PathBuf) -> Result<Self> {
        let failed = |error| Error::io(name, "write there", &error);
        fs::create_dir_all(target.parent().unwrap_or(&target)).map_err(failed)?;
        let hidden = |ending| swap::hidden_beside(&target, ending);
        let lock = Lock::take(name, hidden("lock"))?;
        let paths = Paths { staged: hidden("new"), set_aside: hidden("old"), target };
        swap::recover(&paths).map_err(failed)?;
        Ok(Self { paths, _lock: lock })
    }

    pub fn stage(&self, shape: Shape) -> io::Result<()> {
        swap::stage(&self.paths, shape)
    }

    pub fn create(&self, part: &str, shape: Shape) -> io::Result<Box<dyn Upload>> {
        let file = match shape {
            Shape::Folder => File::create(self.paths.staged.join(part)),
            Shape::File => File::create(&self.paths.staged),
        };
        Ok(Box::new(Writer { file: file?, written: 0, flushed: 0 }))
    }

    /// Writes what tells a result from an input.
    pub fn seal(&self, manifest: Option<&Value>, needs_mark: bool) -> io::Result<()> {
        if let Some(manifest) = manifest {
            for (part, content) in [(MANIFEST, format!("{manifest:#}\n")), (SUCCESS, String::new())]
            {
                let mut file = self.create(part, Shape::Folder)?;
                file.write_all(content.as_bytes())?;
                file.finish()?;
            }
        }
        if needs_mark && let Some(stamp) = store::stat(&self.paths.staged)?.stamp() {
            // Appended, so that the old file stays marked until the new one has replaced it.
            let mut mark =
                File::options().create(true).append(true).open(mark_of(&self.paths.target))?;
            mark.write_all((stamp + "\n").as_bytes())?;
        }
        Ok(())
    }

    pub fn publish(&self) -> io::Result<()> {
        swap::publish(&self.paths)
    }
}

impl Drop for Local {
    /// Removes an unfinished result, or the replaced one. If that fails, the next run tries again.
    fn drop(&mut self) {
        let _ = swap::recover(&self.paths);
    }
}

struct Writer {
    file: File,
    written: u64,
    flushed: u64,
}

impl Upload for Writer {
    fn finish(self: Box<Self>) -> io::Result<()> {
        self.file.sync_all()
    }
}

impl Write for Writer {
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
