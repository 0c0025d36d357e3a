//! A range of the right matrix's columns, in memory and indexed by key for the kernel.

use std::ops::Range;
use std::sync::Arc;

use super::Arithmetic;
use super::dense::LINE_BYTES;
use super::heads::{Heads, best_head};
use super::tiling::TilePlan;
use crate::{Block, Entry, Matrix, Plain, Result, Stage};

/// One key's row in a tile: a dense head, which may be empty, and a sparse tail.
#[derive(Clone, Copy)]
pub(super) struct KeyRow<'m, V: Copy> {
    pub tail: &'m [Entry<V>],
    pub head_slot: u32,
    pub head_lines: u16,
    /// Every column of the tail fits in this many bits.
    pub column_bits: u8,
}

type KeyRows<'m, V> = Vec<KeyRow<'m, V>>;

impl<'m, V: Copy> KeyRow<'m, V> {
    /// A row with no head, and no known bound on its columns.
    pub fn sparse(tail: &'m [Entry<V>]) -> Self {
        Self { tail, head_slot: 0, head_lines: 0, column_bits: u32::BITS as u8 }
    }
}

pub(super) struct Tile<'m, A: Arithmetic> {
    /// The tile's columns in the whole matrix. Its own entries count them from 0.
    pub columns: Range<u32>,
    pub heads: Heads<A>,
    /// The most dense sums that a task has room for.
    pub group_sums: usize,
    rows: Vec<KeyRow<'m, A::Right>>,
    /// Unless every key has a row: for each 64 keys, which have one, and how many before them do.
    present: Option<Vec<(u64, usize)>>,
}

/// A block's entries within a tile. Rows that have none are left out, unless the tile is whole.
struct Piece<V: Copy> {
    block: Arc<Block<V>>,
    keys: Vec<u32>,
}

/// Loads a tile, and keeps it for as long as `work` runs.
pub(super) fn with_tile<A: Arithmetic, T>(
    stage: &Stage,
    right: &Matrix<A::Right>,
    plan: &TilePlan,
    work: impl FnOnce(&Tile<A>) -> Result<T>,
) -> Result<T> {
    let _room = stage.engine().reserve("one column of a product", plan.bytes)?;
    let is_whole = plan.columns.len() == right.column_count() as usize;
    let mut pieces = stage.tasks(right.blocks(), |block, _| {
        Ok(if is_whole {
            Piece { block: block.load()?, keys: Vec::new() }
        } else {
            cut(&*block.load()?, &plan.columns)
        })
    })?;
    let keys = pieces.iter_mut().flat_map(|piece| std::mem::take(&mut piece.keys));
    let present = (!is_whole).then(|| mark_present(keys, right.row_count()));
    let (rows, heads) = index::<A>(stage, &pieces, plan.head_bytes)?;
    let group_sums = (stage.task_bytes() / 8 / size_of::<A::Sum>()).max(1);
    work(&Tile { columns: plan.columns.clone(), heads, group_sums, rows, present })
}

impl<'m, A: Arithmetic> Tile<'m, A> {
    /// A key's row, unless it has no entry here.
    #[inline]
    pub fn row(&self, key: u32) -> Option<KeyRow<'m, A::Right>> {
        let Some(present) = &self.present else { return Some(self.rows[key as usize]) };
        let ((bits, before), bit) = (present[key as usize / 64], 1 << (key % 64));
        (bits & bit != 0).then(|| self.rows[before + (bits & (bit - 1)).count_ones() as usize])
    }
}

fn cut<V: Plain>(whole: &Block<V>, columns: &Range<u32>) -> Piece<V> {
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
    Piece { block: Arc::new(Block::from_parts(0, offsets.to_vec(), kept[..count].to_vec())), keys }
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
) -> Result<(KeyRows<'m, A::Right>, Heads<A>)> {
    let mut rows =
        vec![KeyRow::sparse(&[]); pieces.iter().map(|p| p.block.row_range().len()).sum()];
    let (mut unindexed, mut first) = (&mut rows[..], 0);
    let shares = pieces.iter().map(|Piece { block, .. }| {
        let share = unindexed.split_off_mut(..block.row_range().len()).unwrap_or_default();
        first += share.len();
        (block, first - share.len(), share)
    });
    let found = stage.tasks(shares, |(block, first, rows), _| {
        let mut heads = Vec::new();
        for (place, ((_, entries), row)) in (first..).zip(block.rows().zip(rows)) {
            let all_bits = entries.iter().fold(0, |bits, entry| bits | entry.column());
            *row = KeyRow {
                column_bits: (u32::BITS - all_bits.leading_zeros()) as u8,
                ..KeyRow::sparse(entries)
            };
            let (lines, covered) = best_head::<A>(entries);
            heads.extend((lines > 0).then_some((lines as u16, covered as u16, place as u32)));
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
        let (head, tail) = row.tail.split_at(covered.into());
        (*row, head_bytes) = (KeyRow { tail, head_slot, head_lines, ..*row }, left);
        heads.push(head);
    }
    Ok((rows, Heads::new(stage, &heads)?))
}
