//! Counts words: `cargo run --example word_count -- IN OUT`.

use itemcf_text::{Collector, Combiner, Job, Output, Record, Result, Settings, Values};

struct WordCount;

impl Job for WordCount {
    type Value = u64;

    const COMBINER: Option<Combiner<u64>> = Some(|total, more| *total += more);

    fn map<'a>(&self, line: Record<'a>, out: &mut Collector<'a, u64>) -> Result<()> {
        for word in line.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
            out.emit(word, 1);
        }
        Ok(())
    }

    fn reduce(&self, counts: &mut impl Values<u64>, out: &mut Output) -> Result<()> {
        let total: u64 = counts.sum();
        out.write(counts.key(), &total)
    }
}

fn main() -> Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let (output, inputs) = paths.split_last().expect("usage: word_count IN OUT");
    itemcf_text::run(&WordCount, inputs, output, &Settings::default()).map(drop)
}
