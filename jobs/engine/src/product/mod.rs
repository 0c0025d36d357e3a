//! Sparse matrix products that keep only the best entries of each row.
//!
//! Entries of two matrices multiply where the left one's column is the right one's row: the
//! shared *key*. This is a shuffle whose combiner is a dense row of sums, so the terms are never
//! written down. A task is a block of left rows times a tile of right columns, and it finishes
//! every sum that it starts: only lists of best entries leave it. A right row has each column once.

mod accumulator;
mod arithmetic;
mod cells;
mod dense;
mod drain;
mod heads;
mod literal;
mod packing;
mod sink;
mod tails;
mod tile;
mod tiled;
mod tiling;
mod triangle;

pub use accumulator::Accumulator;
pub use arithmetic::{Arithmetic, Bytes, DenseKernel, Floats, Integers};
pub use cells::Rescore;

use crate::{Block, Cut, Entry, Matrix, ProductPlan, Result, Stage};

/// The score of a cell that is to be left out.
pub const NO_SCORE: f32 = f32::NEG_INFINITY;

/// A factor from the left matrix of product `P`.
pub type Left<P> = <<P as Product>::Arithmetic as Arithmetic>::Left;
/// A factor from the right matrix of product `P`.
pub type Right<P> = <<P as Product>::Arithmetic as Arithmetic>::Right;
/// A sum of product `P`.
pub type Sum<P> = <<P as Product>::Arithmetic as Arithmetic>::Sum;

/// What a product's factors are, and what a finished sum becomes.
pub trait Product: Sync {
    /// The types of factors and sums.
    type Arithmetic: Arithmetic;
    /// The values stored in the left matrix.
    type Stored: crate::Plain;

    /// Whether [`ceiling`](Self::ceiling) is close to the score, so that only the cells with the
    /// highest need be finished. If not, every sum is, as products that show every cell require.
    const SUMS_ARE_SCORES: bool = false;

    /// How many entries each row keeps.
    fn cut(&self) -> Cut<'_>;

    /// The keys of a left row that take part, each with its factor, which must be finite.
    fn factors(
        &self,
        row: u32,
        entries: &[Entry<Self::Stored>],
    ) -> impl Iterator<Item = (u32, Left<Self>)>;

    /// Columns that this row must not list.
    fn excluded(&self, row: u32, entries: &[Entry<Self::Stored>]) -> impl Iterator<Item = u32>;

    /// Gives each finished sum of a row a finite score, or [`NO_SCORE`].
    fn finish(&self, row: u32, columns: &[u32], sums: &[Sum<Self>], scores: &mut [f32]);

    /// A quick test that spares [`finish`](Self::finish). It must reject the default sum, and
    /// accept any other whose score could be `floor` or more.
    #[inline(always)]
    fn may_reach(_floor: f32) -> impl Fn(Sum<Self>) -> bool {
        |sum| sum != Sum::<Self>::default()
    }

    /// A finite score that [`finish`](Self::finish) never exceeds for this sum, or else
    /// [`NO_SCORE`], which the default sum must get.
    #[inline(always)]
    fn ceiling(sum: Sum<Self>) -> f32 {
        if sum != Sum::<Self>::default() { f32::MAX } else { NO_SCORE }
    }

    /// Whether cell (a, b) always scores the same as cell (b, a), the diagonal is excluded, and
    /// right rows are sorted by column. The planner may then compute each pair once.
    fn is_symmetric(&self) -> bool {
        false
    }
}

impl Stage<'_> {
    /// Multiplies `left` by `right`.
    ///
    /// For each block of rows, `then` gets their best lists, best first, and runs in parallel.
    /// `deliver` gets its results in row order.
    pub fn product<P: Product, T: Send>(
        &self,
        job: &P,
        left: Matrix<P::Stored>,
        right: Matrix<Right<P>>,
        then: impl Fn(Block<f32>) -> Result<T> + Sync,
        deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let then = |lists: Block<f32>| {
            self.produced(lists.entries().len());
            then(lists)
        };
        let can_mirror = job.is_symmetric() && !P::SUMS_ARE_SCORES;
        match self.engine.plan.product {
            ProductPlan::Literal => literal::run(self, job, &left, &right, then, deliver),
            ProductPlan::Triangle(tiles) if can_mirror => {
                triangle::run(self, job, left, right, tiles, then, deliver)
            }
            ProductPlan::Tiled(tiles) | ProductPlan::Triangle(tiles) => {
                tiled::run(self, job, left, right, tiles, then, deliver)
            }
            ProductPlan::Automatic if can_mirror && triangle::pays(self, job, &right) => {
                triangle::run(self, job, left, right, 1, then, deliver)
            }
            ProductPlan::Automatic => tiled::run(self, job, left, right, 1, then, deliver),
        }
    }
}
