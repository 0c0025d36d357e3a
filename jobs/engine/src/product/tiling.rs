//! Cutting the right matrix's columns into tiles that fit in memory.

use std::ops::Range;

use super::Arithmetic;
use super::dense::LINE_BYTES;
use super::heads::{best_head, line_width};
use crate::{Entry, Matrix, Result, Stage};

/// What a tile keeps for each key that has an entry in it.
const KEY_BYTES: usize = 40;
/// What it keeps for each column.
const SLOT_BYTES: usize = 8;
/// The most that heads or strips take for each entry that they cover.
const HEAD_BYTES_PER_ENTRY: usize = 16;

pub(super) struct TilePlan {
    pub columns: Range<u32>,
    /// All that it takes, with every worker's sums.
    pub bytes: usize,
    /// The part of that for dense heads and strips.
    pub head_bytes: usize,
    /// Whether its rows may grow when they are packed.
    pub is_roomy: bool,
}

/// As few tiles as fit the room that is left, and at least `least` where there are columns enough.
pub(super) fn plan<A: Arithmetic>(
    stage: &Stage,
    right: &Matrix<A::Right>,
    least: usize,
) -> Result<Vec<TilePlan>> {
    let (keys, room) = (right.row_count() as usize, stage.engine().room());
    let tile = |columns: Range<u32>, entries: usize, head_bytes: usize| {
        let is_whole = columns.len() == right.column_count() as usize;
        let index =
            if is_whole { keys * KEY_BYTES } else { keys / 4 + keys.min(entries) * KEY_BYTES };
        let sums = columns.len() * (stage.engine().threads() * size_of::<A::Sum>() + SLOT_BYTES);
        TilePlan {
            columns,
            bytes: entries * size_of::<Entry<A::Right>>() + index + sums + head_bytes,
            head_bytes,
            is_roomy: false,
        }
    };
    let entries = right.entry_count();
    let at_worst = tile(0..right.column_count(), entries, entries * HEAD_BYTES_PER_ENTRY);
    if least <= 1 && at_worst.bytes <= room / 2 {
        return Ok(vec![TilePlan { is_roomy: true, ..at_worst }]);
    }

    let (heads_by_line, most_entries) =
        (count_heads::<A>(stage, right)?, entries.div_ceil(least.max(1)));
    let (mut tiles, mut start, mut entries, mut head_bytes) = (Vec::new(), 0, 0, 0);
    for (column, count) in (0..).zip(stage.count_columns(right)?) {
        // Heads are an economy, so a narrow room goes without rather than into a tile per column.
        let heads = heads_by_line
            .get(column as usize / line_width::<A>())
            .map_or(0, |heads| heads * size_of::<A::Right>());
        let heads = if heads * line_width::<A>() <= room / 4 { heads } else { 0 };
        let wider = tile(start..column + 1, entries + count as usize, head_bytes + heads);
        if column > start && (wider.bytes > room || entries >= most_entries.max(1)) {
            tiles.push(tile(start..column, entries, head_bytes));
            (start, entries, head_bytes) = (column, 0, 0);
        }
        (entries, head_bytes) = (entries + count as usize, head_bytes + heads);
    }
    tiles.push(tile(start..right.column_count(), entries, head_bytes));
    // Room to spare goes to heads, which need not fall in a tile as they do in the whole.
    for tile in &mut tiles {
        let spare = room
            .saturating_sub(tile.bytes)
            .min(tile.head_bytes / 4 + keys * LINE_BYTES * usize::from(A::DENSE.is_some()));
        (tile.bytes, tile.head_bytes) = (tile.bytes + spare, tile.head_bytes + spare);
    }
    Ok(tiles)
}

/// For each line of columns, the number of rows whose head would cover it.
fn count_heads<A: Arithmetic>(stage: &Stage, right: &Matrix<A::Right>) -> Result<Vec<usize>> {
    let mut counts = Vec::new();
    if A::DENSE.is_some() {
        let lengths = stage.summarize_blocks(right, |block| {
            Vec::from_iter(
                block
                    .rows()
                    .map(|(_, row)| best_head::<A>(row).0 as u16)
                    .filter(|&lines| lines > 0),
            )
        })?;
        for lines in lengths.into_iter().flatten().map(usize::from) {
            counts.resize(counts.len().max(lines), 0);
            counts[..lines].iter_mut().for_each(|count| *count += 1);
        }
    }
    Ok(counts)
}
