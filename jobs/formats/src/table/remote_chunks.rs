//! Parquet asks for each page and its header apart. This serves them from a few large reads.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};

use crate::store::File;
use crate::text::fill;

const BLOCK: u64 = 2 << 20;
/// One for each column that is read at once.
const BLOCKS_KEPT: usize = 6;

/// The first failure to fetch, which Parquet's own errors would not tell from damage.
pub(super) type Outage = Arc<OnceLock<io::Error>>;

#[derive(Clone)]
pub(super) struct RemoteChunks {
    blocks: Arc<Mutex<Blocks>>,
    outage: Outage,
    length: u64,
    at: u64,
}

struct Blocks {
    file: File,
    /// By their starts, the last used first.
    kept: VecDeque<(u64, Bytes)>,
}

impl RemoteChunks {
    pub fn new(file: File, length: u64, outage: Outage) -> Self {
        let blocks = Arc::new(Mutex::new(Blocks { file, kept: VecDeque::new() }));
        Self { blocks, outage, length, at: 0 }
    }
}

impl Blocks {
    /// Some bytes from `at` on, or none at the file's end.
    fn bytes_at(&mut self, at: u64) -> io::Result<Bytes> {
        let holds =
            |(start, bytes): &(u64, Bytes)| (*start..start + bytes.len() as u64).contains(&at);
        let known = self.kept.iter().position(holds).and_then(|place| self.kept.remove(place));
        let (start, bytes) = match known {
            Some(block) => block,
            None => {
                let mut bytes = Vec::with_capacity(BLOCK as usize);
                self.file.seek(SeekFrom::Start(at))?;
                self.file.expect_to_reach(at.saturating_add(BLOCK));
                fill(&mut self.file, &mut bytes, BLOCK as usize)?;
                (at, bytes.into())
            }
        };
        self.kept.truncate(BLOCKS_KEPT - 1);
        self.kept.push_front((start, bytes.clone()));
        Ok(bytes.slice((at - start) as usize..))
    }
}

impl Read for RemoteChunks {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.blocks.lock().unwrap_or_else(PoisonError::into_inner).bytes_at(self.at);
        let bytes = bytes.map_err(|error| self.outage.get_or_init(|| error).kind())?;
        let length = (&bytes[..]).read(out)?;
        self.at += length as u64;
        Ok(length)
    }
}

impl Length for RemoteChunks {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for RemoteChunks {
    type T = Self;

    fn get_read(&self, at: u64) -> Result<Self> {
        Ok(Self { at, ..self.clone() })
    }

    fn get_bytes(&self, at: u64, length: usize) -> Result<Bytes> {
        let mut bytes = Vec::new();
        if fill(&mut self.get_read(at)?, &mut bytes, length)? {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        Ok(bytes.into())
    }
}
