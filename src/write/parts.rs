//! Sharing lists out among a result's files, each a range of the owners' order.

use std::io::{self, Write};

use itemcf_formats::commit::{Destination, StagedFile};
use itemcf_formats::{Compressor, Error as FileError};

use super::format::Encoder;
use super::{Codec, Written};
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

enum Target {
    Staged(StagedFile),
    StandardOutput,
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Staged(file) => file.write(bytes),
            Self::StandardOutput => io::stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes the parts one after another.
pub(super) struct Parts<'p, E: Encoder> {
    encoder: &'p E,
    /// `None` for standard output.
    destination: Option<&'p mut Destination>,
    codec: Option<Codec>,
    ending: String,
    started: usize,
    open: Option<E::File<Compressor<Target>>>,
    written: Written,
}

impl<'p, E: Encoder> Parts<'p, E> {
    pub fn new(
        encoder: &'p E,
        destination: Option<&'p mut Destination>,
        codec: Option<Codec>,
        ending: String,
    ) -> Self {
        Self {
            encoder,
            destination,
            codec,
            ending,
            started: 0,
            open: None,
            written: Written::default(),
        }
    }

    pub fn append(&mut self, pieces: Pieces<E::Piece>) -> Result<()> {
        self.written.lists += pieces.written.lists;
        self.written.entries += pieces.written.entries;
        for (part, piece) in pieces.by_part {
            self.start_up_to(part + 1)?;
            let appended =
                self.open.as_mut().map_or(Ok(()), |file| self.encoder.append(file, piece));
            appended.map_err(|error| self.failed(&error))?;
        }
        Ok(())
    }

    /// Ends the last part. Parts that got no list are written too, empty.
    pub fn finish(mut self, parts: usize) -> Result<Written> {
        self.start_up_to(parts)?;
        self.close().map_err(|error| self.failed(&error))?;
        Ok(self.written)
    }

    fn start_up_to(&mut self, parts: usize) -> Result<()> {
        while self.started < parts {
            self.close().map_err(|error| self.failed(&error))?;
            let target = match &mut self.destination {
                Some(folder) => Target::Staged(
                    folder.create(&format!("part-r-{:05}{}", self.started, self.ending))?,
                ),
                None => Target::StandardOutput,
            };
            self.open = Some(
                self.encoder
                    .start(Compressor::new(target, self.codec))
                    .map_err(|e| self.failed(&e))?,
            );
            self.started += 1;
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        match self.open.take().map(|file| self.encoder.finish(file)?.finish()).transpose()? {
            Some(Target::Staged(file)) => file.finish(),
            Some(Target::StandardOutput) => io::stdout().flush(),
            None => Ok(()),
        }
    }

    fn failed(&self, error: &io::Error) -> FileError {
        let on_stdout = || FileError::io("standard output", "write the result", error);
        self.destination
            .as_ref()
            .map_or_else(on_stdout, |destination| destination.write_error(error))
    }
}
