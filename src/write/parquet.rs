//! Parquet: a row for each entry.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Int32Array, Int64Array, RecordBatch, StringArray};
use itemcf_engine::Texts;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::Codec;
use super::format::{Encoder, ListKind, plain_integer};

/// Rows go to the writer this many at a time, so that pages do not depend on the tasks.
const BATCH_ROWS: usize = 1 << 14;

pub(super) struct Parquet {
    pub kind: ListKind,
    /// Whether all the owners' ids, and all the entries', are plain integers.
    pub are_integers: [bool; 2],
    pub compression: Compression,
}

/// The compression inside the file that stands for a codec.
pub(super) fn compression(codec: Option<Codec>) -> Compression {
    match codec {
        Some(Codec::Gzip) => Compression::GZIP(Default::default()),
        Some(Codec::Zstd) => Compression::ZSTD(Default::default()),
        Some(Codec::Lz4) => Compression::LZ4_RAW,
        _ => Compression::SNAPPY,
    }
}

#[derive(Default)]
pub(super) struct Rows {
    ids: [Texts; 2],
    scores: Vec<f32>,
    ranks: Vec<i32>,
}

impl Rows {
    fn push(&mut self, ids: [&[u8]; 2], score: f32, rank: i32) {
        self.ids.iter_mut().zip(ids).for_each(|(column, id)| column.push(id));
        self.scores.push(score);
        self.ranks.push(rank);
    }
}

impl Parquet {
    fn batch(&self, rows: Rows) -> io::Result<RecordBatch> {
        let ids = |side: usize| -> ArrayRef {
            let ids = rows.ids[side].iter();
            match self.are_integers[side] {
                true => Arc::new(Int64Array::from_iter_values(
                    ids.map(|id| plain_integer(id).unwrap_or_default()),
                )),
                false => Arc::new(StringArray::from_iter_values(ids.map(String::from_utf8_lossy))),
            }
        };
        let columns: [ArrayRef; 4] = [
            ids(0),
            ids(1),
            Arc::new(Float32Array::from(rows.scores)),
            Arc::new(Int32Array::from(rows.ranks)),
        ];
        let names = self.kind.id_columns().into_iter().chain(["score", "rank"]);
        RecordBatch::try_from_iter(names.zip(columns)).map_err(io::Error::other)
    }
}

impl Encoder for Parquet {
    type Piece = Rows;
    type File<W: Write + Send> = (ArrowWriter<W>, Rows);

    fn encode<'a>(
        &self,
        owner: &[u8],
        list: impl ExactSizeIterator<Item = (&'a [u8], f32)>,
        rows: &mut Rows,
    ) {
        list.zip(1..).for_each(|((item, score), rank)| rows.push([owner, item], score, rank));
    }

    fn start<W: Write + Send>(&self, out: W) -> io::Result<Self::File<W>> {
        let properties = WriterProperties::builder().set_compression(self.compression).build();
        let writer =
            ArrowWriter::try_new(out, self.batch(Rows::default())?.schema(), Some(properties));
        Ok((writer.map_err(as_io)?, Rows::default()))
    }

    fn append<W: Write + Send>(
        &self,
        (writer, pending): &mut Self::File<W>,
        rows: Rows,
    ) -> io::Result<()> {
        for row in 0..rows.scores.len() {
            pending.push(
                rows.ids.each_ref().map(|ids| ids.get(row)),
                rows.scores[row],
                rows.ranks[row],
            );
            if pending.scores.len() == BATCH_ROWS {
                writer.write(&self.batch(std::mem::take(pending))?).map_err(as_io)?;
            }
        }
        Ok(())
    }

    fn finish<W: Write + Send>(&self, (mut writer, pending): Self::File<W>) -> io::Result<W> {
        writer.write(&self.batch(pending)?).and_then(|()| writer.into_inner()).map_err(as_io)
    }
}

/// Keeps the kind of a failed write, such as a closed pipe.
fn as_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => {
            inner.downcast().map_or_else(io::Error::other, |error| *error)
        }
        other => io::Error::other(other),
    }
}
