//! Text in which a reader can go to any byte, and finding lines in it.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr2;

use super::delimited::after_line_end;
use super::text_split::{WINDOW, count_lines};
use crate::lzo::Indexed;
use crate::text::fill;
use crate::{Result, Source};

#[derive(Clone, Debug)]
pub(super) enum Seekable {
    File,
    Lzop(Arc<Indexed>),
}

pub(super) trait Reader: Read + Seek {}

impl<R: Read + Seek> Reader for R {}

impl Seekable {
    /// The reader will go on to about `end`.
    pub fn open(&self, source: &Source, end: u64) -> Result<Box<dyn Reader>> {
        let mut file = source.open_file()?;
        Ok(match self {
            Self::File => {
                file.expect_to_reach(end);
                Box::new(file)
            }
            Self::Lzop(indexed) => Box::new(indexed.reader(file)),
        })
    }

    /// The number, from 1, of the first line that starts at `byte` or later.
    pub fn line_from_byte(&self, source: &Source, byte: u64) -> Option<u64> {
        let (ends, last) = line_ends(self.open(source, byte).ok()?.take(byte)).ok()?;
        Some(ends + if matches!(last, Some(b'\n' | b'\r')) { 1 } else { 2 })
    }
}

/// The number of line ends in a text, and its last byte.
pub(super) fn line_ends(mut text: impl Read) -> io::Result<(u64, Option<u8>)> {
    let (mut window, mut ends, mut last) = (Vec::new(), 0, None);
    loop {
        window.clear();
        let ended = fill(&mut text, &mut window, WINDOW)?;
        ends += count_lines(&window) - u64::from(last == Some(b'\r') && window.starts_with(b"\n"));
        last = window.last().copied().or(last);
        if ended {
            return Ok((ends, last));
        }
    }
}

/// The first line that starts within `range`, or some place after the range if none does.
pub(super) fn next_line_start(file: &mut impl Reader, range: &Range<u64>) -> io::Result<u64> {
    let (mut at, mut window) = (range.start - 1, Vec::new());
    file.seek(SeekFrom::Start(at))?;
    while at < range.end {
        let ended = fill(file, &mut window, 4096)?;
        let end = memchr2(b'\n', b'\r', &window).or(ended.then_some(window.len()));
        if let Some(next) = end.and_then(|end| after_line_end(&window, end, ended)) {
            return Ok(at + next as u64);
        }
        at += window.drain(..window.len() - 1).len() as u64;
    }
    Ok(at)
}
