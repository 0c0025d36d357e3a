//! EASE and the half-life, against the nested loops and under other plans.

use itemcf::engine::{Plan, ProductPlan};
use itemcf::{NeighborsOf, Scoring};

use crate::case::{Case, MEASURES, Measure, VALUES, Values};
use crate::{assert_agrees, assert_same, plan};

fn tight() -> Plan {
    Plan { task_bytes: Some(6000), resident_bytes: Some(0), ..plan(ProductPlan::Triangle(3)) }
}

#[test]
fn ease_agrees_with_gauss_jordan_on_both_sides_under_any_plan() {
    let plans = [Plan::default(), plan(ProductPlan::Tiled(4)), plan(ProductPlan::Literal), tight()];
    let sides = [NeighborsOf::History, NeighborsOf::Candidate];
    let mut negative = 0;
    for (seed, (plan, neighbors_of)) in
        (0..).zip(plans.into_iter().flat_map(|plan| sides.map(|side| (plan, side))))
    {
        let case = Case {
            neighbors_of,
            k: [3, 30, 1000][seed % 3],
            min_similarity: [None, None, None, Some(0.031_41)][seed / 2],
            ..Case::new(seed as u64, Measure::Ease, VALUES[seed % VALUES.len()])
        };
        let outcome = case.run(1 + seed % 3, plan);
        assert_agrees(&case, &outcome);
        let kept = outcome.neighbors.iter().filter(|_| case.k < 1000).flat_map(|(_, list)| list);
        negative += kept.filter(|&&(_, bits)| f32::from_bits(bits) < 0.0).count();
    }
    assert!(negative > 100, "thinning by size keeps negative weights, and kept {negative}");
}

#[test]
fn faded_ratings_agree_with_nested_loops_under_any_plan() {
    let fades = |measure: &Measure| !matches!(measure, Measure::Pearson | Measure::LogLikelihood);
    let measures = MEASURES.into_iter().filter(fades).chain([Measure::Ease]);
    let kinds = measures.flat_map(|m| [Values::HalfStars, Values::Signed].map(|v| (m, v)));
    for (seed, (measure, values)) in (0..).zip(kinds) {
        println!("{measure:?} on {values:?}");
        let mut case = Case {
            half_life_days: Some(9.0),
            scoring: Scoring::Sum,
            ..Case::new(seed, measure, values)
        };
        let outcome = case.run(2, Plan::default());
        assert_agrees(&case, &outcome);
        if measure != Measure::Ease {
            case.rows.reverse();
            assert_same(&outcome, &case.run(3, tight()), (measure, values));
        }
    }
}
