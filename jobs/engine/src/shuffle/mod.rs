//! Map, combine, partition, sort, spill, merge, group, reduce.
//!
//! Keys are byte strings: a [`Mapper`] emits them, and a [`Reducer`] gets them sorted and
//! grouped. Where keys are small dense integers, a [`DenseShuffle`] gets a counting sort instead.
//! Either way a key's values arrive in the order of the inputs, and then in the order emitted.

mod dense;
mod dictionary;
mod emitter;
mod groups;
mod merge;
mod order;
mod ranges;
mod rearrange;
mod run;

pub use dense::{DenseEmitter, DenseShuffle, KeyRanges};
pub use dictionary::Dictionary;
pub use emitter::{Combiner, Emitter, MapOutput};
pub use groups::{Groups, Part};
pub use order::{ByteOrder, KeyOrder, leading_bytes};
pub use run::Run;

use crate::{Counters, Result, Stage, Storable, Task};
use merge::Merge;
use run::RunWriter;

/// What can be shuffled with a key.
pub trait Value: Storable + Clone + Default {}

impl<T: Storable + Clone + Default> Value for T {}

/// The map side of a shuffle.
pub trait Mapper<Input>: Sync {
    /// What is emitted with each key.
    type Value: Value;

    /// Folds the values that one task emits for a key, so that only one is shuffled.
    const COMBINER: Option<Combiner<Self::Value>> = None;

    /// Emits the records of one input, and calls [`Spiller::spill_if_full`] now and then.
    fn map(&self, input: Input, out: &mut Spiller<Self::Value>, task: &mut Task) -> Result<()>;
}

/// The reduce side of a shuffle.
pub trait Reducer<V>: Sync {
    /// What a range of one partition's groups becomes.
    type Output: Send;

    /// How keys are partitioned, sorted and grouped.
    fn order(&self) -> &impl KeyOrder {
        &ByteOrder
    }

    /// Reduces a range of groups, which come in order.
    fn reduce(
        &self,
        groups: &mut Groups<V, impl KeyOrder>,
        task: &mut Task,
    ) -> Result<Self::Output>;
}

/// A map task's emitter, which becomes a sorted run whenever it is full.
pub struct Spiller<'s, V> {
    /// Takes the records.
    pub emitter: Emitter<V>,
    sort: &'s dyn Fn(MapOutput<V>) -> Result<Run<V>>,
    runs: Vec<Run<V>>,
    counters: Counters,
}

impl<V: Value> Spiller<'_, V> {
    /// Sorts and stores what has been emitted, if that has used up the task's memory.
    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.emitter.is_full() { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        self.runs.push((self.sort)(self.emitter.take(&mut self.counters))?);
        Ok(())
    }
}

impl Stage<'_> {
    /// Runs one map task per input, and gives their sorted runs.
    pub fn map<I: Send, M: Mapper<I>>(
        &self,
        job: &M,
        order: &impl KeyOrder,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
    ) -> Result<Vec<Run<M::Value>>> {
        let runs = self.tasks(inputs, |input, task| {
            let (emitter, sort) = (self.emitter(M::COMBINER), |output| self.sort(output, order));
            let mut out =
                Spiller { emitter, sort: &sort, runs: Vec::new(), counters: Counters::default() };
            job.map(input, &mut out, task)?;
            out.spill()?;
            task.counters.merge(&out.counters);
            Ok(out.runs)
        })?;
        Ok(runs.into_iter().flatten().collect())
    }

    /// Merges the runs and reduces their groups, a range at a time. `deliver` gets each range's
    /// partition and output, in order.
    pub fn reduce<V: Value, R: Reducer<V>>(
        &self,
        job: &R,
        mut runs: Vec<Run<V>>,
        mut deliver: impl FnMut(usize, R::Output) -> Result<()> + Send,
    ) -> Result<()> {
        let order = job.order();
        // A merge holds a page of every run.
        let most_runs = (self.task_bytes() / (2 * self.page_bytes()))
            .min(self.engine.plan.merge_factor.unwrap_or(usize::MAX))
            .max(2);
        self.count("SHUFFLED_RUNS", runs.len() as u64);
        self.count(
            "SHUFFLED_BYTES",
            runs.iter().flat_map(|run| &run.0).map(|page| page.bytes as u64).sum(),
        );
        while runs.len() > most_runs {
            self.count("MERGE_PASSES", 1);
            let (together, mut rest) =
                (runs.len().div_ceil(most_runs).min(most_runs), runs.into_iter());
            let sets = std::iter::from_fn(|| {
                Some(Vec::from_iter(rest.by_ref().take(together))).filter(|set| !set.is_empty())
            });
            runs =
                self.tasks(Vec::from_iter(sets), |set, task| self.merge_runs(set, order, task))?;
        }
        let block_records = self.block_records(runs.iter().map(Run::record_count).sum());
        let ranges = ranges::cut(runs, order, block_records, self.task_bytes() / 8);
        let reduce = |range: ranges::KeyRange<V>, task: &mut Task| {
            let (partition, mut groups) =
                (range.partition, Groups::new(range.records, Merge::new(range, order)));
            let output = job.reduce(&mut groups, task);
            groups.finish(&mut task.counters)?;
            Ok((partition, output?))
        };
        self.stream_tasks(
            ranges,
            || (),
            |(), range, task| reduce(range, task),
            |(partition, output)| deliver(partition, output),
        )
    }

    fn merge_runs<V: Value>(
        &self,
        runs: Vec<Run<V>>,
        order: &impl KeyOrder,
        task: &Task,
    ) -> Result<Run<V>> {
        let mut writer = RunWriter::new(self);
        for range in ranges::cut(runs, order, usize::MAX, usize::MAX) {
            let (partition, mut merge) = (range.partition, Merge::new(range, order));
            while let Some((_, part)) = merge.first() {
                task.cancel.check()?;
                writer.push(partition, part.key, part.values.iter().cloned())?;
                merge.advance();
            }
            merge.finish()?;
        }
        writer.finish()
    }
}
