//! The general shuffle against a sorted map, however little memory it has.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use itemcf_engine::shuffle::{ByteOrder, Combiner, Groups, KeyOrder, Mapper, Reducer, Spiller};
use itemcf_engine::{Counters, Engine, Error, Plan, Result, Task};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Pairs = Vec<(String, u64)>;

/// Emits its input as it is, or with the values of a key added up.
struct Emit<const ADDS: bool>;

impl<const ADDS: bool> Mapper<&Pairs> for Emit<ADDS> {
    type Value = u64;

    const COMBINER: Option<Combiner<u64>> =
        if ADDS { Some(|total, more| *total += more) } else { None };

    fn map(&self, pairs: &Pairs, out: &mut Spiller<u64>, _: &mut Task) -> Result<()> {
        pairs.iter().try_for_each(|(key, value)| {
            out.emitter.emit(key.as_bytes(), *value);
            out.spill_if_full()
        })
    }
}

/// Backwards, and grouped and partitioned by the first letter.
struct ByInitial;

impl KeyOrder for ByInitial {
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        b.cmp(a)
    }

    fn partition(&self, key: &[u8]) -> usize {
        usize::from(key[0] % 2)
    }

    fn same_group(&self, a: &[u8], b: &[u8]) -> bool {
        a[0] == b[0]
    }
}

/// Lists the pairs of each group.
struct List<O>(O);

impl<O: KeyOrder> Reducer<u64> for List<O> {
    type Output = Vec<Pairs>;

    fn order(&self) -> &impl KeyOrder {
        &self.0
    }

    fn reduce(&self, groups: &mut Groups<u64, impl KeyOrder>, _: &mut Task) -> Result<Vec<Pairs>> {
        let mut all = Vec::new();
        while groups.next_group() {
            let mut pairs = Pairs::new();
            while let Some(part) = groups.next_part() {
                let key = String::from_utf8(part.key.into()).unwrap();
                pairs.extend(part.values.iter().map(|&value| (key.clone(), value)));
            }
            all.push(pairs);
        }
        Ok(all)
    }
}

/// Every group with its partition, in the order delivered.
fn shuffle<const ADDS: bool>(
    engine: &Engine,
    order: impl KeyOrder,
    inputs: &[Pairs],
) -> (Vec<(usize, Pairs)>, Counters) {
    let (stage, mut all) = (engine.stage("shuffle"), Vec::new());
    let runs = stage.map(&Emit::<ADDS>, &order, inputs).unwrap();
    let deliver = |partition, groups: Vec<Pairs>| {
        all.extend(groups.into_iter().map(|group| (partition, group)));
        Ok(())
    };
    stage.reduce(&List(order), runs, deliver).unwrap();
    drop(stage);
    (all, engine.take_reports().remove(0).counters)
}

/// Runs both shuffles against the oracle, and gives the counters of each.
fn check(inputs: &[Pairs], threads: usize, plan: Plan) -> [Counters; 2] {
    let engine = Engine::new(NonZeroUsize::new(threads)).unwrap().with_plan(plan);
    let mut oracle = BTreeMap::<String, Vec<u64>>::new();
    for (key, value) in inputs.iter().flatten() {
        oracle.entry(key.clone()).or_default().push(*value);
    }

    let (groups, combined) = shuffle::<true>(&engine, ByteOrder, inputs);
    let total = |(_, pairs): &(_, Pairs)| (pairs[0].0.clone(), pairs.iter().map(|p| p.1).sum());
    let expected = oracle.iter().map(|(key, values)| (key.clone(), values.iter().sum()));
    assert_eq!(Pairs::from_iter(groups.iter().map(total)), Pairs::from_iter(expected));
    assert_eq!(combined.get("COMBINE_INPUT_RECORDS"), inputs.concat().len() as u64);
    assert_eq!(combined.get("REDUCE_INPUT_RECORDS"), combined.get("COMBINE_OUTPUT_RECORDS"));
    assert_eq!(combined.get("REDUCE_INPUT_GROUPS"), oracle.len() as u64);

    // Without a combiner, the values of a key must keep the order of the input.
    let (groups, listed) = shuffle::<false>(&engine, ByInitial, inputs);
    let group = |initial| {
        let keys = oracle.iter().rev().filter(|(key, _)| key.starts_with(initial));
        Pairs::from_iter(keys.flat_map(|(key, values)| values.iter().map(|&v| (key.clone(), v))))
    };
    let mut expected = vec![(0, group('d')), (0, group('b')), (1, group('c')), (1, group('a'))];
    expected.retain(|(_, pairs)| !pairs.is_empty());
    assert_eq!(groups, expected);
    [combined, listed]
}

/// Short keys repeat, and long ones share the prefix by which most keys are compared.
fn pairs(length: std::ops::Range<usize>) -> impl Strategy<Value = Pairs> {
    prop::collection::vec(("[a-d]{1,3}|[ab]aaaaaaa[ab]{0,4}", 0..1000u64), length)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn any_plan_matches_a_sorted_map(
        inputs in prop::collection::vec(pairs(0..200), 0..6),
        block_records in prop::option::of(1..50usize),
        task_bytes in prop::option::of(1..40_000usize),
        resident_bytes in prop::option::of(0..4000usize),
        merge_factor in prop::option::of(0..6usize),
        threads in 1..4usize,
    ) {
        let plan = Plan { block_records, task_bytes, resident_bytes, merge_factor, ..Plan::default() };
        for counters in check(&inputs, threads, plan) {
            prop_assert!(resident_bytes.is_some() || counters.get("SPILLED_BYTES") == 0);
        }
    }

    #[test]
    fn runs_that_spill_and_merge_in_several_passes_match_it_too(
        inputs in prop::collection::vec(pairs(50..150), 10..14),
        task_bytes in 2000..40_000usize,
        resident_bytes in 0..1000usize,
        merge_factor in 2..4usize,
        threads in 1..4usize,
    ) {
        let [task_bytes, resident_bytes, merge_factor] = [task_bytes, resident_bytes, merge_factor].map(Some);
        let plan = Plan { task_bytes, resident_bytes, merge_factor, ..Plan::default() };
        for counters in check(&inputs, threads, plan) {
            prop_assert!(counters.get("SPILLED_BYTES") > 0 && counters.get("SPILLED_RECORDS") > 0);
            prop_assert!(counters.get("MERGE_PASSES") >= 2, "{counters:?}");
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
