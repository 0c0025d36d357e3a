//! The general shuffle against a sorted map.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use itemcf_engine::shuffle::{Combiner, Emitter, Groups, KeyOrder, Mapper, Partitioner, Reducer};
use itemcf_engine::{Engine, Error, Plan, Result, Task};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Counts words. Backwards, and grouped by first letter, if `BY_INITIAL`.
struct Count<const BY_INITIAL: bool>;

impl<const B: bool> Mapper<&Vec<String>> for Count<B> {
    type Value = u64;
    type Side = ();

    const COMBINER: Option<Combiner<u64>> = Some(|total, more| *total += more);

    fn map(&self, words: &Vec<String>, out: &mut Emitter<u64>, _: &mut Task) -> Result<()> {
        words.iter().for_each(|word| out.emit(word.as_bytes(), 1));
        Ok(())
    }
}

impl<const BY_INITIAL: bool> KeyOrder for Count<BY_INITIAL> {
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if BY_INITIAL { b.cmp(a) } else { a.cmp(b) }
    }

    fn same_group(&self, a: &[u8], b: &[u8]) -> bool {
        BY_INITIAL && a[0] == b[0]
    }
}

impl<const BY_INITIAL: bool> Reducer<u64> for Count<BY_INITIAL> {
    type Output = Vec<(String, u64)>;

    fn order(&self) -> &impl KeyOrder {
        self
    }

    fn partitioner(&self) -> Partitioner<'_> {
        if BY_INITIAL {
            Partitioner::Function(2, &|key| key[0].into())
        } else {
            Partitioner::Ranges
        }
    }

    fn reduce(&self, groups: Groups<u64>, _: &mut Task) -> Result<Self::Output> {
        Ok(groups
            .iter()
            .map(|g| (String::from_utf8_lossy(g.key()).into(), g.values().sum()))
            .collect())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn counts_match_a_sorted_map(
        inputs in prop::collection::vec(prop::collection::vec("[a-d]{1,3}|[ab]{8,10}", 0..200), 0..6),
        block_records in 1..50usize,
        threads in 1..4usize,
    ) {
        let plan = Plan { block_records: Some(block_records), ..Plan::default() };
        let engine = Engine::new(NonZeroUsize::new(threads))?.with_plan(plan);
        let mut counts = BTreeMap::<String, u64>::new();
        inputs.iter().flatten().for_each(|word| *counts.entry(word.clone()).or_default() += 1);

        let stage = engine.stage("count");
        let ranges = stage.reduce(&Count::<false>, stage.map(&Count::<false>, &inputs)?.0)?;
        prop_assert_eq!(ranges.concat(), Vec::from_iter(counts.clone()));
        drop(stage);
        let counters = &engine.take_reports()[0].counters;
        prop_assert_eq!(counters.get("COMBINE_INPUT_RECORDS"), counts.values().sum::<u64>());
        prop_assert_eq!(counters.get("REDUCE_INPUT_RECORDS"), counters.get("COMBINE_OUTPUT_RECORDS"));

        let stage = engine.stage("by initial");
        let parts = stage.reduce(&Count::<true>, stage.map(&Count::<true>, &inputs)?.0)?;
        for (part, initials) in parts.iter().zip([['d', 'b'], ['c', 'a']]) {
            let group = |initial| {
                let words = || counts.iter().filter(move |(word, _)| word.starts_with(initial));
                Some((words().next_back()?.0.clone(), words().map(|(_, count)| count).sum()))
            };
            prop_assert_eq!(part, &initials.into_iter().filter_map(group).collect::<Vec<_>>());
        }
    }
}

#[test]
fn the_error_of_the_earliest_task_is_the_one_reported() {
    let engine = Engine::new(NonZeroUsize::new(4)).unwrap();
    let (failed_later, wait) = std::sync::mpsc::channel();
    let wait = std::sync::Mutex::new(wait);
    let result = engine.stage("failing").tasks(0..100, |number, _| match number {
        3 => wait.lock().unwrap().recv().map_err(Error::job).and(Err(Error::TooMany("early"))),
        4 => failed_later.send(()).map_err(Error::job).and(Err(Error::TooMany("late"))),
        _ => Ok(number),
    });
    assert!(matches!(result, Err(Error::TooMany("early"))));
}
