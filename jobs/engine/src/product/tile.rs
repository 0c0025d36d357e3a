//! A range of the right matrix's columns, in memory and indexed by key for the kernel.

use std::ops::Range;
use std::sync::Arc;

use super::Arithmetic;
use super::dense::LINE_BYTES;
use super::heads::{Heads, WIDEST_HEAD, best_head};
use super::packing::{
    DENSE_ENOUGH, PackedBlock, PackedRow, Packer, STRIP_WIDTH, Slots, entries_per_strip,
};
use super::tiling::TilePlan;
use crate::prefetch::prefetch;
use crate::{Block, Entry, Matrix, Plain, Result, Stage};

/// The entries beyond any head that make a row long.
const LONG_ROW: usize = 1 << 10;
/// The entries that slots are chosen from, for each column.
const SLOT_SAMPLE: usize = 16;

/// One key's row in a tile: a dense head, which may be empty, and a tail.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyRow<'m> {
    /// The fields of a [`PackedRow`], apart so that there is no padding.
    bytes: &'m [u8],
    strips: u16,
    pub head_slot: u32,
    pub head_lines: u8,
    /// Every column of the tail fits in this many bits.
    pub column_bits: u8,
}

impl<'m> KeyRow<'m> {
    /// A row with no head, and no known bound on its columns.
    pub fn new(PackedRow { bytes, strips }: PackedRow<'m>) -> Self {
        Self { bytes, strips, head_slot: 0, head_lines: 0, column_bits: u32::BITS as u8 }
    }

    #[inline(always)]
    pub fn tail(&self) -> PackedRow<'m> {
        PackedRow { bytes: self.bytes, strips: self.strips }
    }
}

/// Which rows get strips.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// Rows stay in the order of their columns.
    None,
    LongRows,
    /// All of them, with the columns in new slots.
    All,
}

/// Which columns of the whole matrix a tile's sums stand for.
pub(super) struct Columns {
    pub range: Range<u32>,
    /// With none, the slots follow the range.
    pub slots: Option<Slots>,
}

impl Columns {
    /// A column's slot, or else a number past them all.
    #[inline]
    pub fn slot(&self, column: u32) -> usize {
        let own = column.wrapping_sub(self.range.start) as usize;
        let slot = self.slots.as_ref().and_then(|slots| slots.of_column.get(own));
        slot.map_or(own, |&slot| slot as usize)
    }

    /// Turns slots into columns.
    #[inline]
    pub fn name(&self, slots: &mut [u32]) {
        if let Some(Slots { columns, .. }) = &self.slots {
            slots.iter_mut().for_each(|slot| *slot = columns[*slot as usize]);
        }
        if self.range.start > 0 {
            slots.iter_mut().for_each(|slot| *slot += self.range.start);
        }
    }
}

pub(super) struct Tile<'m, A: Arithmetic> {
    pub columns: Columns,
    pub heads: Heads<A>,
    /// The most dense sums that a task has room for.
    pub group_sums: usize,
    rows: Vec<KeyRow<'m>>,
    /// Unless every key has a row: for each 64 keys, which have one, and how many before them do.
    present: Option<Vec<(u64, usize)>>,
}

/// A block's rows within a tile. Those that are empty there are left out, unless the tile is whole.
enum Piece<V: Copy> {
    Plain(Arc<Block<V>>),
    Packed(PackedBlock),
}

impl<V: Plain> Piece<V> {
    fn rows(&self) -> Box<dyn ExactSizeIterator<Item = PackedRow<'_>> + '_> {
        match self {
            Self::Plain(block) => Box::new(block.rows().map(|(_, row)| PackedRow::plain(row))),
            Self::Packed(block) => Box::new(block.rows()),
        }
    }
}

/// Loads a tile, and keeps it for as long as `work` runs.
pub(super) fn with_tile<A: Arithmetic, T>(
    stage: &Stage,
    right: Matrix<A::Right>,
    plan: &TilePlan,
    packing: Packing,
    work: impl FnOnce(&Tile<A>) -> Result<T>,
) -> Result<T> {
    let _room = stage.engine().reserve("one column of a product", plan.bytes)?;
    let (is_whole, key_count) =
        (plan.columns.len() == right.column_count() as usize, right.row_count());
    let loaded = stage.tasks(right.into_blocks(), |block, _| {
        Ok(if is_whole { (block.load()?, Vec::new()) } else { cut(&*block.load()?, &plan.columns) })
    })?;
    let (blocks, keys): (Vec<_>, Vec<_>) = loaded.into_iter().unzip();
    let present = (!is_whole).then(|| mark_present(keys.into_iter().flatten(), key_count));
    let (pieces, slots) = pack(stage, blocks, plan, packing)?;
    let head_bytes = if slots.is_some() { 0 } else { plan.head_bytes };
    let (rows, heads) = index::<A>(stage, &pieces, head_bytes)?;
    let group_sums = (stage.task_bytes() / 8 / size_of::<A::Sum>()).max(1);
    work(&Tile {
        columns: Columns { range: plan.columns.clone(), slots },
        heads,
        group_sums,
        rows,
        present,
    })
}

impl<'m, A: Arithmetic> Tile<'m, A> {
    /// Starts to fetch what a key will need, which is also a column that its row may exclude.
    #[inline]
    pub fn prefetch(&self, key: u32) {
        if self.present.is_none() {
            prefetch(self.rows.as_ptr().wrapping_add(key as usize));
        }
        if let Some(slots) = &self.columns.slots {
            prefetch(slots.of_column.as_ptr().wrapping_add(key as usize));
        }
    }

