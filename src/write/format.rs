//! The formats, and what each must do to be written in parallel.

use std::io::{self, Write};
use std::path::Path;

use super::Codec;
use crate::{Error, Listed, Result};

/// How results are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// A line for each user, as Mahout writes it
    Mahout,
    /// user,item,score,rank with a header, safe to open in a spreadsheet
    Csv,
    /// The same with tabs, and with ids exactly as they are
    Tsv,
    /// A JSON object for each user
    Jsonl,
    /// The columns of csv, typed
    #[cfg(feature = "parquet")]
    Parquet,
    /// Mahout's binary output, for integer ids
    Sequencefile,
}

const ENDINGS: &[(&str, Format)] = &[
    ("txt", Format::Mahout),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("jsonl", Format::Jsonl),
    #[cfg(feature = "parquet")]
    ("parquet", Format::Parquet),
];

impl Format {
    /// The ending of a part in this format. Mahout's own formats have none.
    pub(super) fn part_ending(self) -> Option<&'static str> {
        ENDINGS[1..].iter().find(|&&(_, format)| format == self).map(|&(ending, _)| ending)
    }

    /// The format and codec that a path's endings ask for. With no known ending, it is a folder.
    pub(super) fn of_path(path: &Path) -> Result<Option<(Self, Option<Codec>)>> {
        let (ending, codec) = Codec::split_ending(path);
        let advice = match ending.as_str() {
            "json" => "results are JSON Lines, so end it in .jsonl",
            "xlsx" | "xls" => "itemcf writes no workbooks; end it in .csv, which Excel opens",
            _ => match ENDINGS.iter().find(|(known, _)| *known == ending) {
                Some(&(_, format)) => return Ok(Some((format, codec))),
                None if codec.is_none() => return Ok(None),
                None => "put the format before the codec, as in .csv.gz",
            },
        };
        Err(Error::Options(format!("the output {}: {advice}", path.display())))
    }
}

/// What the lists are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ListKind {
    Recommendations,
    Neighbors,
}

impl ListKind {
    /// The names of the owner's column and of the entries'.
    pub fn id_columns(self) -> [&'static str; 2] {
        match self {
            Self::Recommendations => ["user", "item"],
            Self::Neighbors => ["item", "neighbor"],
        }
    }
}

/// What a result holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub kind: ListKind,
    pub has_source: bool,
    pub has_because: bool,
}

/// A format at work. Workers encode pieces, and one of them at a time adds those to a file.
pub(super) trait Encoder: Sync {
    /// Some lists, encoded.
    type Piece: Default + Send;
    /// A file that is being written.
    type File<W: Write + Send>: Send;

    /// Adds a list that is not empty.
    fn encode<'a>(
        &self,
        owner: &[u8],
        list: impl ExactSizeIterator<Item = Listed<'a>>,
        piece: &mut Self::Piece,
    );
    fn start<W: Write + Send>(&self, out: W) -> io::Result<Self::File<W>>;
    fn append<W: Write + Send>(
        &self,
        file: &mut Self::File<W>,
        piece: Self::Piece,
    ) -> io::Result<()>;
    fn finish<W: Write + Send>(&self, file: Self::File<W>) -> io::Result<W>;
}

/// The value of an id that is a 64-bit integer, plainly written: not `007`, `+7` or `-0`.
pub fn plain_integer(id: &[u8]) -> Option<i64> {
    let is_plain = matches!(id, b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    str::from_utf8(id).ok().filter(|_| is_plain)?.parse().ok()
}
