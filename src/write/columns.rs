//! Lists as Arrow columns, a row for each entry: what Parquet stores, and what Python is given.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float32Array, Int32Array, Int64Array, ListArray, RecordBatch, StringArray,
    StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, Field};
use itemcf_engine::Texts;

use super::Supply;
use super::format::{Shape, plain_integer};
use crate::{Listed, Source};

/// Entries on their way into a batch.
#[derive(Default)]
pub(super) struct Rows {
    ids: [Texts; 2],
    scores: Vec<f32>,
    ranks: Vec<i32>,
    sources: Vec<Source>,
    /// The number of each row's reasons, and all of them end to end.
    reason_counts: Vec<usize>,
    reasons: Texts,
    shares: Vec<f32>,
}

impl Rows {
    pub fn push_list<'a>(&mut self, owner: &[u8], list: impl Iterator<Item = Listed<'a>>) {
        for (entry, rank) in list.zip(1..) {
            self.ids[0].push(owner);
            self.ids[1].push(entry.item);
            self.scores.push(entry.score);
            self.ranks.push(rank);
            self.sources.push(Source::of(&entry));
            let before = self.shares.len();
            for (item, share) in entry.because() {
                self.reasons.push(item);
                self.shares.push(share);
            }
            self.reason_counts.push(self.shares.len() - before);
        }
    }
}

/// The columns of a result, and their types.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub shape: Shape,
    /// Whether all the owners' ids, and all the entries', are plain integers.
    pub are_integers: [bool; 2],
}

impl Columns {
    pub fn of(supply: &(impl Supply + ?Sized)) -> crate::Result<Self> {
        Ok(Self {
            shape: supply.lists().shape(),
            are_integers: supply.other_ids()?.map(|id| id.is_none()),
        })
    }

    pub fn batch(&self, rows: Rows) -> Result<RecordBatch, ArrowError> {
        let [owner, entry] = self.shape.kind.id_columns();
        let mut columns: Vec<(&str, ArrayRef)> = vec![
            (owner, ids(&rows.ids[0], self.are_integers[0])),
            (entry, ids(&rows.ids[1], self.are_integers[1])),
            ("score", Arc::new(Float32Array::from(rows.scores))),
            ("rank", Arc::new(Int32Array::from(rows.ranks))),
        ];
        if self.shape.has_source {
            let names = rows.sources.into_iter().map(Source::name);
            columns.push(("source", Arc::new(StringArray::from_iter_values(names))));
        }
        if self.shape.has_because {
            let shares: ArrayRef = Arc::new(Float32Array::from(rows.shares));
            let reasons = [("item", ids(&rows.reasons, self.are_integers[1])), ("share", shares)];
            let reasons: ArrayRef = Arc::new(StructArray::try_from(reasons.to_vec())?);
            let field = Field::new("element", reasons.data_type().clone(), false).into();
            let offsets = OffsetBuffer::from_lengths(rows.reason_counts);
            columns.push(("because", Arc::new(ListArray::try_new(field, offsets, reasons, None)?)));
        }
        RecordBatch::try_from_iter(columns)
    }
}

fn ids(ids: &Texts, are_integers: bool) -> ArrayRef {
    if are_integers {
        Arc::new(Int64Array::from_iter_values(
            ids.iter().map(|id| plain_integer(id).unwrap_or_default()),
        ))
    } else {
        Arc::new(StringArray::from_iter_values(ids.iter().map(String::from_utf8_lossy)))
    }
}
