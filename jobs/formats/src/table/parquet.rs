//! Parquet files. Only the wanted columns and row groups are read.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;

use arrow_schema::Fields;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::file::reader::ChunkReader;

use super::columnar::{BATCH_ROWS, Batches, Columnar};
use super::remote_chunks::{Outage, RemoteChunks};
use crate::error::contain_panics;
use crate::text::{Text, read_error};
use crate::{Error, Result, Source};

pub(super) struct ParquetFile {
    /// The whole file, if it came as a stream.
    in_memory: Option<Bytes>,
    metadata: ArrowReaderMetadata,
    outage: Outage,
}

fn unreadable(source: &Source, outage: &Outage, error: impl Display) -> Error {
    if let Some(outage) = outage.get() {
        return Error::io(source, "read it", outage);
    }
    Error::data(source, format!("the Parquet file is truncated or damaged ({error})"))
        .hint("copy or export the file again")
}

/// The local file, or else what stands for the remote one.
fn on_disk(source: &Source, outage: &Outage) -> Result<Result<std::fs::File, RemoteChunks>> {
    let length = source.length().unwrap_or(0);
    Ok(source
        .open_file()?
        .into_local()
        .map_err(|file| RemoteChunks::new(file, length, outage.clone())))
}

impl ParquetFile {
    pub fn open(source: &Source, mut text: Text) -> Result<Self> {
        let mut whole = Vec::new();
        if !text.is_verbatim() {
            text.stream.read_to_end(&mut whole).map_err(|error| read_error(source, &error))?;
        }
        let in_memory = (!text.is_verbatim()).then(|| Bytes::from(whole));
        let (options, outage) = (ArrowReaderOptions::new(), Outage::default());
        let metadata = match &in_memory {
            Some(bytes) => contain_panics(|| ArrowReaderMetadata::load(bytes, options)),
            None => match on_disk(source, &outage)? {
                Ok(file) => contain_panics(|| ArrowReaderMetadata::load(&file, options)),
                Err(remote) => contain_panics(|| ArrowReaderMetadata::load(&remote, options)),
            },
        };
        let metadata = metadata.map_err(|error| unreadable(source, &outage, error))?;
        Ok(Self { in_memory, metadata, outage })
    }

    /// The rows of each row group.
    fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.metadata.metadata().row_groups().iter().scan(0usize, |next, group| {
            let start = *next;
            *next = start.saturating_add(group.num_rows().try_into().unwrap_or(0));
            Some(start..*next)
        })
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

impl Columnar for ParquetFile {
    fn fields(&self) -> &Fields {
        self.metadata.schema().fields()
    }

    fn rows(&self) -> usize {
        self.groups().last().map_or(0, |group| group.end)
    }

    fn bytes_in_memory(&self) -> usize {
        self.in_memory.as_ref().map_or(0, Bytes::len)
    }

    fn batches(
        &self,
        source: &Source,
        columns: &[usize],
        rows: Range<usize>,
    ) -> Result<Batches<'_>> {
        let reader = match &self.in_memory {
            Some(bytes) => self.reader(bytes.clone(), columns, &rows),
            None => match on_disk(source, &self.outage)? {
                Ok(file) => self.reader(file, columns, &rows),
                Err(remote) => self.reader(remote, columns, &rows),
            },
        };
        Ok(Box::new(reader.map_err(|error| unreadable(source, &self.outage, error))?))
    }

    fn unreadable(&self, source: &Source, problem: String) -> Error {
        unreadable(source, &self.outage, problem)
    }
}
