//! From a file's bytes to UTF-8 text.

use std::io::{self, Cursor, Read};
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, Result, Source};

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

/// The text of a source.
pub(crate) struct Text {
    pub stream: Stream,
    /// Whether the text is the file's own bytes, so that any range of it can be read directly.
    pub is_verbatim: bool,
}

impl Text {
    /// The source's bytes, unpacked if they are gzip.
    pub fn unpack(source: &Source) -> Result<Self> {
        let mut text = Self { stream: source.open()?, is_verbatim: source.length().is_some() };
        if text.peek(source, 2)? == b"\x1f\x8b" {
            text = Self {
                stream: Box::new(Gzip(MultiGzDecoder::new(text.stream))),
                is_verbatim: false,
            };
        }
        Ok(text)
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
        Ok(Self { stream: Box::new(decoder), is_verbatim: false })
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

pub(crate) fn read_error(source: &Source, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => {
            Error::data(source, error.to_string()).hint("copy or export the file again")
        }
        _ => Error::io(source, "read it", error),
    }
}

/// Names the format in the decoder's errors.
struct Gzip(MultiGzDecoder<Stream>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::new(
                io::ErrorKind::InvalidData,
                format!("the gzip data is truncated or damaged ({error})"),
            ),
        })
    }
}
