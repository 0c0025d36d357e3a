//! The calls into the libraries of the feature `codecs`.

use std::io::{self, Write};

use super::Codec;
use super::decoder::{Joined, Packed, Plain};
use crate::blocks::Fields;

const ZSTD_LEVEL: i32 = 3;

/// Compresses to a whole stream of bzip2 or zstd, or to a bare block of any other codec.
pub(crate) enum Encoder {
    Bzip2,
    Zstd(zstd::bulk::Compressor<'static>),
    Snappy(Box<snap::raw::Encoder>),
    Lz4,
    Lzo(Box<lzokay::compress::Dict>),
}

impl Encoder {
    pub fn new(codec: Codec) -> io::Result<Self> {
        Ok(match codec {
            Codec::Bzip2 => Self::Bzip2,
            Codec::Zstd => {
                let mut encoder = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
            Codec::Snappy => Self::Snappy(Box::new(snap::raw::Encoder::new())),
            Codec::Lz4 => Self::Lz4,
            _ => Self::Lzo(lzokay::compress::Dict::new()),
        })
    }

    /// Appends to `out`.
    pub fn encode(&mut self, plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Bzip2 => {
                // The level is the block size in 100 kB, and a small input needs no large tables.
                let level = bzip2::Compression::new((1 + plain.len() / 100_000).min(9) as u32);
                let mut encoder = bzip2::write::BzEncoder::new(out, level);
                encoder.write_all(plain)?;
                encoder.finish()?;
            }
            Self::Zstd(encoder) => {
                out.reserve(zstd::zstd_safe::compress_bound(plain.len()));
                let end = out.len() as u64;
                let mut out = io::Cursor::new(out);
                out.set_position(end);
                encoder.compress_to_buffer(plain, &mut out)?;
            }
            Self::Snappy(encoder) => out.extend(encoder.compress_vec(plain)?),
            Self::Lz4 => out.extend(lz4_flex::block::compress(plain)),
            Self::Lzo(tables) => out.extend(
                lzokay::compress::compress_with_dict(plain, tables).map_err(io::Error::other)?,
            ),
        }
        Ok(())
    }
}

/// Decompresses a bare block of Snappy, LZ4 or LZO, and returns its length.
pub(crate) fn decode_block(codec: Codec, packed: &[u8], plain: &mut [u8]) -> io::Result<usize> {
    match codec {
        Codec::Snappy => Ok(snap::raw::Decoder::new().decompress(packed, plain)?),
        Codec::Lz4 => lz4_flex::block::decompress_into(packed, plain).map_err(io::Error::other),
        _ => lzokay::decompress::decompress(packed, plain).map_err(io::Error::other),
    }
}

/// Decompresses bzip2, zstd or LZ4 frames.
pub(super) fn stream_decoder(codec: Codec, packed: Packed<'_>) -> io::Result<Plain<'_>> {
    Ok(match codec {
        Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
        Codec::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        _ => Box::new(Joined {
            decoder: lz4_flex::frame::FrameDecoder::new(packed),
            go_on: |decoder| Ok(!decoder.get_mut().is_at_end()?),
        }),
    })
}
