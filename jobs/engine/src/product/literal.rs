//! The plan that writes every term down and shuffles it, as Mahout does.

use std::collections::BTreeMap;

use super::{Arithmetic, Left, NO_SCORE, Product, Right, Sum};
use crate::shuffle::{DenseEmitter, DenseShuffle, KeyRanges};
use crate::{Block, Entry, Matrix, Result, Stage, Task};

struct Literal<'j, P: Product> {
    job: &'j P,
    left: &'j Matrix<P::Stored>,
    right: &'j Matrix<Right<P>>,
}

impl<P: Product> DenseShuffle<&Block<P::Stored>> for Literal<'_, P> {
    type Value = (Left<P>, Right<P>);
    type Output = Block<f32>;

    fn map(&self, block: &Block<P::Stored>, out: &mut DenseEmitter<Self::Value>) {
        for (row, entries) in block.rows() {
            for (key, factor) in self.job.factors(row, entries) {
                for entry in self.right.row(key) {
                    out.emit(row, Entry::new(entry.column(), (factor, entry.value())));
                }
            }
        }
    }

    fn reduce(&self, rows: Block<Self::Value>, _: &mut Task) -> Block<f32> {
        rows.map_rows(|row, terms, out| {
            let mut cells = BTreeMap::<u32, Sum<P>>::new();
            for term in terms {
                let (left, right) = term.value();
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
        })
    }
}

pub(super) fn run<P: Product, T: Send>(
    stage: &Stage,
    job: &P,
    left: &Matrix<P::Stored>,
    right: &Matrix<Right<P>>,
    then: impl Fn(Vec<Block<f32>>) -> T + Sync,
    deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let lengths = stage.summarize_rows(left, |_, entries| entries.len() as u32)?;
    let ranges = KeyRanges::balanced(&lengths, stage.block_records(left.entry_count()));
    let blocks = left.blocks().iter().map(|block| &**block);
    let lists = stage.dense_shuffle(&Literal { job, left, right }, blocks, &ranges)?;
    stage.stream_tasks(lists, || (), |(), block, _| Ok(then(vec![block])), deliver)
}
