//! Cutting a table into pieces that tasks read apart.
//!
//! A plain file is cut into ranges of bytes, and a row belongs to the range in which it starts.
//! Any other text is read in order and handed out in chunks of whole rows.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::batch::Buffers;
use super::delimited::{Layout, Reader, after_line_end};
use super::{Batch, LONGEST_LINE, Table};
use crate::text::{Stream, fill, read_error};
use crate::{Error, ErrorKind, Result, Source};

/// Text is parsed this much at a time, so that it stays in cache while its columns are used.
const WINDOW: usize = 1 << 16;

/// What all the splits of a table share.
struct Shared {
    source: Source,
    layout: Layout,
    columns: Vec<usize>,
}

/// The splits of one table, in order.
pub struct Splits {
    shared: Arc<Shared>,
    split_bytes: usize,
    rest: Rest,
}

enum Rest {
    Ranges(Range<u64>),
    Chunks { stream: Stream, unread_preamble: usize, carried: Vec<u8>, line: u64 },
    Nothing,
}

impl Splits {
    pub(super) fn new(
        table: Table,
        columns: Vec<usize>,
        split_bytes: usize,
        in_order: bool,
    ) -> Self {
        let Table { source, layout, text, .. } = table;
        let (start, line) = layout.start;
        let rest = match source.length() {
            Some(length) if text.is_verbatim && !in_order && !layout.has_long_rows => {
                Rest::Ranges(start as u64..length)
            }
            _ => Rest::Chunks {
                stream: text.stream,
                unread_preamble: start,
                carried: Vec::new(),
                line,
            },
        };
        Self {
            shared: Arc::new(Shared { source, layout, columns }),
            split_bytes: split_bytes.max(1),
            rest,
        }
    }

    fn next_piece(&mut self) -> Result<Option<Piece>> {
        let Shared { source, layout, .. } = &*self.shared;
        match &mut self.rest {
            Rest::Nothing => Ok(None),
            Rest::Ranges(rest) => {
                // The rest is shared out evenly, so that the last split is no sliver.
                let splits = (rest.end - rest.start).div_ceil(self.split_bytes as u64).max(1);
                let range = rest.start..rest.start + (rest.end - rest.start).div_ceil(splits);
                rest.start = range.end;
                Ok((!range.is_empty()).then_some(Piece::Range(range)))
            }
            Rest::Chunks { stream, unread_preamble, carried, line } => {
                let failed = |error| read_error(source, &error);
                io::copy(&mut stream.take(std::mem::take(unread_preamble) as u64), &mut io::sink())
                    .map_err(failed)?;
                let mut text = std::mem::take(carried);
                let end = loop {
                    let wanted =
                        text.len() + self.split_bytes.max(text.len().min(LONGEST_LINE / 2));
                    text.reserve_exact(wanted - text.len());
                    if fill(stream, &mut text, wanted).map_err(failed)? {
                        break text.len();
                    }
                    match end_of_whole_rows(layout, &text) {
                        0 if text.len() > LONGEST_LINE + 1 => {
                            return Err(line_too_long(source).at("line", *line));
                        }
                        0 => {}
                        end => break end,
                    }
                };
                *carried = text.split_off(end);
                let first_line = *line;
                *line += count_lines(&text);
                Ok((!text.is_empty()).then_some(Piece::Chunk(text, first_line)))
            }
        }
    }
}

impl Iterator for Splits {
    type Item = Result<Split>;

    fn next(&mut self) -> Option<Result<Split>> {
        let piece = self.next_piece().transpose();
        if !matches!(piece, Some(Ok(_))) {
            self.rest = Rest::Nothing;
        }
        Some(piece?.map(|piece| Split { shared: Arc::clone(&self.shared), piece }))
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
    while let Some(quote) = memchr(b'"', &text[at..]) {
        at = line_start(at, at + quote);
        match layout.dialect.cut_row(text, at, false, &mut fields) {
            Some(row) => at = row.next,
            None => return at,
        }
    }
    line_start(at, text.len())
}

/// A piece of a table that one task reads.
pub struct Split {
    shared: Arc<Shared>,
    piece: Piece,
}

enum Piece {
    Range(Range<u64>),
    /// Whole rows, and the line of the first.
    Chunk(Vec<u8>, u64),
}

/// Where a split starts. Turning that into a line number can mean reading the file, so it waits
/// until there is something to report.
#[derive(Clone, Debug)]
pub struct Position {
    source: Source,
    start: Start,
}

#[derive(Clone, Copy, Debug)]
enum Start {
    Line(u64),
    /// The first line that starts at this byte or later.
    Byte(u64),
}

impl Position {
    /// A problem with a line, which is counted from 0 at the start of the split.
    pub fn error(&self, line: u64, message: impl Into<String>) -> Error {
        self.place(Error::data(&self.source, message), line)
    }

