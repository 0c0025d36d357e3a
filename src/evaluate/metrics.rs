//! The definitions. `docs/accuracy.md` has them in words.

use serde::Serialize;

/// The standard errors on each side of a 95% interval.
const Z_95: f64 = 1.96;

/// A mean over users, and its 95% confidence interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Whether the mean is more than one standard error above 0.
    pub(crate) fn is_above_its_error(&self) -> bool {
        self.mean > (self.mean - self.low) / Z_95
    }
}

/// How good some lists are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The share of the liked items that are listed.
    pub recall: Estimate,
    /// The share of the list's places that hold a liked item.
    pub precision: Estimate,
    /// Liked items count for more near the top, and the best possible list has 1.
    pub ndcg: Estimate,
    /// The precision down to each liked item, with 0 for those that are not listed.
    pub map: Estimate,
    /// One over the rank of the first liked item.
    pub mrr: Estimate,
    /// Whether any liked item is listed.
    pub hit_rate: Estimate,
    /// The share of the training items that are in anyone's list.
    pub coverage: f64,
    /// The share of the training users who have a listed item, on average.
    pub popularity_bias: f64,
}

/// One user's recall, precision, nDCG, average precision, reciprocal rank and hit.
pub(super) type Scores = [f64; 6];
pub(super) const NDCG: usize = 2;

/// Scores lists of one length.
pub(super) struct Ruler {
    top: usize,
}

impl Ruler {
    pub fn new(top: usize) -> Self {
        Self { top }
    }

    /// `hits` are the places, from 0 and in order, at which some of `liked` items are listed.
    pub fn score(&self, hits: &[usize], liked: usize) -> Scores {
        let Some(&first) = hits.first() else { return Scores::default() };
        let gain = |place: usize| 1.0 / libm::log2(place as f64 + 2.0);
        let ideal: f64 = (0..liked.min(self.top)).map(gain).sum();
        let precisions: f64 =
            hits.iter().zip(1..).map(|(&place, found)| f64::from(found) / (place + 1) as f64).sum();
        [
            hits.len() as f64 / liked as f64,
            hits.len() as f64 / self.top as f64,
            hits.iter().copied().map(gain).sum::<f64>() / ideal,
            precisions / liked as f64,
            1.0 / (first + 1) as f64,
            1.0,
        ]
    }
}

/// Values on their way to an [`Estimate`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub count: u64,
    sum: f64,
    squares: f64,
}

impl Tally {
    pub fn add(&mut self, value: f64) {
        (self.count, self.sum, self.squares) =
            (self.count + 1, self.sum + value, self.squares + value * value);
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// For values from `least` to 1. Fewer than two of them leave all of that open.
    pub fn estimate(&self, least: f64) -> Estimate {
        let (mean, count) = (self.mean(), self.count as f64);
        let variance = (self.squares - self.sum * mean).max(0.0) / (count - 1.0);
        let margin = if self.count < 2 { f64::INFINITY } else { Z_95 * (variance / count).sqrt() };
        Estimate { mean, low: (mean - margin).max(least), high: (mean + margin).min(1.0) }
    }
}
