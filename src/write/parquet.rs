//! Parquet: a row for each entry.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::Codec;
use super::columns::{Columns, Rows};
use super::format::Encoder;
use crate::Listed;

/// Rows go to the writer this many at a time, so that pages do not depend on the tasks.
const BATCH_ROWS: usize = 1 << 14;

pub(super) struct Parquet {
    pub columns: Columns,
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

/// A file, and rows that wait to make up a batch.
pub(super) struct File<W: Write + Send> {
    writer: ArrowWriter<W>,
    pending: RecordBatch,
}

impl Parquet {
    fn batch(&self, rows: Rows) -> io::Result<RecordBatch> {
        self.columns.batch(rows).map_err(io::Error::other)
    }
}

impl Encoder for Parquet {
    type Piece = Rows;
    type File<W: Write + Send> = File<W>;

    fn encode<'a>(
        &self,
        owner: &[u8],
        list: impl ExactSizeIterator<Item = Listed<'a>>,
        rows: &mut Rows,
    ) {
        rows.push_list(owner, list);
    }

    fn start<W: Write + Send>(&self, out: W) -> io::Result<File<W>> {
        let properties = WriterProperties::builder().set_compression(self.compression).build();
        let pending = self.batch(Rows::default())?;
        let writer =
            ArrowWriter::try_new(out, pending.schema(), Some(properties)).map_err(as_io)?;
        Ok(File { writer, pending })
    }

    fn append<W: Write + Send>(
        &self,
        File { writer, pending }: &mut File<W>,
        rows: Rows,
    ) -> io::Result<()> {
        let joined = arrow_select::concat::concat_batches(
            &pending.schema(),
            [&*pending, &self.batch(rows)?],
        );
        *pending = joined.map_err(io::Error::other)?;
        while let Some(rest) = pending.num_rows().checked_sub(BATCH_ROWS) {
            writer.write(&pending.slice(0, BATCH_ROWS)).map_err(as_io)?;
            *pending = pending.slice(BATCH_ROWS, rest);
        }
        Ok(())
    }

    fn finish<W: Write + Send>(&self, File { mut writer, pending }: File<W>) -> io::Result<W> {
        writer.write(&pending).and_then(|()| writer.into_inner()).map_err(as_io)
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
