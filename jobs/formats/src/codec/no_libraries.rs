//! What stands in for `libraries.rs` without the feature `codecs`.

use std::io;

use super::Codec;
use super::decoder::{Packed, Plain};

pub(crate) enum Encoder {}

impl Encoder {
    pub fn new(codec: Codec) -> io::Result<Self> {
        Err(absent(codec))
    }

    pub fn encode(&mut self, _: &[u8], _: &mut Vec<u8>) -> io::Result<()> {
        match *self {}
    }
}

pub(crate) fn decode_block(codec: Codec, _: &[u8], _: &mut [u8]) -> io::Result<usize> {
    Err(absent(codec))
}

pub(super) fn stream_decoder(codec: Codec, _: Packed<'_>) -> io::Result<Plain<'_>> {
    Err(absent(codec))
}

fn absent(codec: Codec) -> io::Error {
    let message = format!("{codec} needs a build with the feature \"codecs\"");
    io::Error::new(io::ErrorKind::Unsupported, message)
}
