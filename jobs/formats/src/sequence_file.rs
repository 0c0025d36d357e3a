//! Hadoop's SequenceFile.

use std::io::{self, Write};

/// Hadoop puts a sync point between records once this many bytes have passed.
const SYNC_INTERVAL: usize = 102_400;
/// Hadoop draws this at random. A fixed one makes runs repeat.
const SYNC: [u8; 16] = *b"\x9d\x1ftemcf\xe2\x07\xb6\x5c\x83\xf4\x2a\xd1\x68";

/// Writes records whose keys and values are already encoded.
pub struct Writer<W: Write> {
    inner: io::BufWriter<W>,
    since_sync: usize,
}

impl<W: Write> Writer<W> {
    /// Starts an uncompressed file of these Java classes, whose names are under 128 bytes.
    pub fn new(inner: W, key_class: &str, value_class: &str) -> io::Result<Self> {
        let mut inner = io::BufWriter::with_capacity(1 << 16, inner);
        inner.write_all(b"SEQ\x06")?;
        for class in [key_class, value_class] {
            inner.write_all(&[&[class.len() as u8], class.as_bytes()].concat())?;
        }
        inner.write_all(&[&[0; 6][..], &SYNC].concat())?;
        Ok(Self { inner, since_sync: 0 })
    }

    /// Appends a record.
    pub fn append(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        if self.since_sync >= SYNC_INTERVAL {
            self.inner.write_all(&[&[0xff; 4][..], &SYNC].concat())?;
            self.since_sync = 0;
        }
        let length = i32::try_from(key.len() + value.len()).map_err(io::Error::other)?;
        self.since_sync += 8 + length as usize;
        [&length.to_be_bytes()[..], &(key.len() as i32).to_be_bytes(), key, value]
            .iter()
            .try_for_each(|part| self.inner.write_all(part))
    }

    /// Writes the rest, and gives back the inner writer.
    pub fn finish(self) -> io::Result<W> {
        self.inner.into_inner().map_err(io::IntoInnerError::into_error)
    }
}
