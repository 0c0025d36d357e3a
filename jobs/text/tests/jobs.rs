//! Jobs of a user's own, through the public API.

use std::fs;

use itemcf_engine::Memory;
use itemcf_formats::Listing;
use itemcf_formats::commit::{Outlet, Shape};
use itemcf_text::{
    Collector, Engine, Error, Input, Job, Output, Record, Result, Settings, Values, run, run_on,
};

const BUDGET: usize = 32 << 20;
const WIDTH: usize = 1000;

/// Pads every line, and writes them all back from one group.
struct OneKey;

impl Job for OneKey {
    type Value = String;

    fn map<'a>(&self, line: Record<'a>, out: &mut Collector<'a, String>) -> Result<()> {
        out.emit(&b"all"[..], String::from_utf8_lossy(line.text).repeat(WIDTH / line.text.len()));
        Ok(())
    }

    fn reduce(&self, values: &mut impl Values<String>, out: &mut Output) -> Result<()> {
        values.try_for_each(|value| out.write(b"all", &value))
    }
}

#[test]
fn one_key_may_have_more_values_than_fit_in_memory() {
    let (folder, lines) = (tempfile::tempdir().unwrap(), 0..BUDGET / WIDTH * 3 / 2);
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    fs::write(&input, lines.clone().map(|n| format!("{n:010}\n")).collect::<String>()).unwrap();

    let mut memory = Memory::default();
    memory.budget = Some(BUDGET);
    let (engine, inputs) =
        (Engine::with_memory(None, memory).unwrap(), Listing::new(&[input]).unwrap());
    let mut outlet = Outlet::claim(&output, Shape::Folder, false, &inputs).unwrap();
    let counters =
        run_on(&engine, &OneKey, &Input::Lines(&inputs), &mut outlet, &Settings::default())
            .unwrap();
    outlet.commit(Default::default()).unwrap();

    assert_eq!(counters.get("REDUCE_INPUT_GROUPS"), 1);
    assert!(counters.get("SPILLED_BYTES") > BUDGET as u64, "{counters:?}");
    let expected = lines.map(|n| format!("all\t{}", format!("{n:010}").repeat(WIDTH / 10)));
    assert!(fs::read_to_string(output.join("part-r-00000")).unwrap().lines().eq(expected));
}

/// Keeps the first of equal lines, and fails on the line `bad`.
struct Distinct;

impl Job for Distinct {
    type Value = usize;

    fn map<'a>(&self, line: Record<'a>, out: &mut Collector<'a, usize>) -> Result<()> {
        match line.text {
            b"" => out.counters.add("BLANK", 1),
            b"bad" => return Err(Error::job(std::io::Error::other("a bad line"))),
            text => out.emit(text, text.len()),
        }
        Ok(())
    }

    fn reduce(&self, lengths: &mut impl Values<usize>, out: &mut Output) -> Result<()> {
        out.counters.add("DISTINCT", 1);
        let first = lengths.next().unwrap();
        out.write(lengths.key(), &first)
    }
}

#[test]
fn a_jobs_own_counters_are_summed_over_its_tasks_and_its_error_keeps_the_last_result() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b, output] = ["a", "b", "out"].map(|name| folder.path().join(name));
    fs::write(&a, "yy\n\nx\nyy\n").unwrap();
    fs::write(&b, "\n\nx\n").unwrap();
    for (reducers, distinct) in [(0, 0), (3, 2), (1, 2)] {
        let settings = Settings { reducers, ..Settings::default() };
        let counters = run(&Distinct, &[&a, &b], &output, &settings).unwrap();
        let totals = ["MAP_INPUT_RECORDS", "BLANK", "DISTINCT"].map(|name| counters.get(name));
        assert_eq!(totals, [7, 3, distinct]);
    }
    fs::write(&b, "bad\n").unwrap();
    let error = run(&Distinct, &[&a, &b], &output, &Settings::default()).unwrap_err();
    assert_eq!(error.to_string(), "a bad line");
    assert_eq!(fs::read_to_string(output.join("part-r-00000")).unwrap(), "x\t1\nyy\t2\n");
}
