//! A range of the right matrix's columns, indexed by key for the kernel.

use std::ops::Range;

use super::Arithmetic;
use super::heads::{Heads, best_head};
use crate::{Entry, Matrix, Result, Stage};

/// One key's row in a tile: a dense head, which may be empty, and a sparse tail.
#[derive(Clone, Copy)]
pub(super) struct KeyRow<'m, V: Copy> {
    pub tail: &'m [Entry<V>],
    pub head_slot: u32,
    pub head_lines: u16,
    /// Every column of the tail fits in this many bits.
    pub column_bits: u8,
}

impl<'m, V: Copy> KeyRow<'m, V> {
    /// A row with no head, and no known bound on its columns.
    pub fn sparse(tail: &'m [Entry<V>]) -> Self {
        Self { tail, head_slot: 0, head_lines: 0, column_bits: u32::BITS as u8 }
    }
}

pub(super) struct Tile<'m, A: Arithmetic> {
    /// The tile's columns in the whole matrix. Its own entries count them from 0.
    pub columns: Range<u32>,
    pub rows: Vec<KeyRow<'m, A::Right>>,
    pub heads: Heads<A>,
}

impl<'m, A: Arithmetic> Tile<'m, A> {
    /// Indexes `piece`, which is the right matrix [`cut`] to `columns`.
    pub fn new(stage: &Stage, piece: &'m Matrix<A::Right>, columns: Range<u32>) -> Result<Self> {
        let mut rows = vec![KeyRow::sparse(&[]); piece.row_count() as usize];
        let mut unindexed = &mut rows[..];
        let shares = piece.blocks().iter().map(|block| {
            (block, unindexed.split_off_mut(..block.row_range().len()).unwrap_or_default())
        });
        let found = stage.tasks(shares, |(block, rows), _| {
            let mut heads = Vec::new();
            for ((key, entries), row) in block.rows().zip(rows) {
                let (lines, covered) = best_head::<A>(entries);
                let (head, tail) = entries.split_at(covered);
                let all_bits = tail.iter().fold(0, |bits, entry| bits | entry.column());
                let column_bits = (u32::BITS - all_bits.leading_zeros()) as u8;
                *row = KeyRow { tail, head_slot: 0, head_lines: lines as u16, column_bits };
                heads.extend((lines > 0).then_some((lines, key, head)));
            }
            Ok(heads)
        })?;

        let mut found = found.concat();
        found.sort_by_key(|&(lines, ..)| std::cmp::Reverse(lines));
        (0..).zip(&found).for_each(|(slot, &(_, key, _))| rows[key as usize].head_slot = slot);
        let heads: Vec<_> = found.into_iter().map(|(.., head)| head).collect();
        Ok(Self { columns, rows, heads: Heads::new(stage, &heads)? })
    }
}

/// Up to `tiles` ranges of columns, with about the same number of entries each.
pub(super) fn column_ranges<V: Copy + Send + Sync>(
    stage: &Stage,
    right: &Matrix<V>,
    tiles: usize,
) -> Result<Vec<Range<u32>>> {
    let mut bounds = vec![0];
    if tiles > 1 {
        let (share, mut entries) = (right.entry_count().div_ceil(tiles).max(1), 0);
        for (column, count) in (0..).zip(stage.count_columns(right)?) {
            if entries >= share * bounds.len() && bounds.len() < tiles {
                bounds.push(column);
            }
            entries += count as usize;
        }
    }
    bounds.push(right.column_count());
    Ok(bounds.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

/// The entries of `right` that lie in `columns`, renumbered from 0.
pub(super) fn cut<V: Copy + Send + Sync>(
    stage: &Stage,
    right: &Matrix<V>,
    columns: &Range<u32>,
) -> Result<Matrix<V>> {
    if columns.len() == right.column_count() as usize {
        return Ok(right.clone());
    }
    stage.rows(right.clone(), &|_, entries: &[Entry<V>], out: &mut Vec<Entry<V>>| {
        let inside = entries.iter().filter(|entry| columns.contains(&entry.column()));
        out.extend(inside.map(|entry| Entry::new(entry.column() - columns.start, entry.value())));
    })
}
