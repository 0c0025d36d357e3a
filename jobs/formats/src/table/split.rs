//! The pieces of a table that tasks read apart.

use std::sync::Arc;

use super::{Batch, Body, Position, Table, text_split};
use crate::{Error, Result};

/// A column that a caller wants.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Its place in the table, from 0.
    pub column: usize,
    /// Whether the caller can use [`Batch::numbers`] instead of text.
    pub as_numbers: bool,
}

/// Wanted columns that the file's folders give: each one's place in the batch, and its value.
type Constants = Arc<[(usize, String)]>;

/// The splits of one table, in order.
pub struct Splits {
    pieces: Option<Pieces>,
    constants: Constants,
}

enum Pieces {
    Text(text_split::Pieces),
    #[cfg(feature = "parquet")]
    Columns(super::columnar::Pieces),
}

impl Splits {
    pub(super) fn new(table: Table, wanted: &[Wanted], split_bytes: usize, in_order: bool) -> Self {
        let stored_width = table.head.width - table.constants.len();
        let constant = |(place, wanted): (usize, &Wanted)| {
            Some((place, table.constants[wanted.column.checked_sub(stored_width)?].clone()))
        };
        let constants = wanted.iter().enumerate().filter_map(constant).collect();
        let stored = wanted.iter().copied().filter(|wanted| wanted.column < stored_width);
        let pieces = match table.body {
            Body::Text(text) => {
                let columns = stored.map(|wanted| wanted.column).collect();
                Pieces::Text(text_split::Pieces::new(
                    table.source,
                    text,
                    columns,
                    split_bytes,
                    in_order,
                ))
            }
            #[cfg(feature = "parquet")]
            Body::Columns(columns) => {
                Pieces::Columns(columns.pieces(stored.collect(), split_bytes))
            }
        };
        Self { pieces: Some(pieces), constants }
    }

    /// Their number, if each can be found without reading those before it.
    pub fn count_apart(self) -> Option<usize> {
        let are_in_order = matches!(&self.pieces, Some(Pieces::Text(text)) if text.are_in_order());
        (!are_in_order).then(|| self.count())
    }
}

impl Iterator for Splits {
    type Item = Result<Split>;

    fn next(&mut self) -> Option<Result<Split>> {
        let next = match self.pieces.as_mut()? {
            Pieces::Text(pieces) => {
                pieces.next_piece().map(|next| next.map(|(p, at)| (Piece::Text(p), at)))
            }
            #[cfg(feature = "parquet")]
            Pieces::Columns(pieces) => Ok(pieces.next().map(|(p, at)| (Piece::Columns(p), at))),
        };
        if !matches!(next, Ok(Some(_))) {
            self.pieces = None;
        }
        let split =
            |(piece, position)| Split { piece, position, constants: Arc::clone(&self.constants) };
        next.map(|next| next.map(split)).transpose()
    }
}

/// A piece of a table that one task reads.
pub struct Split {
    piece: Piece,
    position: Position,
    constants: Constants,
}

enum Piece {
    Text(text_split::Piece),
    #[cfg(feature = "parquet")]
    Columns(super::columnar::Piece),
}

impl Split {
    /// Where the split starts, to report its lines by.
    pub fn position(&self) -> Position {
        self.position.clone()
    }

    /// Hands the split's rows to `take`, a batch at a time.
    pub fn read<E: From<Error>>(
        self,
        mut take: impl FnMut(&Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let with_constants = |batch: Batch| {
            let spans: Vec<_> = self
                .constants
                .iter()
                .map(|(_, value)| vec![[0, value.len() as u32]; batch.len()])
                .collect();
            let mut batch = batch;
            for ((place, value), spans) in self.constants.iter().zip(&spans) {
                batch
                    .columns
                    .insert(*place, (super::Cells { bytes: value.as_bytes(), spans }, None));
            }
            take(&batch)
        };
        match self.piece {
            Piece::Text(piece) => piece.read(&self.position, with_constants),
            #[cfg(feature = "parquet")]
            Piece::Columns(piece) => piece.read(with_constants),
        }
    }
}
