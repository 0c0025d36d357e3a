//! What the readers of binary formats share: fields, blocks, and saying that a file is damaged.

use std::fmt::{self, Display};
use std::io::{self, BufRead, Read};

use crate::text::fill;

/// A format that gives its plain bytes a block at a time.
pub(crate) trait Blocks {
    /// Appends the next block to an empty buffer. Returns whether there was one.
    fn next(&mut self, plain: &mut Vec<u8>) -> io::Result<bool>;
}

/// Blocks as a stream.
pub(crate) struct BlockReader<B> {
    blocks: B,
    plain: Vec<u8>,
    used: usize,
    has_ended: bool,
}

impl<B: Blocks> BlockReader<B> {
    pub fn new(blocks: B) -> Self {
        Self { blocks, plain: Vec::new(), used: 0, has_ended: false }
    }
}

impl<B: Blocks> Read for BlockReader<B> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.used == self.plain.len() && !self.has_ended {
            self.used = 0;
            self.plain.clear();
            let next = self.blocks.next(&mut self.plain);
            self.has_ended = !next.inspect_err(|_| self.plain.clear())?;
        }
        let length = (&self.plain[self.used..]).read(buffer)?;
        self.used += length;
        Ok(length)
    }
}

/// Reading the fields of a binary format. Integers are big-endian.
pub(crate) trait Fields: Read + Sized {
    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    fn u32(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    /// Replaces `bytes`. Memory is taken as they arrive, because the length may be damaged.
    fn bytes_into(&mut self, length: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.clear();
        if fill(self, bytes, length)? { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn is_at_end(&mut self) -> io::Result<bool>
    where
        Self: BufRead,
    {
        Ok(self.fill_buf()?.is_empty())
    }
}

impl<R: Read> Fields for R {}

/// Fails, for this reason, unless the data is as it should be.
pub(crate) fn ensure(is_sound: bool, otherwise: &'static str) -> io::Result<()> {
    if is_sound { Ok(()) } else { Err(io::Error::other(otherwise)) }
}

/// What is wrong with a file's content, inside an [`io::Error`].
#[derive(Debug)]
pub(crate) struct Damage {
    message: String,
    /// From 1.
    pub record: Option<u64>,
}

impl Damage {
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    /// Names the format in a decoder's error, unless one within it is named. Errors that are no
    /// fault of the content pass.
    pub fn blame(format: impl Display, record: Option<u64>, error: io::Error) -> io::Error {
        if error.raw_os_error().is_some() || error.kind() == io::ErrorKind::Unsupported {
            return error;
        }
        let damaged = format!("the {format} data is truncated or damaged");
        let message = match Self::of(&error) {
            Some(within) => within.message.clone(),
            None if error.kind() == io::ErrorKind::UnexpectedEof => {
                format!("{damaged} (it ends too soon)")
            }
            None => format!("{damaged} ({error})"),
        };
        io::Error::new(io::ErrorKind::InvalidData, Self { message, record })
    }
}

impl Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Damage {}
