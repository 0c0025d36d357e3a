//! The kernel: add a row's terms into a dense row of sums, then drain that into a top-k list.

use std::ops::Range;

use fearless_simd::Level;

use super::drain::{Cells, Drain};
use super::heads::{HeadSums, line_width};
use super::packing::{PackedRow, STRIP_WIDTH};
use super::sink::{Lists, Sink};
use super::tails::{Tail, Work, add_tails};
use super::tile::{Columns, KeyRow, Tile};
use super::{Arithmetic, Product};
use crate::{Block, Entry, Loaded, Result, Task, vectorized};

/// Rows are multiplied in groups, so that they share the panels of dense heads while those are in
/// cache. A group ends at this many dense sums, or at this many sparse tails.
const GROUP_SUMS: usize = 1 << 19;
const GROUP_TAILS: usize = 1 << 18;
/// With no heads to share, a group need only be long enough to prefetch across its rows.
const SPARSE_GROUP_TAILS: usize = 1 << 12;

/// How far ahead the rows of keys are prefetched.
const KEYS_AHEAD: usize = 24;
/// The right rows of a single row that are fetched before any is added.
const EARLY_TAILS: usize = 8;

/// A worker's scratch space for products. Between rows, all its sums are zero.
pub struct Accumulator<A: Arithmetic> {
    sums: Vec<A::Sum>,
    heads: HeadSums<A>,
    cells: Box<Cells<A::Sum>>,
    work: Work,
}

impl<A: Arithmetic> Default for Accumulator<A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<A: Arithmetic> Accumulator<A> {
    /// Empty scratch space. It grows to one sum per column on first use.
    pub fn new() -> Self {
        let cells = Box::new(Cells::new());
        Self { sums: Vec::new(), heads: HeadSums::new(), cells, work: Work::default() }
    }

    /// The best entries of one row of a product, on the caller's thread.
    pub fn multiply_row<P: Product<Arithmetic = A>>(
        &mut self,
        job: &P,
        row: u32,
        entries: &[Entry<P::Stored>],
        right: &Loaded<A::Right>,
    ) -> Block<f32> {
        let tail = |(key, factor)| Tail::new(KeyRow::new(PackedRow::plain(right.row(key))), factor);
        let mut tails = Vec::with_capacity(entries.len());
        tails.extend(job.factors(row, entries).map(tail));
        // One row has no others to hide its waits behind, so it asks early for all that it can.
        tails.iter().take(EARLY_TAILS).for_each(Tail::prefetch);
        let width = right.column_count() as usize;
        self.make_room(width);
        let mut lists = Lists::new(job.cut(), row..row + 1, width, None);
        let columns = &Columns { range: 0..right.column_count(), slots: None };
        let shape = RowShape { row, columns, width, dense: 0, tails: tails.len() };
        self.finish_row(job, &shape, entries, &mut tails, &mut lists);
        lists.finish()
    }

    /// One task: some rows of a left block times a tile.
    pub(super) fn multiply_rows<P: Product<Arithmetic = A>, S: Sink>(
        &mut self,
        job: &P,
        (block, rows): (&Block<P::Stored>, Range<u32>),
        tile: &Tile<A>,
        level: Level,
        sink: &mut S,
        task: &mut Task,
    ) -> Result<()> {
        let columns = &tile.columns.range;
        self.make_room(columns.len());
        let mut rows = rows.map(|row| (row, block.row(row)));
        let (mut group, mut tails) = (Vec::new(), Vec::new());
        while rows.len() > 0 {
            task.cancel.check()?;
            while self.has_room(tails.len(), tile.group_sums) {
                let Some((row, entries)) = rows.next() else { break };
                let end = if S::TRIANGLE { row.min(columns.end) } else { columns.end };
                let width = end.saturating_sub(columns.start) as usize;
                let before = tails.len();
                let mut later = block.entries_from(row).iter().skip(KEYS_AHEAD);
                let fetch_a_later_key = |_: &_| {
                    later.next().into_iter().for_each(|entry| tile.prefetch(entry.column()))
                };
                self.gather(
                    job.factors(row, entries).inspect(fetch_a_later_key),
                    tile,
                    width,
                    &mut tails,
                );
                let (columns, tails) = (&tile.columns, tails.len() - before);
                group.push((RowShape { row, columns, width, dense: 0, tails }, entries));
            }
            task.counters.add("DENSE_LINES", self.heads.multiply(&tile.heads, level));

            let mut unfinished = &mut tails[..];
            for (index, (mut shape, entries)) in group.drain(..).enumerate() {
                task.cancel.check()?;
                shape.dense = self.heads.take_row(index, &mut self.sums[..shape.width]);
                self.finish_row(job, &shape, entries, unfinished, sink);
                unfinished = &mut unfinished[shape.tails..];
            }
            tails.clear();
            self.heads.clear();
        }
        let work = std::mem::take(&mut self.work);
        task.counters.add("SPARSE_TERMS", work.sparse_terms);
        task.counters.add("STRIPS", work.strips);
        task.counters.add("SCANNED_SUMS", work.scanned_sums);
        task.counters.add("REVISITED_TERMS", work.revisited_terms);
        Ok(())
    }

