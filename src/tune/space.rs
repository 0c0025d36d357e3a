//! The settings that are searched.

use serde::Serialize;

use crate::{Measure, NeighborsOf, Recommender};

const NEIGHBORS: &str = "neighbors";
const SIDE: &str = "neighbors-of";

/// The measures that are tried, the default first.
pub(crate) const MEASURES: &[Measure] = &[
    Measure::Balanced,
    Measure::Rp3beta,
    #[cfg(feature = "ease")]
    Measure::Ease,
    Measure::Bm25,
    Measure::Cosine,
];

/// The values of a setting in order, and the default among them.
fn ladder(setting: &str) -> (&'static [f64], f64) {
    match setting {
        "shrink" => (&[0.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 300.0], 20.0),
        "user-exponent" => (&[0.0, 0.25, 0.5, 0.75, 1.0, 1.25], 0.5),
        "alpha" => (&[0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5], 1.0),
        "beta" => (&[0.0, 0.1, 0.25, 0.35, 0.5, 0.65, 0.8], 0.25),
        "k1" => (&[0.0, 0.3, 1.2, 5.0, 20.0, 100.0], 1.2),
        "b" => (&[0.25, 0.5, 0.75, 0.9, 1.0], 0.75),
        "l2" => (&[3.0, 10.0, 30.0, 100.0, 200.0, 500.0, 1500.0, 5000.0, 15000.0], 200.0),
        _ => (&[10.0, 25.0, 50.0, 100.0, 200.0, 400.0], 100.0),
    }
}

/// A measure and its settings, under the names of the command line's options.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The measure.
    pub measure: Measure,
    /// Its own options, and then `neighbors`.
    pub numbers: Vec<(&'static str, f64)>,
    /// Which side keeps the neighbours.
    pub neighbors_of: NeighborsOf,
}

/// What the search may not change.
#[derive(Clone, Debug, Default)]
pub(super) struct Fixed {
    pub numbers: Vec<(String, f64)>,
    pub neighbors_of: Option<NeighborsOf>,
}

impl Fixed {
    fn number(&self, setting: &str) -> Option<f64> {
        self.numbers.iter().find(|(name, _)| name == setting).map(|&(_, value)| value)
    }
}

impl Choice {
    pub(super) fn start(measure: Measure, fixed: &Fixed) -> Self {
        let number = |&name: &&'static str| (name, fixed.number(name).unwrap_or(ladder(name).1));
        let numbers = measure.options().iter().chain(&[NEIGHBORS]).map(number).collect();
        Self {
            measure,
            numbers,
            neighbors_of: fixed.neighbors_of.unwrap_or(measure.with(&[]).neighbors_of()),
        }
    }

    /// The settings that may change, in the order in which they are tried.
    pub(super) fn free_settings(&self, fixed: &Fixed) -> Vec<&'static str> {
        let numbers =
            self.numbers.iter().map(|&(name, _)| name).filter(|name| fixed.number(name).is_none());
        numbers.chain(fixed.neighbors_of.is_none().then_some(SIDE)).collect()
    }

    /// The choices that differ by a step or two in one setting, nearest first.
    pub(super) fn steps_in(&self, setting: &str) -> Vec<Self> {
        let Some(place) = self.numbers.iter().position(|&(name, _)| name == setting) else {
            let sides = [NeighborsOf::History, NeighborsOf::Candidate];
            return sides.map(|neighbors_of| Self { neighbors_of, ..self.clone() }).into();
        };
        let values = ladder(setting).0;
        let rung = values.partition_point(|&value| value < self.numbers[place].1);
        let with = |step: isize| {
            let mut other = self.clone();
            other.numbers[place].1 = *values.get(rung.checked_add_signed(step)?)?;
            Some(other)
        };
        [-1, 1, -2, 2].into_iter().filter_map(with).collect()
    }

    /// `base` with these settings.
    pub fn apply(&self, base: Recommender) -> Recommender {
        let neighbors = self.numbers.last().map_or(0, |&(_, k)| k as usize);
        base.shared_similarity(self.measure.with(&self.numbers))
            .neighbors(neighbors)
            .neighbors_of(self.neighbors_of)
    }

    /// Each option and its value.
    pub fn options(&self) -> serde_json::Map<String, serde_json::Value> {
        let whole_if_so =
            |value: f64| if value.fract() == 0.0 { (value as i64).into() } else { value.into() };
        let numbers = self.numbers.iter().map(|&(name, value)| (name, whole_if_so(value)));
        let options = [("similarity", self.measure.to_string().into())].into_iter().chain(numbers);
        options
            .chain([(SIDE, serde_json::json!(self.neighbors_of))])
            .map(|(name, value)| (name.into(), value))
            .collect()
    }
}

impl Serialize for Choice {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.options().serialize(serializer)
    }
}

/// As the flags that give it.
impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let flag = |(name, value): (String, serde_json::Value)| {
            format!("--{name} {}", value.to_string().trim_matches('"'))
        };
        f.write_str(&self.options().into_iter().map(flag).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_starts_from_the_defaults() {
        for &measure in MEASURES {
            let start = Choice::start(measure, &Fixed::default());
            assert_eq!(measure.with(&start.numbers).settings(), measure.with(&[]).settings());
        }
    }
}
