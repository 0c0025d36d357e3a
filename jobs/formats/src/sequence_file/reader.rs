//! From records to lines.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use super::writable::Writable;
use super::{Header, LONGEST, Layout, SYNC_ESCAPE, Shown, vlong};
use crate::blocks::{BlockReader, Blocks, Damage, Fields, ensure};
use crate::codec::decoder;
use crate::store::File;
use crate::text::{READ_BUFFER, Stream, fill, read_error};
use crate::{Codec, Result, Source};

/// The header and the lines of a whole file.
pub(crate) fn open(
    source: &Source,
    mut input: impl BufRead + Send + 'static,
    shown: Shown,
) -> Result<(Arc<Header>, Stream)> {
    let header = Arc::new(Header::read(source, &mut input, shown)?);
    let lines = Records::lines(&header, input, header.length..u64::MAX, true);
    Ok((header, lines))
}

impl Header {
    /// The lines of the records whose latest sync point starts in `range`. Those ahead of every
    /// sync point belong to the range that starts at 0.
    pub fn section(self: &Arc<Self>, source: &Source, range: Range<u64>) -> Result<Stream> {
        let (mut file, failed) = (source.open_file()?, |error| read_error(source, &error));
        file.expect_to_reach(range.end);
        let start = match range.start {
            0 => Some(self.length),
            start => {
                self.first_sync(&mut file, start.max(self.length)..range.end).map_err(failed)?
            }
        };
        let Some(start) = start else { return Ok(Box::new(io::empty())) };
        file.seek(SeekFrom::Start(start)).map_err(failed)?;
        let input = BufReader::with_capacity(READ_BUFFER, file);
        Ok(Records::lines(self, input, start..range.end, range.start == 0))
    }

    fn first_sync(&self, file: &mut File, range: Range<u64>) -> io::Result<Option<u64>> {
        let point = [&SYNC_ESCAPE[..], &self.sync].concat();
        let (mut at, mut window, overlap) = (range.start, Vec::new(), point.len() - 1);
        file.seek(SeekFrom::Start(at))?;
        let mut input = file.take(range.end.saturating_sub(at) + overlap as u64);
        loop {
            let ended = fill(&mut input, &mut window, READ_BUFFER)?;
            let found = memmem::find(&window, &point);
            if found.is_some() || ended {
                return Ok(found.map(|place| at + place as u64));
            }
            at += window.drain(..window.len() - overlap).len() as u64;
        }
    }

    fn show(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        if let Some(class) = self.key {
            class.show(key, out)?;
            out.extend((self.value != Writable::Null).then_some(b'\t'));
        }
        self.value.show(value, out)?;
        out.push(b'\n');
        Ok(())
    }
}

struct Records<R> {
    header: Arc<Header>,
    /// Its limit counts down from the greatest number, and so tells the place in the file.
    input: io::Take<R>,
    /// A sync point that starts here or later is another reader's.
    end: u64,
    /// The next record's number, from 1, if reading began at the first.
    number: Option<u64>,
    stored: Vec<u8>,
    /// A block's key lengths, keys, value lengths and values.
    buffers: [Vec<u8>; 4],
}

impl<R: BufRead + Send + 'static> Records<R> {
    fn lines(header: &Arc<Header>, input: R, range: Range<u64>, is_first: bool) -> Stream {
        Box::new(BlockReader::new(Self {
            header: Arc::clone(header),
            input: input.take(u64::MAX - range.start),
            end: range.end,
            number: is_first.then_some(1),
            stored: Vec::new(),
            buffers: Default::default(),
        }))
    }
}

impl<R: BufRead> Records<R> {
    /// Reads a record, a block or a sync point. Returns whether there was one.
    fn step(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        if self.input.is_at_end()? {
            return Ok(false);
        }
        let (at, length) = (u64::MAX - self.input.limit(), self.input.array()?);
        let is_sync = length == SYNC_ESCAPE;
        if is_sync {
            // Checked even if it is the next reader's, which would pass over a damaged one.
            ensure(self.input.array()? == self.header.sync, "a sync point is wrong")?;
            if at >= self.end {
                return Ok(false);
            }
        }
        match self.header.layout {
            Layout::Block(codec) => {
                ensure(is_sync, "a block lacks its sync point")?;
                self.read_block(codec, out)?;
            }
            _ if is_sync => {}
            _ => self.read_record(u32::from_be_bytes(length) as usize, out)?,
        }
        Ok(true)
    }

    fn read_record(&mut self, length: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let key_length = self.input.u32()? as usize;
        ensure(key_length <= length && length <= LONGEST, "a record has an impossible length")?;
        self.stored.clear();
        match self.input.fill_buf()?.get(..length) {
            Some(record) => {
                self.stored.extend_from_slice(record);
                self.input.consume(length);
            }
            None => self.input.bytes_into(length, &mut self.stored)?,
        }
        let (key, mut value) = self.stored.split_at(key_length);
        if let Layout::Record(codec) = self.header.layout {
            let [.., plain] = &mut self.buffers;
            unpack(codec, value, plain)?;
            value = plain;
        }
        self.header.show(key, value, out)?;
        self.number = self.number.map(|number| number + 1);
        Ok(())
    }

    fn read_block(&mut self, codec: Codec, out: &mut Vec<u8>) -> io::Result<()> {
        let records = vlong::read_length(&mut self.input)?;
        for buffer in &mut self.buffers {
            vlong::read_string(&mut self.input, &mut self.stored)?;
            unpack(codec, &self.stored, buffer)?;
        }
        let mut rest = self.buffers.each_ref().map(Vec::as_slice);
        let [key_lengths, keys, value_lengths, values] = &mut rest;
        for _ in 0..records {
            self.header.show(cut(key_lengths, keys)?, cut(value_lengths, values)?, out)?;
            self.number = self.number.map(|number| number + 1);
        }
        ensure(rest.iter().all(|rest| rest.is_empty()), "a block holds more than its records")
    }
}

impl<R: BufRead> Blocks for Records<R> {
    fn next(&mut self, lines: &mut Vec<u8>) -> io::Result<bool> {
        self.step(lines).map_err(|error| Damage::blame("SequenceFile", self.number, error))
    }
}

/// Replaces `plain`.
fn unpack(codec: Codec, packed: &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    plain.clear();
    let ended = fill(&mut decoder(codec, Box::new(packed))?, plain, LONGEST + 1)?;
    ensure(ended, "a record or a block is longer than 256 MiB")
}

/// Takes the next key or value of a block.
fn cut<'a>(lengths: &mut &[u8], bytes: &mut &'a [u8]) -> io::Result<&'a [u8]> {
    let field = bytes.split_off(..vlong::read_length(lengths)?);
    field.ok_or_else(|| io::Error::other("a block holds less than its records"))
}
