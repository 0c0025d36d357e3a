//! An Arrow table in memory, such as a data frame. Its batches are sliced, never copied.

use std::fmt;
use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::{Fields, Schema};

use super::columnar::{BATCH_ROWS, Batches, Columnar, ROW_BYTES};
use crate::{Error, Result, Source};

pub(crate) struct Frame {
    fields: Fields,
    /// Each batch, and the rows of the table that it holds.
    batches: Vec<(Range<usize>, RecordBatch)>,
}

impl Frame {
    pub fn new(schema: &Schema, batches: Vec<RecordBatch>) -> Self {
        let mut next = 0;
        let placed = |batch: RecordBatch| {
            next += batch.num_rows();
            (next - batch.num_rows()..next, batch)
        };
        Self { fields: schema.fields().clone(), batches: batches.into_iter().map(placed).collect() }
    }

    pub fn fits_schema(&self) -> bool {
        self.batches.iter().all(|(_, batch)| {
            let kinds = batch.columns().iter().map(|column| column.data_type());
            kinds.eq(self.fields.iter().map(|field| field.data_type()))
        })
    }

    pub fn length(&self) -> u64 {
        self.rows() as u64 * ROW_BYTES as u64
    }
}

impl Columnar for Frame {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn rows(&self) -> usize {
        self.batches.last().map_or(0, |(rows, _)| rows.end)
    }

    fn batches(&self, _: &Source, columns: &[usize], rows: Range<usize>) -> Result<Batches<'_>> {
        let (columns, mut next) = (columns.to_vec(), rows.start);
        Ok(Box::new(std::iter::from_fn(move || {
            let place = self.batches.partition_point(|(held, _)| held.end <= next);
            let (held, batch) = self.batches.get(place).filter(|_| next < rows.end)?;
            let (offset, count) =
                (next - held.start, BATCH_ROWS.min(held.end.min(rows.end) - next));
            next += count;
            Some(batch.project(&columns).map(|batch| batch.slice(offset, count)))
        })))
    }

    fn unreadable(&self, source: &Source, problem: String) -> Error {
        Error::data(source, format!("a column cannot be read ({problem})"))
            .hint("keep only the columns of users, items, ratings and times")
    }
}

/// Without the values, which are many and may be private.
impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Frame").field("fields", &self.fields).field("rows", &self.rows()).finish()
    }
}
