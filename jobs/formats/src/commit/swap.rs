//! The renames that publish a result, and the recovery from a run that died among them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::Shape;
use super::local::Paths;

/// A name beside `target` that listings of inputs pass over.
pub(super) fn hidden_beside(target: &Path, ending: &str) -> PathBuf {
    let name = target.file_name().unwrap_or_default().as_bytes();
    let short_enough = &name[..name.len().min(230)];
    let hidden = [b".", short_enough, b".itemcf-", ending.as_bytes()].concat();
    target.with_file_name(OsStr::from_bytes(&hidden))
}

/// Makes the empty staged file or folder, no more widely readable than what it will replace.
pub(super) fn stage(paths: &Paths, shape: Shape) -> io::Result<()> {
    let is_folder = shape == Shape::Folder;
    if is_folder {
        fs::create_dir(&paths.staged)?;
    } else {
        File::create_new(&paths.staged)?;
    }
    if let Some(old) = fs::metadata(&paths.target).ok().filter(|old| old.is_dir() == is_folder) {
        // Only root can keep the owner, and only a member the group.
        let _ = chown(&paths.staged, Some(old.uid()), Some(old.gid()))
            .or_else(|_| chown(&paths.staged, None, Some(old.gid())));
        fs::set_permissions(&paths.staged, old.permissions())?;
    }
    Ok(())
}

/// Puts the staged result in place. The old one ends up under a hidden name, for [`recover`].
pub(super) fn publish(paths: &Paths) -> io::Result<()> {
    let Paths { target, staged, set_aside } = paths;
    File::open(staged)?.sync_all()?;
    if !staged.is_dir() || !target.exists() {
        fs::rename(staged, target)?;
    } else {
        match renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE) {
            // The file system cannot exchange, as NFS cannot.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP | Errno::XDEV) => {
                fs::rename(target, set_aside)?;
                fs::rename(staged, target)?;
            }
            exchanged => exchanged?,
        }
    }
    // The result is in place, so a failure to sync its name is no longer a failure of the run.
    let _ = File::open(target.parent().unwrap_or(target)).and_then(|parent| parent.sync_all());
    Ok(())
}

/// Brings back a result that was set aside and not replaced, and removes everything else hidden.
pub(super) fn recover(paths: &Paths) -> io::Result<()> {
    if paths.set_aside.exists() && !paths.target.exists() {
        fs::rename(&paths.set_aside, &paths.target)?;
    }
    for leftover in [&paths.staged, &paths.set_aside] {
        match fs::symlink_metadata(leftover) {
            Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(leftover)?,
            Ok(_) => fs::remove_file(leftover)?,
            Err(_) => {}
        }
    }
    Ok(())
}

/// Starts writing a range to the disk while the job goes on, so that the final sync is short.
pub(super) fn start_writeback(file: &File, range: Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(
        file,
        range.start,
        (range.end - range.start).try_into().ok(),
        rustix::fs::Advice::DontNeed,
    );
    #[cfg(not(target_os = "linux"))]
    let _ = (file, range);
}
