//! Parquet files. A piece is a range of rows, and only the wanted columns are read.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::file::reader::ChunkReader;

use super::arrow::Converted;
use super::position::{Position, Start};
use super::{Batch, Head, SAMPLE_ROWS, SampleRow, Wanted};
use crate::error::contain_panics;
use crate::text::{Text, read_error};
use crate::{Error, Result, Source};

const BATCH_ROWS: usize = 4096;

pub(super) struct ParquetFile {
    source: Source,
    /// The whole file, if it came as a stream.
    in_memory: Option<Bytes>,
    metadata: ArrowReaderMetadata,
}

fn damaged(source: &Source, error: impl Display) -> Error {
    Error::data(source, format!("the Parquet file is truncated or damaged ({error})"))
        .hint("copy or export the file again")
}

impl ParquetFile {
    pub fn open(source: &Source, mut text: Text) -> Result<(Self, Head)> {
        let mut whole = Vec::new();
        if !text.is_verbatim() {
            text.stream.read_to_end(&mut whole).map_err(|error| read_error(source, &error))?;
        }
        let in_memory = (!text.is_verbatim()).then(|| Bytes::from(whole));
        let options = ArrowReaderOptions::new();
        let metadata = match &in_memory {
            Some(bytes) => contain_panics(|| ArrowReaderMetadata::load(bytes, options)),
            None => source
                .open_file()
                .map(|file| contain_panics(|| ArrowReaderMetadata::load(&file, options)))?,
        };
        let file = Self {
            source: source.clone(),
            in_memory,
            metadata: metadata.map_err(|e| damaged(source, e))?,
        };
        let head = file.head()?;
        Ok((file, head))
    }

    /// Nested columns are never ids or ratings, so the sample leaves them empty and unread.
    fn head(&self) -> Result<Head> {
        let fields = self.metadata.schema().fields();
        let flat = (0..fields.len()).filter(|&column| !fields[column].data_type().is_nested());
        let wanted: Vec<_> = flat.map(|column| Wanted { column, as_numbers: false }).collect();
        let mut sample = Vec::new();
        self.read(&wanted, 0..self.rows().min(SAMPLE_ROWS), |batch| {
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
        Ok(Head {
            names: Some(fields.iter().map(|field| field.name().clone()).collect()),
            width: fields.len(),
            sample,
        })
    }

    /// The rows of each row group.
    fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.metadata.metadata().row_groups().iter().scan(0usize, |next, group| {
            let start = *next;
            *next = start.saturating_add(group.num_rows().try_into().unwrap_or(0));
            Some(start..*next)
        })
    }

    fn rows(&self) -> usize {
        self.groups().last().map_or(0, |group| group.end)
    }

    pub fn pieces(self, wanted: Vec<Wanted>, split_bytes: usize) -> Pieces {
        let length =
            self.source.length().or(self.in_memory.as_ref().map(|bytes| bytes.len() as u64));
        // No more rows than text of that size would hold, however well they compress.
        let pieces = (length.unwrap_or(0) as usize)
            .max(self.rows().saturating_mul(16))
            .div_ceil(split_bytes.max(1));
        Pieces {
            rows_per_piece: self.rows().div_ceil(pieces.max(1)),
            rest: 0..self.rows(),
            shared: Arc::new((self, wanted)),
        }
    }

    fn read<E: From<Error>>(
        &self,
        wanted: &[Wanted],
        rows: Range<usize>,
        mut take: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        let failed = |error: String| damaged(&self.source, error);
        let mut projected: Vec<usize> = wanted.iter().map(|wanted| wanted.column).collect();
        projected.sort_unstable();
        projected.dedup();
        let reader = match &self.in_memory {
            Some(bytes) => self.reader(bytes.clone(), &projected, &rows),
            None => self.reader(self.source.open_file()?, &projected, &rows),
        };
        let (mut reader, mut read) = (reader.map_err(failed)?, 0);
        let mut converted: Vec<_> = wanted.iter().map(|_| Converted::default()).collect();
        let mut next = |converted: &mut [Converted]| -> Result<usize, arrow_schema::ArrowError> {
            let Some(batch) = reader.next().transpose()? else { return Ok(0) };
            for (wanted, converted) in wanted.iter().zip(converted) {
                converted.fill(
                    batch.column(projected.partition_point(|&c| c < wanted.column)),
                    wanted.as_numbers,
                )?;
            }
            Ok(batch.num_rows())
        };
        while let count @ 1.. = contain_panics(|| next(&mut converted)).map_err(failed)? {
            let lines: Vec<u64> = (read as u64..).take(count).collect();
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

    fn reader(
        &self,
        bytes: impl ChunkReader + 'static,
        columns: &[usize],
        rows: &Range<usize>,
    ) -> Result<ParquetRecordBatchReader, String> {
        let overlapping = || {
            self.groups()
                .enumerate()
                .filter(|(_, group)| group.start < rows.end && group.end > rows.start)
        };
        let first_row = overlapping().next().map_or(0, |(_, group)| group.start);
        contain_panics(|| {
            ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, self.metadata.clone())
                .with_projection(ProjectionMask::roots(
                    self.metadata.parquet_schema(),
                    columns.iter().copied(),
                ))
                .with_row_groups(overlapping().map(|(number, _)| number).collect())
                .with_offset(rows.start - first_row)
                .with_limit(rows.len())
                .with_batch_size(BATCH_ROWS)
                .build()
        })
    }
}

type Shared = Arc<(ParquetFile, Vec<Wanted>)>;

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
