//! Sharing lists out among a result's files, each a range of the owners' order.

use itemcf_formats::commit::{OutFile, PartFiles};

use super::Written;
use super::format::Encoder;
use crate::{RankedLists, Result};

/// Some lists, encoded for each part that they fall in.
pub(super) struct Pieces<P> {
    by_part: Vec<(usize, P)>,
    written: Written,
}

/// Encodes lists for `parts` files, which share `owners` owners evenly.
pub(super) fn encode<E: Encoder>(
    encoder: &E,
    lists: &RankedLists,
    parts: usize,
    owners: u64,
) -> Pieces<E::Piece> {
    let mut by_part: Vec<(usize, E::Piece)> = Vec::new();
    for (place, (owner, list)) in
        lists.places().zip(lists.iter()).filter(|(_, (_, list))| list.len() > 0)
    {
        let part = (u64::from(place) * parts as u64 / owners) as usize;
        if by_part.last().is_none_or(|&(last, _)| last != part) {
            by_part.push((part, E::Piece::default()));
        }
        by_part
            .last_mut()
            .into_iter()
            .zip([list])
            .for_each(|((_, piece), list)| encoder.encode(owner, list, piece));
    }
    let (filled, entries) = (lists.filled_count() as u64, lists.entry_count() as u64);
    Pieces { by_part, written: Written { lists: filled, entries, ..Written::default() } }
}

/// Writes the parts one after another.
pub(super) struct Parts<'p, E: Encoder> {
    encoder: &'p E,
    files: PartFiles<'p>,
    open: Option<E::File<OutFile>>,
    written: Written,
}

impl<'p, E: Encoder> Parts<'p, E> {
    pub fn new(encoder: &'p E, files: PartFiles<'p>) -> Self {
        Self { encoder, files, open: None, written: Written::default() }
    }

    pub fn append(&mut self, pieces: Pieces<E::Piece>) -> Result<()> {
        self.written.lists += pieces.written.lists;
        self.written.entries += pieces.written.entries;
        for (part, piece) in pieces.by_part {
            self.start_up_to(part + 1)?;
            let appended =
                self.open.as_mut().map_or(Ok(()), |file| self.encoder.append(file, piece));
            appended.map_err(|error| self.files.outlet.write_error(&error))?;
        }
        Ok(())
    }

    /// Ends the last part. Parts that got no list are written too, empty.
    pub fn finish(mut self, parts: usize) -> Result<Written> {
        self.start_up_to(parts)?;
        self.close().map(|()| self.written)
    }

    fn start_up_to(&mut self, parts: usize) -> Result<()> {
        while self.files.started < parts {
            self.close()?;
            let file = self.files.start_next()?;
            self.open = Some(
                self.encoder.start(file).map_err(|error| self.files.outlet.write_error(&error))?,
            );
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let (Some(file), outlet) = (self.open.take(), &self.files.outlet) else { return Ok(()) };
        Ok(outlet.close(self.encoder.finish(file).map_err(|error| outlet.write_error(&error))?)?)
    }
}
