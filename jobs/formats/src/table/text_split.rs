//! Cutting a table of text into pieces that tasks read apart.
//!
//! A plain file or an indexed lzop file is cut into ranges of its text, and a row belongs to the
//! range in which it starts. A SequenceFile is cut at sync points. Any other text is read in order
//! and handed out in chunks of whole rows.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::batch::Buffers;
use super::delimited::{self, after_line_end};
use super::position::{Position, Start};
use super::seekable::{Seekable, next_line_start};
use super::{Batch, LONGEST_LINE, lines};
use crate::lzo::Indexed;
use crate::sequence_file::Header;
use crate::text::{Access, Stream, Text, fill, read_error};
use crate::{Error, ErrorKind, Result, Source};

/// Text is parsed this much at a time, so that it stays in cache while its columns are used.
pub(super) const WINDOW: usize = 1 << 16;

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
    Ranges(Seekable, Range<u64>),
    Sections(Arc<Header>, Range<u64>),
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
        let length = source.length().filter(|_| !in_order && !has_long_rows);
        let apart = length.and_then(|length| match text.access {
            Access::Verbatim => Some(Rest::Ranges(Seekable::File, start as u64..length)),
            Access::Lzop => Indexed::open(&source).map(|indexed| {
                let range = start as u64..indexed.plain_length();
                Rest::Ranges(Seekable::Lzop(Arc::new(indexed)), range)
            }),
            // What stands above the data may reach past any sync point.
            Access::Sections(header) if start == 0 => Some(Rest::Sections(header, 0..length)),
            Access::Sections(_) | Access::InOrder => None,
        });
        let rest = apart.unwrap_or(Rest::Chunks {
            stream: text.stream,
            unread_preamble: start,
            carried: Vec::new(),
        });
        let shared = Arc::new(Shared { source, layout, columns });
        Self { shared, split_bytes: split_bytes.max(1), line: Some(line), rest }
    }

    pub fn are_in_order(&self) -> bool {
        matches!(self.rest, Rest::Chunks { .. })
    }

    pub fn next_piece(&mut self) -> Result<Option<(Piece, Position)>> {
        let Shared { source, layout, .. } = &*self.shared;
        let line = self.line.take();
        let (bytes, start) = match &mut self.rest {
            Rest::Ranges(_, rest) | Rest::Sections(_, rest) if rest.is_empty() => return Ok(None),
            Rest::Ranges(text, rest) => {
                let range = cut_share(rest, self.split_bytes);
                let start = line.map_or(Start::Byte(text.clone(), range.start), Start::Line);
                (Bytes::Range(text.clone(), range), start)
            }
            Rest::Sections(header, rest) => {
                let range = cut_share(rest, self.split_bytes.div_ceil(header.expansion()));
                let start = Start::Section(Arc::clone(header), range.start);
                (Bytes::Section(Arc::clone(header), range), line.map_or(start, Start::Line))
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

/// Takes a piece off the front. The rest is shared out evenly, so that the last piece is no sliver.
fn cut_share(rest: &mut Range<u64>, most: usize) -> Range<u64> {
    let (start, length) = (rest.start, rest.end - rest.start);
    rest.start += length.div_ceil(length.div_ceil(most as u64));
    start..rest.start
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
    Range(Seekable, Range<u64>),
    Section(Arc<Header>, Range<u64>),
    /// Whole rows.
    Chunk(Vec<u8>),
}

/// Which rows of a stream belong to a piece.
#[derive(Clone, Copy)]
enum Extent {
    /// Those that start in this many bytes.
    Bytes(usize),
    /// All, in about this many bytes. The stream ends with a line, but the table may go on.
    Section(usize),
}

impl Piece {
    pub fn read<E: From<Error>>(
        self,
        position: &Position,
        take: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let shared = self.shared;
        match self.bytes {
            Bytes::Chunk(text) => {
                shared.read(Cursor::new(&text), Extent::Bytes(text.len()), position, take)
            }
            Bytes::Section(header, range) => {
                let extent =
                    Extent::Section((range.end - range.start) as usize * header.expansion());
                shared.read(header.section(&shared.source, range)?, extent, position, take)
            }
            Bytes::Range(text, range) => {
                let mut file = text.open(&shared.source, range.end)?;
                let start = match position.start {
                    Start::Byte(..) => next_line_start(&mut file, &range),
                    _ => Ok(range.start),
                };
                let start = start.and_then(|start| file.seek(SeekFrom::Start(start)));
                let start = start.map_err(|error| read_error(&shared.source, &error))?;
                let extent = Extent::Bytes(range.end.saturating_sub(start) as usize);
                shared.read(file, extent, position, take)
            }
        }
    }
}

impl Shared {
    fn read<E: From<Error>>(
        &self,
        mut stream: impl Read,
        extent: Extent,
        position: &Position,
        mut take: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut window, mut buffers) =
            (Vec::with_capacity(WINDOW), Buffers::new(self.columns.len()));
        let mut scratch = delimited::Scratch::default();
        let (length, mut left, is_section) = match extent {
            Extent::Bytes(length) => (length, length, false),
            Extent::Section(guess) => (guess, usize::MAX, true),
        };
        while left > 0 {
            let wanted = WINDOW.max(2 * window.len()).min(LONGEST_LINE + 2);
            let ended =
                fill(&mut stream, &mut window, wanted).map_err(|e| read_error(&self.source, &e))?;
            // Noted before reading, which rewrites escapes in place.
            let line_end = window.get(left - 1..).and_then(|rest| memchr2(b'\n', b'\r', rest));
            let next_split = line_end.and_then(|end| after_line_end(&window, left - 1 + end, true));

            buffers.clear();
            let (limit, is_whole) = (left.min(window.len()), ended && !is_section);
            let used = match &self.layout {
                Layout::Delimited(layout) => {
                    delimited::Reader { layout, columns: &self.columns, scratch: &mut scratch }
                        .read(&mut window, limit, is_whole, &mut buffers)
                }
                Layout::Json(keys) => super::json::read(
                    keys,
                    &self.columns,
                    &mut window,
                    limit,
                    is_whole,
                    &mut buffers,
                ),
                Layout::Lines => lines::read(&mut window, limit, is_whole, &mut buffers),
            };
            let is_left_open = is_section && ended && used < window.len();
            if is_left_open || (used >= left && next_split.is_some_and(|start| start < used)) {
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

/// The number of line ends: LF, CR LF or a lone CR.
pub fn count_lines(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

pub(super) fn line_too_long(source: &Source) -> Error {
    Error::data(source, "the line is longer than the limit of 16 MiB")
        .hint("check that the file has one row per line, and no quote that is never closed")
}
