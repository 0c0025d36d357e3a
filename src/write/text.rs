//! The text formats.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itemcf_formats::java_float;

use super::Format;
use super::format::{Encoder, ListKind, Shape};
use crate::{Listed, Source};

pub(super) struct Text {
    format: Format,
    shape: Shape,
    has_defused_ids: AtomicBool,
}

impl Encoder for Text {
    type Piece = Vec<u8>;
    type File<W: Write + Send> = W;

    fn encode<'a>(
        &self,
        owner: &[u8],
        list: impl ExactSizeIterator<Item = Listed<'a>>,
        out: &mut Vec<u8>,
    ) {
        match (self.format, self.shape.kind) {
            (Format::Csv, _) => self.rows(owner, list, b',', out),
            (Format::Tsv, _) => self.rows(owner, list, b'\t', out),
            (Format::Jsonl, _) => self.json_line(owner, list, out),
            (_, ListKind::Recommendations) => mahout_list(owner, list, out),
            (_, ListKind::Neighbors) => mahout_pairs(owner, list, out),
        }
    }

    fn start<W: Write + Send>(&self, mut out: W) -> io::Result<W> {
        let [owner, entry] = self.shape.kind.id_columns();
        let mut names = vec![owner, entry, "score", "rank"];
        names.extend(self.shape.has_source.then_some("source"));
        names.extend(self.shape.has_because.then_some("because"));
        match self.format {
            Format::Csv => writeln!(out, "{}", names.join(","))?,
            Format::Tsv => writeln!(out, "{}", names.join("\t"))?,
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
    pub fn new(format: Format, shape: Shape) -> Self {
        Self { format, shape, has_defused_ids: AtomicBool::new(false) }
    }

    /// Whether an id was changed so that a spreadsheet does not run it.
    pub fn has_defused_ids(&self) -> bool {
        self.has_defused_ids.load(Relaxed)
    }

    fn rows<'a>(
        &self,
        owner: &[u8],
        list: impl Iterator<Item = Listed<'a>>,
        delimiter: u8,
        out: &mut Vec<u8>,
    ) {
        let start = out.len();
        self.cell(owner, out);
        let (owner, mut because) = (start..out.len(), Vec::new());
        for (rank, entry) in (1usize..).zip(list) {
            if rank > 1 {
                out.extend_from_within(owner.clone());
            }
            out.push(delimiter);
            self.cell(entry.item, out);
            out.push(delimiter);
            float(entry.score, out);
            out.push(delimiter);
            out.extend(itoa::Buffer::new().format(rank).bytes());
            if self.shape.has_source {
                out.push(delimiter);
                out.extend(Source::of(&entry).name().bytes());
            }
            if self.shape.has_because {
                because.clear();
                bracketed(entry.because(), float, &mut because);
                out.push(delimiter);
                self.cell(&because, out);
            }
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
        list: impl Iterator<Item = Listed<'a>>,
        out: &mut Vec<u8>,
    ) {
        let (opening, entries): (&[u8], &[u8]) = match self.shape.kind {
            ListKind::Recommendations => (b"{\"user\":", b",\"items\":["),
            ListKind::Neighbors => (b"{\"item\":", b",\"neighbors\":["),
        };
        out.extend_from_slice(opening);
        json_string(owner, out);
        for (place, entry) in list.enumerate() {
            out.extend_from_slice(if place == 0 { entries } else { b"," });
            open_json_entry(entry.item, b",\"score\":", entry.score, out);
            if self.shape.has_source {
                out.extend([",\"source\":\"", Source::of(&entry).name(), "\""].concat().bytes());
            }
            if self.shape.has_because {
                out.extend_from_slice(b",\"because\":[");
                for (place, (item, share)) in entry.because().enumerate() {
                    out.extend((place > 0).then_some(b','));
                    open_json_entry(item, b",\"share\":", share, out);
                    out.push(b'}');
                }
                out.push(b']');
            }
            out.push(b'}');
        }
        out.extend_from_slice(b"]}\n");
    }
}

/// An object with an item and a number, which is left open for more fields.
fn open_json_entry(item: &[u8], key: &[u8], number: f32, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"item\":");
    json_string(item, out);
    out.extend_from_slice(key);
    float(number, out);
}

fn mahout_list<'a>(user: &[u8], list: impl Iterator<Item = Listed<'a>>, out: &mut Vec<u8>) {
    mahout_id(user, out);
    mahout_entries(list.map(|entry| (entry.item, entry.score)), out);
}

fn mahout_entries<'a>(list: impl Iterator<Item = (&'a [u8], f32)>, out: &mut Vec<u8>) {
    out.push(b'\t');
    bracketed(list, java_float, out);
    out.push(b'\n');
}

/// `[104:1.28,106:1.15]`. No spreadsheet takes that for a formula or a time.
fn bracketed<'a>(
    list: impl Iterator<Item = (&'a [u8], f32)>,
    number: impl Fn(f32, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    out.push(b'[');
    for (place, (item, value)) in list.enumerate() {
        out.extend((place > 0).then_some(b','));
        mahout_id(item, out);
        out.push(b':');
        number(value, out);
    }
    out.push(b']');
}

fn mahout_pairs<'a>(item: &[u8], list: impl Iterator<Item = Listed<'a>>, out: &mut Vec<u8>) {
    for Listed { item: neighbor, score: similarity, .. } in list {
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
    let text = Text::new(
        Format::Tsv,
        Shape { kind: ListKind::Recommendations, has_source: false, has_because: false },
    );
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