    /// Whether the group can take another row.
    fn has_room(&self, tails: usize, most_sums: usize) -> bool {
        match self.heads.sum_count() {
            0 => tails < SPARSE_GROUP_TAILS,
            sums => sums < GROUP_SUMS.min(most_sums) && tails < GROUP_TAILS.min(most_sums / 4),
        }
    }

    fn make_room(&mut self, columns: usize) {
        self.sums.resize(self.sums.len().max(columns + STRIP_WIDTH), A::Sum::default());
    }

    /// Looks up the right row of each key, as far as it lies within the first `width` columns.
    fn gather<'m>(
        &mut self,
        factors: impl Iterator<Item = (u32, A::Left)>,
        tile: &Tile<'m, A>,
        width: usize,
        tails: &mut Vec<Tail<'m, A>>,
    ) {
        let lines_in_width = width.div_ceil(line_width::<A>()) as u32;
        for (key, factor) in factors {
            let Some(right) = tile.row(key) else { continue };
            let lines = u32::from(right.head_lines).min(lines_in_width);
            if A::DENSE.is_some() && lines > 0 {
                self.heads.pick(right.head_slot, lines, factor);
            }
            if lines < lines_in_width {
                tails.push(Tail::new(right, factor));
            }
        }
        self.heads.end_row();
    }

    /// Adds the row's tails, which start `tails`, and hands its best entries to the sink.
    fn finish_row<P: Product<Arithmetic = A>>(
        &mut self,
        job: &P,
        shape: &RowShape,
        entries: &[Entry<P::Stored>],
        tails: &mut [Tail<A>],
        sink: &mut impl Sink,
    ) {
        let Self { sums, cells, work, .. } = self;
        let cost_by_bits = add_tails(sums, shape.width, (tails, shape.tails), work);
        for column in job.excluded(shape.row, entries) {
            if let Some(sum) = sums[..shape.width].get_mut(shape.columns.slot(column)) {
                *sum = A::Sum::default();
            }
        }

        // Finding the sums again: scan the crowded first columns, and revisit tails that go past.
        let scan_bits = bits_to_scan(&cost_by_bits, shape);
        let scanned = (1 << scan_bits).max(shape.dense).min(shape.width);
        work.scanned_sums += scanned as u64;
        cells.best.reset(job.cut().k, sink.floor(shape.row));
        let mut drain = Drain { job, row: shape.row, columns: shape.columns, cells, sink };
        let tails = if scanned < shape.width { &tails[..shape.tails] } else { &[] };
        let beyond = tails.iter().filter(|tail| tail.row.column_bits > scan_bits);
        vectorized(
            #[inline(always)]
            || {
                if P::SUMS_ARE_SCORES {
                    drain.scan(sums, scanned);
                }
                for tail in beyond.clone().filter(|tail| tail.row.tail().strips > 0) {
                    drain.revisit_strips(sums, tail.row.tail().parts().0);
                }
                for tail in beyond {
                    drain.revisit(sums, &tail.row.tail().parts().1[..tail.added as usize]);
                    work.revisited_terms += u64::from(tail.added);
                }
                if !P::SUMS_ARE_SCORES {
                    drain.scan(sums, scanned);
                }
            },
        );
        drain.score();
        sink.end_row(shape.row, &mut cells.best);
    }
}

/// Where one output row lies.
struct RowShape<'t> {
    row: u32,
    columns: &'t Columns,
    /// The slots that it covers.
    width: usize,
    /// How many of those the dense heads have filled.
    dense: usize,
    /// How many tails it has.
    tails: usize,
}

/// The cheapest `b`, if the first `2^b` sums are scanned and tails beyond them are revisited.
fn bits_to_scan(cost_by_bits: &[usize; 33], shape: &RowShape) -> u8 {
    /// Sums that can be scanned in the time it takes to revisit a term.
    const SCANS_PER_TERM: usize = 3;
    let all_bits = shape.width.next_power_of_two().ilog2() as usize;
    let mut revisited: usize = cost_by_bits[all_bits..].iter().sum();
    let mut best = (shape.width, all_bits);
    for bits in (0..all_bits).rev() {
        best = best.min(((1 << bits).max(shape.dense) + SCANS_PER_TERM * revisited, bits));
        revisited += cost_by_bits[bits];
    }
    best.1 as u8
}
