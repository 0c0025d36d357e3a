//! Text that has one row on each line, whatever the line holds.

use std::ops::Range;

use memchr::memchr2;

use super::batch::Buffers;
use super::delimited::after_line_end;

/// Visits each complete line that starts before `limit`, and returns where the next one starts.
#[inline]
pub(super) fn for_each(
    text: &mut [u8],
    limit: usize,
    is_whole: bool,
    out: &mut Buffers,
    mut visit: impl FnMut(&mut [u8], Range<usize>, &mut Buffers),
) -> usize {
    let mut at = 0;
    while at < limit {
        let end = memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length);
        let Some(next) = after_line_end(text, end, is_whole) else { break };
        visit(text, at..end, out);
        (at, out.next_line) = (next, out.next_line + 1);
    }
    at
}

/// Makes each line a cell, empty ones too.
pub(super) fn read(text: &mut [u8], limit: usize, is_whole: bool, out: &mut Buffers) -> usize {
    for_each(text, limit, is_whole, out, |_, line, out| {
        out.lines.push(out.next_line);
        out.columns[0].push([line.start as u32, line.end as u32]);
    })
}
