//! Compressing a result as it is written.

use std::io::{self, Write};

use flate2::write::GzEncoder;

/// Plain bytes that are compressed at a time, so that the result does not depend on the writes.
const CHUNK: usize = 1 << 20;

/// A way to compress a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// gzip.
    Gzip,
}

impl Codec {
    /// The ending of a file's name, without the dot.
    pub fn ending(self) -> &'static str {
        "gz"
    }

    /// The codec that an ending stands for.
    pub fn of_ending(ending: &str) -> Option<Self> {
        ending.eq_ignore_ascii_case("gz").then_some(Self::Gzip)
    }
}

impl std::str::FromStr for Codec {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        (name == "gzip").then_some(Self::Gzip).ok_or_else(|| "use gzip".into())
    }
}

/// A writer that compresses, or with no codec passes bytes on. It must be finished.
pub struct Compressor<W: Write> {
    codec: Option<Codec>,
    inner: W,
    pending: Vec<u8>,
}

impl<W: Write> Compressor<W> {
    /// Writes to `inner`.
    pub fn new(inner: W, codec: Option<Codec>) -> Self {
        Self { codec, inner, pending: Vec::new() }
    }

    /// Writes the rest, and gives back the inner writer.
    pub fn finish(mut self) -> io::Result<W> {
        if self.codec.is_some() {
            self.compress_pending()?;
        }
        Ok(self.inner)
    }

    fn compress_pending(&mut self) -> io::Result<()> {
        let mut member = GzEncoder::new(&mut self.inner, flate2::Compression::default());
        member.write_all(&std::mem::take(&mut self.pending))?;
        member.finish().map(drop)
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.codec.is_none() {
            return self.inner.write(bytes);
        }
        if self.pending.len() == CHUNK {
            self.compress_pending()?;
        }
        self.pending.write(&bytes[..bytes.len().min(CHUNK - self.pending.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
