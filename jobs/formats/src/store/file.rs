//! A file to read and seek in. A remote one is fetched in ranges, as streams.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Entry;
use super::remote::{self, CHANGED, Store};

const BUFFER: u64 = 1 << 16;
/// Requests start small, since many readers only look at a file's head, and grow as they go on.
const FIRST_REQUEST: u64 = 1 << 18;
const LARGEST_REQUEST: u64 = 128 << 20;
/// Reading through a gap this small is quicker than a new request.
const LONGEST_SKIP: u64 = 1 << 20;
const RETRIES: u32 = 3;

/// An open file, local or remote.
pub struct File(Inner);

enum Inner {
    Local(fs::File),
    Remote(Box<Ranged>),
}

impl File {
    /// A remote file is held to the version in `entry`, or else to the one that is there now.
    pub(crate) fn open(path: &Path, entry: Option<&Entry>) -> io::Result<Self> {
        let Some((store, key)) = remote::find(path)? else {
            return fs::File::open(path).map(|file| Self(Inner::Local(file)));
        };
        let entry = entry.cloned().map_or_else(|| store.stat(key), Ok)?;
        Ok(Self(Inner::Remote(Box::new(Ranged {
            length: entry.length().ok_or(io::ErrorKind::IsADirectory)?,
            store,
            key: key.into(),
            entry,
            at: 0,
            buffer: Vec::new(),
            buffer_end: 0,
            body: None,
            request: FIRST_REQUEST,
            expected_end: 0,
        }))))
    }

    /// Says that reading will go on to about `end`, so that one request can bring it all.
    pub(crate) fn expect_to_reach(&mut self, end: u64) {
        if let Inner::Remote(file) = &mut self.0 {
            file.expected_end = end;
        }
    }

    /// The system's own file, or else this one again.
    #[cfg(feature = "parquet")]
    pub(crate) fn into_local(self) -> Result<fs::File, Self> {
        if let Inner::Local(file) = self.0 { Ok(file) } else { Err(self) }
    }
}

impl Read for File {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Inner::Local(file) => file.read(out),
            Inner::Remote(file) => file.read(out),
        }
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let file = match &mut self.0 {
            Inner::Local(file) => return file.seek(to),
            Inner::Remote(file) => file,
        };
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(step) => file.at.checked_add_signed(step),
            SeekFrom::End(step) => file.length.checked_add_signed(step),
        };
        file.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(file.at)
    }
}

struct Ranged {
    store: Arc<dyn Store>,
    key: String,
    entry: Entry,
    length: u64,
    at: u64,
    /// The last bytes that came, so that a short step back needs no request.
    buffer: Vec<u8>,
    buffer_end: u64,
    /// The response that goes on from the buffer's end, and where it ends.
    body: Option<(Box<dyn Read + Send>, u64)>,
    request: u64,
    expected_end: u64,
}

impl Ranged {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.at >= self.length {
            return Ok(0);
        }
        let mut failures = 0;
        while !(self.buffer_end - self.buffer.len() as u64..self.buffer_end).contains(&self.at) {
            let Err(error) = self.fill() else { continue };
            self.buffer.clear();
            let is_final = [CHANGED, io::ErrorKind::PermissionDenied].contains(&error.kind());
            if is_final || failures == RETRIES {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(200 << failures));
            failures += 1;
        }
        let left = (self.buffer_end - self.at) as usize;
        let length = (&self.buffer[self.buffer.len() - left..]).read(out)?;
        self.at += length as u64;
        Ok(length)
    }

    fn fill(&mut self) -> io::Result<()> {
        let is_ahead = self.at.checked_sub(self.buffer_end).is_some_and(|gap| gap <= LONGEST_SKIP);
        let (mut body, end) = match self.body.take().filter(|(_, end)| is_ahead && self.at < *end) {
            Some(body) => body,
            None => {
                let size = if is_ahead { self.request } else { FIRST_REQUEST };
                let end = if self.at < self.expected_end {
                    // A split's last row reaches a little past it.
                    self.expected_end + BUFFER
                } else {
                    self.request = (8 * size).min(LARGEST_REQUEST);
                    self.at + size
                };
                let range = self.at..end.min(self.length);
                self.buffer_end = self.at;
                (self.store.read(&self.key, &self.entry, range.clone())?, range.end)
            }
        };
        self.buffer.resize((end - self.buffer_end).min(BUFFER) as usize, 0);
        // Decoders would take an early end for damage to the file.
        body.read_exact(&mut self.buffer).map_err(io::Error::other)?;
        self.buffer_end += self.buffer.len() as u64;
        if self.buffer_end < end {
            self.body = Some((body, end));
        } else {
            // A connection is used again only if its response was seen to end.
            let _ = body.read(&mut [0]);
        }
        Ok(())
    }
}
