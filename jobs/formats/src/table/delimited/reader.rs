//! From text to columns. The bytes that matter are found 64 at a time; a row whose marks are just
//! delimiters and a line end is cut at them, and any other goes to [`Dialect::cut_row`].
//!
//! [`Dialect::cut_row`]: super::Dialect::cut_row

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::dialect::{Field, Row, after_line_end, is_line_end, trimmed};
use super::{Delimiter, Layout};
use crate::table::batch::Buffers;
use crate::table::{Comments, Fault};
use crate::text::UTF8_BOM;

pub(in crate::table) struct Reader<'t> {
    pub layout: &'t Layout,
    pub columns: &'t [usize],
    pub scratch: &'t mut Scratch,
}

#[derive(Default)]
pub(in crate::table) struct Scratch {
    /// The places of delimiters, quotes and line ends.
    marks: Vec<u32>,
    fields: Vec<Field>,
}

impl Reader<'_> {
    /// Reads the complete rows that start before `limit`, and returns where the next one starts.
    pub fn read(
        &mut self,
        text: &mut [u8],
        limit: usize,
        is_whole: bool,
        out: &mut Buffers,
    ) -> usize {
        let (delimiter, marks, may_be_padded) = match self.layout.dialect.delimiter {
            Delimiter::Byte(delimiter) => {
                let (marks, padded) = dispatch!(Level::new(), simd => find_marks(simd, text, delimiter, &mut self.scratch.marks));
                (delimiter, marks, padded)
            }
            _ => (0, 0, true),
        };
        let (mut at, mut mark) = (0, 0);
        loop {
            let plain = PlainRows { layout: self.layout, text, delimiter, limit };
            let rows_before = out.lines.len();
            at = plain.cut(at, &self.scratch.marks[..marks], &mut mark, self.columns, out);
            let rows = (out.columns.first().map_or(0, Vec::len) - rows_before) as u64;
            out.lines.extend(out.next_line..out.next_line + rows);
            out.next_line += rows;
            if at >= limit {
                break;
            }
            let Some(row) =
                self.layout.dialect.cut_row(text, at, is_whole, &mut self.scratch.fields)
            else {
                break;
            };
            self.take_row(text, &row, out);
            (at, out.next_line) = (row.next, out.next_line + row.lines);
            mark += self.scratch.marks[mark..marks]
                .iter()
                .take_while(|&&place| (place as usize) < at)
                .count();
        }
        if may_be_padded {
            for span in out.columns.iter_mut().flatten() {
                let field = trimmed(text, span[0] as usize, span[1] as usize, false);
                *span = [field.start as u32, field.end as u32];
            }
        }
        at
    }

    fn take_row(&self, text: &mut [u8], row: &Row, out: &mut Buffers) {
        let Layout { required, allowed, dialect, .. } = *self.layout;
        let fields = &self.scratch.fields[..];
        let filled =
            fields.iter().rposition(|field| field.start < field.end).map_or(0, |last| last + 1);
        let is_skipped_comment = row.is_comment && dialect.comments == Comments::Yes;
        // Ctrl-Z ends a file that DOS's `copy` joined.
        let is_end_mark = filled == 1 && text[fields[0].start..fields[0].end] == [0x1a];
        if filled == 0 || is_end_mark || is_skipped_comment || self.is_header(text) {
            return;
        }
        let problem = if row.has_open_quote {
            Some("a quote opens and is never closed".to_owned())
        } else if fields.len() < required || filled > allowed {
            let (count, all) = (
                if filled > allowed { filled } else { fields.len() },
                &text[fields[0].start..fields[filled - 1].end],
            );
            let plural = if count == 1 { "" } else { "s" };
            Some(format!(
                "the row has {count} field{plural} where the others have {required}: {}",
                crate::quoted(all)
            ))
        } else {
            None
        };
        if let Some(message) = problem {
            out.faults.extend((!row.is_comment).then_some(Fault { line: out.next_line, message }));
            return;
        }
        if row.is_comment {
            out.commented.push(out.lines.len());
        }
        out.lines.push(out.next_line);
        for (&column, spans) in self.columns.iter().zip(&mut out.columns) {
            spans.push([fields[column].start as u32, fields[column].unescape(text) as u32]);
        }
    }

    fn is_header(&self, text: &[u8]) -> bool {
        let (header, fields) = (&self.layout.header, &self.scratch.fields);
        let is_name = |(name, field): (&String, &Field)| {
            let field = &text[field.start..field.end];
            field == name.as_bytes()
                || field.strip_prefix(b"#").is_some_and(|rest| rest.trim_ascii() == name.as_bytes())
        };
        !header.is_empty() && fields.len() >= header.len() && header.iter().zip(fields).all(is_name)
    }
}

