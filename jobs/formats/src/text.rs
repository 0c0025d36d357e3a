//! From a file's bytes to UTF-8 text.

use std::io::{self, BufReader, Cursor, Read};
use std::str::FromStr;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::blocks::Damage;
use crate::codec::decoder;
use crate::sequence_file::{self, Header, Shown, has_signature};
use crate::{Codec, Error, Result, Source};

pub(crate) const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// A character encoding, by any of its usual names.
#[derive(Clone, Copy, Debug)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let label = |name: &str| encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        let known = label(name).or_else(|| label(&name.replace(['-', '_'], "")));
        known.map(Self).ok_or_else(|| {
            "use a name such as utf-8, latin1, windows-1251, gbk or shift_jis".into()
        })
    }
}

pub(crate) type Stream = Box<dyn Read + Send>;

/// Enough of a file to tell its codec by.
const SIGNATURE_BYTES: usize = 64;
/// A decoder's input is read this much at a time.
pub(crate) const READ_BUFFER: usize = 1 << 17;

/// The decompressed bytes of a source, or the lines of a SequenceFile. [`read_error`] explains
/// the reader's errors.
pub fn open_text(source: &Source) -> Result<Box<dyn Read + Send>> {
    Ok(Text::unpack(source, Shown::Records)?.stream)
}

/// The text of a source.
pub(crate) struct Text {
    pub stream: Stream,
    pub access: Access,
}

/// How a part of a text can be read without all that comes before it.
pub(crate) enum Access {
    /// It cannot.
    InOrder,
    /// The text is the file's own bytes.
    Verbatim,
    /// By blocks, if the file has an index.
    Lzop,
    /// From any sync point.
    Sections(Arc<Header>),
}

impl Text {
    pub fn in_order(stream: impl Read + Send + 'static) -> Self {
        Self { stream: Box::new(stream), access: Access::InOrder }
    }

    /// The source's bytes, decompressed, and as lines if they are a SequenceFile.
    pub fn unpack(source: &Source, shown: Shown) -> Result<Self> {
        let is_file = source.length().is_some();
        let access = if is_file { Access::Verbatim } else { Access::InOrder };
        let mut text = Self { stream: source.open()?, access };
        let buffered = |stream| Box::new(BufReader::with_capacity(READ_BUFFER, stream));

        if let Some(codec) = Codec::of_file(&text.peek(source, SIGNATURE_BYTES)?, source.path()) {
            let stream =
                decoder(codec, buffered(text.stream)).map_err(|e| read_error(source, &e))?;
            let access =
                if is_file && codec == Codec::Lzo { Access::Lzop } else { Access::InOrder };
            text = Self { stream, access };
        }
        if has_signature(&text.peek(source, 4)?) {
            let can_seek = text.is_verbatim();
            let (header, stream) = sequence_file::open(source, buffered(text.stream), shown)?;
            let access = if can_seek { Access::Sections(header) } else { Access::InOrder };
            text = Self { stream, access };
        }
        Ok(text)
    }

    /// Whether the text is the file's own bytes, so that any range of it can be read directly.
    pub fn is_verbatim(&self) -> bool {
        matches!(self.access, Access::Verbatim)
    }

    /// Decodes bytes that a byte-order mark or `encoding` says are not UTF-8.
    pub fn decode(mut self, source: &Source, encoding: Option<Encoding>) -> Result<Self> {
        let marked =
            encoding_rs::Encoding::for_bom(&self.peek(source, 3)?).map(|(marked, _)| marked);
        let encoding = marked.or(encoding.map(|Encoding(named)| named));
        if encoding.is_none_or(|encoding| encoding == encoding_rs::UTF_8) {
            return Ok(self);
        }
        let decoder = DecodeReaderBytesBuilder::new().encoding(encoding).build(self.stream);
        Ok(Self::in_order(decoder))
    }

    /// Up to `length` bytes, which will be read again.
    pub fn peek(&mut self, source: &Source, length: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        fill(&mut self.stream, &mut start, length).map_err(|e| read_error(source, &e))?;
        let rest = std::mem::replace(&mut self.stream, Box::new(io::empty()));
        self.stream = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }
}

/// Reads until `buffer` holds `length` bytes. Returns whether the stream ended first.
pub(crate) fn fill(
    stream: &mut impl Read,
    buffer: &mut Vec<u8>,
    length: usize,
) -> io::Result<bool> {
    let wanted = length.saturating_sub(buffer.len());
    Ok(stream.take(wanted as u64).read_to_end(buffer)? < wanted)
}

/// What an error from the reader of [`open_text`] means.
pub fn read_error(source: &Source, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => {
            let problem =
                Error::data(source, error.to_string()).hint("copy or export the file again");
            match Damage::of(error).and_then(|damage| damage.record) {
                Some(record) => problem.at("record", record),
                None => problem,
            }
        }
        _ => Error::io(source, "read it", error),
    }
}
