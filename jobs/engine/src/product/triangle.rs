//! The plan that computes each pair of a symmetric product once, and offers it to both rows.
//!
//! Row `r` covers the columns below `r`. Every row's list must be open at once, in one table that
//! the workers share. The best `k` keys are the same in whatever order they were offered.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::accumulator::Accumulator;
use super::sink::Sink;
use super::tile::{Packing, with_tile};
use super::{Product, Right, tiled, tiling};
use crate::engine::lock;
use crate::lanes::{LANES, lanes_where};
use crate::prefetch::prefetch;
use crate::top_k::{Key, TopK, best_first, keep_best};
use crate::{Block, Cut, Matrix, Result, Stage, vectorized};

/// The table is locked, and becomes blocks, in stripes of about this many keys.
const KEYS_PER_STRIPE: usize = 1 << 18;
const SLICES_PER_WORKER: usize = 16;
/// Offers that a worker gathers for a stripe before it takes the lock.
const OFFERS_PER_LOCK: usize = 256;

/// The terms for each key in the table below which keeping it costs more than it saves.
const LEAST_TERMS_PER_KEY: f64 = 100.0;

/// Whether halving the terms is worth the table, and leaves room for the tiles.
pub(super) fn pays<P: Product>(stage: &Stage, job: &P, right: &Matrix<Right<P>>) -> bool {
    let columns = right.column_count() as usize;
    let k = job.cut().k.min(columns);
    right.pair_count() as f64 > LEAST_TERMS_PER_KEY * columns as f64 * k as f64
        && table_bytes(columns, k) <= stage.engine().room() / 2
}

fn list_capacity(k: usize) -> usize {
    // A sorting network takes a power of two in the same time as any fewer.
    let least = k + k / 4 + 3;
    least.next_power_of_two().min(least + k / 4)
}

fn table_bytes(rows: usize, k: usize) -> usize {
    rows.saturating_mul(list_capacity(k.min(rows)) * size_of::<Key>() + 20)
}

pub(super) fn run<P: Product, T: Send>(
    stage: &Stage,
    job: &P,
    left: Matrix<P::Stored>,
    right: Matrix<Right<P>>,
    least_tiles: usize,
    then: impl Fn(Block<f32>) -> Result<T> + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let rows = left.row_count() as usize;
    let _room = stage.engine().reserve("every row's list", table_bytes(rows, job.cut().k))?;
    let table = Table::new(job.cut(), rows, KEYS_PER_STRIPE.min(stage.largest_block()));
    let tiles = tiling::plan::<P::Arithmetic>(stage, &right, least_tiles)?;
    stage.count("TILES", tiles.len() as u64);
    stage.count("TRIANGLES", 1);
    // Rows with few entries still have many cells, so the last blocks must not be long.
    let mut slices =
        tiled::slice(left, rows.div_ceil(SLICES_PER_WORKER * stage.engine().threads()).max(1));
    let level = stage.engine().plan().simd_level();
    // Early rows go first: their own lists then give the floors that turn most offers away.
    for (number, plan) in (1..).zip(&tiles) {
        let mut slices =
            if number == tiles.len() { std::mem::take(&mut slices) } else { slices.clone() };
        slices.retain(|slice| slice.rows.end > plan.columns.start);
        with_tile(stage, right.clone(), plan, Packing::None, |tile| {
            let scratch = || (Accumulator::new(), Offers::new(&table));
            stage.tasks_with(slices, scratch, |(accumulator, offers), slice, task| {
                let rows = (&*slice.block.load()?, slice.rows);
                accumulator.multiply_rows(job, rows, tile, level, offers, task)?;
                offers.flush();
                Ok(())
            })
        })?;
    }
    drop(right);

    let Table { shape, stripes, .. } = table;
    let lists = |stripe: Mutex<Stripe>| lock(&stripe).sorted_lists(&shape);
    stage.stream_tasks(stripes, || (), |(), stripe, _| then(lists(stripe)), deliver)
}

struct Shape<'t> {
    cut: Cut<'t>,
    /// Keys that a list holds before it is cut back to `k`.
    capacity: usize,
    /// A stripe has `1 << stripe_bits` rows.
    stripe_bits: u32,
}

struct Table<'t> {
    shape: Shape<'t>,
    /// For each row, a key that any offer must beat. Read without the lock, so it may lag.
    floors: Vec<AtomicU64>,
    /// The scores of those keys, which settle nearly every offer in half the cache.
    floor_scores: Vec<AtomicU32>,
    stripes: Vec<Mutex<Stripe>>,
}

struct Stripe {
    first_row: usize,
    lengths: Vec<usize>,
    keys: Vec<Key>,
}

