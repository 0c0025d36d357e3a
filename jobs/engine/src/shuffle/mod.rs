//! Map, combine, partition, sort, group, reduce.
//!
//! Keys are byte strings: a [`Mapper`] emits them, and a [`Reducer`] gets them sorted and
//! grouped. Where keys are small dense integers, a [`DenseShuffle`] gets a counting sort instead.
//! Either way a key's values arrive in the order of the inputs, and then in the order emitted.

mod dense;
mod dictionary;
mod emitter;
mod groups;
mod order;
mod partition;
mod run;

pub use dense::{DenseEmitter, DenseShuffle, KeyRanges};
pub use emitter::{Combiner, Emitter, MapOutput};
pub use groups::{Group, Groups, Part};
pub use order::{ByteOrder, KeyOrder, leading_bytes};
pub use partition::Partitioner;

use crate::{Result, Stage, Task};
use run::Run;

/// The map side of a shuffle.
pub trait Mapper<Input>: Sync {
    /// What is emitted with each key.
    type Value: Copy + Send + Sync;
    /// Whatever else a map task learns, such as what it skipped.
    type Side: Send;

    /// Folds the values that one task emits for a key, so that only one is shuffled.
    const COMBINER: Option<Combiner<Self::Value>> = None;

    /// Emits the records of one input.
    fn map(
        &self,
        input: Input,
        out: &mut Emitter<Self::Value>,
        task: &mut Task,
    ) -> Result<Self::Side>;
}

/// The reduce side of a shuffle.
pub trait Reducer<Value>: Sync {
    /// What one partition becomes.
    type Output: Send;

    /// How keys are sorted and grouped.
    fn order(&self) -> &impl KeyOrder {
        &ByteOrder
    }

    /// Which keys go to the same reduce task.
    fn partitioner(&self) -> Partitioner<'_> {
        Partitioner::Ranges
    }

    /// Reduces the groups of one partition, which come in order.
    fn reduce(&self, groups: Groups<'_, Value>, task: &mut Task) -> Result<Self::Output>;
}

impl Stage<'_> {
    /// Runs one map task per input.
    #[expect(clippy::type_complexity)]
    pub fn map<I: Send, M: Mapper<I>>(
        &self,
        job: &M,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
    ) -> Result<(Vec<MapOutput<M::Value>>, Vec<M::Side>)> {
        let outputs = self.tasks(inputs, |input, task| {
            let mut emitter = Emitter::new(M::COMBINER);
            let side = job.map(input, &mut emitter, task)?;
            emitter.count(&mut task.counters);
            Ok((emitter.finish()?, side))
        })?;
        Ok(outputs.into_iter().unzip())
    }

    /// Sorts what the map tasks emitted, and runs one reduce task per partition.
    pub fn reduce<V: Copy + Send + Sync, R: Reducer<V>>(
        &self,
        job: &R,
        outputs: Vec<MapOutput<V>>,
    ) -> Result<Vec<R::Output>> {
        let (order, partitioner) = (job.order(), job.partitioner());
        let runs = self.tasks(outputs, |output, _| Ok(Run::sort(output, order, &partitioner)))?;
        let records = runs.iter().map(Run::record_count).sum();
        let partitions = partitioner.cut(&runs, order, self.block_records(records));
        self.tasks(partitions, |key_ranges, task| {
            let groups = Groups::merge(&runs, &key_ranges, order, &mut task.counters);
            job.reduce(groups, task)
        })
    }
}
