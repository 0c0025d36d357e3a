//! Dealing the splits of some files out to tasks on other machines.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::source::pieces_or_error;
use crate::{Error, Listing, Result, Source, store};

/// A task costs a cluster about as much as reading a tenth of this.
const BYTES_PER_TASK: u64 = 256 << 20;

/// One task's shares, as text.
pub type Hand = String;

/// Some splits of one file, in a form that can be sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    path: PathBuf,
    length: u64,
    remote_version: Option<String>,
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
        let remote_version = source.remote_version();
        Ok(Self { path, length, remote_version, header, splits: splits.map(|count| 0..count) })
    }

    /// Deals files out in their order and evenly, to at least `slots` tasks if they can be cut so.
    pub fn deal(files: &[Self], slots: u32) -> Result<Vec<Hand>> {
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
        let spell = |shares| {
            serde_json::to_string(shares).map_err(|e| Error::data("the input", e.to_string()))
        };
        dealt.iter().map(spell).collect()
    }

    /// The splits in a hand. `open` gets each file, after any whose header serves it.
    pub fn open_hand<T, E: From<Error>, I: Iterator<Item = Result<T, E>>>(
        hand: &str,
        open: impl Fn(Option<Source>, Source) -> Result<Option<I>, E>,
    ) -> impl Iterator<Item = Result<T, E>> {
        let of_share = move |share: Self| {
            let Range { start, end } = share.splits.clone().unwrap_or(0..usize::MAX);
            let own = || {
                let header = share.header.as_deref().map(only_source).transpose()?;
                Ok(open(header, share.source()?)?.map(|splits| splits.take(end).skip(start)))
            };
            pieces_or_error(own())
        };
        let shares = serde_json::from_str::<Vec<Self>>(hand);
        let shares =
            shares.map_err(|error| Error::data("a task's files", error.to_string()).into());
        pieces_or_error(shares.map(|shares| Some(shares.into_iter().flat_map(of_share))))
    }

    /// The file, unless it has changed since it was dealt.
    fn source(&self) -> Result<Source> {
        let source = only_source(&self.path)?;
        if source.length() != Some(self.length) || source.remote_version() != self.remote_version {
            return Err(Error::data(source, "it is not the file that the driver saw")
                .hint("every machine must see the same file there, and it must not change"));
        }
        Ok(source)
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
