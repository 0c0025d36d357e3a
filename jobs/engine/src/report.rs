use std::time::Duration;

/// Named totals, in the order in which they were first counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters(Vec<(&'static str, u64)>);

impl Counters {
    /// Adds to a counter, which starts at 0.
    pub fn add(&mut self, name: &'static str, amount: u64) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += amount,
            None => self.0.push((name, amount)),
        }
    }

    /// A counter's total, or 0 if nothing was counted under that name.
    pub fn get(&self, name: &str) -> u64 {
        self.iter().find(|(known, _)| *known == name).map_or(0, |(_, total)| total)
    }

    /// Every counter and its total.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + '_ {
        self.0.iter().copied()
    }

    /// Adds all of another set's totals.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(name, amount)| self.add(name, amount));
    }
}

/// What one stage did.
#[derive(Clone, Debug, Default)]
pub struct StageReport {
    /// The stage's name.
    pub name: &'static str,
    /// Records in its output.
    pub records: u64,
    /// Wall-clock time, less that of any stage fused into it.
    pub elapsed: Duration,
    /// The engine's counters and the job's own.
    pub counters: Counters,
}
