//! Where a result goes: a folder of parts, one file, or standard output.

use std::io::{self, Write};
use std::path::Path;

use itemcf_formats::commit::{Destination, Shape};
use itemcf_formats::{Error as FileError, Listing};
use serde::Serialize;
use serde_json::{Map, Value};

use super::text::{self, Encoded};
use super::{Format, ListKind};
use crate::{Engine, Error, ListOptions, Model, RankedLists, Result};

/// How a result is written.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct OutputOptions {
    /// By default the path's ending says, and otherwise it is [`Format::Mahout`].
    pub format: Option<Format>,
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
    /// `None` for standard output.
    destination: Option<Destination>,
}

impl Output {
    /// Checks, before any work, that `path` may be written, and locks it. `-` is standard output.
    pub fn claim(path: &Path, options: &OutputOptions, inputs: &Listing) -> Result<Self> {
        let by_ending = Format::of_path(path)?;
        let format = options.format.or(by_ending).unwrap_or(Format::Mahout);
        let shape = if by_ending.is_some() { Shape::File } else { Shape::Folder };
        let claim = || Destination::claim(path, shape, options.overwrite, inputs.real_paths());
        Ok(Self { format, destination: (path != Path::new("-")).then(claim).transpose()? })
    }

    /// The summary of the run whose folder this will replace.
    pub fn previous(&self) -> Option<&Value> {
        self.destination.as_ref()?.previous()
    }

    /// Writes a list for every user.
    pub fn write_recommendations(
        &mut self,
        engine: &Engine,
        model: &Model,
        options: &ListOptions,
    ) -> Result<Written> {
        self.write(ListKind::Recommendations, |encode, deliver| {
            model.recommend_all(engine, options, encode, deliver)
        })
    }

    /// Writes each item's best `top` neighbours.
    pub fn write_neighbors(
        &mut self,
        engine: &Engine,
        model: &Model,
        top: usize,
    ) -> Result<Written> {
        self.write(ListKind::Neighbors, |encode, deliver| {
            model.similar_all(engine, top, encode, deliver)
        })
    }

    /// Puts the result in place. A folder keeps `summary` in its `_itemcf.json`.
    pub fn commit(self, summary: Map<String, Value>) -> Result<()> {
        self.destination.map_or(Ok(()), |destination| Ok(destination.commit(summary)?))
    }

    fn write(
        &mut self,
        kind: ListKind,
        produce: impl FnOnce(
            &(dyn Fn(RankedLists) -> (Encoded, Written) + Sync),
            &mut (dyn FnMut((Encoded, Written)) -> Result<()> + Send),
        ) -> Result<()>,
    ) -> Result<Written> {
        let format = self.format;
        let part = format!("part-r-00000{}", format.part_ending());
        let mut file =
            self.destination.as_mut().map(|destination| destination.create(&part)).transpose()?;
        let failed = |error: io::Error| -> Error {
            let on_stdout = || FileError::io("standard output", "write the result", &error);
            self.destination
                .as_ref()
                .map_or_else(on_stdout, |destination| destination.write_error(&error))
                .into()
        };
        let mut put = |bytes: &[u8]| match &mut file {
            Some(file) => file.write_all(bytes).map_err(failed),
            None => io::stdout().write_all(bytes).map_err(failed),
        };
        put(text::header(format, kind).as_bytes())?;
        let mut written = Written::default();
        let encode = |lists: RankedLists| {
            let counted = Written {
                lists: lists.iter().filter(|(_, l)| l.len() > 0).count() as u64,
                entries: lists.entry_count() as u64,
                has_defused_ids: false,
            };
            (text::encode(&lists, format, kind), counted)
        };
        produce(&encode, &mut |(encoded, counted)| {
            written.lists += counted.lists;
            written.entries += counted.entries;
            written.has_defused_ids |= encoded.has_defused_ids;
            put(&encoded.bytes)
        })?;
        file.map_or_else(|| io::stdout().flush(), |file| file.finish()).map_err(failed)?;
        Ok(written)
    }
}
