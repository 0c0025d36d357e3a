//! The text formats.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itemcf_formats::java_float;

use super::Format;
use super::format::{Encoder, ListKind};

pub(super) struct Text {
    format: Format,
    kind: ListKind,
    has_defused_ids: AtomicBool,
}

impl Encoder for Text {
    type Piece = Vec<u8>;
    type File<W: Write + Send> = W;

    fn encode<'a>(
        &self,
        owner: &[u8],
        list: impl ExactSizeIterator<Item = (&'a [u8], f32)>,
        out: &mut Vec<u8>,
    ) {
        match (self.format, self.kind) {
            (Format::Csv, _) => self.rows(owner, list, b',', out),
            (Format::Tsv, _) => self.rows(owner, list, b'\t', out),
            (Format::Jsonl, _) => self.json_line(owner, list, out),
            (_, ListKind::Recommendations) => mahout_list(owner, list, out),
            (_, ListKind::Neighbors) => mahout_pairs(owner, list, out),
        }
    }

    fn start<W: Write + Send>(&self, mut out: W) -> io::Result<W> {
        let [owner, entry] = self.kind.id_columns();
        match self.format {
            Format::Csv => writeln!(out, "{owner},{entry},score,rank")?,
            Format::Tsv => writeln!(out, "{owner}\t{entry}\tscore\trank")?,
            _ => {}
        }
        Ok(out)
    }

    fn append<W: Write + Send>(&self, out: &mut W, piece: Vec<u8>) -> io::Result<()> {
        out.write_all(&piece)
    }

    fn finish<W: Write + Send>(&self, out: W) -> io::Result<W> {
        Ok(out)
    }
}

impl Text {
    pub fn new(format: Format, kind: ListKind) -> Self {
        Self { format, kind, has_defused_ids: AtomicBool::new(false) }
    }

    /// Whether an id was changed so that a spreadsheet does not run it.
    pub fn has_defused_ids(&self) -> bool {
        self.has_defused_ids.load(Relaxed)
    }

    fn rows<'a>(
        &self,
        owner: &[u8],
        list: impl Iterator<Item = (&'a [u8], f32)>,
        delimiter: u8,
        out: &mut Vec<u8>,
    ) {
        let start = out.len();
        self.cell(owner, out);
        let owner = start..out.len();
        for (rank, (item, score)) in (1usize..).zip(list) {
            if rank > 1 {
                out.extend_from_within(owner.clone());
            }
            out.push(delimiter);
            self.cell(item, out);
            out.push(delimiter);
            float(score, out);
            out.push(delimiter);
            out.extend(itoa::Buffer::new().format(rank).bytes());
            out.push(b'\n');
        }
    }

    fn cell(&self, id: &[u8], out: &mut Vec<u8>) {
        // A spreadsheet may part a CSV line at semicolons and tabs too, which could start a formula.
        let is_csv = self.format == Format::Csv;
        let needs_quotes = holds_any(
            id,
            if is_csv {
                const { byte_set(b",;\t\"\r\n") }
            } else {
                const { byte_set(b"\t\"\r\n") }
            },
        );
        out.extend(needs_quotes.then_some(b'"'));
        if is_csv && is_formula(id) {
            out.push(b'\'');
            self.has_defused_ids.store(true, Relaxed);
        }
        if needs_quotes {
            let start = out.len();
            out.resize(start + 2 * id.len(), 0);
            let (_, _, written) = csv_core::quote(id, &mut out[start..], b'"', b'\\', true);
            out.truncate(start + written);
            out.push(b'"');
        } else {
            out.extend_from_slice(id);
        }
    }

    fn json_line<'a>(
        &self,
        owner: &[u8],
        list: impl Iterator<Item = (&'a [u8], f32)>,
        out: &mut Vec<u8>,
    ) {
        let (opening, entries): (&[u8], &[u8]) = match self.kind {
            ListKind::Recommendations => (b"{\"user\":", b",\"items\":["),
            ListKind::Neighbors => (b"{\"item\":", b",\"neighbors\":["),
        };
        out.extend_from_slice(opening);
        json_string(owner, out);
        for (place, (item, score)) in list.enumerate() {
            out.extend_from_slice(if place == 0 { entries } else { b"," });
            out.extend_from_slice(b"{\"item\":");
            json_string(item, out);
            out.extend_from_slice(b",\"score\":");
            float(score, out);
            out.push(b'}');
        }
        out.extend_from_slice(b"]}\n");
    }
}

fn mahout_list<'a>(user: &[u8], list: impl Iterator<Item = (&'a [u8], f32)>, out: &mut Vec<u8>) {
    mahout_id(user, out);
    mahout_entries(list, out);
}

fn mahout_entries<'a>(list: impl Iterator<Item = (&'a [u8], f32)>, out: &mut Vec<u8>) {
    out.extend(b"\t[");
    for (place, (item, score)) in list.enumerate() {
        out.extend((place > 0).then_some(b','));
        mahout_id(item, out);
        out.push(b':');
        java_float(score, out);
    }
    out.extend_from_slice(b"]\n");
}

fn mahout_pairs<'a>(item: &[u8], list: impl Iterator<Item = (&'a [u8], f32)>, out: &mut Vec<u8>) {
    for (neighbor, similarity) in list {
        for id in [item, neighbor] {
            mahout_id(id, out);
            out.push(b'\t');
        }
        java_float(similarity, out);
        out.push(b'\n');
    }
}

/// Appends a kept stage's row, in the manner of Mahout's lists.
pub fn stage_line(line: crate::kept::Line, out: &mut Vec<u8>) {
    mahout_id(line.id, out);
    line.label.iter().for_each(|label| out.extend([b"\t", label.as_bytes()].concat()));
    match line.entries {
        Some(entries) => mahout_entries(entries.into_iter(), out),
        None => out.push(b'\n'),
    }
}

/// Appends any cells as a row of the tsv format.
pub fn tsv_row<'a>(cells: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
    let text = Text::new(Format::Tsv, ListKind::Recommendations);
    for (place, cell) in cells.enumerate() {
        out.extend((place > 0).then_some(b'\t'));
        text.cell(cell, out);
    }
    out.push(b'\n');
}

/// An id that would break the line is written as a JSON string.
fn mahout_id(id: &[u8], out: &mut Vec<u8>) {
    if holds_any(id, const { byte_set(b"\t\r\n:,[]\"") }) {
        json_string(id, out)
    } else {
        out.extend_from_slice(id)
    }
}

fn json_string(id: &[u8], out: &mut Vec<u8>) {
    serde_json::to_writer(out, &String::from_utf8_lossy(id))
        .expect("writing a string to memory cannot fail");
}

/// The shortest digits that identify the value.
fn float(value: f32, out: &mut Vec<u8>) {
    out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
}

/// Whether a spreadsheet would run the id. A number such as `-3` is no formula.
fn is_formula(id: &[u8]) -> bool {
    match id.trim_ascii_start() {
        [b'+' | b'-', rest @ ..] => !rest.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.'),
        rest => matches!(rest, [b'=' | b'@', ..]),
    }
}

/// A set of ASCII bytes, as bits.
const fn byte_set(bytes: &[u8]) -> u128 {
    match bytes {
        [] => 0,
        [first, rest @ ..] => 1 << *first | byte_set(rest),
    }
}

#[inline]
fn holds_any(id: &[u8], set: u128) -> bool {
    id.iter().any(|&byte| !byte.is_ascii_digit() && byte < 128 && set >> byte & 1 == 1)
}
