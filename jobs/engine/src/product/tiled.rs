//! The plan that computes whole rows, a tile of columns at a time.
//!
//! Between tiles each row's best list so far is stored, and the next tile must beat its last entry.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::accumulator::Accumulator;
use super::sink::Lists;
use super::tile::{Packing, Tile, with_tile};
use super::{Product, Right, tiling};
use crate::engine::lock;
use crate::{Block, Matrix, Plain, Result, Stage, StoredBlock, Task};

/// How often a right entry must be used, on average, to repay packing it.
const LEAST_USES_TO_PACK: f64 = 64.0;

/// Some rows of a left block, few enough that their lists make a block too.
#[derive(Clone)]
pub(super) struct Slice<V: Copy> {
    pub block: StoredBlock<V>,
    pub rows: Range<u32>,
    best_so_far: Option<StoredBlock<f32>>,
}

/// The block that was loaded last, since the next task often has more of its rows.
struct LastLoaded<V: Copy>(Mutex<Option<Arc<Block<V>>>>);

impl<V: Plain> LastLoaded<V> {
    fn load(&self, block: &StoredBlock<V>) -> Result<Arc<Block<V>>> {
        let last = lock(&self.0).clone().filter(|last| last.row_range() == block.row_range());
        let loaded = last.map_or_else(|| block.load(), Ok)?;
        Ok(Arc::clone(lock(&self.0).insert(loaded)))
    }
}

pub(super) fn run<P: Product, T: Send>(
    stage: &Stage,
    job: &P,
    left: Matrix<P::Stored>,
    right: Matrix<Right<P>>,
    least_tiles: usize,
    then: impl Fn(Block<f32>) -> Result<T> + Sync,
    mut deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let mut tiles = tiling::plan::<P::Arithmetic>(stage, &right, least_tiles)?;
    stage.count("TILES", tiles.len() as u64);
    // The tiles that tend to score best go first.
    if !P::SUMS_ARE_SCORES {
        tiles.reverse();
    }
    let packs_all = P::SUMS_ARE_SCORES && repays_packing(&left, &right);
    let packing = if packs_all { Packing::All } else { Packing::LongRows };
    let longest_list = job.cut().k.min(right.column_count() as usize).max(1);
    let mut slices = slice(left, (stage.largest_block() / longest_list).max(1));
    let (level, last_loaded) = (stage.engine().plan().simd_level(), LastLoaded(Mutex::default()));

    let multiply = |tile: &Tile<_>,
                    accumulator: &mut Accumulator<_>,
                    slice: &mut Slice<_>,
                    task: &mut Task| {
        let earlier = slice.best_so_far.take().map(|lists| lists.load()).transpose()?;
        let mut lists =
            Lists::new(job.cut(), slice.rows.clone(), tile.columns.range.len(), earlier.as_deref());
        let block = last_loaded.load(&slice.block)?;
        accumulator.multiply_rows(
            job,
            (&block, slice.rows.clone()),
            tile,
            level,
            &mut lists,
            task,
        )?;
        let found = lists.finish();
        Ok::<_, crate::Error>(match earlier {
            Some(earlier) => job.cut().merge(&earlier, &found),
            None => found,
        })
    };
    // The last tile gets the matrix itself, so blocks that nothing shares are freed once packed.
    for ((number, plan), right) in (1..).zip(&tiles).zip(std::iter::repeat_n(right, tiles.len())) {
        with_tile(stage, right, plan, packing, |tile| {
            if number == tiles.len() {
                let slices = std::mem::take(&mut slices);
                return stage.stream_tasks(
                    slices,
                    Accumulator::new,
                    |sums, mut slice, task| then(multiply(tile, sums, &mut slice, task)?),
                    &mut deliver,
                );
            }
            let merged = stage.tasks_with(&mut slices, Accumulator::new, |sums, slice, task| {
                let best = multiply(tile, sums, slice, task)?;
                stage.store_block(best).map(|best| slice.best_so_far = Some(best))
            });
            merged.map(drop)
        })?;
    }
    Ok(())
}

/// Guesses the number of terms from the first right rows, which are the ones that are used most.
fn repays_packing<L: Plain, R: Plain>(left: &Matrix<L>, right: &Matrix<R>) -> bool {
    right.blocks().first().is_some_and(|first| {
        let usual_row = first.entry_count() as f64 / first.row_range().len().max(1) as f64;
        left.entry_count() as f64 * usual_row >= LEAST_USES_TO_PACK * right.entry_count() as f64
    })
}

pub(super) fn slice<V: Plain>(left: Matrix<V>, most_rows: usize) -> Vec<Slice<V>> {
    let of_block = |block: StoredBlock<V>| {
        let all = block.row_range();
        let step = all.len().div_ceil(all.len().div_ceil(most_rows).max(1)).max(1);
        let rows = move |first: u32| first..all.end.min(first.saturating_add(step as u32));
        block.row_range().step_by(step).map(move |first| Slice {
            block: block.clone(),
            rows: rows(first),
            best_so_far: None,
        })
    };
    left.into_blocks().into_iter().flat_map(of_block).collect()
}
