//! Writing records.

use std::io::{self, Write};

use super::writable::TEXT_CLASS;
use super::{LONGEST, Layout, SYNC_ESCAPE, header, vlong};
use crate::codec::{Codec, Packer};

/// Hadoop puts a sync point between records once this many bytes have passed.
const SYNC_INTERVAL: usize = 102_400;
/// Hadoop closes a block once its keys and values have this many bytes.
const BLOCK: usize = 1_000_000;
/// Hadoop draws this at random. A fixed one makes runs repeat.
const SYNC: [u8; 16] = *b"\x9d\x1ftemcf\xe2\x07\xb6\x5c\x83\xf4\x2a\xd1\x68";

/// Writes a SequenceFile, whose bytes depend only on its records. It must be finished.
pub struct Writer<W: Write> {
    inner: io::BufWriter<W>,
    body: Body,
    since_sync: usize,
    packed: Vec<u8>,
    /// The encoded form of a Text key and value.
    texts: Vec<u8>,
}

enum Body {
    Records(Option<Packer>),
    /// The buffers are the key lengths, the keys, the value lengths and the values.
    Blocks {
        packer: Packer,
        records: i64,
        buffers: [Vec<u8>; 4],
    },
}

impl<W: Write> Writer<W> {
    /// Starts a file of these Java classes. [`Codec::Lzo`] is stored as [`Codec::LzoDeflate`].
    pub fn new(inner: W, key_class: &str, value_class: &str, layout: Layout) -> io::Result<Self> {
        // Hadoop opens its decoders before it has any bytes for them, which lzop's cannot bear.
        let layout = match layout {
            Layout::Record(Codec::Lzo) => Layout::Record(Codec::LzoDeflate),
            Layout::Block(Codec::Lzo) => Layout::Block(Codec::LzoDeflate),
            _ => layout,
        };
        let body = match layout {
            Layout::Block(codec) => Body::Blocks {
                packer: Packer::new(codec)?,
                records: 0,
                buffers: Default::default(),
            },
            _ => Body::Records(layout.codec().map(Packer::new).transpose()?),
        };
        let (mut inner, mut start) = (io::BufWriter::with_capacity(1 << 16, inner), Vec::new());
        header::write([key_class, value_class], layout, SYNC, &mut start);
        inner.write_all(&start)?;
        Ok(Self { inner, body, since_sync: 0, packed: Vec::new(), texts: Vec::new() })
    }

    /// Starts a file whose keys and values are Text.
    pub fn for_text(inner: W, layout: Layout) -> io::Result<Self> {
        Self::new(inner, TEXT_CLASS, TEXT_CLASS, layout)
    }

    /// Appends a record to a file of Text.
    pub fn append_text(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        let mut texts = std::mem::take(&mut self.texts);
        texts.clear();
        vlong::write_string(key, &mut texts);
        let key_length = texts.len();
        vlong::write_string(value, &mut texts);
        self.append(&texts[..key_length], &texts[key_length..])?;
        self.texts = texts;
        Ok(())
    }

    /// Appends a record whose key and value are already encoded.
    pub fn append(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        // Half of what is read, which leaves room for a block and for data that grows when packed.
        if key.len() + value.len() > LONGEST / 2 {
            return Err(io::Error::other("a record is longer than the limit of 128 MiB"));
        }
        let value = match &mut self.body {
            Body::Blocks { records, buffers, .. } => {
                let [key_lengths, keys, value_lengths, values] = buffers;
                vlong::write(key.len() as i64, key_lengths);
                keys.extend_from_slice(key);
                vlong::write(value.len() as i64, value_lengths);
                values.extend_from_slice(value);
                *records += 1;
                let is_full = (keys.len() + values.len()).max(key_lengths.len()) >= BLOCK;
                return if is_full { self.close_block() } else { Ok(()) };
            }
            Body::Records(Some(packer)) => {
                self.packed.clear();
                packer.pack_whole(value, &mut self.packed)?;
                &self.packed
            }
            Body::Records(None) => value,
        };
        if self.since_sync >= SYNC_INTERVAL {
            write_sync(&mut self.inner)?;
            self.since_sync = 0;
        }
        let lengths = [key.len() + value.len(), key.len()].map(|n| (n as u32).to_be_bytes());
        self.since_sync += 8 + key.len() + value.len();
        [lengths.as_flattened(), key, value].iter().try_for_each(|part| self.inner.write_all(part))
    }

    /// Writes the rest, and gives back the inner writer.
    pub fn finish(mut self) -> io::Result<W> {
        self.close_block()?;
        self.inner.into_inner().map_err(io::IntoInnerError::into_error)
    }

    fn close_block(&mut self) -> io::Result<()> {
        let Body::Blocks { packer, records: records @ 1.., buffers } = &mut self.body else {
            return Ok(());
        };
        let mut block = Vec::new();
        vlong::write(std::mem::take(records), &mut block);
        for buffer in buffers {
            self.packed.clear();
            packer.pack_whole(buffer, &mut self.packed)?;
            vlong::write_string(&self.packed, &mut block);
            buffer.clear();
        }
        write_sync(&mut self.inner)?;
        self.inner.write_all(&block)
    }
}

fn write_sync(out: &mut impl Write) -> io::Result<()> {
    out.write_all(&SYNC_ESCAPE)?;
    out.write_all(&SYNC)
}
