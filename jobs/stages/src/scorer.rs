//! Stages 7 and 8 on one history, on the caller's thread.

use std::sync::{Mutex, PoisonError};

use itemcf_engine::product::{Accumulator, Arithmetic, Floats};
use itemcf_engine::{Block, Entry, Loaded, Result};

use crate::partial_multiply::{PartialMultiply, WeightedAverage};
use crate::{ItemIndex, ListOptions, Scoring, ScoringRule, explain};

/// The user that a single history counts as, in a [`Filter`](crate::Filter).
pub const ASKER: u32 = 0;

/// Answers callers on any thread. It keeps their scratch space, so that a query's cost follows its
/// history and not the catalogue.
pub struct Scorer {
    offers: Loaded<f32>,
    sums: Spares<Floats>,
    averages: Spares<WeightedAverage>,
}

impl Scorer {
    /// Scores with what each item offers.
    pub fn new(offers: Loaded<f32>) -> Self {
        Self { offers, sums: Spares(Mutex::default()), averages: Spares(Mutex::default()) }
    }

    /// The best candidates for a history, which must be sorted by item.
    pub fn score(
        &self,
        (items, rule, options): (&ItemIndex, &ScoringRule, &ListOptions),
        history: &[Entry<f32>],
    ) -> Block<f32> {
        let (job, offers) = (PartialMultiply { items, rule, options }, &self.offers);
        match rule.scoring {
            Scoring::Sum => self.sums.lend(|a| a.multiply_row(&job.with(), ASKER, history, offers)),
            Scoring::Average => {
                self.averages.lend(|a| a.multiply_row(&job.with(), ASKER, history, offers))
            }
        }
    }

    /// The reasons for each entry of the history's list.
    pub fn explain(
        &self,
        (items, rule, options): (&ItemIndex, &ScoringRule, &ListOptions),
        history: &[Entry<f32>],
        list: &Block<f32>,
    ) -> Result<Block<f32>> {
        let job = PartialMultiply { items, rule, options };
        explain::reasons(job, list, |_| history, std::iter::once(Ok(&self.offers)))
    }
}

struct Spares<A: Arithmetic>(Mutex<Vec<Accumulator<A>>>);

impl<A: Arithmetic> Spares<A> {
    fn lend<T>(&self, borrower: impl FnOnce(&mut Accumulator<A>) -> T) -> T {
        let spares = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = spares().pop();
        let mut accumulator = spare.unwrap_or_default();
        let result = borrower(&mut accumulator);
        spares().push(accumulator);
        result
    }
}
