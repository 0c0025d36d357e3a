//! A recommender in nested loops, written from the formulas in docs/similarity.md.

use std::collections::{BTreeMap, BTreeSet};

use itemcf::{NeighborsOf, Scoring};

use crate::case::{ALPHA, B, BETA, Case, K1, L2, Measure, day};

pub type Row = BTreeMap<u32, f64>;
pub type Table = BTreeMap<u32, Row>;

pub fn histories(case: &Case) -> Table {
    let mut histories = Table::new();
    for &(user, item, rating) in &case.rows {
        histories.entry(user).or_default().insert(item, f64::from(rating));
    }
    histories
}

/// What is left of each rating under the half-life.
fn freshness(case: &Case) -> impl Fn(u32, u32) -> f64 {
    let newest = case.rows.iter().map(|&(user, item, _)| day(user, item)).max().unwrap();
    let age = move |user, item| f64::from(newest - day(user, item));
    move |user, item| case.half_life_days.map_or(1.0, |days| 0.5f64.powf(age(user, item) / days))
}

/// An item's users: their faded ratings, and the square roots of what is left of them.
#[derive(Default)]
struct Raters {
    ratings: Row,
    presence: Row,
}

/// What a measure needs to know of all the ratings.
struct Whole {
    lengths: Row,
    users: f64,
    items: f64,
    mean_weight: f64,
    mean_rating_sum: f64,
}

/// Every similarity that passes the threshold, before the cut to k.
pub fn similarities(case: &Case) -> Table {
    let mut lent = histories(case);
    let is_positive_only = matches!(
        case.measure,
        Measure::Balanced | Measure::Rp3Beta | Measure::Bm25 | Measure::Ease
    );
    for history in lent.values_mut() {
        history.retain(|_, &mut r| if is_positive_only { r > 0.0 } else { r != 0.0 });
    }
    lent.retain(|_, history| history.len() >= case.min_user_items as usize);
    let users = lent.len() as f64;

    let (mut raters, left) = (BTreeMap::<u32, Raters>::new(), freshness(case));
    for (&user, history) in &lent {
        for (&item, &rating) in history {
            let of_item = raters.entry(item).or_default();
            of_item.ratings.insert(user, rating * left(user, item));
            of_item.presence.insert(user, left(user, item).sqrt());
        }
    }
    raters.retain(|_, of_item| of_item.ratings.len() >= case.min_item_users as usize);
    lent.values_mut().for_each(|history| history.retain(|item, _| raters.contains_key(item)));
    let least = case.min_similarity.unwrap_or(0.0);
    if case.measure == Measure::Ease {
        let mut weights = regression(&raters, case.neighbors_of);
        weights.values_mut().for_each(|row| row.retain(|_, weight| weight.abs() >= least));
        return weights;
    }

    let lengths: Row = lent.iter().map(|(&user, history)| (user, history.len() as f64)).collect();
    let items = raters.len() as f64;
    let whole = Whole {
        users,
        items,
        mean_weight: lengths.values().map(|n| n.sqrt()).sum::<f64>()
            / lengths.values().sum::<f64>(),
        mean_rating_sum: raters.values().flat_map(|of| of.ratings.values()).sum::<f64>() / items,
        lengths,
    };
    let mut table = Table::new();
    for (&a, of_a) in &raters {
        for (&b, of_b) in raters.iter().filter(|&(&b, _)| b != a) {
            let value = similarity(case.measure, of_a, of_b, &whole);
            if let Some(value) = value.filter(|&v| v != 0.0 && v >= least) {
                table.entry(a).or_default().insert(b, value);
            }
        }
    }
    if case.measure == Measure::Rp3Beta {
        for row in table.values_mut() {
            let kept: f64 = best(row, case.k).iter().map(|(_, value)| value).sum();
            row.values_mut().for_each(|value| *value /= kept);
        }
    }
    table
}

fn dot(a: &Row, b: &Row) -> f64 {
    a.iter().map(|(user, x)| x * b.get(user).unwrap_or(&0.0)).sum()
}

