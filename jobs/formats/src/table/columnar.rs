//! Tables of Arrow's typed columns, in a Parquet file or in memory. A piece is a range of rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Fields};

use super::arrow::Converted;
use super::position::{Position, Start};
use super::{Batch, Head, SAMPLE_ROWS, SampleRow, Wanted};
use crate::error::contain_panics;
use crate::{Error, Result, Source};

/// The most rows in a batch, so that its cells stay in the cache.
pub(super) const BATCH_ROWS: usize = 4096;
/// About what a row takes as text, by which splits are sized.
pub(super) const ROW_BYTES: usize = 16;

pub(super) type Batches<'b> = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + 'b>;
pub(super) type Store = Arc<dyn Columnar>;

/// Where the columns are kept.
pub(super) trait Columnar: Send + Sync {
    fn fields(&self) -> &Fields;

    fn rows(&self) -> usize;

    /// The size of a stream that had to be read whole.
    fn bytes_in_memory(&self) -> usize {
        0
    }

    /// These rows of these columns, which are in order, as batches that are not empty.
    fn batches(
        &self,
        source: &Source,
        columns: &[usize],
        rows: Range<usize>,
    ) -> Result<Batches<'_>>;

    /// The error for a batch that cannot be decoded.
    fn unreadable(&self, source: &Source, problem: String) -> Error;
}

pub(super) struct Columns {
    pub source: Source,
    pub store: Store,
}

impl Columns {
    /// Nested columns are never ids or ratings, so the sample leaves them empty and unread.
    pub fn head(&self) -> Result<Head> {
        let fields = self.store.fields();
        let flat = (0..fields.len()).filter(|&column| !fields[column].data_type().is_nested());
        let wanted: Vec<_> = flat.map(|column| Wanted { column, as_numbers: false }).collect();
        let mut sample = Vec::new();
        self.read(&wanted, 0..self.store.rows().min(SAMPLE_ROWS), |batch| {
            for row in 0..batch.len() {
                let mut cells = vec![String::new(); fields.len()];
                for (place, wanted) in wanted.iter().enumerate() {
                    cells[wanted.column] =
                        String::from_utf8_lossy(batch.column(place).get(row)).into();
                }
                sample.push(SampleRow { line: 1 + batch.line(row), fields: cells });
            }
            Ok::<_, Error>(())
        })?;
        let names: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
        let has_header = names.iter().any(|name| !name.is_empty());
        Ok(Head { names: has_header.then_some(names), width: fields.len(), sample })
    }

    pub fn pieces(self, wanted: Vec<Wanted>, split_bytes: usize) -> Pieces {
        let length = self.source.length().map_or(self.store.bytes_in_memory(), |n| n as usize);
        let rows = self.store.rows();
        // No more rows than text of that size would hold, however well they compress.
        let pieces = length.max(rows.saturating_mul(ROW_BYTES)).div_ceil(split_bytes.max(1));
        Pieces {
            rows_per_piece: rows.div_ceil(pieces.max(1)),
            rest: 0..rows,
            shared: Arc::new((self, wanted)),
        }
    }

    fn read<E: From<Error>>(
        &self,
        wanted: &[Wanted],
        rows: Range<usize>,
        mut take: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let failed = |problem| self.store.unreadable(&self.source, problem);
        let mut projected: Vec<usize> = wanted.iter().map(|wanted| wanted.column).collect();
        projected.sort_unstable();
        projected.dedup();
        let mut batches = self.store.batches(&self.source, &projected, rows.clone())?;
        let mut converted: Vec<_> = wanted.iter().map(|_| Converted::default()).collect();
        let mut next = |converted: &mut [Converted]| -> Result<usize, ArrowError> {
            let Some(batch) = batches.next().transpose()? else { return Ok(0) };
            for (wanted, converted) in wanted.iter().zip(converted) {
                converted.fill(
                    batch.column(projected.partition_point(|&c| c < wanted.column)),
                    wanted.as_numbers,
                )?;
            }
            Ok(batch.num_rows())
        };
        let mut read = 0;
        while let count @ 1.. = contain_panics(|| next(&mut converted)).map_err(failed)? {
            let lines: Vec<u64> = (read as u64..(read + count) as u64).collect();
            let columns = converted.iter().map(Converted::column).collect();
            take(Batch {
                columns,
                lines: &lines,
                commented: &[],
                faults: &[],
                expected_rows: rows.len(),
            })?;
            read += count;
        }
        if read == rows.len() {
            Ok(())
        } else {
            Err(failed("it has fewer rows than it says".into()).into())
        }
    }
}

type Shared = Arc<(Columns, Vec<Wanted>)>;

pub(super) struct Pieces {
    shared: Shared,
    rows_per_piece: usize,
    rest: Range<usize>,
}

impl Iterator for Pieces {
    type Item = (Piece, Position);

    fn next(&mut self) -> Option<Self::Item> {
        let rows =
            self.rest.start..self.rest.end.min(self.rest.start.saturating_add(self.rows_per_piece));
        self.rest.start = rows.end;
        let position = Position {
            source: self.shared.0.source.clone(),
            start: Start::Row(1 + rows.start as u64),
        };
        (!rows.is_empty()).then(|| (Piece { shared: Arc::clone(&self.shared), rows }, position))
    }
}

pub(super) struct Piece {
    shared: Shared,
    rows: Range<usize>,
}

impl Piece {
    pub fn read<E: From<Error>>(self, take: impl FnMut(Batch) -> Result<(), E>) -> Result<(), E> {
        self.shared.0.read(&self.shared.1, self.rows, take)
    }
}
