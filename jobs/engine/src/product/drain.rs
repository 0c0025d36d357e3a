//! Moving a row's finished sums out of the accumulator, leaving zeros, and offering their scores.

use std::mem::take;

use super::sink::Sink;
use super::{NO_SCORE, Product, Right, Sum};
use crate::lanes::{LANES, lanes_where};
use crate::top_k::TopK;
use crate::{Entry, vectorized};

/// Cells that are scored at a time.
const BATCH: usize = 2048;

/// Finished sums that wait to be scored, and the best of those that have been.
pub(super) struct Cells<S> {
    len: usize,
    columns: [u32; 2 * BATCH],
    sums: [S; 2 * BATCH],
    scores: [f32; 2 * BATCH],
    pub best: TopK,
}

impl<S: Copy + Default> Cells<S> {
    pub fn new() -> Self {
        let (columns, sums, scores) = ([0; _], [S::default(); _], [NO_SCORE; _]);
        Self { len: 0, columns, sums, scores, best: TopK::new() }
    }

    /// Writes a cell at `place`. It counts once `len` has passed it.
    #[inline(always)]
    fn write(&mut self, place: usize, column: u32, sum: S) {
        self.columns[place % (2 * BATCH)] = column;
        self.sums[place % (2 * BATCH)] = sum;
    }
}

pub(super) struct Drain<'d, P: Product, S> {
    pub job: &'d P,
    pub row: u32,
    pub first_column: u32,
    pub cells: &'d mut Cells<Sum<P>>,
    pub sink: &'d mut S,
}

impl<P: Product, S: Sink> Drain<'_, P, S> {
    /// Drains the sums that these entries were added to.
    #[inline(never)]
    pub fn revisit(&mut self, sums: &mut [Sum<P>], entries: &[Entry<Right<P>>]) {
        if P::SUMS_ARE_SCORES {
            // Few sums reach the floor, so a branch on that is cheap.
            let mut may_reach = P::may_reach(self.cells.best.floor());
            let (fours, rest) = entries.as_chunks::<4>();
            let mut visit = |entry: &Entry<Right<P>>| {
                let sum = take(&mut sums[entry.column() as usize]);
                if may_reach(sum) {
                    may_reach = P::may_reach(self.offer(entry.column(), sum));
                }
            };
            for [a, b, c, d] in fours {
                visit(a);
                visit(b);
                visit(c);
                visit(d);
            }
            rest.iter().for_each(visit);
            return;
        }
        // Whether a sum has been taken already is hard to predict, so each is written, and only
        // the length depends on it.
        for batch in entries.rchunks(BATCH) {
            let mut len = self.cells.len;
            for entry in batch.iter().rev() {
                let sum = take(&mut sums[entry.column() as usize]);
                self.cells.write(len, entry.column(), sum);
                len += usize::from(sum != Sum::<P>::default());
            }
            self.score_if_full(len);
        }
    }

    /// Drains all of `sums`, whose length is a multiple of [`SCAN_STEP`].
    #[inline(never)]
    pub fn scan(&mut self, sums: &mut [Sum<P>]) {
        let (chunks, _) = sums.as_chunks_mut::<LANES>();
        vectorized(
            #[inline(always)]
            || {
                for step in 0..chunks.len() {
                    let number = if P::SUMS_ARE_SCORES { step } else { chunks.len() - 1 - step };
                    let (chunk, mut len) = (&mut chunks[number], self.cells.len);
                    let may_reach = P::may_reach(self.cells.best.floor());
                    for lane in lanes_where(chunk.iter().map(|&sum| may_reach(sum))) {
                        match P::SUMS_ARE_SCORES {
                            true => drop(self.offer((number * LANES + lane) as u32, chunk[lane])),
                            false => {
                                self.cells.write(len, (number * LANES + lane) as u32, chunk[lane])
                            }
                        }
                        len += usize::from(!P::SUMS_ARE_SCORES);
                    }
                    *chunk = [Default::default(); LANES];
                    self.score_if_full(len);
                }
            },
        );
    }

    /// Scores one cell at once, and returns the new floor.
    #[cold]
    fn offer(&mut self, column: u32, sum: Sum<P>) -> f32 {
        let (column, mut score) = (column + self.first_column, [NO_SCORE]);
        self.job.finish(self.row, &[column], &[sum], &mut score);
        self.cells.best.offer(self.job.cut().ties.key(column, score[0]));
        self.cells.best.floor()
    }

    #[inline(always)]
    fn score_if_full(&mut self, len: usize) {
        self.cells.len = len;
        if len >= BATCH {
            self.score();
        }
    }

    /// Scores the cells that wait.
    #[inline(never)]
    pub fn score(&mut self) {
        let Cells { len, columns, sums, scores, best } = &mut *self.cells;
        let len = take(len);
        if len == 0 {
            return;
        }
        let (columns, scores) = (&mut columns[..len], &mut scores[..len]);
        columns.iter_mut().for_each(|column| *column += self.first_column);
        self.job.finish(self.row, columns, &sums[..len], scores);
        best.offer_all(columns, scores, self.job.cut().ties);
        self.sink.mirror(self.row, columns, scores);
    }
}

/// Scans cover whole steps, so an accumulator has this many spare sums.
pub(super) const SCAN_STEP: usize = LANES;
