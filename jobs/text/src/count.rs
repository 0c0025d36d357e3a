//! The two counting jobs.

use crate::{Collector, Combiner, Job, Output, Record, Result, Values};

const ADD: Option<Combiner<u64>> = Some(|total, more| *total += more);

/// Counts words. As in Hadoop, spaces, tabs, form feeds and line ends part them.
pub struct WordCount;

impl Job for WordCount {
    type Value = u64;

    const COMBINER: Option<Combiner<u64>> = ADD;

    #[inline]
    fn map<'a>(&self, line: Record<'a>, out: &mut Collector<'a, u64>) -> Result<()> {
        itemcf_formats::for_each_word(line.text, |word| out.emit(word, 1));
        Ok(())
    }

    #[inline]
    fn reduce(&self, counts: &mut impl Values<u64>, out: &mut Output) -> Result<()> {
        let total: u64 = counts.sum();
        out.write(counts.key(), &total)
    }
}

/// Counts equal records. One that would break its line is written as a JSON string.
pub struct CountValues;

impl Job for CountValues {
    type Value = u64;

    const COMBINER: Option<Combiner<u64>> = ADD;

    fn map<'a>(&self, value: Record<'a>, out: &mut Collector<'a, u64>) -> Result<()> {
        out.emit(value.text, 1);
        Ok(())
    }

    fn reduce(&self, counts: &mut impl Values<u64>, out: &mut Output) -> Result<()> {
        let (total, value) = (counts.sum::<u64>(), counts.key());
        if value.starts_with(b"\"") || memchr::memchr3(b'\t', b'\n', b'\r', value).is_some() {
            return out.write(
                serde_json::Value::from(String::from_utf8_lossy(value)).to_string().as_bytes(),
                &total,
            );
        }
        out.write(value, &total)
    }
}
