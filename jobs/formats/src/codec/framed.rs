//! Hadoop's framing of Snappy, LZ4 and LZO. A block is its plain length, and then chunks that
//! add up to it, each with its stored length.

use std::io::{self, BufRead};

use super::Codec;
use super::libraries::{Encoder, decode_block};
use crate::blocks::{Blocks, Fields, ensure};
use crate::lzo;

/// Hadoop's usual buffer, which bounds its chunks.
const USUAL_CHUNK: usize = 1 << 18;
const LONGEST_CHUNK: usize = 64 << 20;

/// The most plain bytes that Hadoop, with its default buffers, puts in a chunk.
pub(super) fn chunk_limit(codec: Codec) -> usize {
    match codec {
        Codec::Snappy => 218_422,
        Codec::Lz4 => 261_090,
        _ => lzo::BLOCK,
    }
}

/// Appends a block of one chunk.
pub(super) fn write_block(
    encoder: &mut Encoder,
    plain: &[u8],
    out: &mut Vec<u8>,
) -> io::Result<()> {
    out.extend((plain.len() as u32).to_be_bytes());
    out.extend([0; 4]);
    let start = out.len();
    encoder.encode(plain, out)?;
    let stored = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&stored.to_be_bytes());
    Ok(())
}

/// Gives a chunk at a time, because a block can be as long as the file.
pub(super) struct Framed<R> {
    codec: Codec,
    input: R,
    left_in_block: usize,
    packed: Vec<u8>,
}

impl<R> Framed<R> {
    pub fn new(codec: Codec, input: R) -> Self {
        Self { codec, input, left_in_block: 0, packed: Vec::new() }
    }
}

impl<R: BufRead> Blocks for Framed<R> {
    fn next(&mut self, plain: &mut Vec<u8>) -> io::Result<bool> {
        while self.left_in_block == 0 {
            if self.input.is_at_end()? {
                return Ok(false);
            }
            self.left_in_block = self.input.u32()? as usize;
        }
        let stored = self.input.u32()? as usize;
        ensure(stored <= LONGEST_CHUNK, "a chunk is longer than 64 MiB")?;
        self.input.bytes_into(stored, &mut self.packed)?;

        // A chunk's plain length is not stored. No codec here packs more than 256 to 1.
        let most = self.left_in_block.min(LONGEST_CHUNK).min(stored.saturating_mul(256));
        plain.resize(most.min(USUAL_CHUNK), 0);
        let length = loop {
            match decode_block(self.codec, &self.packed, plain) {
                Err(_) if plain.len() < most => plain.resize(most.min(4 * plain.len()), 0),
                result => break result?,
            }
        };
        plain.truncate(length);
        self.left_in_block -= length;
        Ok(true)
    }
}
