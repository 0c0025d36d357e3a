//! Dealing the splits of some files out to tasks on other machines.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Listing, Result, Source, store};

/// A task costs a cluster about as much as reading a tenth of this.
const BYTES_PER_TASK: u64 = 256 << 20;

/// Some splits of one file, in a form that can be sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    path: PathBuf,
    length: u64,
    /// An earlier file, whose header serves this one too.
    header: Option<PathBuf>,
    /// Their places among the file's splits. `None` is all of a file that is read in order.
    splits: Option<Range<usize>>,
}

impl Share {
    /// A whole file, which has so many splits that can be read apart.
    pub fn new(source: &Source, header: Option<&Source>, splits: Option<usize>) -> Result<Self> {
        let length = source.length().ok_or_else(|| not_shared(source))?;
        let (path, header) = (shared_path(source)?, header.map(shared_path).transpose()?);
        Ok(Self { path, length, header, splits: splits.map(|count| 0..count) })
    }

    /// Deals files out in their order and evenly, to at least `slots` tasks if they can be cut so.
    pub fn deal(files: &[Self], slots: u32) -> Vec<Vec<Self>> {
        let total = files.iter().map(|file| file.length).sum::<u64>().max(1);
        let tasks = total.div_ceil(BYTES_PER_TASK).next_multiple_of(slots.into());
        let (mut dealt, mut before, mut last) = (Vec::<Vec<Self>>::new(), 0, None);
        for file in files {
            let count = file.splits.as_ref().map_or(1, Range::len);
            for split in 0..count {
                let middle = before + file.length * (2 * split as u64 + 1) / (2 * count as u64);
                let task = Some(middle / total.div_ceil(tasks));
                if std::mem::replace(&mut last, task) != task {
                    dealt.push(Vec::new());
                }
                let Some(shares) = dealt.last_mut() else { continue };
                match shares.last_mut().and_then(|share| share.splits.as_mut()) {
                    Some(splits) if split > 0 => splits.end += 1,
                    _ => {
                        let splits = file.splits.as_ref().map(|_| split..split + 1);
                        shares.push(Self { splits, ..file.clone() });
                    }
                }
            }
            before += file.length;
        }
        dealt
    }

    /// The file, unless it has changed since it was dealt.
    pub fn source(&self) -> Result<Source> {
        let source = only_source(&self.path)?;
        if source.length() != Some(self.length) {
            return Err(Error::data(source, "it is not the file that the driver saw")
                .hint("every machine must see the same file there, and it must not change"));
        }
        Ok(source)
    }

    /// The file to open first, for its header.
    pub fn header(&self) -> Result<Option<Source>> {
        self.header.as_deref().map(only_source).transpose()
    }

    /// Its own, of all the file's splits.
    pub fn pick<I: Iterator>(&self, splits: I) -> impl Iterator<Item = I::Item> + use<I> {
        let Range { start, end } = self.splits.clone().unwrap_or(0..usize::MAX);
        splits.take(end).skip(start)
    }
}

fn only_source(path: &Path) -> Result<Source> {
    let first = Listing::new(&[path])?.sources().first().cloned();
    first.ok_or_else(|| Error::data(path.display(), "it is no longer a file"))
}

fn shared_path(source: &Source) -> Result<PathBuf> {
    match source.path().ok_or_else(|| not_shared(source))? {
        path if store::is_remote(path) => Ok(path.into()),
        path => std::path::absolute(path).map_err(|error| Error::io(source, "find it", &error)),
    }
}

fn not_shared(source: &Source) -> Error {
    Error::data(source, "other machines cannot read a stream").hint("save it as a file first")
}
