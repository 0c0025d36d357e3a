use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use rustix::fs::OFlags;

use crate::{Error, ErrorKind, Result};

pub(super) fn busy(output: &str) -> Error {
    Error::new(ErrorKind::Busy, output, "another run is writing this output")
        .hint("wait for it to end, or choose another --output")
}

/// An advisory lock on a hidden file. The system releases it however the process ends.
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    pub fn take(output: &str, path: PathBuf) -> Result<Self> {
        let failed = |error| Error::io(output, "write in the folder that holds it", &error);
        loop {
            let mut options = File::options();
            options.write(true).create(true).custom_flags(OFlags::NOFOLLOW.bits() as i32);
            let file = options.open(&path).map_err(failed)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) => return Err(busy(output)),
            }
            // A run that was just ending may have removed the file that was opened.
            let opened = file.metadata().map_err(failed)?;
            if fs::metadata(&path).is_ok_and(|named| named.ino() == opened.ino()) {
                return Ok(Self { path, _file: file });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
