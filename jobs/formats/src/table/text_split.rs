//! Cutting a table of text into pieces that tasks read apart.
//!
//! A plain file is cut into ranges of bytes, and a row belongs to the range in which it starts.
//! Any other text is read in order and handed out in chunks of whole rows.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::batch::Buffers;
use super::delimited::{self, after_line_end};
use super::position::{Position, Start};
use super::{Batch, LONGEST_LINE, lines};
use crate::text::{Stream, Text, fill, read_error};
use crate::{Error, ErrorKind, Result, Source};

/// Text is parsed this much at a time, so that it stays in cache while its columns are used.
const WINDOW: usize = 1 << 16;

/// How text becomes rows.
#[derive(Clone, Debug)]
pub(super) enum Layout {
    Delimited(delimited::Layout),
    /// An object on each line, with these keys as columns.
    Json(Vec<String>),
    /// Each line is a row of one cell.
    Lines,
}

/// A table of text, and the byte and the line at which its data starts.
pub(super) struct TextTable {
    pub text: Text,
    pub layout: Layout,
    pub start: (usize, u64),
}

/// What all the pieces of a table share.
struct Shared {
    source: Source,
    layout: Layout,
    columns: Vec<usize>,
}

/// The pieces of one table, in order.
pub(super) struct Pieces {
    shared: Arc<Shared>,
    split_bytes: usize,
    /// The line of the next piece, where that is known without reading the file again.
    line: Option<u64>,
    rest: Rest,
}

enum Rest {
    Ranges(Range<u64>),
    Chunks { stream: Stream, unread_preamble: usize, carried: Vec<u8> },
}

impl Pieces {
    pub fn new(
        source: Source,
        table: TextTable,
        columns: Vec<usize>,
        split_bytes: usize,
        in_order: bool,
    ) -> Self {
        let TextTable { text, layout, start: (start, line) } = table;
        let has_long_rows = matches!(&layout, Layout::Delimited(layout) if layout.has_long_rows);
        let rest = match source.length() {
            Some(length) if text.is_verbatim && !in_order && !has_long_rows => {
                Rest::Ranges(start as u64..length)
            }
            _ => Rest::Chunks { stream: text.stream, unread_preamble: start, carried: Vec::new() },
        };
        let shared = Arc::new(Shared { source, layout, columns });
        Self { shared, split_bytes: split_bytes.max(1), line: Some(line), rest }
    }

    pub fn next_piece(&mut self) -> Result<Option<(Piece, Position)>> {
        let Shared { source, layout, .. } = &*self.shared;
        let line = self.line.take();
        let (bytes, start) = match &mut self.rest {
            Rest::Ranges(rest) if rest.is_empty() => return Ok(None),
            Rest::Ranges(rest) => {
                // The rest is shared out evenly, so that the last piece is no sliver.
                let length = rest.end - rest.start;
                let range = rest.start
                    ..rest.start + length.div_ceil(length.div_ceil(self.split_bytes as u64));
                rest.start = range.end;
                (Bytes::Range(range.clone()), line.map_or(Start::Byte(range.start), Start::Line))
            }
            Rest::Chunks { stream, unread_preamble, carried } => {
                let (line, failed) = (line.unwrap_or(1), |error| read_error(source, &error));
                io::copy(&mut stream.take(std::mem::take(unread_preamble) as u64), &mut io::sink())
                    .map_err(failed)?;
                let mut text = std::mem::take(carried);
                let end = loop {
                    let step =
                        self.split_bytes.min(LONGEST_LINE).max(text.len().min(LONGEST_LINE / 2));
                    text.reserve_exact(step);
                    let wanted = text.len() + step;
                    if fill(stream, &mut text, wanted).map_err(failed)? {
                        break text.len();
                    }
                    match end_of_whole_rows(layout, &text) {
                        0 if text.len() > LONGEST_LINE + WINDOW => {
                            return Err(line_too_long(source).at("line", line));
                        }
                        0 => {}
                        end => break end,
                    }
                };
                *carried = text.split_off(end);
                self.line = Some(line + count_lines(&text));
                if text.is_empty() {
                    return Ok(None);
                }
                (Bytes::Chunk(text), Start::Line(line))
            }
        };
        Ok(Some((
            Piece { shared: Arc::clone(&self.shared), bytes },
            Position { source: source.clone(), start },
        )))
    }
}

