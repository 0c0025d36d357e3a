//! The plan that writes every term down and shuffles it, as Mahout does. It ignores the budget.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use super::{Arithmetic, Left, NO_SCORE, Product, Right, Sum};
use crate::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use crate::{Block, Entry, Loaded, Matrix, Result, Stage, Task, collect_into};

struct Literal<'j, P: Product> {
    job: &'j P,
    left: Loaded<P::Stored>,
    right: Loaded<Right<P>>,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
struct Term<L, R>(L, R)
where
    L: Copy,
    R: Copy;

impl<P: Product> DenseShuffle for Literal<'_, P> {
    type Input = P::Stored;
    type Value = Term<Left<P>, Right<P>>;
    type Output = Block<f32>;

    fn map(&self, block: &Block<P::Stored>, out: &mut DenseEmitter<Self::Value>) {
        for (row, entries) in block.rows() {
            for (key, factor) in self.job.factors(row, entries) {
                for entry in self.right.row(key) {
                    out.emit(row, Entry::new(entry.column(), Term(factor, entry.value())));
                }
            }
        }
    }

    fn reduce(&self, rows: Block<Self::Value>, _: &mut Task) -> Result<Block<f32>> {
        Ok(rows.map_rows(|row, terms, out| {
            let mut cells = BTreeMap::<u32, Sum<P>>::new();
            for term in terms {
                let Term(left, right) = term.value();
                P::Arithmetic::add(cells.entry(term.column()).or_default(), left, right);
            }
            for column in self.job.excluded(row, self.left.row(row)) {
                cells.remove(&column);
            }
            cells.retain(|_, sum| *sum != Sum::<P>::default());
            let (columns, sums): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
            let mut scores = vec![NO_SCORE; columns.len()];
            self.job.finish(row, &columns, &sums, &mut scores);
            let scored = columns.into_iter().zip(scores).filter(|&(_, score)| score != NO_SCORE);
            self.job.cut().select(scored.map(|(column, score)| Entry::new(column, score)), out);
        }))
    }
}

pub(super) fn run<P: Product, T: Send>(
    stage: &Stage,
    job: &P,
    left: &Matrix<P::Stored>,
    right: &Matrix<Right<P>>,
    then: impl Fn(Block<f32>) -> Result<T> + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let lengths = stage.summarize_rows(left, |_, entries| entries.len() as u32)?;
    let ranges = KeyRanges::balanced(&lengths, stage.block_records(left.entry_count()));
    let (job, mut lists) = (Literal { job, left: left.load()?, right: right.load()? }, Vec::new());
    stage.dense_shuffle(&job, left, &ranges, collect_into(&mut lists))?;
    stage.stream_tasks(lists, || (), |(), block, _| then(block), deliver)
}