/// Cuts rows that have the usual number of fields, no quotes but the simplest, and cannot be anything but data.
struct PlainRows<'t> {
    layout: &'t Layout,
    text: &'t [u8],
    delimiter: u8,
    limit: usize,
}

impl PlainRows<'_> {
    /// Starts at byte `at` and at `mark`, and returns the start of the first row that is not plain.
    #[inline(never)]
    fn cut(
        &self,
        mut at: usize,
        marks: &[u32],
        mark: &mut usize,
        columns: &[usize],
        out: &mut Buffers,
    ) -> usize {
        let (text, width) = (self.text, self.layout.allowed.max(1));
        let mut quoted = Vec::new();
        while at < self.limit {
            let Some(ends) = marks.get(*mark..*mark + width) else { break };
            let is_unquoted =
                ends[..width - 1].iter().all(|&end| text[end as usize] == self.delimiter)
                    && is_line_end(text[ends[width - 1] as usize]);
            let Some(used) = (if is_unquoted {
                Some(width)
            } else {
                self.cut_quoted(at, &marks[*mark..], &mut quoted)
            }) else {
                break;
            };
            let (first, line_end) = (
                if is_unquoted { at } else { quoted[0][0] as usize },
                marks[*mark + used - 1] as usize,
            );
            let Some(next) =
                after_line_end(text, line_end, false).filter(|_| self.is_surely_data(first))
            else {
                break;
            };
            for (&column, spans) in columns.iter().zip(&mut out.columns) {
                let start = || column.checked_sub(1).map_or(at as u32, |before| ends[before] + 1);
                spans.push(if is_unquoted { [start(), ends[column]] } else { quoted[column] });
            }
            *mark += used + (next - line_end - 1);
            at = next;
        }
        at
    }

    /// Cuts a row whose quotes only wrap whole fields that hold no mark. Gives the marks it used.
    #[inline]
    fn cut_quoted(&self, at: usize, marks: &[u32], fields: &mut Vec<[u32; 2]>) -> Option<usize> {
        fields.resize(self.layout.allowed.max(1), [0; 2]);
        let (mut start, mut used, last) = (at as u32, 0, fields.len() - 1);
        let byte = |place: u32| self.text[place as usize];
        for (number, field) in fields.iter_mut().enumerate() {
            let end = match *marks.get(used..)? {
                [open, close, end, ..]
                    if open == start
                        && end == close + 1
                        && byte(open) == b'"'
                        && byte(close) == b'"' =>
                {
                    (*field, used) = ([open + 1, close], used + 3);
                    end
                }
                [end, ..] => {
                    (*field, used) = ([start, end], used + 1);
                    end
                }
                [] => return None,
            };
            (if number == last { is_line_end(byte(end)) } else { byte(end) == self.delimiter })
                .then_some(())?;
            start = end + 1;
        }
        Some(used)
    }

    /// Whether a row whose first field starts here can be no comment, header or row of blanks.
    #[inline]
    fn is_surely_data(&self, first: usize) -> bool {
        let (byte, name) =
            (self.text[first], self.layout.header.first().map_or(&[][..], String::as_bytes));
        byte > b'#'
            && ![self.delimiter, UTF8_BOM[0], 0xc2].contains(&byte)
            && !(name.first() == Some(&byte) && self.text[first..].starts_with(name))
    }
}

/// Writes the places of the marks, and returns their number and whether any field could be padded.
#[inline(always)]
fn find_marks<S: Simd>(simd: S, text: &[u8], delimiter: u8, marks: &mut Vec<u32>) -> (usize, bool) {
    marks.resize(marks.len().max(text.len() + 64), 0);
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [b'x'; 64];
    last[..rest.len()].copy_from_slice(rest);
    let (mut count, mut padding) = (0, 0);
    for (block, start) in blocks.iter().chain([&last]).zip((0u32..).step_by(64)) {
        let bytes = u8x64::from_slice(simd, block);
        let mut found = (bytes.simd_eq(delimiter)
            | bytes.simd_eq(b'\n')
            | bytes.simd_eq(b'\r')
            | bytes.simd_eq(b'"'))
        .to_bitmask();
        padding |= (bytes.simd_eq(b' ') | bytes.simd_eq(b'\t') | bytes.simd_eq(0xc2)).to_bitmask()
            & !found;
        // Eight at a time, with spare ones overwritten later, so that the loop is predictable.
        let total = found.count_ones() as usize;
        for slots in marks[count..count + 64]
            .as_chunks_mut::<8>()
            .0
            .iter_mut()
            .take(total.div_ceil(8).max(2))
        {
            for slot in slots {
                *slot = start + found.trailing_zeros();
                found &= found.wrapping_sub(1);
            }
        }
        count += total;
    }
    (marks[..count].partition_point(|&place| (place as usize) < text.len()), padding != 0)
}
