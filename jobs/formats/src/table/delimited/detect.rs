//! Deciding a file's layout from its first bytes.

use super::{Delimiter, Dialect, Layout};
use crate::table::header::{self, filled_width, is_number, mode};
use crate::table::{Comments, Head, SAMPLE_ROWS, SampleRow, TableOptions};
use crate::text::UTF8_BOM;

/// Of delimiters that fit equally well, the earliest is taken.
const CANDIDATES: [Delimiter; 6] = [
    Delimiter::Byte(b'\t'),
    Delimiter::Byte(1),
    Delimiter::Byte(b';'),
    Delimiter::Byte(b','),
    Delimiter::Byte(b'|'),
    Delimiter::DoubleColon,
];

/// The first rows, as one dialect cuts them. Blank rows are left out.
struct Sample {
    dialect: Dialect,
    rows: Vec<SampleRow>,
    /// The byte and line at which each row starts, and then those after the last.
    starts: Vec<(usize, u64)>,
    comments: Vec<SampleRow>,
    has_long_rows: bool,
}

impl Sample {
    fn new(text: &[u8], start: (usize, u64), is_whole: bool, dialect: Dialect) -> Self {
        let (rows, starts, comments) = Default::default();
        let mut sample = Self { dialect, rows, starts, comments, has_long_rows: false };
        let ((mut at, mut line), mut fields) = (start, Vec::new());
        while at < text.len() && sample.rows.len() < SAMPLE_ROWS {
            let Some(row) = dialect.cut_row(text, at, is_whole, &mut fields) else { break };
            let cut =
                SampleRow { line, fields: fields.iter().map(|f| f.to_string(text)).collect() };
            if row.is_comment {
                sample.comments.push(cut);
            } else if filled_width(&cut) > 0 {
                sample.rows.push(cut);
                sample.starts.push((at, line));
            }
            sample.has_long_rows |= row.lines > 1;
            (at, line) = (row.next, line + row.lines);
        }
        sample.starts.push((at, line));
        sample
    }

    /// The rows to judge a delimiter by. Where ids start with `#`, those are the comments.
    fn evidence(&self) -> &[SampleRow] {
        let all_look_commented = self.rows.len() < 2 && self.dialect.comments == Comments::Unsure;
        if all_look_commented && self.comments.len() > self.rows.len() {
            &self.comments
        } else {
            &self.rows
        }
    }

    /// The usual number of fields, and the share of rows that have it, in 100ths.
    fn fit(&self) -> (usize, usize) {
        let (width, rows) = mode(self.evidence().iter().map(|row| row.fields.len()));
        let (filled, filled_rows) = mode(self.evidence().iter().map(filled_width));
        let (width, rows) = if filled_rows > rows { (filled, filled_rows) } else { (width, rows) };
        (width, if width < 2 { 0 } else { 100 * rows / self.evidence().len() })
    }

    /// Whether most rows have three fields or more, and a number in each of these columns.
    fn has_numbers_in(&self, columns: std::ops::Range<usize>) -> bool {
        let fits = |row: &&SampleRow| {
            row.fields.get(columns.clone()).is_some_and(|f| f.iter().all(|f| is_number(f)))
        };
        2 * self.evidence().iter().filter(fits).count() > self.evidence().len()
    }
}

