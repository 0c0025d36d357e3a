//! What a job's `map` and `reduce` are given to work with.

use std::borrow::Cow;
use std::io::Write;

use itemcf_engine::shuffle::{Groups, KeyOrder, Value};
use itemcf_engine::{Stage, Stored};

use crate::{Counters, Result};

/// Something that can be written as the value of an output line.
pub trait Field {
    /// Appends its text.
    fn write_to(&self, out: &mut Vec<u8>);
}

macro_rules! fields {
    ($($type:ty),+: $write:expr) => {$(
        impl Field for $type {
            #[inline]
            fn write_to(&self, out: &mut Vec<u8>) {
                let write: fn(&Self, &mut Vec<u8>) = $write;
                write(self, out);
            }
        }
    )+};
}

fields!(u8, u16, u32, u64, usize, i8, i16, i32, i64: |n, out| out.extend(itoa::Buffer::new().format(*n).bytes()));
fields!(f32, f64: |number, out| _ = write!(out, "{number:?}"));
fields!(str, String, [u8], Vec<u8>: |text, out| out.extend_from_slice(text.as_ref()));

/// Takes the pairs that `map` emits.
pub struct Collector<'a, V> {
    pub(crate) keys: Vec<Cow<'a, [u8]>>,
    pub(crate) values: Vec<V>,
    /// The job's own counters.
    pub counters: Counters,
}

impl<'a, V> Collector<'a, V> {
    /// Emits a pair. The key is a slice of the record, or a `Vec<u8>`.
    #[inline]
    pub fn emit(&mut self, key: impl Into<Cow<'a, [u8]>>, value: V) {
        self.keys.push(key.into());
        self.values.push(value);
    }
}

/// The values of one group.
pub trait Values<V>: Iterator<Item = V> {
    /// The key of the value that came last. Before any has, and after all, the group's first key.
    fn key(&self) -> &[u8];
}

pub(crate) struct GroupValues<'g, 'o, V, O> {
    pub groups: &'g mut Groups<'o, V, O>,
    /// The values of the current part that have not come yet.
    pub unread: std::ops::Range<usize>,
}

impl<V: Value, O: KeyOrder> Iterator for GroupValues<'_, '_, V, O> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        if let Some(place) = self.unread.next() {
            return Some(self.groups.part()?.values[place].clone());
        }
        let values = self.groups.next_part()?.values;
        self.unread = 1..values.len();
        values.first().cloned()
    }
}

impl<V: Value, O: KeyOrder> Values<V> for GroupValues<'_, '_, V, O> {
    #[inline]
    fn key(&self) -> &[u8] {
        self.groups.part().map_or(self.groups.key(), |part| part.key)
    }
}

/// Takes the lines that `reduce` writes. They go to disk if they outgrow memory.
pub struct Output<'o> {
    stage: &'o Stage<'o>,
    separator: &'o [u8],
    chunk_bytes: usize,
    chunks: Vec<Stored<Vec<u8>>>,
    text: Vec<u8>,
    lines: u64,
    /// The job's own counters.
    pub counters: Counters,
}

impl<'o> Output<'o> {
    pub(crate) fn new(stage: &'o Stage<'o>, separator: &'o [u8]) -> Self {
        let (chunks, text, lines, counters) = Default::default();
        Self {
            stage,
            separator,
            chunk_bytes: stage.engine().task_bytes() / 4,
            chunks,
            text,
            lines,
            counters,
        }
    }

    /// Makes room for that many short lines.
    pub(crate) fn expect(&mut self, lines: usize) {
        self.text.reserve(lines.saturating_mul(16).min(self.chunk_bytes));
    }

    /// Writes the line `key<TAB>value`.
    #[inline]
    pub fn write(&mut self, key: &[u8], value: &(impl Field + ?Sized)) -> Result<()> {
        self.text.extend_from_slice(key);
        self.separator.iter().for_each(|&byte| self.text.push(byte));
        value.write_to(&mut self.text);
        self.text.push(b'\n');
        self.lines += 1;
        if self.text.len() >= self.chunk_bytes {
            self.chunks.push(self.stage.store(std::mem::take(&mut self.text))?);
        }
        Ok(())
    }

    /// The text, and its number of lines. The job's counters are added to `counters`.
    pub(crate) fn finish(self, counters: &mut Counters) -> (Text, u64) {
        counters.merge(&self.counters);
        (Text { stored: self.chunks, last: self.text }, self.lines)
    }
}

/// What a task wrote.
pub(crate) struct Text {
    pub stored: Vec<Stored<Vec<u8>>>,
    pub last: Vec<u8>,
}

impl Text {
    pub fn chunks(self) -> impl Iterator<Item = Result<Vec<u8>>> {
        self.stored.into_iter().map(|chunk| chunk.take()).chain([Ok(self.last)])
    }
}
