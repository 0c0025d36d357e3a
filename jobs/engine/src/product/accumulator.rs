//! The kernel: add a row's terms into a dense row of sums, then drain that into a top-k list.

use std::ops::Range;

use fearless_simd::Level;

use super::drain::{Cells, Drain, SCAN_STEP};
use super::heads::{HeadSums, line_width};
use super::sink::{Lists, Sink};
use super::tile::{KeyRow, Tile};
use super::{Arithmetic, Product};
use crate::prefetch::{prefetch, prefetch_slice};
use crate::{Block, Entry, Loaded, Result, Task};

/// Rows are multiplied in groups, so that they share the panels of dense heads while those are in
/// cache. A group ends at this many dense sums, or at this many sparse tails.
const GROUP_SUMS: usize = 1 << 19;
const GROUP_TAILS: usize = 1 << 18;
/// With no heads to share, a group need only be long enough to prefetch across its rows.
const SPARSE_GROUP_TAILS: usize = 1 << 12;

/// The right rows of a single row that are fetched before any is added.
const EARLY_TAILS: usize = 8;

/// The sparse part of one right row, and the factor that multiplies it.
struct Tail<'m, A: Arithmetic> {
    entries: &'m [Entry<A::Right>],
    factor: A::Left,
    column_bits: u8,
}

impl<'m, A: Arithmetic> Tail<'m, A> {
    fn new(row: KeyRow<'m, A::Right>, factor: A::Left) -> Self {
        Self { entries: row.tail, factor, column_bits: row.column_bits }
    }
}

/// A worker's scratch space for products. Between rows, all its sums are zero.
pub struct Accumulator<A: Arithmetic> {
    sums: Vec<A::Sum>,
    heads: HeadSums<A>,
    cells: Box<Cells<A::Sum>>,
    work: Work,
}