impl Layout {
    /// Also gives the byte and the line at which the data starts, or `None` if `text` has no row.
    pub(in crate::table) fn detect(
        text: &[u8],
        is_whole: bool,
        options: &TableOptions,
    ) -> Option<(Self, Head, (usize, u64))> {
        let (declared, start) = declared_delimiter(text);
        let sample_with = |delimiter| {
            Sample::new(text, start, is_whole, Dialect { delimiter, comments: options.comments })
        };
        let sample = options
            .delimiter
            .or(declared)
            .map_or_else(|| best_sample(text, sample_with), sample_with);
        if sample.evidence().is_empty() {
            return None;
        }

        let (usual_width, _) = sample.fit();
        let found = header::find(&sample.rows, usual_width, options);
        let header = found
            .header
            .map(|at| sample.rows[at].clone())
            .or_else(|| commented_header(&sample, usual_width, options));
        let data = &sample.rows[found.first_data..];
        let like_most = || sample.evidence().iter().filter(|row| row.fields.len() >= usual_width);
        let filled =
            like_most().map(|row| filled_width(row).min(usual_width)).max().unwrap_or(usual_width);
        let (width, allowed) = match &header {
            Some(header) => {
                (filled_width(header).max(filled.min(header.fields.len())), header.fields.len())
            }
            None => (filled, usual_width),
        };

        let fit_to_width =
            |row: &SampleRow| SampleRow { line: row.line, fields: row.fields[..width].to_vec() };
        let is_header = |row: &SampleRow| {
            header.as_ref().is_some_and(|h| h.line == row.line || h.fields == row.fields)
        };
        let rows = data.iter().filter(|row| {
            row.fields.len() >= width && filled_width(row) <= allowed && !is_header(row)
        });
        let head = Head {
            names: header.as_ref().map(|header| fit_to_width(header).fields),
            width,
            sample: rows.map(fit_to_width).collect(),
        };
        // Comments that follow the header are read, since they may be rows.
        let after = |at: usize| {
            sample
                .dialect
                .cut_row(text, sample.starts[at].0, true, &mut Vec::new())
                .map(|row| (row.next, sample.starts[at].1 + row.lines))
        };
        let layout = Self {
            dialect: sample.dialect,
            header: head.names.clone().unwrap_or_default(),
            required: width,
            allowed,
            has_long_rows: sample.has_long_rows,
        };
        Some((layout, head, found.first_data.checked_sub(1).and_then(after).unwrap_or(start)))
    }
}

/// Excel's `sep=;` line, and the byte and line after it.
fn declared_delimiter(text: &[u8]) -> (Option<Delimiter>, (usize, u64)) {
    let start = if text.starts_with(UTF8_BOM) { UTF8_BOM.len() } else { 0 };
    let length = memchr::memchr2(b'\n', b'\r', &text[start..]).unwrap_or(text.len() - start);
    match text[start..start + length] {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', byte]
        | [b'"', b's', b'e', b'p', b'=', byte, b'"']
            if byte != b'"' =>
        {
            let next =
                super::dialect::after_line_end(text, start + length, true).unwrap_or(text.len());
            (Some(if byte == b' ' { Delimiter::Spaces } else { Delimiter::Byte(byte) }), (next, 2))
        }
        _ => (None, (start, 1)),
    }
}

/// The delimiter that gives the most rows one width, and then the most fields.
fn best_sample(text: &[u8], sample_with: impl Fn(Delimiter) -> Sample) -> Sample {
    let rank = |sample: &Sample| {
        let (width, share) = sample.fit();
        (share, width)
    };
    let better = |best: Sample, next: Sample| if rank(&next) > rank(&best) { next } else { best };
    let occurs = |delimiter: &Delimiter| match *delimiter {
        Delimiter::Byte(byte) => memchr::memchr(byte, text).is_some(),
        _ => memchr::memmem::find(text, b"::").is_some(),
    };
    let best = CANDIDATES.into_iter().filter(occurs).map(&sample_with).reduce(better);
    let best = best.unwrap_or_else(|| sample_with(Delimiter::Byte(b',')));
    let (share, width) = rank(&best);
    if share >= 90 && width > 2 {
        return best;
    }
    // Commas and spaces also occur inside ids, so these two need numbers to vouch for them.
    let (mixed, spaces) = (sample_with(Delimiter::TabOrComma), sample_with(Delimiter::Spaces));
    let gains_columns = |sample: &Sample| rank(sample).0 >= share.min(90) && rank(sample).1 > width;
    if spaces.has_numbers_in(0..3) && gains_columns(&spaces) {
        spaces
    } else if (mixed.has_numbers_in(2..3) && gains_columns(&mixed))
        || (rank(&mixed).0 > share && share < 90)
    {
        mixed
    } else if share == 0 && rank(&spaces).0 > 0 {
        spaces
    } else if share == 0 {
        sample_with(Delimiter::Byte(b','))
    } else {
        best
    }
}

/// A header written as the last comment above the data, as NumPy's `savetxt` does.
fn commented_header(sample: &Sample, width: usize, options: &TableOptions) -> Option<SampleRow> {
    let first_row = sample.rows.first().filter(|_| !options.no_header)?;
    let mut header = sample.comments.iter().rfind(|comment| comment.line < first_row.line)?.clone();
    header.fields[0] = header.fields[0].trim_start_matches('#').trim().into();
    if header.fields[0].is_empty() && header.fields.len() > width {
        header.fields.remove(0);
    }
    (header.fields.len() == width && header::known_names(&header, options) >= 2).then_some(header)
}