/// EASE's weights, by the item that keeps them.
fn regression(raters: &BTreeMap<u32, Raters>, side: NeighborsOf) -> Table {
    let size = raters.len();
    let mut rows = vec![vec![0.0; 2 * size]; size];
    for (i, a) in raters.values().enumerate() {
        for (j, b) in raters.values().enumerate() {
            rows[i][j] = dot(&a.presence, &b.presence);
        }
        rows[i][i] += L2;
        rows[i][size + i] = 1.0;
    }
    // Gauss-Jordan. The matrix is positive definite, so no rows need to change places.
    for i in 0..size {
        let pivot: Vec<f64> = rows[i].iter().map(|cell| cell / rows[i][i]).collect();
        for row in &mut rows {
            let factor = row[i];
            row.iter_mut().zip(&pivot).for_each(|(cell, pivot)| *cell -= factor * pivot);
        }
        rows[i] = pivot;
    }
    let mut table = Table::new();
    for (i, &from) in raters.keys().enumerate() {
        for (j, &to) in raters.keys().enumerate().filter(|&(j, _)| j != i) {
            let (keeper, kept) = if side == NeighborsOf::History { (from, to) } else { (to, from) };
            table.entry(keeper).or_default().insert(kept, -rows[i][size + j] / rows[j][size + j]);
        }
    }
    table
}

fn similarity(measure: Measure, of_a: &Raters, of_b: &Raters, whole: &Whole) -> Option<f64> {
    let (a, b, users) = (&of_a.ratings, &of_b.ratings, whole.users);
    let common: Vec<u32> = a.keys().copied().filter(|user| b.contains_key(user)).collect();
    if common.is_empty() {
        return None;
    }
    let (x, y) = (&of_a.presence, &of_b.presence);
    let (both, n_a, n_b) = (dot(x, y), dot(x, x), dot(y, y));
    let by_length = |power: f64| -> f64 {
        common.iter().map(|user| x[user] * y[user] / whole.lengths[user].powf(power)).sum()
    };
    let bm25 = |ratings: &Row, user: &u32| {
        let length = 1.0 - B + B * ratings.values().sum::<f64>() / whole.mean_rating_sum;
        let rarity = (whole.items / (1.0 + whole.lengths[user])).ln();
        rarity * ratings[user] * (K1 + 1.0) / (K1 * length + ratings[user])
    };
    let cosine = |a: &Row, b: &Row| {
        Some(dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()).filter(|c| c.is_finite())
    };
    let centred = |ratings: &Row| -> Row {
        let mean = ratings.values().sum::<f64>() / ratings.len() as f64;
        ratings.iter().map(|(&user, rating)| (user, rating - mean)).collect()
    };
    match measure {
        Measure::Balanced => Some(by_length(0.5) / whole.mean_weight / ((n_a * n_b).sqrt() + 20.0)),
        Measure::Rp3Beta => Some(by_length(ALPHA) / (n_a * n_b).powf(BETA)),
        Measure::Bm25 => Some(common.iter().map(|user| bm25(a, user) * bm25(b, user)).sum()),
        Measure::Ease => unreachable!("its weights are not found pair by pair"),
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

/// The `count` entries of largest size.
pub fn largest(row: &Row, count: usize) -> Vec<(u32, f64)> {
    let sizes = row.iter().map(|(&id, value)| (id, value.abs())).collect();
    best(&sizes, count).into_iter().map(|(id, _)| (id, row[&id])).collect()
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
        let is_ease = case.measure == Measure::Ease;
        let cut = if is_ease { largest } else { best };
        offers = keepers
            .iter()
            .map(|(&item, row)| (item, cut(row, 3 * case.k).into_iter().collect()))
            .collect();
        for (&item, own) in neighbors {
            if is_ease && keepers.contains_key(&item) {
                continue;
            }
            for (candidate, value) in best(own, (case.k / 10).max(1)) {
                let offer = offers.entry(item).or_default().entry(candidate).or_insert(value);
                *offer = offer.max(value);
            }
        }
    }

    let left = freshness(case);
    let score_user = |user: u32, history: &Row| -> Row {
        let mut sums = BTreeMap::<u32, (f64, f64)>::new();
        for (item, &rating) in history.iter().filter(|&(_, &rating)| rating != 0.0) {
            let (sign, left) = (rating.signum(), left(user, *item));
            let weight = match (case.scoring, case.measure) {
                (Scoring::Sum, Measure::Balanced) => sign * (1.0 + left * rating.abs()).ln(),
                (Scoring::Sum, Measure::Rp3Beta | Measure::Ease) => sign * left,
                _ => rating * left,
            };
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
    histories(case).iter().map(|(&user, history)| (user, score_user(user, history))).collect()
}
