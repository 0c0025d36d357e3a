//! EASE's way to neighbours: stage 5 keeps all its sums, and a step of its own inverts them.
//!
//! With `P` the inverse of the sums plus a penalty on their diagonal, item `i` predicts item `j`
//! with the weight `-P[i][j] / P[j][j]`.

use std::sync::{Mutex, PoisonError};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, Par};
use itemcf_engine::{Block, Cut, Entry, Error, Matrix, Reservation, Result};

use crate::chain::Context;
use crate::pairwise_similarity::{self, BestPairs};
use crate::weights::Weights;
use crate::{ModelOptions, NeighborsOf};

/// Half a table of the sums, and two whole ones of 64-bit numbers.
const BYTES_PER_PAIR: usize = 18;
/// Rows that are thinned together, so that the half of each that is stored as a column is read in lines.
const ROWS_PER_TASK: u32 = 32;

/// Why there is no regression.
#[derive(Debug, thiserror::Error)]
pub enum RegressionError {
    /// The budget has no room for the tables.
    #[error(
        "ease needs {} MiB for {items} items, and the budget has room for {} MiB, which is {fitting} items\n  hint: pass {}--memory {}M, or choose another --similarity",
        .needed.div_ceil(1 << 20),
        .room >> 20,
        .least_users.map_or(String::new(), |least| format!("--min-item-users {least} or ")),
        .enough >> 20
    )]
    #[allow(missing_docs)]
    TooLarge {
        items: usize,
        needed: usize,
        room: usize,
        fitting: usize,
        least_users: Option<u32>,
        enough: usize,
    },
    /// Rounding has outweighed the penalty.
    #[error("ease cannot be solved with a penalty as small as {0}\n  hint: raise --l2")]
    Unstable(f64),
}

/// The sums of every pair of the items that have users.
pub(crate) struct Gram {
    /// Those items, last first, so that a row of stage 5 is a column below the diagonal.
    items: Vec<u32>,
    /// Each column from the diagonal down.
    columns: Vec<Vec<f32>>,
    _memory: Reservation,
}

impl Gram {
    pub fn of(context: Context, weights: Weights) -> Result<Self> {
        let norms = &weights.norms;
        let items: Vec<u32> =
            (0..context.items.count()).rev().filter(|&item| norms[item as usize] > 0.0).collect();
        let _memory = reserve(context, &weights, items.len())?;
        let mut places = vec![0; norms.len()];
        items.iter().enumerate().for_each(|(place, &item)| places[item as usize] = place);
        let column = |(place, &item): (usize, &u32)| {
            let mut column = vec![0.0; items.len() - place];
            column[0] = norms[item as usize] as f32;
            Mutex::new(column)
        };
        let columns: Vec<_> = items.iter().enumerate().map(column).collect();
        pairwise_similarity::visit_sums(context, weights, |item, others, sums| {
            let place = places[item as usize];
            let mut column = columns[place].lock().unwrap_or_else(PoisonError::into_inner);
            others
                .iter()
                .zip(sums)
                .for_each(|(&other, &sum)| column[places[other as usize] - place] = sum);
        })?;
        let columns =
            columns.into_iter().map(|column| column.into_inner().unwrap_or_default()).collect();
        Ok(Self { items, columns, _memory })
    }

