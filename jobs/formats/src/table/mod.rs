//! Files as tables. A [`Table`] decides its layout once, from a sample of its first rows. The
//! caller then chooses columns, and each [`Split`] gives batches of them on any thread.

#[cfg(feature = "parquet")]
mod arrow;
mod batch;
#[cfg(feature = "parquet")]
mod columnar;
mod delimited;
#[cfg(feature = "parquet")]
mod frame;
mod header;
mod json;
mod lines;
mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod position;
#[cfg(feature = "parquet")]
mod remote_chunks;
mod seekable;
mod split;
mod text_split;
#[cfg(feature = "xlsx")]
mod xlsx;

pub use batch::{Batch, Cells, Fault, Span};
pub use delimited::Delimiter;
#[cfg(feature = "parquet")]
pub(crate) use frame::Frame;
pub use names::{find_column, is_same_name, list_columns, plain_name};
pub use position::Position;
pub use split::{Split, Splits, Wanted};
pub use text_split::count_lines;
use text_split::{Layout, TextTable};

use crate::sequence_file::Shown;
use crate::text::{Text, UTF8_BOM};
use crate::{Encoding, Error, Result, Source};

/// The longest line, in bytes.
pub(crate) const LONGEST_LINE: usize = 16 << 20;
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
    /// The sheet of a workbook.
    pub sheet: Option<&'a str>,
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
    body: Body,
    format: String,
    /// The values of the last columns, which come from the names of the file's folders.
    constants: Vec<String>,
}

enum Body {
    Text(TextTable),
    #[cfg(feature = "parquet")]
    Columns(columnar::Columns),
}

impl Table {
    /// Opens a file and decides its layout, by its content. Gives `None` if
    /// it holds nothing but blank lines and comments.
    pub fn open(source: &Source, options: &TableOptions) -> Result<Option<Self>> {
        #[cfg(feature = "parquet")]
        if let Some(frame) = &source.frame {
            return Self::of_columns(source, frame.clone(), "Arrow").map(Some);
        }
        let mut bytes = Text::unpack(source, Shown::Records)?;
        let table = match &bytes.peek(source, 5)?[..] {
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', ..0x20] => {
                let file = parquet::ParquetFile::open(source, bytes)?;
                Some(Self::of_columns(source, std::sync::Arc::new(file), "Parquet")?)
            }
            #[cfg(feature = "xlsx")]
            [b'P', b'K', 3, 4, _] => {
                let (sheet, text) = xlsx::sheet_as_text(source, bytes, options)?;
                let text = Text::in_order(std::io::Cursor::new(text));
                let options = TableOptions { delimiter: Some(Delimiter::Byte(b',')), ..*options };
                let format = format!("the sheet {} of a workbook", crate::quoted(sheet));
                Self::of_text(source, text, &options)?.map(|table| Self { format, ..table })
            }
            _ => Self::of_text(source, bytes.decode(source, options.encoding)?, options)?,
        };
        Ok(table.map(Self::with_partition))
    }

    /// Opens a file as lines of UTF-8 or any other bytes, each a row of one cell. A record of a
    /// SequenceFile is its key, a tab and its value.
    pub fn of_lines(source: &Source) -> Result<Self> {
        Self::of_shown_lines(source, Shown::Records)
    }

    /// Like [`Table::of_lines`], but a record of a SequenceFile is only its value.
    pub fn of_values(source: &Source) -> Result<Self> {
        Self::of_shown_lines(source, Shown::Values)
    }

    fn of_shown_lines(source: &Source, shown: Shown) -> Result<Self> {
        let mut text = Text::unpack(source, shown)?;
        let start = if text.peek(source, 3)? == UTF8_BOM { UTF8_BOM.len() } else { 0 };
        let body = Body::Text(TextTable { text, layout: Layout::Lines, start: (start, 1) });
        Ok(Self::new(source, Head { width: 1, ..Head::default() }, body, "lines".into()))
    }

    fn new(source: &Source, head: Head, body: Body, format: String) -> Self {
        Self { source: source.clone(), head, body, format, constants: Vec::new() }
    }

    #[cfg(feature = "parquet")]
    fn of_columns(source: &Source, store: columnar::Store, format: &str) -> Result<Self> {
        let columns = columnar::Columns { source: source.clone(), store };
        Ok(Self::new(source, columns.head()?, Body::Columns(columns), format.into()))
    }

    fn of_text(source: &Source, mut text: Text, options: &TableOptions) -> Result<Option<Self>> {
        let mut length = SAMPLE_BYTES;
        loop {
            let start = text.peek(source, length)?;
            let is_whole = start.len() < length;
            let found = detect(source, &start, is_whole, options)?;
            // Long rows or a long preamble need a longer look.
            let rows = found.as_ref().map_or(0, |(_, head, _)| head.sample.len());
            if is_whole || rows >= 20 || (length > LONGEST_LINE && rows > 0) {
                let Some((layout, head, start)) = found else { return Ok(None) };
                refuse_keyed_lines(source, &head, options)?;
                let format = match &layout {
                    Layout::Delimited(layout) => {
                        let header = if head.names.is_some() { "a header" } else { "no header" };
                        format!("text parted by {}, with {header}", layout.dialect.delimiter)
                    }
                    _ if head.width == 0 => return Err(not_json_lines(source)),
                    _ => "JSON Lines".into(),
                };
                return Ok(Some(Self::new(
                    source,
                    head,
                    Body::Text(TextTable { text, layout, start }),
                    format,
                )));
            }
            if length > LONGEST_LINE {
                return Err(text_split::line_too_long(source)
                    .at("line", 1 + text_split::count_lines(&start)));
            }
            length = (length * 16).min(LONGEST_LINE + SAMPLE_BYTES);
        }
    }

    fn with_partition(mut self) -> Self {
        for (name, value) in self.source.partition() {
            if let Some(names) = self.head.names.as_mut().filter(|names| !names.contains(&name)) {
                names.push(name);
                self.head.width += 1;
                self.head.sample.iter_mut().for_each(|row| row.fields.push(value.clone()));
                self.constants.push(value);
            }
        }
        self
    }

    /// Whether a file that starts so is a table but no text: Parquet, or a workbook.
    pub fn is_binary(start: &[u8]) -> bool {
        matches!(start, [b'P', b'A', b'R', b'1', ..0x20, ..] | [b'P', b'K', 3, 4, ..])
    }

    /// The header and the first rows.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// What parts the fields, if the table is delimited text.
    pub fn delimiter(&self) -> Option<Delimiter> {
        match &self.body {
            Body::Text(TextTable { layout: Layout::Delimited(layout), .. }) => {
                Some(layout.dialect.delimiter)
            }
            _ => None,
        }
    }

    /// The format, in words.
    pub fn format(&self) -> &str {
        &self.format
    }

    /// Cuts the table into splits of about `split_bytes`, which give these columns in this order.
    /// With `in_order`, or for a stream, one reader cuts text as it goes.
    pub fn splits(self, columns: &[Wanted], split_bytes: usize, in_order: bool) -> Splits {
        Splits::new(self, columns, split_bytes, in_order)
    }

    /// Reads these columns as text, in order and on the caller's thread.
    pub fn read_all<E: From<Error>>(
        self,
        columns: impl IntoIterator<Item = usize>,
        mut take: impl FnMut(&Batch, &Position) -> Result<(), E>,
    ) -> Result<(), E> {
        let columns =
            Vec::from_iter(columns.into_iter().map(|column| Wanted { column, as_numbers: false }));
        self.splits(&columns, LONGEST_LINE, true).try_for_each(|split| {
            let split = split?;
            let position = split.position();
            split.read(|batch| take(batch, &position))
        })
    }
}