    /// A key's row, unless it has no entry here.
    #[inline]
    pub fn row(&self, key: u32) -> Option<KeyRow<'m>> {
        let Some(present) = &self.present else { return Some(self.rows[key as usize]) };
        let ((bits, before), bit) = (present[key as usize / 64], 1 << (key % 64));
        (bits & bit != 0).then(|| self.rows[before + (bits & (bit - 1)).count_ones() as usize])
    }
}

fn pack<V: Plain>(
    stage: &Stage,
    blocks: Vec<Arc<Block<V>>>,
    plan: &TilePlan,
    packing: Packing,
) -> Result<(Vec<Piece<V>>, Option<Slots>)> {
    let width = plan.columns.len();
    let slots = (packing == Packing::All).then(|| {
        // One worker does this, and the first rows are the ones that are used most.
        let met = blocks.iter().flat_map(|block| block.entries()).take(SLOT_SAMPLE * width);
        Slots::as_first_met(met.map(Entry::column), width as u32)
    });
    let is_chosen = |row: &[Entry<V>]| match packing {
        Packing::None => false,
        Packing::LongRows => {
            row.iter().nth_back(LONG_ROW).is_some_and(|e| e.column() as usize >= WIDEST_HEAD)
        }
        Packing::All => true,
    };
    let least = if plan.is_roomy { DENSE_ENOUGH } else { entries_per_strip::<V>() };
    let packer = || Packer::new(width, slots.as_ref(), least);
    let pieces = stage.tasks_with(blocks, packer, |packer, block, _| {
        let has_chosen = block.rows().any(|(_, row)| is_chosen(row));
        Ok(if has_chosen {
            Piece::Packed(packer.pack(&block, is_chosen))
        } else {
            Piece::Plain(block)
        })
    })?;
    Ok((pieces, slots))
}

/// A block's entries in some columns, which then count from 0, and the keys that have any.
fn cut<V: Plain>(whole: &Block<V>, columns: &Range<u32>) -> (Arc<Block<V>>, Vec<u32>) {
    let (mut offsets, mut keys) = (vec![0], Vec::new());
    let (mut kept, mut count) = (vec![Entry::default(); whole.entries().len()], 0);
    for (key, entries) in whole.rows() {
        // Without a branch, since rows need not be sorted by column.
        for entry in entries {
            let column = entry.column().wrapping_sub(columns.start);
            kept[count] = Entry::new(column, entry.value());
            count += usize::from((column as usize) < columns.len());
        }
        if offsets.last() != Some(&count) {
            offsets.push(count);
            keys.push(key);
        }
    }
    (Arc::new(Block::from_parts(0, offsets.to_vec(), kept[..count].to_vec())), keys)
}

fn mark_present(keys: impl Iterator<Item = u32>, key_count: u32) -> Vec<(u64, usize)> {
    let mut present = vec![(0u64, 0); key_count.div_ceil(64) as usize];
    keys.for_each(|key| present[key as usize / 64].0 |= 1 << (key % 64));
    present.iter_mut().fold(0, |count, (bits, before)| {
        *before = count;
        count + bits.count_ones() as usize
    });
    present
}

/// A row for each of the pieces' rows, with heads for the longest that `head_bytes` can hold.
fn index<'m, A: Arithmetic>(
    stage: &Stage,
    pieces: &'m [Piece<A::Right>],
    mut head_bytes: usize,
) -> Result<(Vec<KeyRow<'m>>, Heads<A>)> {
    let mut rows = vec![KeyRow::default(); pieces.iter().map(|piece| piece.rows().len()).sum()];
    let (mut unindexed, mut first) = (&mut rows[..], 0);
    let shares = pieces.iter().map(|piece| {
        let share = unindexed.split_off_mut(..piece.rows().len()).unwrap_or_default();
        first += share.len();
        (piece, first - share.len(), share)
    });
    let found = stage.tasks(shares, |(piece, first, rows), _| {
        let mut heads = Vec::new();
        for (place, (packed, row)) in (first..).zip(piece.rows().zip(rows)) {
            let (strips, entries) = packed.parts::<A::Right>();
            let ends = strips.iter().map(|strip| (strip.column() + 1) * STRIP_WIDTH as u32 - 1);
            let all_bits = ends.chain(entries.iter().map(Entry::column)).fold(0, |a, b| a | b);
            *row = KeyRow {
                column_bits: (u32::BITS - all_bits.leading_zeros()) as u8,
                ..KeyRow::new(packed)
            };
            let (lines, covered) = best_head::<A>(if strips.is_empty() { entries } else { &[] });
            heads.extend((lines > 0).then_some((lines as u8, covered as u16, place as u32)));
        }
        Ok(heads)
    })?;

    let (mut found, mut heads) = (found.concat(), Vec::new());
    found.sort_by_key(|&(lines, ..)| std::cmp::Reverse(lines));
    for (head_slot, (head_lines, covered, place)) in (0..).zip(found) {
        let Some(left) = head_bytes.checked_sub(usize::from(head_lines) * LINE_BYTES) else {
            break;
        };
        let row = &mut rows[place as usize];
        let (head, tail) = row.tail().parts::<A::Right>().1.split_at(covered.into());
        (*row, head_bytes) =
            (KeyRow { bytes: PackedRow::plain(tail).bytes, head_slot, head_lines, ..*row }, left);
        heads.push(head);
    }
    Ok((rows, Heads::new(stage, &heads)?))
}