    /// Each item's weights of largest size, in that order.
    pub fn solve(&self, context: Context, options: &ModelOptions) -> Result<BestPairs> {
        let penalty = options.measure.regression_penalty().unwrap_or_default();
        let (stage, count) = (context.engine.stage("regression"), context.items.count());
        let inverse =
            context.engine.with_workers(|threads| self.invert(penalty, Par::rayon(threads)))?;
        let diagonal: Vec<f64> =
            (0..self.items.len()).map(|place| inverse[(place, place)]).collect();
        let cut = Cut { k: options.neighbors, ties: context.items.ties() };
        let least = options.min_similarity.unwrap_or(0.0).max(f64::from(f32::MIN_POSITIVE));
        let place_of = |item: u32| self.items.partition_point(|&other| other > item);

        let starts = (0..count).step_by(ROWS_PER_TASK as usize);
        let blocks = stage.tasks(starts, |start, _| {
            let rows = start..count.min(start.saturating_add(ROWS_PER_TASK));
            let places =
                place_of(rows.end - 1)..self.items.partition_point(|&other| other >= start);
            let (whole, mut block) = (whole_rows(&inverse, places.clone()), Block::new(start, 0));
            for item in rows {
                let own =
                    Some(place_of(item)).filter(|&place| self.items.get(place) == Some(&item));
                block.push_row(|out| {
                    let Some(own) = own else { return };
                    let (row, first) = (&whole[own - places.start], out.len());
                    let is_predicted = options.neighbors_of == NeighborsOf::Candidate;
                    let weight = |other: usize| {
                        -row[other] / diagonal[if is_predicted { own } else { other }]
                    };
                    let sizes = (0..row.len()).map(|other| (other, weight(other).abs()));
                    let sizes = sizes.filter(|&(other, size)| other != own && size >= least);
                    cut.select(
                        sizes.map(|(other, size)| Entry::new(self.items[other], size as f32)),
                        out,
                    );
                    for kept in &mut out[first..] {
                        *kept = Entry::new(kept.column(), weight(place_of(kept.column())) as f32);
                    }
                });
            }
            stage.store_block(block.finish())
        })?;
        let best = Matrix::new(blocks, count);
        stage.produced(best.entry_count());
        Ok(BestPairs(best))
    }

    /// The lower half of the inverse, by Cholesky's method.
    fn invert(&self, penalty: f64, par: Par) -> Result<Mat<f64>> {
        let side = self.items.len();
        let (mut table, mut inverted) = (Mat::zeros(side, side), Mat::zeros(side, side));
        for (place, sums) in self.columns.iter().enumerate() {
            let column = &mut table.col_as_slice_mut(place)[place..];
            column.iter_mut().zip(sums).for_each(|(cell, &sum)| *cell = f64::from(sum));
            column[0] += penalty;
        }
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(side, par, Default::default()));
        cholesky_in_place(
            table.as_mut(),
            Default::default(),
            par,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Error::job(RegressionError::Unstable(penalty)))?;
        invert_lower_triangular(inverted.as_mut(), table.as_ref(), par);
        let (lower, upper) = (BlockStructure::TriangularLower, BlockStructure::TriangularUpper);
        matmul(
            table.as_mut(),
            lower,
            Accum::Replace,
            inverted.transpose(),
            upper,
            inverted.as_ref(),
            lower,
            1.0,
            par,
        );
        Ok(table)
    }
}

/// Some rows of a symmetric table of which the lower half is stored.
fn whole_rows(lower: &Mat<f64>, places: std::ops::Range<usize>) -> Vec<Vec<f64>> {
    let mut rows: Vec<_> = places.clone().map(|place| lower.col_as_slice(place).to_vec()).collect();
    for column in 0..places.end {
        let first = places.start.max(column);
        let cells = &lower.col_as_slice(column)[first..places.end];
        rows[first - places.start..]
            .iter_mut()
            .zip(cells)
            .for_each(|(row, &cell)| row[column] = cell);
    }
    rows
}

/// States the need before any of it is taken, or says what would fit.
fn reserve(context: Context, weights: &Weights, items: usize) -> Result<Reservation> {
    let (engine, needed) = (context.engine, BYTES_PER_PAIR.saturating_mul(items * items));
    let room = engine.room().saturating_sub(context.items.sizes.working());
    if needed <= room {
        engine.say(&format!("ease needs {} MiB for {items} items", needed.div_ceil(1 << 20)));
        return engine.reserve("ease", needed);
    }
    let (fitting, mut users) = ((room / BYTES_PER_PAIR).isqrt(), Vec::new());
    for block in weights.by_item.blocks() {
        users.extend(block.load()?.rows().map(|(_, users)| users.len() as u32));
    }
    users.sort_unstable_by(|a, b| b.cmp(a));
    let least_users = Some(users[fitting] + 1)
        .filter(|&least| users.get(1).is_some_and(|&second| second >= least));
    let enough = engine.budget_for(needed.saturating_add(context.items.sizes.working()));
    Err(Error::job(RegressionError::TooLarge { items, needed, room, fitting, least_users, enough }))
}
