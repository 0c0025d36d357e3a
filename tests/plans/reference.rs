//! A recommender in nested loops, written from the formulas in docs/similarity.md.

use std::collections::{BTreeMap, BTreeSet};

use itemcf::{NeighborsOf, Scoring};

use crate::case::{Case, Measure};

pub type Row = BTreeMap<u32, f64>;
pub type Table = BTreeMap<u32, Row>;

pub fn histories(case: &Case) -> Table {
    let mut histories = Table::new();
    for &(user, item, rating) in &case.rows {
        histories.entry(user).or_default().insert(item, f64::from(rating));
    }
    histories
}

/// Every similarity that passes the threshold, before the cut to k.
pub fn similarities(case: &Case) -> Table {
    let mut lent = histories(case);
    for history in lent.values_mut() {
        history
            .retain(|_, &mut r| if case.measure == Measure::Balanced { r > 0.0 } else { r != 0.0 });
    }
    lent.retain(|_, history| history.len() >= case.min_user_items as usize);
    let users = lent.len() as f64;

    let mut raters = Table::new();
    for (&user, history) in &lent {
        history.iter().for_each(|(&item, &rating)| {
            raters.entry(item).or_default().insert(user, rating);
        });
    }
    raters.retain(|_, ratings| ratings.len() >= case.min_item_users as usize);
    lent.values_mut().for_each(|history| history.retain(|item, _| raters.contains_key(item)));

    let lengths = || lent.values().map(|history| history.len() as f64);
    let mean_weight = lengths().map(f64::sqrt).sum::<f64>() / lengths().sum::<f64>();
    let user_weight = |user: u32| 1.0 / (lent[&user].len() as f64).sqrt() / mean_weight;

    let mut table = Table::new();
    for (&a, ratings_a) in &raters {
        for (&b, ratings_b) in raters.iter().filter(|&(&b, _)| b != a) {
            let value = similarity(case.measure, ratings_a, ratings_b, users, user_weight);
            if let Some(value) =
                value.filter(|&v| v != 0.0 && v >= case.min_similarity.unwrap_or(0.0))
            {
                table.entry(a).or_default().insert(b, value);
            }
        }
    }
    table
}

fn similarity(
    measure: Measure,
    a: &Row,
    b: &Row,
    users: f64,
    user_weight: impl Fn(u32) -> f64,
) -> Option<f64> {
    let common: Vec<u32> = a.keys().copied().filter(|user| b.contains_key(user)).collect();
    if common.is_empty() {
        return None;
    }
    let (both, n_a, n_b) = (common.len() as f64, a.len() as f64, b.len() as f64);
    let dot =
        |a: &Row, b: &Row| a.iter().map(|(user, x)| x * b.get(user).unwrap_or(&0.0)).sum::<f64>();
    let cosine = |a: &Row, b: &Row| {
        Some(dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).filter(|c| c.is_finite())
    };
    let centred = |ratings: &Row| -> Row {
        let mean = ratings.values().sum::<f64>() / ratings.len() as f64;
        ratings.iter().map(|(&user, rating)| (user, rating - mean)).collect()
    };
    match measure {
        Measure::Balanced => {
            Some(common.into_iter().map(user_weight).sum::<f64>() / ((n_a * n_b).sqrt() + 20.0))
        }
        Measure::Cooccurrence => Some(both),
        Measure::Tanimoto => Some(both / (n_a + n_b - both)),
        Measure::CityBlock => Some(1.0 / (1.0 + (n_a - both) + (n_b - both))),
        Measure::Cosine => cosine(a, b),
        Measure::Pearson => cosine(&centred(a), &centred(b)),
        Measure::Euclidean => {
            let either: BTreeSet<_> = a.keys().chain(b.keys()).collect();
            let gap = |user| a.get(user).unwrap_or(&0.0) - b.get(user).unwrap_or(&0.0);
            let distance = either.into_iter().map(|user| gap(user).powi(2)).sum::<f64>().sqrt();
            (dot(a, b) != 0.0).then_some(1.0 / (1.0 + distance))
        }
        Measure::LogLikelihood => {
            let cells = [
                (both, n_a * n_b),
                (n_a - both, n_a * (users - n_b)),
                (n_b - both, (users - n_a) * n_b),
                (users - n_a - n_b + both, (users - n_a) * (users - n_b)),
            ];
            let seen = cells.into_iter().filter(|&(observed, _)| observed > 0.0);
            let g: f64 = seen
                .map(|(observed, margins)| 2.0 * observed * (observed * users / margins).ln())
                .sum();
            (both * users > n_a * n_b).then_some(1.0 - 1.0 / (1.0 + g))
        }
    }
}

/// The best `count` entries: by value, then by id.
pub fn best(row: &Row, count: usize) -> Vec<(u32, f64)> {
    let mut entries: Vec<_> = row.iter().map(|(&id, &value)| (id, value)).collect();
    entries.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    entries.truncate(count);
    entries
}

/// Every user's positive scores for unseen items, given the neighbours that each item kept.
pub fn scores(case: &Case, neighbors: &Table) -> Table {
    let mut offers = neighbors.clone();
    if case.neighbors_of == NeighborsOf::Candidate {
        let mut keepers = Table::new();
        for (&candidate, kept) in neighbors {
            kept.iter().for_each(|(&item, &value)| {
                keepers.entry(item).or_default().insert(candidate, value);
            });
        }
        offers = keepers
            .iter()
            .map(|(&item, row)| (item, best(row, 3 * case.k).into_iter().collect()))
            .collect();
        for (&item, own) in neighbors {
            offers.entry(item).or_default().extend(best(own, (case.k / 10).max(1)));
        }
    }

    let score_user = |history: &Row| -> Row {
        let mut sums = BTreeMap::<u32, (f64, f64)>::new();
        for (item, &rating) in history.iter().filter(|&(_, &rating)| rating != 0.0) {
            let is_damped = case.measure == Measure::Balanced && case.scoring == Scoring::Sum;
            let weight =
                if is_damped { rating.signum() * (1.0 + rating.abs()).ln() } else { rating };
            for (&candidate, &similarity) in offers.get(item).into_iter().flatten() {
                let (terms, sizes) = sums.entry(candidate).or_default();
                *terms += weight * similarity;
                *sizes += similarity.abs();
            }
        }
        let score =
            |(terms, sizes)| if case.scoring == Scoring::Sum { terms } else { terms / sizes };
        let scored = sums.into_iter().map(|(candidate, sums)| (candidate, score(sums)));
        scored
            .filter(|(candidate, score)| *score > 0.0 && !history.contains_key(candidate))
            .collect()
    };
    histories(case).iter().map(|(&user, history)| (user, score_user(history))).collect()
}