impl<'t> Table<'t> {
    fn new(cut: Cut<'t>, rows: usize, stripe_keys: usize) -> Self {
        let cut = Cut { k: cut.k.min(rows), ..cut };
        let capacity = list_capacity(cut.k);
        let stripe_bits = (stripe_keys / capacity).min(rows / 16).max(1).ilog2();
        let stripe = |first_row: usize| {
            let lengths = vec![0; (rows - first_row).min(1 << stripe_bits)];
            Mutex::new(Stripe { first_row, lengths, keys: Vec::new() })
        };
        let floor = if cut.k == 0 { Key::UNREACHABLE.0 } else { Key::LOWEST.0 };
        Self {
            shape: Shape { cut, capacity, stripe_bits },
            floors: (0..rows).map(|_| AtomicU64::new(floor)).collect(),
            floor_scores: (0..rows).map(|_| AtomicU32::new(Key(floor).score().to_bits())).collect(),
            stripes: (0..rows).step_by(1 << stripe_bits).map(stripe).collect(),
        }
    }

    #[inline]
    fn floor(&self, row: u32) -> Key {
        Key(self.floors[row as usize].load(Relaxed))
    }

    /// Two workers may leave the lower of their scores, which only lets more offers through.
    fn raise_floor(&self, row: u32, floor: Key) {
        let floor = Key(self.floors[row as usize].fetch_max(floor.0, Relaxed)).max(floor);
        self.floor_scores[row as usize].store(floor.score().to_bits(), Relaxed);
    }

    fn accept(&self, stripe: usize, offers: &[(u32, Key)]) {
        let Shape { cut, capacity, .. } = self.shape;
        let Stripe { first_row, lengths, keys } = &mut *lock(&self.stripes[stripe]);
        keys.resize(lengths.len() * capacity, Key::LOWEST);
        for &(row, _) in offers {
            let local = row as usize - *first_row;
            prefetch(&keys[local * capacity + lengths[local]]);
        }
        for &(row, key) in offers.iter().filter(|&&(row, key)| key > self.floor(row)) {
            let local = row as usize - *first_row;
            let (list, length) = (&mut keys[local * capacity..][..capacity], &mut lengths[local]);
            list[*length] = key;
            *length += 1;
            if *length == capacity {
                self.raise_floor(row, keep_best(list, cut.k));
                *length = cut.k;
            }
        }
    }
}

impl Stripe {
    fn sorted_lists(&mut self, shape: &Shape) -> Block<f32> {
        let Shape { cut, capacity, .. } = *shape;
        let entries = self.lengths.iter().map(|&length| length.min(cut.k)).sum();
        let mut block = Block::new(self.first_row as u32, entries);
        for (local, &length) in self.lengths.iter().enumerate() {
            let list = self.keys.get_mut(local * capacity..local * capacity + length);
            let best = best_first(list.unwrap_or_default(), cut.k);
            block.push_row(|out| out.extend(best.iter().map(|&key| cut.ties.entry(key))));
        }
        block
    }
}

/// A worker's offers on their way to the table, by stripe.
struct Offers<'t> {
    table: &'t Table<'t>,
    pending: Vec<Vec<(u32, Key)>>,
}

impl<'t> Offers<'t> {
    fn new(table: &'t Table<'t>) -> Self {
        Self { table, pending: vec![Vec::new(); table.stripes.len()] }
    }

    #[inline]
    fn push(&mut self, row: u32, key: Key) {
        let stripe = (row >> self.table.shape.stripe_bits) as usize;
        let pending = &mut self.pending[stripe];
        pending.push((row, key));
        if pending.len() == OFFERS_PER_LOCK {
            self.table.accept(stripe, pending);
            pending.clear();
        }
    }

    fn flush(&mut self) {
        for (stripe, pending) in self.pending.iter_mut().enumerate() {
            if !pending.is_empty() {
                self.table.accept(stripe, pending);
                pending.clear();
            }
        }
    }
}

impl Sink for Offers<'_> {
    const TRIANGLE: bool = true;

    fn floor(&self, row: u32) -> Key {
        self.table.floor(row)
    }

    #[inline]
    fn mirror(&mut self, row: u32, columns: &[u32], scores: &[f32]) {
        let Table { shape, floor_scores, .. } = self.table;
        let rank = shape.cut.ties.rank(row);
        vectorized(
            #[inline(always)]
            || {
                for (columns, scores) in columns.chunks(LANES).zip(scores.chunks(LANES)) {
                    let mut floors = [0.0; LANES];
                    for (floor, &column) in floors.iter_mut().zip(columns) {
                        *floor = f32::from_bits(floor_scores[column as usize].load(Relaxed));
                    }
                    for lane in
                        lanes_where(scores.iter().zip(floors).map(|(&score, floor)| score >= floor))
                    {
                        let (column, key) = (columns[lane], Key::new(scores[lane], rank));
                        if scores[lane] > floors[lane] || key > self.table.floor(column) {
                            self.push(column, key);
                        }
                    }
                }
            },
        );
    }

    fn end_row(&mut self, row: u32, best: &mut TopK) {
        let best = best.sorted();
        best.iter().for_each(|&key| self.push(row, key));
        if let Some(worst) = best.get(self.table.shape.cut.k.wrapping_sub(1)) {
            self.table.raise_floor(row, Key(worst.0 - 1));
        }
    }
}
