//! The layout of an lzop file: a header, blocks, and a length of zero.

use std::io::{self, BufRead, Read};

use crate::Codec;
use crate::blocks::{Blocks, Fields, ensure};
use crate::codec::libraries::{Encoder, decode_block};

pub(crate) const SIGNATURE: &[u8] = b"\x89LZO\0\r\n\x1a\n";
/// The most plain bytes in a block that hadoop-lzo reads with Hadoop's default buffer.
pub(crate) const BLOCK: usize = 61_373;
/// lzop's own limit.
const LONGEST_BLOCK: usize = 64 << 20;
/// The version of lzop that gave the header its present fields.
const LAYOUT_VERSION: u16 = 0x0940;

const PLAIN_ADLER: u32 = 0x1;
const STORED_ADLER: u32 = 0x2;
const PLAIN_CRC: u32 = 0x100;
const STORED_CRC: u32 = 0x200;
const HEADER_CRC: u32 = 0x1000;
/// An extra field, several parts, or a filter.
const OTHER_LAYOUTS: u32 = 0x40 | 0x400 | 0x800;

fn adler(bytes: &[u8]) -> u32 {
    zlib_rs::adler32::adler32(1, bytes)
}

fn crc(bytes: &[u8]) -> u32 {
    zlib_rs::crc32::crc32(0, bytes)
}

/// hadoop-lzo's header, but with checksums and no time.
pub(crate) fn write_header(out: &mut Vec<u8>) {
    let versions = [0x1010, 0x20a0, LAYOUT_VERSION].map(u16::to_be_bytes);
    let (method_and_level, name_length) = ([1, 5], [0]);
    let flags_mode_and_time = [PLAIN_ADLER, 0o100_644, 0, 0].map(u32::to_be_bytes);
    let fields = [
        versions.as_flattened(),
        &method_and_level,
        flags_mode_and_time.as_flattened(),
        &name_length,
    ]
    .concat();
    out.extend([SIGNATURE, &fields, &adler(&fields).to_be_bytes()].concat());
}

pub(crate) fn write_block(
    encoder: &mut Encoder,
    plain: &[u8],
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let mut packed = Vec::new();
    encoder.encode(plain, &mut packed)?;
    let stored = if packed.len() < plain.len() { &packed } else { plain };
    let fields = [plain.len() as u32, stored.len() as u32, adler(plain)];
    out.extend_from_slice(fields.map(u32::to_be_bytes).as_flattened());
    out.extend_from_slice(stored);
    Ok(())
}

/// What a file's header says of its blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flags(u32);

/// What stands before a block's bytes.
pub(super) struct BlockHead {
    pub plain_length: usize,
    pub stored_length: usize,
    /// Adler-32 and CRC-32 of the plain bytes, then of the stored ones.
    checksums: [Option<u32>; 4],
}

impl Flags {
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        ensure(input.array::<9>()? == SIGNATURE, "it lacks lzop's signature")?;
        let (fields, mut name) = (input.array::<25>()?, Vec::new());
        let (version, method) = (u16::from_be_bytes([fields[0], fields[1]]), fields[6]);
        let flags = (&fields[8..]).u32()?;
        input.bytes_into(fields[24].into(), &mut name)?;
        let checksum = if flags & HEADER_CRC == 0 { adler } else { crc };
        let is_whole = input.u32()? == checksum(&[&fields[..], &name].concat());
        ensure(is_whole, "the header's checksum is wrong")?;
        if version < LAYOUT_VERSION || !(1..=3).contains(&method) || flags & OTHER_LAYOUTS != 0 {
            let message =
                "lzop's filters, extra fields and methods other than LZO1X are not supported";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        Ok(Self(flags))
    }

    /// Gives `None` at the mark that ends the blocks.
    pub fn read_head(self, input: &mut impl Read) -> io::Result<Option<BlockHead>> {
        let plain_length = input.u32()? as usize;
        if plain_length == 0 {
            return Ok(None);
        }
        let stored_length = input.u32()? as usize;
        let is_possible = plain_length <= LONGEST_BLOCK
            && (plain_length / 256..=plain_length).contains(&stored_length);
        ensure(is_possible, "a block has an impossible length")?;
        let unused = if stored_length == plain_length { STORED_ADLER | STORED_CRC } else { 0 };
        let mut checksums = [None; 4];
        for (checksum, flag) in
            checksums.iter_mut().zip([PLAIN_ADLER, PLAIN_CRC, STORED_ADLER, STORED_CRC])
        {
            *checksum = (self.0 & !unused & flag != 0).then(|| input.u32()).transpose()?;
        }
        Ok(Some(BlockHead { plain_length, stored_length, checksums }))
    }
}

impl BlockHead {
    /// Replaces `plain` with the block's bytes.
    pub fn read_body(
        &self,
        input: &mut impl Read,
        stored: &mut Vec<u8>,
        plain: &mut Vec<u8>,
    ) -> io::Result<()> {
        if self.stored_length == self.plain_length {
            input.bytes_into(self.plain_length, plain)?;
        } else {
            input.bytes_into(self.stored_length, stored)?;
            plain.resize(self.plain_length, 0);
            let length = decode_block(Codec::Lzo, stored, plain)?;
            ensure(length == self.plain_length, "a block is shorter than it says")?;
        }
        let holds = |bytes: &[u8], sums: &[Option<u32>]| {
            sums[0].is_none_or(|sum| sum == adler(bytes))
                && sums[1].is_none_or(|sum| sum == crc(bytes))
        };
        let is_whole = holds(plain, &self.checksums[..2]) && holds(stored, &self.checksums[2..]);
        ensure(is_whole, "a block's checksum is wrong")
    }
}

/// The blocks of an lzop file, or of several that were joined.
pub(crate) struct Lzop<R> {
    input: R,
    /// None where a header comes next.
    flags: Option<Flags>,
    stored: Vec<u8>,
}

impl<R> Lzop<R> {
    pub fn new(input: R) -> Self {
        Self { input, flags: None, stored: Vec::new() }
    }
}

impl<R: BufRead> Blocks for Lzop<R> {
    fn next(&mut self, plain: &mut Vec<u8>) -> io::Result<bool> {
        let flags = self.flags.take().map_or_else(|| Flags::read(&mut self.input), Ok)?;
        let Some(head) = flags.read_head(&mut self.input)? else {
            return Ok(!self.input.is_at_end()?);
        };
        self.flags = Some(flags);
        head.read_body(&mut self.input, &mut self.stored, plain).map(|()| true)
    }
}
