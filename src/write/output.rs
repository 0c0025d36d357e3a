//! Where a result goes: a folder of parts, one file, or standard output.

use std::num::NonZeroU16;
use std::path::Path;

use itemcf_formats::commit::{Outlet, Shape};
use itemcf_formats::{Listing, quoted};
use serde::Serialize;
use serde_json::{Map, Value};

use super::format::{Encoder, ListKind};
use super::parts::{self, Parts};
use super::sequence::SequenceFile;
use super::text::Text;
use super::{Codec, Format, Lists, Supply};
use crate::{Engine, Error, Model, RankedLists, Ratings, Result};

/// How a result is written.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct OutputOptions {
    /// By default the path's ending says, and otherwise it is [`Format::Mahout`].
    pub format: Option<Format>,
    /// By default the path's ending says.
    pub codec: Option<Codec>,
    /// The files in a folder. One by default.
    pub parts: Option<NonZeroU16>,
    /// Writes a folder whatever the path ends in, as Hadoop does.
    pub is_folder: bool,
    /// Whether an existing file may be replaced.
    pub overwrite: bool,
}

/// What was written.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Written {
    /// Lists that have any entry. Empty ones are not written.
    pub lists: u64,
    /// Entries in all.
    pub entries: u64,
    /// Whether an id was given a leading `'`, so that a spreadsheet does not run it.
    pub has_defused_ids: bool,
    /// Items of a query's history that the model does not know, and that were skipped.
    pub unknown_items: Vec<String>,
}

/// A claimed output. Nothing there changes until [`commit`](Self::commit).
pub struct Output {
    format: Format,
    /// The codec round each whole file.
    outer_codec: Option<Codec>,
    /// The codec of a format that compresses inside.
    inner_codec: Option<Codec>,
    parts: usize,
    outlet: Outlet,
}

impl Output {
    /// Checks, before any work, that `path` may be written, and locks it. `-` is standard output.
    pub fn claim(path: &Path, options: &OutputOptions, inputs: &Listing) -> Result<Self> {
        let by_ending = if options.is_folder { None } else { Format::of_path(path)? };
        let is_stdout = path == Path::new("-");
        let format =
            options.format.or(by_ending.map(|(format, _)| format)).unwrap_or(Format::Mahout);
        let compresses_inside =
            format.part_ending() == Some("parquet") || format == Format::Sequencefile;
        let (outer_codec, inner_codec) = match by_ending {
            _ if compresses_inside => (by_ending.and_then(|(_, codec)| codec), options.codec),
            Some((_, codec)) => (codec, None),
            None => (options.codec, None),
        };
        let parts = options.parts.map_or(1, |parts| parts.get().into());
        let refusal = match by_ending {
            _ if parts > 1 && (by_ending.is_some() || is_stdout) => {
                Some("--parts needs a folder as the output")
            }
            Some((named, _)) if named != format && named != Format::Mahout => {
                Some("--format contradicts the output's ending")
            }
            _ if options.codec.is_some_and(|codec| Some(codec) != inner_codec.or(outer_codec)) => {
                Some(
                    "with --compress, the output's name must end in the codec's ending, as in .csv.gz",
                )
            }
            _ if format.part_ending() == Some("parquet")
                && !matches!(
                    inner_codec,
                    None | Some(Codec::Gzip | Codec::Zstd | Codec::Snappy | Codec::Lz4)
                ) =>
            {
                Some("Parquet takes the codecs gzip, zstd, snappy and lz4")
            }
            _ => None,
        };
        refusal.map_or(Ok(()), |refusal| Err(Error::Options(refusal.into())))?;

        let shape = if by_ending.is_some() { Shape::File } else { Shape::Folder };
        let outlet = Outlet::claim(path, shape, options.overwrite, inputs)?;
        Ok(Self { format, outer_codec, inner_codec, parts, outlet })
    }

    /// The summary of the run whose folder this will replace.
    pub fn previous(&self) -> Option<&Value> {
        self.outlet.previous()
    }

    /// Fails if the format cannot hold these lists. Writing checks this too, but only after fitting.
    pub fn check(&self, lists: Lists, ratings: &Ratings) -> Result<()> {
        self.check_shape(lists)?;
        self.check_ids(|| lists.other_ids(ratings))
    }

    pub(crate) fn check_ids(
        &self,
        other_ids: impl Fn() -> Result<[Option<Vec<u8>>; 2]>,
    ) -> Result<()> {
        if self.format != Format::Sequencefile {
            return Ok(());
        }
        match other_ids()?.into_iter().flatten().next() {
            Some(id) => Err(Error::Value(format!(
                "the sequencefile format holds only plain 64-bit integer ids, and {} is none\n  hint: any other --format holds every id",
                quoted(id)
            ))),
            None => Ok(()),
        }
    }

    /// The part of [`check`](Self::check) that needs no ratings.
    pub(crate) fn check_shape(&self, lists: Lists) -> Result<()> {
        let shape = lists.shape();
        let refusal = match self.format {
            Format::Sequencefile if shape.kind == ListKind::Neighbors => {
                "the sequencefile format holds users' lists, not neighbours"
            }
            Format::Mahout | Format::Sequencefile if shape.has_because => {
                "Mahout's formats have no place for --explain; pass --format csv, tsv, jsonl or parquet"
            }
            _ => return Ok(()),
        };
        Err(Error::Options(refusal.into()))
    }

    /// Makes the lists and writes them.
    pub fn write(&mut self, engine: &Engine, model: &Model, lists: Lists) -> Result<Written> {
        self.write_from(engine, &(lists, model))
    }

    pub(crate) fn write_from(&mut self, engine: &Engine, supply: &impl Supply) -> Result<Written> {
        self.check_shape(supply.lists())?;
        self.check_ids(|| supply.other_ids())?;
        match self.format {
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let compression = super::parquet::compression(self.inner_codec);
                let columns = super::columns::Columns::of(supply)?;
                self.write_as(&super::parquet::Parquet { columns, compression }, engine, supply)
            }
            Format::Sequencefile => self.write_as(&SequenceFile(self.inner_codec), engine, supply),
            format => {
                let text = Text::new(format, supply.lists().shape());
                let written = self.write_as(&text, engine, supply)?;
                Ok(Written { has_defused_ids: text.has_defused_ids(), ..written })
            }
        }
    }

    /// Puts the result in place. A folder keeps `summary` in its `_itemcf.json`.
    pub fn commit(self, summary: Map<String, Value>) -> Result<()> {
        Ok(self.outlet.commit(summary)?)
    }

    fn write_as<E: Encoder>(
        &mut self,
        encoder: &E,
        engine: &Engine,
        supply: &impl Supply,
    ) -> Result<Written> {
        let (count, owners) = (self.parts, supply.owner_count());
        let files =
            self.outlet.parts('r', self.format.part_ending(), self.outer_codec, engine.threads());
        let mut parts = Parts::new(encoder, files);
        let encode = |lists: RankedLists| parts::encode(encoder, &lists, count, owners);
        let unknown_items = supply.run(engine, encode, |pieces| parts.append(pieces))?;
        Ok(Written { unknown_items, ..parts.finish(count)? })
    }
}
