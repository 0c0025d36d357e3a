//! Decompressing a stream.

use std::io::{self, BufRead, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::framed::Framed;
use super::{Codec, LZ4_FRAME, libraries};
use crate::blocks::{BlockReader, Damage, Fields};
use crate::lzo::Lzop;

pub(crate) type Packed<'a> = Box<dyn BufRead + Send + 'a>;
pub(crate) type Plain<'a> = Box<dyn Read + Send + 'a>;

/// The plain bytes of every member, frame or stream of `packed`.
pub(crate) fn decoder(codec: Codec, mut packed: Packed<'_>) -> io::Result<Plain<'_>> {
    let is_lz4_frame = codec == Codec::Lz4 && packed.fill_buf()?.starts_with(LZ4_FRAME);
    let plain: Plain = match codec {
        Codec::Gzip => Box::new(MultiGzDecoder::new(packed)),
        Codec::Deflate => Box::new(Joined {
            decoder: ZlibDecoder::new(packed),
            go_on: |decoder| {
                let has_more = !decoder.get_mut().is_at_end()?;
                if has_more {
                    let rest = decoder.reset(Box::new(io::empty()));
                    *decoder.get_mut() = rest;
                }
                Ok(has_more)
            },
        }),
        Codec::Lzo => Box::new(BlockReader::new(Lzop::new(packed))),
        Codec::Snappy | Codec::Lz4 | Codec::LzoDeflate if !is_lz4_frame => {
            Box::new(BlockReader::new(Framed::new(codec, packed)))
        }
        _ => libraries::stream_decoder(codec, packed)?,
    };
    Ok(Box::new(Named { codec, plain }))
}

/// Carries a decoder that stops after each stream on to the next.
pub(super) struct Joined<D> {
    pub decoder: D,
    /// Readies the decoder, and returns whether there is another stream.
    pub go_on: fn(&mut D) -> io::Result<bool>,
}

impl<D: Read> Read for Joined<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.decoder.read(buffer)?;
            if length > 0 || !(self.go_on)(&mut self.decoder)? {
                return Ok(length);
            }
        }
    }
}

/// Names the codec in the decoder's errors.
struct Named<'a> {
    codec: Codec,
    plain: Plain<'a>,
}

impl Read for Named<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Some decoders take having no room for a lack of input.
        if buffer.is_empty() {
            return Ok(0);
        }
        self.plain.read(buffer).map_err(|error| Damage::blame(self.codec, None, error))
    }
}
