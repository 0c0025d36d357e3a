//! What a job reads.

use std::sync::Arc;

use itemcf_formats::table::{Batch, Position, Split, Splits, Table, TableOptions, Wanted};
use itemcf_formats::{Error as FileError, Listing, Share, Source, quoted};

use crate::{Error, Result};

/// Where a job's records come from.
pub enum Input<'i> {
    /// The lines of these files, or the values of a SequenceFile.
    Lines(&'i Listing),
    /// The same, but a SequenceFile's records are `key<TAB>value`.
    Records(&'i Listing),
    /// The cells of one column of these tables, by its name or its number from 1.
    Column(&'i Listing, &'i str, TableOptions<'i>),
}

/// A line without its ending, or a cell.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// Its bytes.
    pub text: &'a [u8],
    /// The file that it is from.
    pub source: &'a Source,
}

/// A piece of one file.
pub(crate) struct InputSplit {
    split: Split,
    source: Arc<Source>,
    is_table: bool,
}

impl Input<'_> {
    pub(crate) fn listing(&self) -> &Listing {
        let (Self::Lines(listing) | Self::Records(listing) | Self::Column(listing, ..)) = self;
        listing
    }

    /// Every file's splits, with an error in the place of one that cannot be opened.
    pub(crate) fn splits(
        &self,
        split_bytes: usize,
        in_order: bool,
    ) -> impl Iterator<Item = Result<InputSplit, FileError>> {
        self.listing().open_each(move |source| self.open_splits(source, split_bytes, in_order))
    }

    /// Every file, to be dealt out to tasks on other machines.
    pub(crate) fn shares(&self, split_bytes: usize) -> Result<Vec<Share>, FileError> {
        let share = |source| {
            let splits = self.cut(source, split_bytes, false)?;
            Share::new(source, None, splits.and_then(Splits::count_apart))
        };
        self.listing().sources().iter().map(share).collect()
    }

    pub(crate) fn open_splits(
        &self,
        source: &Source,
        split_bytes: usize,
        in_order: bool,
    ) -> Result<Option<impl Iterator<Item = Result<InputSplit, FileError>> + use<>>, FileError>
    {
        let (shared, is_table) = (Arc::new(source.clone()), matches!(self, Self::Column(..)));
        let own = move |split: Result<_, _>| {
            Ok(InputSplit { split: split?, source: Arc::clone(&shared), is_table })
        };
        Ok(self.cut(source, split_bytes, in_order)?.map(|splits| splits.map(own)))
    }

    fn cut(
        &self,
        source: &Source,
        split_bytes: usize,
        in_order: bool,
    ) -> Result<Option<Splits>, FileError> {
        let cut = |(table, column): (Table, _)| {
            table.splits(&[Wanted { column, as_numbers: false }], split_bytes, in_order)
        };
        Ok(self.open(source)?.map(cut))
    }

    fn open(&self, source: &Source) -> Result<Option<(Table, usize)>, FileError> {
        let (column, options) = match self {
            Self::Lines(_) => return Ok(Some((Table::of_values(source)?, 0))),
            Self::Records(_) => return Ok(Some((Table::of_lines(source)?, 0))),
            Self::Column(_, column, options) => (column, options),
        };
        let Some(table) = Table::open(source, options)? else { return Ok(None) };
        let (names, width) = (table.head().names.as_deref(), table.head().width);
        let column = itemcf_formats::table::find_column(source, names, width, column, "--column")?;
        Ok(Some((table, column)))
    }
}

impl InputSplit {
    /// Hands over the records, a batch at a time.
    pub fn read(
        self,
        mut take: impl for<'a> FnMut(&Batch<'a>, &'a Source) -> Result<()>,
    ) -> Result<()> {
        let position = self.split.position();
        let read = self.split.read(|batch| {
            if self.is_table {
                check_cells(batch, &position)?;
            }
            take(batch, &self.source).map_err(Failure)
        });
        read.map_err(|Failure(error)| error)
    }
}

struct Failure(Error);

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self(Error::job(error))
    }
}

fn check_cells(batch: &Batch, position: &Position) -> Result<(), FileError> {
    if let Some(fault) = batch.faults().first() {
        return Err(position.error(fault.line, &fault.message));
    }
    if let Some(&row) = batch.commented().first() {
        return Err(position.comment_or_row(batch.line(row)));
    }
    let cells = batch.column(0);
    match cells.iter().position(|cell| !cell.is_ascii() && str::from_utf8(cell).is_err()) {
        Some(row) => {
            let error =
                position.error(batch.line(row), format!("{} is not UTF-8", quoted(cells.get(row))));
            Err(error.hint("name the file's encoding, as in --encoding latin1"))
        }
        None => Ok(()),
    }
}
