//! The plan that computes whole rows, a tile of columns at a time.

use super::accumulator::Accumulator;
use super::sink::Lists;
use super::tile::{self, Tile};
use super::{Product, Right};
use crate::{Block, Matrix, Result, Stage, Task};

pub(super) fn run<P: Product, T: Send>(
    stage: &Stage,
    job: &P,
    left: Matrix<P::Stored>,
    right: Matrix<Right<P>>,
    tiles: usize,
    then: impl Fn(Vec<Block<f32>>) -> T + Sync,
    mut deliver: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let ranges = tile::column_ranges(stage, &right, tiles)?;
    stage.count("TILES", ranges.len() as u64);
    let level = stage.engine.plan.simd_level();
    let mut work: Vec<_> =
        left.into_blocks().into_iter().map(|block| (block, Vec::new())).collect();

    for (number, columns) in (1..).zip(&ranges) {
        let piece = tile::cut(stage, &right, columns)?;
        let tile = Tile::new(stage, &piece, columns.clone())?;
        let multiply = |accumulator: &mut Accumulator<_>, block: &Block<_>, task: &mut Task| {
            let mut lists = Lists::new(job.cut(), block.row_range(), columns.len());
            accumulator.multiply_block(job, block, &tile, level, &mut lists, task)?;
            Ok(lists.finish())
        };
        if number < ranges.len() {
            stage.tasks_with(
                &mut work,
                Accumulator::new,
                |accumulator, (block, found), task| {
                    multiply(accumulator, block, task).map(|lists| found.push(lists))
                },
            )?;
        } else {
            let finish = |accumulator: &mut _,
                          (block, mut found): (std::sync::Arc<_>, Vec<_>),
                          task: &mut Task| {
                found.push(multiply(accumulator, &block, task)?);
                Ok(then(found))
            };
            stage.stream_tasks(work.drain(..), Accumulator::new, finish, &mut deliver)?;
        }
    }
    Ok(())
}
