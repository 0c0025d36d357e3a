//! The kernel's packed rows and guessed floors give what shuffling every term does.

use std::marker::PhantomData;

use itemcf_engine::product::{Arithmetic, Bytes, Floats, NO_SCORE, Product};
use itemcf_engine::{
    Block, Cut, Engine, Entry, Matrix, Plain, Plan, ProductPlan, Stage, TieOrder, collect_into,
};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

/// Lists one column in `stride`, so that the highest sums often do not count.
struct Job<A> {
    ties: TieOrder,
    k: usize,
    stride: u32,
    arithmetic: PhantomData<A>,
}

trait Scored: Arithmetic<Left: From<i8>, Right: From<i8>> {
    const SUMS_ARE_SCORES: bool;
    fn score(sum: Self::Sum) -> f32;
}

impl Scored for Floats {
    const SUMS_ARE_SCORES: bool = true;
    fn score(sum: f64) -> f32 {
        sum as f32
    }
}

impl Scored for Bytes {
    const SUMS_ARE_SCORES: bool = false;
    fn score(sum: i64) -> f32 {
        (sum % 97) as f32
    }
}

impl<A: Scored> Product for Job<A> {
    type Arithmetic = A;
    type Stored = i8;
    const SUMS_ARE_SCORES: bool = A::SUMS_ARE_SCORES;

    fn cut(&self) -> Cut<'_> {
        Cut { k: self.k, ties: &self.ties }
    }

    fn factors(&self, _: u32, keys: &[Entry<i8>]) -> impl Iterator<Item = (u32, A::Left)> {
        keys.iter().map(|key| (key.column(), key.value().into()))
    }

    fn excluded(&self, _: u32, keys: &[Entry<i8>]) -> impl Iterator<Item = u32> {
        keys.iter().map(|key| 31 * key.column())
    }

    fn ceiling(sum: A::Sum) -> f32 {
        if sum == A::Sum::default() { NO_SCORE } else { A::score(sum) }
    }

    fn finish(&self, _: u32, columns: &[u32], sums: &[A::Sum], scores: &mut [f32]) {
        for ((column, &sum), score) in columns.iter().zip(sums).zip(scores) {
            *score = if column % self.stride == 0 { A::score(sum) } else { NO_SCORE };
        }
    }
}

/// Rows that are crowded in a stretch of their own, and sparse elsewhere.
fn matrix<V: Plain + From<i8>>(stage: &Stage, (rows, columns): (u32, u32), seed: u8) -> Matrix<V> {
    let mut random = TestRng::from_seed(RngAlgorithm::XorShift, &[seed | 1; 16]);
    let mut block = Block::new(0, 0);
    for _ in 0..rows {
        let start = random.random_range(0..columns);
        block.push_row(|out| {
            for column in 0..columns {
                let chance = if column.abs_diff(start) < columns / 8 { 0.8 } else { 0.03 };
                if random.random_bool(chance) {
                    out.push(Entry::new(
                        column,
                        [-2, 1, 1, 3, 5][random.random_range(0..5)].into(),
                    ));
                }
            }
        });
    }
    Matrix::new(vec![stage.store_block(block).unwrap()], columns)
}

/// The lists, and the strips that were added.
fn multiply<A: Scored>(
    job: &Job<A>,
    [rows, keys, columns]: [u32; 3],
    seed: u8,
    product: ProductPlan,
) -> (Vec<Entry<f32>>, u64) {
    let engine = Engine::new(None).unwrap().with_plan(Plan { product, ..Plan::default() });
    let (stage, mut lists) = (engine.stage("product"), Vec::new());
    let (left, right) =
        (matrix(&stage, (rows, keys), seed), matrix(&stage, (keys, columns), !seed));
    stage
        .product(job, left, right, |block| Ok(block.entries().to_vec()), collect_into(&mut lists))
        .unwrap();
    (lists.concat(), stage.counted("STRIPS"))
}

fn check<A: Scored>(shape: [u32; 3], (k, stride, seed): (usize, u32, u8)) {
    let ties = TieOrder::new((0..shape[2]).rev().collect());
    let job = Job::<A> { ties, k, stride, arithmetic: PhantomData };
    let (expected, _) = multiply(&job, shape, seed, ProductPlan::Literal);
    let (whole, strips) = multiply(&job, shape, seed, ProductPlan::Automatic);
    assert!(strips > 0 && !expected.is_empty());
    assert!(whole == expected);
    assert!(multiply(&job, shape, seed, ProductPlan::Tiled(2)).0 == expected);
}

fn cases() -> impl Strategy<Value = (usize, u32, u8)> {
    (prop_oneof![1..20usize, 90..700usize], prop_oneof![Just(1), 2..50u32], any::<u8>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn rows_that_are_used_often_are_packed_into_new_slots(case in cases()) {
        check::<Floats>([500, 16, 3000], case);
    }

    #[test]
    fn long_rows_are_packed_where_they_lie(case in cases()) {
        check::<Bytes>([10, 24, 30_000], case);
    }
}
