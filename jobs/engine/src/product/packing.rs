//! Packing a tile's rows, so that columns which are used together are added together.
//!
//! A *strip* is sixteen neighbouring columns of a row, with zeros in its gaps, which SIMD adds in
//! the time of a few entries. Adding a zero changes no sum, and a row has a column only
//! once, so strips keep the order in which each sum gets its terms.

use bytemuck::{bytes_of, cast_slice};

use crate::{Block, Entry, Plain};

pub(super) const STRIP_WIDTH: usize = 16;
/// The entries that take as long as a strip.
pub(super) const DENSE_ENOUGH: usize = 4;

/// Its column counts in strips.
pub(super) type Strip<V> = Entry<[V; STRIP_WIDTH]>;

/// The entries that take as much memory as a strip.
pub(super) const fn entries_per_strip<V: Plain>() -> usize {
    size_of::<Strip<V>>().div_ceil(size_of::<Entry<V>>())
}

/// Some strips, and then the entries that are in none.
#[derive(Clone, Copy)]
pub(super) struct PackedRow<'m> {
    pub bytes: &'m [u8],
    pub strips: u16,
}

impl<'m> PackedRow<'m> {
    pub fn plain<V: Plain>(entries: &'m [Entry<V>]) -> Self {
        Self { bytes: cast_slice(entries), strips: 0 }
    }

    #[inline(always)]
    pub fn parts<V: Plain>(self) -> (&'m [Strip<V>], &'m [Entry<V>]) {
        let (strips, entries) =
            self.bytes.split_at(usize::from(self.strips) * size_of::<Strip<V>>());
        (cast_slice(strips), cast_slice(entries))
    }
}

/// A new order of a tile's columns, in which each has a *slot*.
pub(super) struct Slots {
    pub of_column: Vec<u32>,
    pub columns: Vec<u32>,
}

impl Slots {
    /// Columns get their slots as they first appear, so those of a busy row are neighbours, and
    /// rows that are like it find theirs in few strips and cache lines.
    pub fn as_first_met(met: impl Iterator<Item = u32>, width: u32) -> Self {
        let (mut of_column, mut columns) = (vec![u32::MAX; width as usize], Vec::new());
        met.chain(0..width).for_each(|column| {
            if of_column[column as usize] == u32::MAX {
                of_column[column as usize] = columns.len() as u32;
                columns.push(column);
            }
        });
        Self { of_column, columns }
    }
}

/// The packed rows of a block.
pub(super) struct PackedBlock {
    bytes: Vec<u8>,
    /// Each row's end, and its number of strips.
    ends: Vec<(usize, u16)>,
}

impl PackedBlock {
    pub fn rows(&self) -> impl ExactSizeIterator<Item = PackedRow<'_>> {
        let mut start = 0;
        self.ends.iter().map(move |&(end, strips)| PackedRow {
            bytes: &self.bytes[std::mem::replace(&mut start, end)..end],
            strips,
        })
    }
}

/// A worker's scratch space for packing.
pub(super) struct Packer<'s, V: Plain> {
    slots: Option<&'s Slots>,
    /// The fewest entries that make a strip.
    least: u32,
    /// For each strip of the tile: its entries in this row, and then its place among the row's.
    marks: Vec<u32>,
    strips: Vec<(u32, [V; STRIP_WIDTH])>,
    entries: Vec<Entry<V>>,
    bytes: Vec<u8>,
}

/// Added to a strip's place, to tell it from a count.
const PLACED: u32 = 1 << 16;

impl<'s, V: Plain> Packer<'s, V> {
    pub fn new(width: usize, slots: Option<&'s Slots>, least: usize) -> Self {
        let (strips, entries, bytes) = Default::default();
        Self {
            slots,
            least: least as u32,
            marks: vec![0; width.div_ceil(STRIP_WIDTH)],
            strips,
            entries,
            bytes,
        }
    }

    /// Rows that are not chosen stay as they are.
    pub fn pack(
        &mut self,
        block: &Block<V>,
        is_chosen: impl Fn(&[Entry<V>]) -> bool,
    ) -> PackedBlock {
        self.bytes.clear();
        let ends = block.rows().map(|(_, row)| {
            self.strips.clear();
            self.entries.clear();
            self.entries.extend_from_slice(row);
            if is_chosen(row) {
                self.make_strips();
            }
            for &(number, values) in &self.strips {
                self.bytes.extend_from_slice(bytes_of(&Entry::new(number, values)));
            }
            self.bytes.extend_from_slice(cast_slice(&self.entries));
            (self.bytes.len(), self.strips.len() as u16)
        });
        PackedBlock { ends: ends.collect(), bytes: self.bytes.clone() }
    }

    /// Moves entries to their slots, and into strips where there are enough.
    fn make_strips(&mut self) {
        let Self { slots, least, marks, strips, entries, .. } = self;
        let strip_of = |entry: &Entry<V>| entry.column() as usize / STRIP_WIDTH;
        if let Some(Slots { of_column, .. }) = slots {
            entries
                .iter_mut()
                .for_each(|e| *e = Entry::new(of_column[e.column() as usize], e.value()));
        }
        // Whether an entry is in a strip cannot be predicted, so each step writes both outcomes.
        let mut count = 0;
        let most = (entries.len() / *least as usize).min(u16::MAX.into());
        let mut numbers = vec![0; most + 1];
        for entry in entries.iter() {
            let mark = &mut marks[strip_of(entry)];
            *mark += 1;
            numbers[count] = strip_of(entry) as u32;
            count += usize::from((*mark == *least) & (count < most));
        }
        for (place, &number) in (PLACED..).zip(&numbers[..count]) {
            marks[number as usize] = place;
        }
        // One strip more takes the entries that belong to none.
        strips
            .extend(numbers[..=count].iter().map(|&number| (number, [V::default(); STRIP_WIDTH])));
        let mut left = 0;
        for at in 0..entries.len() {
            let entry = entries[at];
            let place = (marks[strip_of(&entry)].wrapping_sub(PLACED) as usize).min(count);
            strips[place].1[entry.column() as usize % STRIP_WIDTH] = entry.value();
            entries[left] = entry;
            left += usize::from(place == count);
        }
        strips.truncate(count);
        entries.truncate(left);
        strips.iter().for_each(|&(number, _)| marks[number as usize] = 0);
        entries.iter().for_each(|entry| marks[strip_of(entry)] = 0);
    }
}
