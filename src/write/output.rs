//! Where a result goes: a folder of parts, one file, or standard output.

use std::num::NonZeroU16;
use std::path::Path;

use itemcf_formats::commit::{Outlet, Shape};
use itemcf_formats::{Listing, quoted};
use serde::Serialize;
use serde_json::{Map, Value};

use super::format::{Encoder, ListKind, plain_integer};
use super::parts::{self, Parts};
use super::sequence::SequenceFile;
use super::text::Text;
use super::{Codec, Format};
use crate::{Engine, Error, ListOptions, Model, NeighborLists, Ratings, Result};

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
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Written {
    /// Lists that have any entry. Empty ones are not written.
    pub lists: u64,
    /// Entries in all.
    pub entries: u64,
    /// Whether an id was given a leading `'`, so that a spreadsheet does not run it.
    pub has_defused_ids: bool,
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

#[derive(Clone, Copy)]
enum Lists<'l> {
    Recommendations(&'l ListOptions),
    Neighbors(NeighborLists),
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

    /// Fails if the format cannot hold these ids. Writing checks this too, but only after fitting.
    pub fn check_ids(&self, ratings: &Ratings) -> Result<()> {
        if self.format != Format::Sequencefile {
            return Ok(());
        }
        match other_user_id(ratings)?.or_else(|| other_id(ratings.items.ids())) {
            Some(id) => Err(Error::Value(format!(
                "the sequencefile format holds only plain 64-bit integer ids, and {} is none\n  hint: any other --format holds every id",
                quoted(id)
            ))),
            None => Ok(()),
        }
    }

    /// Writes a list for every user.
    pub fn write_recommendations(
        &mut self,
        engine: &Engine,
        model: &Model,
        options: &ListOptions,
    ) -> Result<Written> {
        self.write(engine, model, Lists::Recommendations(options))
    }

    /// Writes each item's neighbours.
    pub fn write_neighbors(
        &mut self,
        engine: &Engine,
        model: &Model,
        which: NeighborLists,
    ) -> Result<Written> {
        self.write(engine, model, Lists::Neighbors(which))
    }

    /// Puts the result in place. A folder keeps `summary` in its `_itemcf.json`.
    pub fn commit(self, summary: Map<String, Value>) -> Result<()> {
        Ok(self.outlet.commit(summary)?)
    }

    fn write(&mut self, engine: &Engine, model: &Model, lists: Lists) -> Result<Written> {
        let kind = if let Lists::Neighbors(_) = lists {
            ListKind::Neighbors
        } else {
            ListKind::Recommendations
        };
        match self.format {
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let items = other_id(model.ratings().items.ids()).is_none();
                let owners = if kind == ListKind::Neighbors {
                    items
                } else {
                    other_user_id(model.ratings())?.is_none()
                };
                let compression = super::parquet::compression(self.inner_codec);
                self.write_as(
                    &super::parquet::Parquet { kind, are_integers: [owners, items], compression },
                    engine,
                    model,
                    lists,
                )
            }
            Format::Sequencefile if kind == ListKind::Neighbors => Err(Error::Options(
                "the sequencefile format holds users' lists, not neighbours".into(),
            )),
            Format::Sequencefile => self.check_ids(model.ratings()).and_then(|()| {
                self.write_as(&SequenceFile(self.inner_codec), engine, model, lists)
            }),
            format => {
                let text = Text::new(format, kind);
                let written = self.write_as(&text, engine, model, lists)?;
                Ok(Written { has_defused_ids: text.has_defused_ids(), ..written })
            }
        }
    }

    fn write_as<E: Encoder>(
        &mut self,
        encoder: &E,
        engine: &Engine,
        model: &Model,
        lists: Lists,
    ) -> Result<Written> {
        let (count, read) = (self.parts, model.ratings().summary());
        let mut parts = Parts::new(
            encoder,
            self.outlet.parts('r', self.format.part_ending(), self.outer_codec, engine.threads()),
        );
        let append = |pieces| parts.append(pieces);
        match lists {
            Lists::Recommendations(options) => {
                model.recommend_all(
                    engine,
                    options,
                    |lists| parts::encode(encoder, &lists, count, read.users),
                    append,
                )?;
            }
            Lists::Neighbors(which) => {
                model.similar_all(
                    engine,
                    which,
                    |lists| parts::encode(encoder, &lists, count, read.items),
                    append,
                )?;
            }
        }
        parts.finish(count)
    }
}

/// An id that is no plain integer, if there is one.
fn other_id(ids: &itemcf_engine::Texts) -> Option<Vec<u8>> {
    ids.iter().find(|id| plain_integer(id).is_none()).map(Vec::from)
}

fn other_user_id(ratings: &Ratings) -> Result<Option<Vec<u8>>> {
    Ok(ratings
        .users
        .id_blocks()
        .find_map(|ids| ids.map(|ids| other_id(&ids)).transpose())
        .transpose()?)
}
