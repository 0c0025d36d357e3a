//! Compressing chunks apart, so that they join into one file of the codec.

use std::io;

use flate2::{Compress, Compression, FlushCompress, Status};

use super::libraries::Encoder;
use super::{Codec, framed};
use crate::lzo;

/// The plain bytes that one thread compresses at a time.
pub(super) fn chunk_length(codec: Codec) -> usize {
    match codec {
        Codec::Gzip | Codec::Deflate => 1 << 20,
        // Just under one block.
        Codec::Bzip2 => 899_000,
        // The level's window.
        Codec::Zstd => 2 << 20,
        _ => 4 * framed::chunk_limit(codec),
    }
}

/// What goes round a file's chunks.
pub(super) struct Envelope {
    codec: Codec,
    checksum: u32,
    length: u64,
}

impl Envelope {
    /// Appends the header.
    pub fn open(codec: Codec, out: &mut Vec<u8>) -> Self {
        match codec {
            Codec::Gzip => out.extend(b"\x1f\x8b\x08\0\0\0\0\0\0\xff"),
            Codec::Deflate => out.extend(b"\x78\x9c"),
            Codec::Lzo => lzo::write_header(out),
            _ => {}
        }
        Self { codec, checksum: u32::from(codec == Codec::Deflate), length: 0 }
    }

    pub fn count(&mut self, plain: &[u8]) {
        self.length += plain.len() as u64;
        match self.codec {
            Codec::Gzip => self.checksum = zlib_rs::crc32::crc32(self.checksum, plain),
            Codec::Deflate => self.checksum = zlib_rs::adler32::adler32(self.checksum, plain),
            _ => {}
        }
    }

    /// Appends the trailer.
    pub fn close(&self, out: &mut Vec<u8>) {
        match self.codec {
            Codec::Gzip => {
                out.extend(
                    [self.checksum, self.length as u32].map(u32::to_le_bytes).as_flattened(),
                );
            }
            Codec::Deflate => out.extend(self.checksum.to_be_bytes()),
            Codec::Lzo => out.extend([0; 4]),
            Codec::Snappy | Codec::Lz4 | Codec::LzoDeflate if self.length == 0 => {
                out.extend([0; 4])
            }
            _ => {}
        }
    }
}

/// A codec's working memory.
pub(crate) struct Packer {
    codec: Codec,
    state: State,
}

enum State {
    Deflate(Compress),
    Library(Encoder),
}

impl Packer {
    pub fn new(codec: Codec) -> io::Result<Self> {
        let state = match codec {
            Codec::Gzip | Codec::Deflate => {
                State::Deflate(Compress::new(Compression::new(6), false))
            }
            _ => State::Library(Encoder::new(codec)?),
        };
        Ok(Self { codec, state })
    }

    /// Appends a whole file of the codec.
    pub fn pack_whole(&mut self, plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let mut envelope = Envelope::open(self.codec, out);
        envelope.count(plain);
        self.pack(plain, true, out)?;
        envelope.close(out);
        Ok(())
    }

    /// Appends a chunk.
    pub(super) fn pack(
        &mut self,
        plain: &[u8],
        is_last: bool,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let encoder = match &mut self.state {
            State::Deflate(state) => return deflate(state, plain, is_last, out),
            State::Library(encoder) => encoder,
        };
        let write_block = match self.codec {
            Codec::Bzip2 | Codec::Zstd => return encoder.encode(plain, out),
            Codec::Lzo => lzo::write_block,
            _ => framed::write_block,
        };
        let mut blocks = plain.chunks(framed::chunk_limit(self.codec));
        blocks.try_for_each(|block| write_block(encoder, block, out))
    }
}

/// A sync flush ends a chunk on a whole byte, so that the next can follow in the same stream.
fn deflate(state: &mut Compress, plain: &[u8], is_last: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let flush = if is_last { FlushCompress::Finish } else { FlushCompress::Sync };
    // Room for the worst case, so that one call does it all.
    let start = out.len();
    out.resize(start + plain.len() + plain.len() / 8 + 64, 0);
    let status = state.compress(plain, &mut out[start..], flush)?;
    let end = start + state.total_out() as usize;
    assert!(end < out.len() && is_last == (status == Status::StreamEnd), "deflate has room");
    out.truncate(end);
    state.reset();
    Ok(())
}