/// Which paths the kernel took.
#[derive(Default)]
struct Work {
    sparse_terms: u64,
    scanned_sums: u64,
    revisited_terms: u64,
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
        let tail = |(key, factor)| Tail::new(KeyRow::sparse(right.row(key)), factor);
        let mut tails = Vec::with_capacity(entries.len());
        tails.extend(job.factors(row, entries).map(tail));
        // One row has no others to hide its waits behind, so it asks early for all that it can.
        let first = &tails[..tails.len().min(EARLY_TAILS)];
        first.iter().for_each(|tail| prefetch_slice(tail.entries, 16));
        for (tail, share) in first.iter().zip(1..) {
            let likely_best = tail.entries.iter().take(job.cut().k.min(32).div_ceil(share));
            likely_best.for_each(|entry| job.cut().ties.prefetch(entry.column()));
        }
        let width = right.column_count() as usize;
        self.make_room(width);
        let mut lists = Lists::new(job.cut(), row..row + 1, width, None);
        let shape = RowShape { row, first_column: 0, width, dense: 0, tails: tails.len() };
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
        self.make_room(tile.columns.len());
        let mut rows = rows.map(|row| (row, block.row(row)));
        let (mut group, mut tails) = (Vec::new(), Vec::new());
        while rows.len() > 0 {
            task.cancel.check()?;
            while self.has_room(tails.len(), tile.group_sums) {
                let next = if S::TRIANGLE { rows.next_back() } else { rows.next() };
                let Some((row, entries)) = next else { break };
                let end = if S::TRIANGLE { row.min(tile.columns.end) } else { tile.columns.end };
                let width = end.saturating_sub(tile.columns.start) as usize;
                let before = tails.len();
                self.gather(job.factors(row, entries), tile, width, &mut tails);
                let (first_column, tails) = (tile.columns.start, tails.len() - before);
                group.push((RowShape { row, first_column, width, dense: 0, tails }, entries));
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
        task.counters.add("SCANNED_SUMS", work.scanned_sums);
        task.counters.add("REVISITED_TERMS", work.revisited_terms);
        Ok(())
    }

    /// Whether the group can take another row.
    fn has_room(&self, tails: usize, most_sums: usize) -> bool {
        match self.heads.sum_count() {
            0 => tails < SPARSE_GROUP_TAILS,
            sums => sums < GROUP_SUMS.min(most_sums) && tails < GROUP_TAILS,
        }
    }

    fn make_room(&mut self, columns: usize) {
        self.sums.resize(self.sums.len().max(columns + SCAN_STEP), A::Sum::default());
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
        let sums = &mut self.sums[..shape.width];
        let terms_by_bits = add_tails(sums, tails, shape.tails);
        self.work.sparse_terms += terms_by_bits.iter().sum::<usize>() as u64;
        for column in job.excluded(shape.row, entries) {
            if let Some(sum) = sums.get_mut(column.wrapping_sub(shape.first_column) as usize) {
                *sum = A::Sum::default();
            }
        }

        // Finding the sums again: scan the crowded first columns, and revisit tails that go past.
        let scan_bits = bits_to_scan(&terms_by_bits, shape);
        let scanned = (1 << scan_bits).max(shape.dense).min(shape.width);
        self.cells.best.reset(job.cut().k, sink.floor(shape.row));
        let mut drain = Drain {
            job,
            row: shape.row,
            first_column: shape.first_column,
            cells: &mut self.cells,
            sink,
        };
        if scanned < shape.width {
            for tail in tails[..shape.tails].iter().filter(|tail| tail.column_bits > scan_bits) {
                drain.revisit(sums, tail.entries);
                self.work.revisited_terms += tail.entries.len() as u64;
            }
        }
        drain.scan(&mut self.sums[..scanned.next_multiple_of(SCAN_STEP)]);
        self.work.scanned_sums += scanned as u64;
        drain.score();
        sink.end_row(shape.row, &mut self.cells.best);
    }
}

/// Where one output row lies.
struct RowShape {
    row: u32,
    first_column: u32,
    /// The columns that it covers, from `first_column`.
    width: usize,
    /// How many of those the dense heads have filled.
    dense: usize,
    /// How many tails it has.
    tails: usize,
}

/// Adds the first `count` tails, and shortens each to the entries that fell within `sums`.
/// Returns the number of terms, by their tail's `column_bits`.
#[inline(never)]
fn add_tails<A: Arithmetic>(
    sums: &mut [A::Sum],
    tails: &mut [Tail<A>],
    count: usize,
) -> [usize; 33] {
    let mut terms_by_bits = [0; 33];
    for index in 0..count {
        if let Some(far) = tails.get(index + 8) {
            prefetch(far.entries.as_ptr());
        }
        if let Some(near) = tails.get(index + 3) {
            prefetch_slice(near.entries, 16);
        }
        let tail = &mut tails[index];
        let added = add_tail::<A>(sums, tail.entries, tail.factor);
        tail.entries = &tail.entries[..added];
        terms_by_bits[usize::from(tail.column_bits)] += added;
    }
    terms_by_bits
}

/// Adds entries up to the first that lies past `sums`, and returns their number.
#[inline(always)]
fn add_tail<A: Arithmetic>(
    sums: &mut [A::Sum],
    entries: &[Entry<A::Right>],
    factor: A::Left,
) -> usize {
    let mut add = |entry: &Entry<A::Right>| {
        sums.get_mut(entry.column() as usize)
            .map(|sum| A::add(sum, factor, entry.value()))
            .is_some()
    };
    // Four at a time, since the loop's own work is otherwise a third of the whole.
    let (fours, rest) = entries.as_chunks::<4>();
    for (number, four) in fours.iter().enumerate() {
        if let Some(outside) = four.iter().position(|entry| !add(entry)) {
            return 4 * number + outside;
        }
    }
    4 * fours.len() + rest.iter().take_while(|entry| add(entry)).count()
}

/// The cheapest `b`, if the first `2^b` sums are scanned and tails beyond them are revisited.
fn bits_to_scan(terms_by_bits: &[usize; 33], shape: &RowShape) -> u8 {
    /// Sums that can be scanned in the time it takes to revisit a term.
    const SCANS_PER_TERM: usize = 3;
    let all_bits = shape.width.next_power_of_two().ilog2() as usize;
    let mut revisited: usize = terms_by_bits[all_bits..].iter().sum();
    let mut best = (shape.width, all_bits);
    for bits in (0..all_bits).rev() {
        best = best.min(((1 << bits).max(shape.dense) + SCANS_PER_TERM * revisited, bits));
        revisited += terms_by_bits[bits];
    }
    best.1 as u8
}