/// A layout, a head, and the byte and the line at which the data starts.
type Detected = (Layout, Head, (usize, u64));

fn detect(
    source: &Source,
    text: &[u8],
    is_whole: bool,
    options: &TableOptions,
) -> Result<Option<Detected>> {
    let start = text.strip_prefix(UTF8_BOM).unwrap_or(text).trim_ascii_start();
    let start = &start[..start.len().min(1024)];
    let opens_with =
        |tag: &&str| start.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag.as_bytes()));
    if ["<!doctype", "<html", "<head", "<body", "<?xml"].iter().any(opens_with) {
        let error = Error::data(source, "this is an HTML or XML page, not a table");
        return Err(error
            .hint("a failed download often saves the server's error page; fetch the file again"));
    }
    if let Some(zero) = start.iter().position(|&byte| byte == 0) {
        let error = Error::data(
            source,
            "a zero byte shows that this is not text, nor a format that itemcf reads",
        )
        .at("line", 1 + text_split::count_lines(&start[..zero]));
        return Err(error.hint("save it as CSV, xlsx or Parquet; for UTF-16 with no byte-order mark, pass --encoding utf-16le"));
    }
    if start
        .strip_prefix(b"[")
        .is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'{' | b'[' | b']', ..]))
    {
        return Err(not_json_lines(source));
    }
    if json::starts_object(start) && options.delimiter.is_none() {
        let head = json::head(text, is_whole);
        return Ok(Some((Layout::Json(head.names.clone().unwrap_or_default()), head, (0, 1))));
    }
    Ok(delimited::Layout::detect(text, is_whole, options)
        .map(|(layout, head, start)| (Layout::Delimited(layout), head, start)))
}

/// Hadoop's jobs put a key and a tab before each line, which would become part of the first field.
fn refuse_keyed_lines(source: &Source, head: &Head, options: &TableOptions) -> Result<()> {
    let is_keyed = |row: &SampleRow| row.fields.first().is_some_and(|field| field.contains('\t'));
    if options.delimiter.is_some() || head.names.is_some() || !head.sample.iter().all(is_keyed) {
        return Ok(());
    }
    head.sample.first().map_or(Ok(()), |row| {
        let error =
            Error::data(source, "the first field of each row holds a tab, as if after a key");
        Err(error
            .at("line", row.line)
            .hint("drop the keys with itemcf cat FILE | cut -f 2-, or pass --delimiter"))
    })
}

fn not_json_lines(source: &Source) -> Error {
    Error::data(source, "this looks like JSON, but not JSON Lines: a whole object on each line, nested under 128 deep")
        .at("line", 1)
        .hint("convert an array with jq -c '.[]', and indented objects with jq -c .")
}

/// A number as spreadsheets show one that has too many digits: `1.5E+17`.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
fn with_exponent(number: f64) -> String {
    let spelt = format!("{number:E}");
    let (mantissa, exponent) = spelt.split_once('E').unwrap_or((&spelt, ""));
    format!("{mantissa}E+{exponent:0>2}")
}