/// Where the last complete row of `text` ends. Only lines with a quote need to be parsed for it.
fn end_of_whole_rows(layout: &Layout, text: &[u8]) -> usize {
    // A final CR may be half of a CR LF.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let line_start = |from: usize, to: usize| {
        memrchr2(b'\n', b'\r', &text[from..to]).map_or(from, |end| from + end + 1)
    };
    let (mut at, mut fields) = (0, Vec::new());
    while let (Layout::Delimited(layout), Some(quote)) = (layout, memchr(b'"', &text[at..])) {
        at = line_start(at, at + quote);
        match layout.dialect.cut_row(text, at, false, &mut fields) {
            Some(row) => at = row.next,
            None => return at,
        }
    }
    line_start(at, text.len())
}

pub(super) struct Piece {
    shared: Arc<Shared>,
    bytes: Bytes,
}

enum Bytes {
    Range(Range<u64>),
    /// Whole rows.
    Chunk(Vec<u8>),
}

impl Piece {
    pub fn read<E: From<Error>>(
        self,
        position: &Position,
        take: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let shared = self.shared;
        match self.bytes {
            Bytes::Chunk(text) => shared.read(Cursor::new(&text), text.len(), position, take),
            Bytes::Range(range) => {
                let mut file = shared.source.open_file()?;
                let start = match position.start {
                    Start::Byte(_) => next_line_start(&mut file, &range),
                    _ => Ok(range.start),
                };
                let start = start.and_then(|start| file.seek(SeekFrom::Start(start)));
                let start = start.map_err(|error| read_error(&shared.source, &error))?;
                shared.read(file, range.end.saturating_sub(start) as usize, position, take)
            }
        }
    }
}

impl Shared {
    /// Reads the rows that start in the first `length` bytes of `stream`.
    fn read<E: From<Error>>(
        &self,
        mut stream: impl Read,
        length: usize,
        position: &Position,
        mut take: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut window, mut buffers) =
            (Vec::with_capacity(WINDOW), Buffers::new(self.columns.len()));
        let (mut scratch, mut left) = (delimited::Scratch::default(), length);
        while left > 0 {
            let wanted = WINDOW.max(2 * window.len()).min(LONGEST_LINE + 2);
            let ended =
                fill(&mut stream, &mut window, wanted).map_err(|e| read_error(&self.source, &e))?;
            // Noted before reading, which rewrites escapes in place.
            let line_end = window.get(left - 1..).and_then(|rest| memchr2(b'\n', b'\r', rest));
            let next_split = line_end.and_then(|end| after_line_end(&window, left - 1 + end, true));

            buffers.clear();
            let limit = left.min(window.len());
            let used = match &self.layout {
                Layout::Delimited(layout) => {
                    delimited::Reader { layout, columns: &self.columns, scratch: &mut scratch }
                        .read(&mut window, limit, ended, &mut buffers)
                }
                Layout::Json(keys) => {
                    super::json::read(keys, &self.columns, &mut window, limit, ended, &mut buffers)
                }
                Layout::Lines => lines::read(&mut window, limit, ended, &mut buffers),
            };
            if used >= left && next_split.is_some_and(|start| start < used) {
                let message = "a quoted line break lies on the boundary of two splits";
                return Err(Error::new(ErrorKind::RowAcrossSplits, &self.source, message).into());
            }
            if used == 0 && window.len() > LONGEST_LINE {
                return Err(position.place(line_too_long(&self.source), buffers.next_line).into());
            }
            let windows = 1.05 * length as f64 / used.max(1) as f64;
            take(buffers.batch(&window[..used], (buffers.lines.len() as f64 * windows) as usize))?;
            window.drain(..used);
            left = if ended && window.is_empty() { 0 } else { left.saturating_sub(used) };
        }
        Ok(())
    }
}

/// The number, from 1, of the first line that starts at `byte` or later.
pub(super) fn line_from_byte(source: &Source, byte: u64) -> io::Result<u64> {
    // Line ends that finish before the byte ahead of the split, and the one that it skips.
    let mut file = source.open_file().map_err(io::Error::other)?.take(byte);
    let (mut window, mut lines) = (Vec::new(), 0);
    loop {
        let ended = fill(&mut file, &mut window, WINDOW)?;
        let last = window.pop();
        lines += count_lines(&window) - u64::from(window.ends_with(b"\r") && last == Some(b'\n'));
        if ended {
            return Ok(lines + 2);
        }
        window.splice(.., last);
    }
}

/// The first line that starts within `range`, or some place after the range if none does.
fn next_line_start(file: &mut std::fs::File, range: &Range<u64>) -> io::Result<u64> {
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

/// The number of line ends: LF, CR LF or a lone CR.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

pub(super) fn line_too_long(source: &Source) -> Error {
    Error::data(source, "the line is longer than the limit of 16 MiB")
        .hint("check that the file has one row per line, and no quote that is never closed")
}
