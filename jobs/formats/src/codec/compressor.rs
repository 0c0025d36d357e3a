//! Compressing a file as it is written.

use std::io::{self, Write};

use super::Codec;
use super::packer::{Envelope, chunk_length};
use super::workers::{Chunk, Workers};

/// A writer that compresses, or with no codec passes bytes on. It must be finished.
///
/// Chunks have a fixed size, so the result depends on neither the writes nor the threads.
pub struct Compressor<W: Write> {
    inner: W,
    packing: Option<Packing>,
}

struct Packing {
    codec: Codec,
    envelope: Envelope,
    /// The header, until the first chunk is written.
    header: Vec<u8>,
    filling: Chunk,
    /// None if the caller's thread does the work.
    workers: Option<Workers>,
}

impl<W: Write> Compressor<W> {
    /// Writes to `inner`, and compresses on this many threads.
    pub fn new(inner: W, codec: Option<Codec>, threads: usize) -> Self {
        let packing = codec.map(|codec| {
            let mut header = Vec::new();
            let envelope = Envelope::open(codec, &mut header);
            let workers = (threads > 1).then(|| Workers::new(codec, threads));
            Packing { codec, envelope, header, filling: Chunk::default(), workers }
        });
        Self { inner, packing }
    }

    /// Writes the rest, and gives back the inner writer.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some(mut packing) = self.packing {
            packing.pass_on(true, &mut self.inner)?;
            while let Some(chunk) = packing.workers.as_mut().map_or(Ok(None), Workers::take)? {
                packing.write(chunk, &mut self.inner)?;
            }
            let mut trailer = Vec::new();
            packing.envelope.close(&mut trailer);
            self.inner.write_all(&trailer)?;
        }
        Ok(self.inner)
    }
}

impl Packing {
    /// Has the chunk that was being filled compressed, and writes an earlier one if it must.
    fn pass_on(&mut self, is_last: bool, out: &mut impl Write) -> io::Result<()> {
        let chunk = Chunk { is_last, ..std::mem::take(&mut self.filling) };
        self.envelope.count(&chunk.plain);
        let done = match &mut self.workers {
            Some(workers) => {
                workers.give(chunk)?;
                if workers.is_full() { workers.take()? } else { None }
            }
            None => Some(chunk.pack(self.codec)?),
        };
        done.map_or(Ok(()), |chunk| self.write(chunk, out))
    }

    /// Writes a compressed chunk, whose buffers are filled next.
    fn write(&mut self, mut chunk: Chunk, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&std::mem::take(&mut self.header))?;
        out.write_all(&chunk.packed)?;
        chunk.plain.clear();
        self.filling = chunk;
        Ok(())
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(packing) = self.packing.as_mut().filter(|_| !bytes.is_empty()) else {
            return self.inner.write(bytes);
        };
        let length = chunk_length(packing.codec);
        if packing.filling.plain.len() == length {
            packing.pass_on(false, &mut self.inner)?;
        }
        let plain = &mut packing.filling.plain;
        let room = length - plain.len();
        plain.reserve_exact(room);
        plain.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
