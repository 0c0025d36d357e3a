//! `NAME.lzo.index`, which holds where each block of `NAME.lzo` starts, and reading by it.

use std::fs;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::container::{Flags, SIGNATURE};
use crate::blocks::{Damage, Fields, ensure};
use crate::store::{File, remote};
use crate::text::{fill, read_error};
use crate::{Codec, Error, Result, Source};

/// Writes the index of an lzop file beside it, and returns the number of blocks.
pub fn write_index(source: &Source) -> Result<u64> {
    let Some(path) = source.path().filter(|_| source.length().is_some()) else {
        return Err(Error::data(source, "only a file can be indexed, not a stream"));
    };
    let (mut file, failed) = (source.open_file()?, |error| read_error(source, &error));
    let mut start = Vec::new();
    fill(&mut file, &mut start, SIGNATURE.len()).map_err(failed)?;
    if start != SIGNATURE {
        return Err(Error::data(source, "this is not an lzop file, so it cannot be indexed")
            .hint("make one with itemcf convert --compress lzo"));
    }
    let index = index_of(file).map_err(failed)?;

    let (target, staged) = (beside(path, "", ".index"), beside(path, "", ".index.tmp"));
    let publish = || {
        if let Some((store, key)) = remote::find(&target)? {
            return store.put(key, &index);
        }
        // What a stopped run left may be a link, so it is not written through.
        let _ = fs::remove_file(&staged);
        let mut file = fs::File::create_new(&staged)?;
        file.write_all(&index)?;
        file.sync_all()?;
        // Hadoop would hold the new index to the old one's checksums.
        let _ = fs::remove_file(beside(path, ".", ".index.crc"));
        fs::rename(&staged, &target)
    };
    publish().map_err(|error| {
        let _ = fs::remove_file(&staged);
        Error::io(target.display(), "write it", &error)
    })?;
    Ok(index.len() as u64 / 8)
}

/// The bytes of the index of an lzop file. Nothing is decompressed.
fn index_of(file: impl Read + Seek) -> io::Result<Vec<u8>> {
    Indexed::scan(file).map(|indexed| indexed.index()).map_err(damaged)
}

/// Whether a file is an index, or one that is being written.
pub(crate) fn is_index(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.strip_suffix(b".tmp").unwrap_or(name).ends_with(b".lzo.index")
}

fn beside(path: &Path, prefix: &str, suffix: &str) -> PathBuf {
    let mut name = std::ffi::OsString::from(prefix);
    name.extend([path.file_name().unwrap_or_default(), suffix.as_ref()]);
    path.with_file_name(name)
}

fn damaged(error: io::Error) -> io::Error {
    Damage::blame(Codec::Lzo, None, error)
}

/// Where the blocks of an lzop file are.
#[derive(Debug)]
pub(crate) struct Indexed {
    flags: Flags,
    blocks: Vec<Block>,
}

#[derive(Debug)]
struct Block {
    offset: u64,
    plain_end: u64,
}

impl Indexed {
    /// Gives `None` unless the file has an index that is true of it. Nothing in an index ties it
    /// to its file, so every entry is checked.
    pub fn open(source: &Source) -> Option<Self> {
        let index = File::open(&beside(source.path()?, "", ".index"), None).ok()?;
        let indexed = Self::scan(source.open_file().ok()?).ok()?;
        let (expected, mut found) = (indexed.index(), Vec::new());
        index.take(expected.len() as u64 + 1).read_to_end(&mut found).ok()?;
        (found == expected).then_some(indexed)
    }

    /// Hops from each block's head to the next.
    fn scan(file: impl Read + Seek) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(32, file);
        file.rewind()?;
        let (flags, mut blocks, mut plain_end) = (Flags::read(&mut file)?, Vec::new(), 0);
        loop {
            let offset = file.stream_position()?;
            let Some(head) = flags.read_head(&mut file)? else { break };
            plain_end += head.plain_length as u64;
            blocks.push(Block { offset, plain_end });
            file.seek_relative(head.stored_length as i64)?;
        }
        ensure(file.is_at_end()?, "more follows its end; joined files cannot be indexed")?;
        Ok(Self { flags, blocks })
    }

    fn index(&self) -> Vec<u8> {
        self.blocks.iter().flat_map(|block| block.offset.to_be_bytes()).collect()
    }

    pub fn plain_length(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.plain_end)
    }

    /// The file's plain bytes.
    pub fn reader(self: &Arc<Self>, file: File) -> impl Read + Seek + use<> {
        let (stored, plain) = (Vec::new(), Vec::new());
        Reader { indexed: Arc::clone(self), file, at: 0, held: None, stored, plain }
    }
}

struct Reader {
    indexed: Arc<Indexed>,
    file: File,
    at: u64,
    /// The block that is in `plain`.
    held: Option<usize>,
    stored: Vec<u8>,
    plain: Vec<u8>,
}

impl Reader {
    fn hold(&mut self, number: usize) -> io::Result<()> {
        let Indexed { flags, blocks } = &*self.indexed;
        let start = number.checked_sub(1).map_or(0, |before| blocks[before].plain_end);
        self.held = None;
        self.file.seek(SeekFrom::Start(blocks[number].offset))?;
        let head = flags.read_head(&mut self.file)?;
        let head = head.filter(|head| start + head.plain_length as u64 == blocks[number].plain_end);
        let head = head.ok_or_else(|| io::Error::other("it changed while it was read"))?;
        head.read_body(&mut self.file, &mut self.stored, &mut self.plain)?;
        self.held = Some(number);
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let number = self.indexed.blocks.partition_point(|block| block.plain_end <= self.at);
        let Some(block) = self.indexed.blocks.get(number) else { return Ok(0) };
        let left = (block.plain_end - self.at) as usize;
        if self.held != Some(number) {
            self.hold(number).map_err(damaged)?;
        }
        let length = (&self.plain[self.plain.len() - left..]).read(buffer)?;
        self.at += length as u64;
        Ok(length)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
            SeekFrom::End(step) => self.indexed.plain_length().checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
