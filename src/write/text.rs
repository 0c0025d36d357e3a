//! The text formats.

use super::{Format, ListKind};
use crate::RankedLists;

/// Some lists as text.
#[derive(Default)]
pub(super) struct Encoded {
    pub bytes: Vec<u8>,
    /// Whether an id was changed so that a spreadsheet does not run it.
    pub has_defused_ids: bool,
}

pub(super) fn header(format: Format, kind: ListKind) -> &'static str {
    match (format, kind) {
        (Format::Mahout, _) => "",
        (Format::Csv, ListKind::Recommendations) => "user,item,score,rank\n",
        (Format::Csv, ListKind::Neighbors) => "item,neighbor,score,rank\n",
    }
}

pub(super) fn encode(lists: &RankedLists, format: Format, kind: ListKind) -> Encoded {
    let mut out =
        Encoded { bytes: Vec::with_capacity(32 * lists.entry_count()), ..Encoded::default() };
    for (owner, list) in lists.iter().filter(|(_, list)| list.len() > 0) {
        match (format, kind) {
            (Format::Mahout, ListKind::Recommendations) => out.mahout_list(owner, list),
            (Format::Mahout, ListKind::Neighbors) => out.mahout_pairs(owner, list),
            (Format::Csv, _) => out.csv_rows(owner, list),
        }
    }
    out
}

impl Encoded {
    fn mahout_list<'a>(&mut self, user: &[u8], list: impl Iterator<Item = (&'a [u8], f32)>) {
        self.mahout_id(user);
        self.bytes.push(b'\t');
        for (place, (item, score)) in list.enumerate() {
            self.bytes.push(if place == 0 { b'[' } else { b',' });
            self.mahout_id(item);
            self.bytes.push(b':');
            self.java_float(score);
        }
        self.bytes.extend_from_slice(b"]\n");
    }

    fn mahout_pairs<'a>(&mut self, item: &[u8], list: impl Iterator<Item = (&'a [u8], f32)>) {
        for (neighbor, similarity) in list {
            for id in [item, neighbor] {
                self.mahout_id(id);
                self.bytes.push(b'\t');
            }
            self.java_float(similarity);
            self.bytes.push(b'\n');
        }
    }

    fn csv_rows<'a>(&mut self, owner: &[u8], list: impl Iterator<Item = (&'a [u8], f32)>) {
        let start = self.bytes.len();
        self.csv_id(owner);
        let owner = start..self.bytes.len();
        for (rank, (item, score)) in (1usize..).zip(list) {
            if rank > 1 {
                self.bytes.extend_from_within(owner.clone());
            }
            self.bytes.push(b',');
            self.csv_id(item);
            self.bytes.push(b',');
            self.bytes.extend_from_slice(zmij::Buffer::new().format_finite(score).as_bytes());
            self.bytes.push(b',');
            self.bytes.extend_from_slice(itoa::Buffer::new().format(rank).as_bytes());
            self.bytes.push(b'\n');
        }
    }

    /// An id that would break the line is written as a JSON string.
    fn mahout_id(&mut self, id: &[u8]) {
        if holds_any(id, const { byte_set(b"\t\r\n:,[]\"") }) {
            let string = serde_json::Value::from(String::from_utf8_lossy(id)).to_string();
            self.bytes.extend_from_slice(string.as_bytes());
        } else {
            self.bytes.extend_from_slice(id);
        }
    }

    fn csv_id(&mut self, id: &[u8]) {
        let needs_quotes = holds_any(id, const { byte_set(b",;\t\"\r\n") });
        self.bytes.extend(needs_quotes.then_some(b'"'));
        if is_formula(id) {
            self.bytes.push(b'\'');
            self.has_defused_ids = true;
        }
        if needs_quotes {
            let start = self.bytes.len();
            self.bytes.resize(start + 2 * id.len(), 0);
            let (_, _, written) = csv_core::quote(id, &mut self.bytes[start..], b'"', b'\\', true);
            self.bytes.truncate(start + written);
            self.bytes.push(b'"');
        } else {
            self.bytes.extend_from_slice(id);
        }
    }

    /// As Java prints it: plain from 0.001 to under 10^7, otherwise like `1.0E-4`.
    fn java_float(&mut self, value: f32) {
        if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
            return self
                .bytes
                .extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
        }
        let scientific = format!("{value:E}");
        let with_point =
            if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") };
        self.bytes.extend_from_slice(with_point.as_bytes());
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_printed_as_java_does() {
        let cases = [
            (4.0, "4.0"),
            (0.001, "0.001"),
            (9_999_999.0, "9999999.0"),
            (1e-4, "1.0E-4"),
            (1e7, "1.0E7"),
            (12_345_678.0, "1.2345678E7"),
            (-0.000_25, "-2.5E-4"),
            (1.0 / 3.0, "0.33333334"),
        ];
        for (value, expected) in cases {
            let mut out = Encoded::default();
            out.java_float(value);
            assert_eq!(String::from_utf8_lossy(&out.bytes), expected);
        }
    }
}
