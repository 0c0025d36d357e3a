//! Noticing that a path holds something new, and that its writer has finished.
//!
//! It polls, since notifications miss a flipped link further up the path, and network file systems.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::Result;
use crate::formats::Listing;

/// How many times longer a list must stay the same when it looks cut off.
const PATIENCE: u32 = 30;

/// One state of one file. Its time of change tells of a write even after `cp -p`.
#[derive(PartialEq)]
struct Stamp {
    path: PathBuf,
    identity: (u64, u64),
    length: u64,
    changed: (i64, i64),
    modified: Option<SystemTime>,
}

impl Stamp {
    /// Those of the files that a path stands for, or `None` if it is gone. A pipe has none, so it
    /// is read only once.
    fn all(path: &Path) -> Option<Vec<Self>> {
        let listing = Listing::new(&[path]).ok()?;
        let files = listing.sources().iter().filter(|source| source.length().is_some());
        files.map(|source| Self::of(source.path()?)).collect()
    }

    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self {
            path: path.into(),
            identity: (file.dev(), file.ino()),
            length: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
            modified: file.modified().ok(),
        })
    }

    fn ends_a_line(&self) -> bool {
        let (mut last, Some(place)) = ([0], self.length.checked_sub(1)) else { return false };
        let read = File::open(&self.path).and_then(|file| file.read_exact_at(&mut last, place));
        read.is_ok() && last == *b"\n"
    }
}

pub struct Watch {
    path: PathBuf,
    /// Nothing in a list, unlike in a model, shows that it is whole.
    is_list: bool,
    settle: Duration,
    stamps: Option<Vec<Stamp>>,
    /// When to read what the stamps stand for. `None` once that is done.
    due: Option<Instant>,
}

impl Watch {
    pub fn new(path: PathBuf, is_list: bool, settle: Duration) -> Self {
        let mut watch = Self { stamps: Stamp::all(&path), path, is_list, settle, due: None };
        let age = watch.modified().map_or(settle, |time| time.elapsed().unwrap_or_default());
        let wait = if is_list { settle.saturating_sub(age) } else { Duration::ZERO };
        watch.due = Some(Instant::now() + wait);
        watch
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// When what was last seen was written.
    pub fn modified(&self) -> Option<SystemTime> {
        self.stamps.iter().flatten().filter_map(|stamp| stamp.modified).max()
    }

    /// Reads each state of the path once, when it has lasted. What changes meanwhile is dropped.
    pub fn poll<T>(&mut self, read: impl FnOnce(&Path) -> Result<T>) -> Option<Result<T>> {
        if self.has_changed() || self.due? > Instant::now() {
            return None;
        }
        self.due = None;
        let content = read(&self.path);
        (!self.has_changed()).then_some(content)
    }

    fn has_changed(&mut self) -> bool {
        let stamps = Stamp::all(&self.path);
        if stamps == self.stamps {
            return false;
        }
        // `query > list` empties the file long before the first line comes.
        let is_cut_in_place = |new: &Stamp| {
            self.stamps.iter().flatten().any(|old| old.identity == new.identity && old != new)
                && !new.ends_a_line()
        };
        let looks_cut = self.is_list && stamps.iter().flatten().any(is_cut_in_place);
        self.due = Some(Instant::now() + self.settle * if looks_cut { PATIENCE } else { 1 });
        self.stamps = stamps;
        true
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn text(path: &Path) -> Result<String> {
        Ok(fs::read_to_string(path).unwrap())
    }

    fn watching(folder: &Path, settle: Duration) -> Watch {
        fs::write(folder.join("list"), "1\n2\n").unwrap();
        Watch::new(folder.join("list"), true, settle)
    }

    #[test]
    fn what_changes_while_it_is_read_is_dropped_and_read_again() {
        let folder = tempfile::tempdir().unwrap();
        let mut watch = watching(folder.path(), Duration::ZERO);
        let overtaken = |path: &Path| text(path).inspect(|_| fs::write(path, "3\n").unwrap());
        assert!(watch.poll(overtaken).is_none());
        assert_eq!(watch.poll(text).unwrap().unwrap(), "3\n");
        assert!(watch.poll(text).is_none());
    }

    #[test]
    fn a_list_that_is_cut_in_place_waits_longer() {
        let folder = tempfile::tempdir().unwrap();
        let mut watch = watching(folder.path(), HOUR);
        for (content, hours) in [("", PATIENCE), ("10\n1", PATIENCE), ("10\n11\n", 1)] {
            fs::write(watch.path(), content).unwrap();
            assert!(watch.poll(text).is_none());
            let wait = watch.due.unwrap() - Instant::now();
            assert_eq!(wait.div_duration_f64(HOUR).round(), f64::from(hours), "{content:?}");
        }
    }
}
