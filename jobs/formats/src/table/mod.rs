//! Files as tables. A [`Table`] decides its layout once, from a sample of its first rows. The
//! caller then chooses columns, and each [`Split`] gives batches of them on any thread.

mod batch;
mod delimited;
mod header;
mod split;

pub use batch::{Batch, Cells, Fault, Span};
pub use delimited::Delimiter;
pub use split::{Position, Split, Splits};

use crate::text::Text;
use crate::{Encoding, Error, Result, Source};

/// The longest line, in bytes.
pub const LONGEST_LINE: usize = 16 << 20;
/// The rows in a sample, where the first bytes hold as many.
const SAMPLE_ROWS: usize = 400;
const SAMPLE_BYTES: usize = 1 << 16;

/// What the user says of a layout. Whatever is left open is detected.
#[derive(Clone, Copy)]
pub struct TableOptions<'a> {
    /// What parts the fields.
    pub delimiter: Option<Delimiter>,
    /// The text's encoding, if it is not UTF-8 and has no byte-order mark.
    pub encoding: Option<Encoding>,
    /// What lines that start with `#` are.
    pub comments: Comments,
    /// Whether the first row is data even if it looks like a header.
    pub no_header: bool,
    /// Whether a word is a column name that the caller knows. Such names mark a header.
    pub is_known_name: &'a (dyn Fn(&str) -> bool + Sync),
}

/// What lines that start with `#` are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comments {
    /// Comments, but those with the fields of a row are handed over, flagged, to be judged.
    #[default]
    Unsure,
    /// Comments.
    Yes,
    /// Rows.
    No,
}

/// A row of a table's sample.
#[derive(Clone, Debug)]
pub struct SampleRow {
    /// Its line, from 1.
    pub line: u64,
    /// Its fields, as many as the table is wide.
    pub fields: Vec<String>,
}

/// What the first rows of a table show.
#[derive(Clone, Debug, Default)]
pub struct Head {
    /// The columns' names, if there is a header.
    pub names: Option<Vec<String>>,
    /// The number of columns, leaving out those at the end that have no name and seem empty.
    pub width: usize,
    /// The first rows of data.
    pub sample: Vec<SampleRow>,
}

/// An opened file whose layout is known.
pub struct Table {
    source: Source,
    head: Head,
    layout: delimited::Layout,
    text: Text,
}

impl Table {
    /// Opens a file and decides its layout. Gives `None` if it holds nothing but blank lines and
    /// comments.
    pub fn open(source: &Source, options: &TableOptions) -> Result<Option<Self>> {
        let mut text = Text::open(source, options.encoding)?;
        let mut length = SAMPLE_BYTES;
        loop {
            let start = text.peek(source, length)?;
            refuse_non_tables(source, &start)?;
            let is_whole = start.len() < length;
            let found = delimited::Layout::detect(&start, is_whole, options);
            // Long rows or a long preamble need a longer look.
            let rows = found.as_ref().map_or(0, |(_, head)| head.sample.len());
            if is_whole || rows >= 20 || (length > LONGEST_LINE && found.is_some()) {
                return Ok(found.map(|(layout, head)| Self {
                    source: source.clone(),
                    head,
                    layout,
                    text,
                }));
            }
            if length > LONGEST_LINE {
                return Err(split::line_too_long(source).at("line", 1 + split::count_lines(&start)));
            }
            length = (length * 16).min(LONGEST_LINE + SAMPLE_BYTES);
        }
    }

    /// The header and the first rows.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// What parts the fields, if the table is delimited text.
    pub fn delimiter(&self) -> Option<Delimiter> {
        Some(self.layout.dialect.delimiter)
    }

    /// The format, in words.
    pub fn format(&self) -> String {
        let header = if self.head.names.is_some() { "a header" } else { "no header" };
        format!("text parted by {}, with {header}", self.layout.dialect.delimiter)
    }

    /// Cuts the table into splits of about `split_bytes`, which give these columns in this order.
    /// With `in_order`, or for a stream, one reader cuts the text as it goes.
    pub fn splits(self, columns: Vec<usize>, split_bytes: usize, in_order: bool) -> Splits {
        Splits::new(self, columns, split_bytes, in_order)
    }
}

fn refuse_non_tables(source: &Source, start: &[u8]) -> Result<()> {
    let start = start.strip_prefix(crate::text::UTF8_BOM).unwrap_or(start).trim_ascii_start();
    let start = &start[..start.len().min(1024)];
    let opens_with =
        |tag: &&str| start.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag.as_bytes()));
    if ["<!doctype", "<html", "<head", "<body", "<?xml"].iter().any(opens_with) {
        let error = Error::data(source, "this is an HTML or XML page, not a table");
        return Err(error
            .hint("a failed download often saves the server's error page; fetch the file again"));
    }
    if start.contains(&0) {
        let error = Error::data(source, "this is not text, nor a format that itemcf reads");
        return Err(error.hint("unpack it if it is an archive; for UTF-16 without a byte-order mark, pass --encoding utf-16le"));
    }
    Ok(())
}
