//! Renumbering items so that those of a very long history lie together. Speed only.
//!
//! Most of stage 5's terms can come from a few crawlers, whose items are scattered over the whole
//! catalogue, so that every term waits for memory. Among items that are equally popular, any
//! order is as good as another, and this one lets those terms share cache lines.

use std::cmp::Reverse;

use itemcf_engine::{Entry, Matrix, Result, Stage};

use crate::ItemIndex;

/// With fewer items, a row of sums stays in cache whatever their order.
const LARGE_CATALOGUE: u32 = 1 << 16;
const LONG_HISTORY: usize = 1 << 11;

/// The users whose histories are worth keeping together, longest first.
pub(crate) fn longest(
    stage: &Stage,
    items: &ItemIndex,
    histories: &Matrix<f32>,
) -> Result<Vec<u32>> {
    if items.count() < LARGE_CATALOGUE {
        return Ok(Vec::new());
    }
    let long = stage.summarize_blocks(histories, |block| {
        let long = block.rows().filter(|(_, history)| history.len() >= LONG_HISTORY);
        Vec::from_iter(long.map(|(user, history)| (Reverse(history.len()), user)))
    })?;
    let mut long = long.concat();
    long.sort_unstable();
    Ok(long.into_iter().take(u64::BITS as usize).map(|(_, user)| user).collect())
}

/// Gives each item's new number, if it has changed any.
pub(crate) fn regroup(
    stage: &Stage,
    items: &mut ItemIndex,
    histories: &Matrix<f32>,
) -> Result<Option<Vec<u32>>> {
    let long = longest(stage, items, histories)?;
    if long.is_empty() {
        return Ok(None);
    }
    // A bit for each of those histories, so that items sort by which of them they are in.
    let _tables = items.reserve(stage.engine(), 32)?;
    let mut groups = vec![0u64; items.count() as usize];
    for (user, bit) in long.into_iter().zip((0..u64::BITS).rev()) {
        let block = histories.load_block_of(user)?;
        block.row(user).iter().for_each(|entry| groups[entry.column() as usize] |= 1 << bit);
    }
    Ok(Some(items.renumber_ties(|item| groups[item as usize])))
}

/// Gives the histories' items new numbers, and leaves out those that get none.
pub(crate) fn renumber(
    stage: &Stage,
    histories: Matrix<f32>,
    number: impl Fn(u32) -> Option<u32> + Sync,
) -> Result<Matrix<f32>> {
    stage.rows(histories, &|_, history: &[Entry<f32>], out: &mut Vec<Entry<f32>>| {
        let start = out.len();
        out.extend(history.iter().filter_map(|e| Some(Entry::new(number(e.column())?, e.value()))));
        out[start..].sort_unstable_by_key(|entry| entry.column());
    })
}
