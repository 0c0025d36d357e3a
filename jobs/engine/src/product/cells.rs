//! Products whose every finished cell goes on: to the caller, or to several lists at once.

use super::accumulator::Accumulator;
use super::sink::{Lists, Sink};
use super::tile::{Packing, with_tile};
use super::{NO_SCORE, Product, Right, tiled, tiling};
use crate::bar::VECTOR;
use crate::top_k::{Key, TopK};
use crate::{Cut, Matrix, Result, Stage, StoredBlock};

/// Scores a row's cells anew. It gets the number of the variant, the row, the columns, the scores
/// that the job gave them, and room for its own.
pub type Rescore<'r> = dyn Fn(usize, u32, &[u32], &[f32], &mut [f32]) + Sync + 'r;

struct Visitor<'v, V>(&'v V);

impl<V: Fn(u32, &[u32], &[f32])> Sink for Visitor<'_, V> {
    const TRIANGLE: bool = true;

    fn floor(&self, _row: u32) -> Key {
        Key::UNREACHABLE
    }

    fn mirror(&mut self, row: u32, columns: &[u32], scores: &[f32]) {
        self.0(row, columns, scores);
    }

    fn end_row(&mut self, _row: u32, _best: &mut TopK) {}
}

struct Variants<'v> {
    cut: Cut<'v>,
    rescore: &'v Rescore<'v>,
    scores: Vec<f32>,
    lists: Vec<(TopK, Lists<'v>)>,
}

impl Sink for Variants<'_> {
    fn floor(&self, _row: u32) -> Key {
        Key::UNREACHABLE
    }

    fn mirror(&mut self, row: u32, columns: &[u32], scores: &[f32]) {
        self.scores.clear();
        self.scores.resize(scores.len().next_multiple_of(VECTOR), NO_SCORE);
        for (variant, (best, _)) in self.lists.iter_mut().enumerate() {
            (self.rescore)(variant, row, columns, scores, &mut self.scores[..scores.len()]);
            best.offer_all(columns, &self.scores, self.cut.ties);
        }
    }

    fn end_row(&mut self, row: u32, _best: &mut TopK) {
        for (best, lists) in &mut self.lists {
            lists.end_row(row, best);
            best.reset(self.cut.k, Key::LOWEST);
        }
    }
}

impl Stage<'_> {
    /// Shows `visit` every cell below the diagonal of a symmetric product, some of a row at a time.
    pub fn product_cells<P: Product>(
        &self,
        job: &P,
        left: &Matrix<P::Stored>,
        right: &Matrix<Right<P>>,
        visit: impl Fn(u32, &[u32], &[f32]) + Sync,
    ) -> Result<()> {
        let level = self.engine.plan.simd_level();
        for plan in tiling::plan::<P::Arithmetic>(self, right, 1)? {
            with_tile(self, right.clone(), &plan, Packing::None, |tile| {
                self.tasks_with(left.blocks(), Accumulator::new, |sums, block, task| {
                    let rows = (&*block.load()?, block.row_range());
                    sums.multiply_rows(job, rows, tile, level, &mut Visitor(&visit), task)
                })
            })?;
        }
        Ok(())
    }

    /// Adds the sums up once, and keeps each row's best cells under each of several ways to score.
    pub fn product_variants<P: Product>(
        &self,
        job: &P,
        (left, right): (Matrix<P::Stored>, Matrix<Right<P>>),
        variants: usize,
        rescore: &Rescore,
    ) -> Result<Vec<Matrix<f32>>> {
        let (cut, level, columns) =
            (job.cut(), self.engine.plan.simd_level(), right.column_count());
        let longest_lists = (variants * cut.k.min(columns as usize)).max(1);
        let slices = tiled::slice(left, (self.largest_block() / longest_lists).max(1));
        let mut found: Vec<Vec<StoredBlock<f32>>> = vec![Vec::new(); slices.len()];
        for plan in tiling::plan::<P::Arithmetic>(self, &right, self.engine.plan.least_tiles())? {
            found = with_tile(self, right.clone(), &plan, Packing::LongRows, |tile| {
                self.tasks_with(
                    slices.iter().zip(found),
                    Accumulator::new,
                    |sums, (slice, earlier), task| {
                        let start = |_| {
                            let mut best = TopK::new();
                            best.reset(cut.k, Key::LOWEST);
                            (
                                best,
                                Lists::new(cut, slice.rows.clone(), tile.columns.range.len(), None),
                            )
                        };
                        let lists = (0..variants).map(start).collect();
                        let mut sink = Variants { cut, rescore, scores: Vec::new(), lists };
                        let rows = (&*slice.block.load()?, slice.rows.clone());
                        sums.multiply_rows(job, rows, tile, level, &mut sink, task)?;
                        let merged = |(variant, (_, lists)): (usize, (_, Lists))| match earlier
                            .get(variant)
                        {
                            Some(earlier) => {
                                self.store_block(cut.merge(&*earlier.load()?, &lists.finish()))
                            }
                            None => self.store_block(lists.finish()),
                        };
                        sink.lists.into_iter().enumerate().map(merged).collect()
                    },
                )
            })?;
        }
        let of_variant =
            |variant: usize| found.iter().map(|blocks| blocks[variant].clone()).collect();
        Ok((0..variants).map(|variant| Matrix::new(of_variant(variant), columns)).collect())
    }
}