    fn place(&self, error: Error, line: u64) -> Error {
        match self.first_line() {
            Ok(first) => error.at("line", first + line),
            Err(_) => error,
        }
    }

    fn first_line(&self) -> io::Result<u64> {
        let byte = match self.start {
            Start::Line(line) => return Ok(line),
            Start::Byte(byte) => byte,
        };
        // Line ends that finish before the byte ahead of the split, and the one that it skips.
        let mut file = self.source.open_file().map_err(io::Error::other)?.take(byte);
        let (mut window, mut lines) = (Vec::new(), 0);
        loop {
            let ended = fill(&mut file, &mut window, WINDOW)?;
            let last = window.pop();
            lines +=
                count_lines(&window) - u64::from(window.ends_with(b"\r") && last == Some(b'\n'));
            if ended {
                return Ok(lines + 2);
            }
            window.splice(.., last);
        }
    }
}

impl Split {
    /// Where the split starts, to report its lines by.
    pub fn position(&self) -> Position {
        let (first_byte, first_line) = self.shared.layout.start;
        let start = match &self.piece {
            Piece::Chunk(_, line) => Start::Line(*line),
            Piece::Range(range) if range.start == first_byte as u64 => Start::Line(first_line),
            Piece::Range(range) => Start::Byte(range.start),
        };
        Position { source: self.shared.source.clone(), start }
    }

    /// Hands the split's rows to `take`, a batch at a time.
    pub fn read<E: From<Error>>(self, take: impl FnMut(&Batch) -> Result<(), E>) -> Result<(), E> {
        let (position, Self { shared, piece }) = (self.position(), self);
        match piece {
            Piece::Chunk(text, _) => shared.read(Cursor::new(&text), text.len(), &position, take),
            Piece::Range(range) => {
                let mut file = shared.source.open_file()?;
                let start = match position.start {
                    Start::Line(_) => Ok(range.start),
                    Start::Byte(_) => next_line_start(&mut file, &range),
                };
                let start = start.and_then(|start| file.seek(SeekFrom::Start(start)));
                let start = start.map_err(|error| read_error(&shared.source, &error))?;
                shared.read(file, range.end.saturating_sub(start) as usize, &position, take)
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
        mut take: impl FnMut(&Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut reader = Reader::new(&self.layout, &self.columns);
        let (mut window, mut buffers) =
            (Vec::with_capacity(WINDOW), Buffers::new(self.columns.len()));
        let mut left = length;
        while left > 0 {
            let wanted = WINDOW.max(2 * window.len()).min(LONGEST_LINE + WINDOW);
            let ended =
                fill(&mut stream, &mut window, wanted).map_err(|e| read_error(&self.source, &e))?;
            let (limit, past_the_end) = (left.min(window.len()), left - 1);
            // Noted before reading, which rewrites escaped quotes in place.
            let next_split = window
                .get(past_the_end..)
                .and_then(|rest| memchr2(b'\n', b'\r', rest))
                .and_then(|end| after_line_end(&window, past_the_end + end, true));
            buffers.clear();
            let used = reader.read(&mut window, limit, ended, &mut buffers);
            if used >= left && next_split.is_some_and(|start| start < used) {
                let message = "a quoted line break lies on the boundary of two splits";
                return Err(Error::new(ErrorKind::RowAcrossSplits, &self.source, message).into());
            }
            if used == 0 && window.len() > LONGEST_LINE {
                return Err(position.place(line_too_long(&self.source), reader.line).into());
            }
            let expected_rows =
                (buffers.lines.len() as f64 * 1.05 * (length as f64 / used.max(1) as f64)) as usize;
            take(&Batch { bytes: &window[..used], buffers: &buffers, expected_rows })?;
            window.drain(..used);
            left = if ended && window.is_empty() { 0 } else { left.saturating_sub(used) };
        }
        Ok(())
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
