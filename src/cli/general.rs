//! One run of a general job: `wordcount`, `count`, `convert` or `lzo-index`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::time::Instant;

use crate::engine::{Cancel, Counters};
use crate::formats::commit::{Destination, Outlet, Shape};
use crate::formats::sequence_file::Layout;
use crate::formats::{Listing, lzo, store};
use crate::read::ReadOptions;
use crate::{Engine, Result};
use indicatif::HumanCount;
use itemcf_text::{CountValues, Input, Settings, WordCount, run_on};
use serde_json::{Map, json};

use crate::cli::running::Running;
use crate::cli::summary_file::{SummaryFile, summary_of};

/// Hadoop's groups and titles, in its order, and the counter behind each.
const HADOOP_COUNTERS: [(&str, &[(&str, &str)]); 3] = [
    (
        "Map-Reduce Framework",
        &[
            ("Map input records", "MAP_INPUT_RECORDS"),
            ("Map output records", "MAP_OUTPUT_RECORDS"),
            ("Map output bytes", "MAP_OUTPUT_BYTES"),
            ("Map output materialized bytes", "SHUFFLED_BYTES"),
            ("Combine input records", "COMBINE_INPUT_RECORDS"),
            ("Combine output records", "COMBINE_OUTPUT_RECORDS"),
            ("Reduce input groups", "REDUCE_INPUT_GROUPS"),
            ("Reduce shuffle bytes", "SHUFFLED_BYTES"),
            ("Reduce input records", "REDUCE_INPUT_RECORDS"),
            ("Reduce output records", "REDUCE_OUTPUT_RECORDS"),
            ("Spilled Records", "SPILLED_RECORDS"),
            ("Merged Map outputs", "SHUFFLED_RUNS"),
        ],
    ),
    ("File Input Format Counters ", &[("Bytes Read", "BYTES_READ")]),
    ("File Output Format Counters ", &[("Bytes Written", "BYTES_WRITTEN")]),
];

pub struct GeneralJob {
    pub work: Work,
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    pub shape: Shape,
    pub overwrite: bool,
    pub settings: Settings,
    pub running: Running,
}

pub enum Work {
    WordCount,
    Count(String, Box<ReadOptions>),
    /// To text, or to a SequenceFile of this layout.
    Convert(Option<Layout>),
}

impl GeneralJob {
    pub fn run(self, cancel: Cancel) -> Result<()> {
        self.run_with(cancel, Self::work)
    }

    /// Claims the output, has `work` fill it, and commits it.
    pub fn run_with(
        self,
        cancel: Cancel,
        work: impl FnOnce(&Self, &Engine, &Listing, &mut Outlet) -> Result<Counters>,
    ) -> Result<()> {
        let (started, inputs) = (Instant::now(), Listing::new(&self.inputs)?);
        let (engine, bars) = self.running.engine(cancel)?;
        self.running
            .summary
            .iter()
            .try_for_each(|path| Destination::check_apart(path, &self.output))?;
        let mut outlet = Outlet::claim(&self.output, self.shape, self.overwrite, &inputs)?;
        let summary_file =
            SummaryFile::claim(self.running.summary.as_deref(), self.overwrite, &inputs)?;
        let counters = work(&self, &engine, &inputs, &mut outlet)?;
        bars.clear();

        let named: Map<_, _> =
            counters.iter().map(|(name, total)| (name.into(), total.into())).collect();
        let seconds = started.elapsed().as_secs_f64();
        let summary = summary_of(json!({"counters": named}), [], started.elapsed());
        engine.cancel().check()?;
        summary_file.commit_after(&summary, || Ok(outlet.commit(summary.clone())?))?;
        if !self.running.quiet {
            let _ = std::io::stderr().write_all(self.describe(&counters, seconds).as_bytes());
        }
        Ok(())
    }

    fn work(&self, engine: &Engine, inputs: &Listing, outlet: &mut Outlet) -> Result<Counters> {
        Ok(match &self.work {
            Work::WordCount => {
                run_on(engine, &WordCount, &Input::Lines(inputs), outlet, &self.settings)?
            }
            Work::Count(column, options) => {
                let is_given = |name: &str| {
                    column.parse::<usize>().is_err()
                        && crate::formats::table::is_same_name(name, column)
                };
                let is_known_name = |name: &str| is_given(name) || options.knows_column(name);
                run_on(
                    engine,
                    &CountValues,
                    &Input::Column(inputs, column, options.table(&is_known_name)),
                    outlet,
                    &self.settings,
                )?
            }
            Work::Convert(layout) => {
                let (records, mut counters) = (
                    itemcf_text::convert(engine, inputs, outlet, self.settings.codec, *layout)?,
                    Counters::default(),
                );
                ["MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS"]
                    .into_iter()
                    .for_each(|name| counters.add(name, records));
                counters
            }
        })
    }

    fn describe(&self, counters: &Counters, seconds: f64) -> String {
        let last_step = if self.settings.reducers == 0 {
            "MAP_OUTPUT_RECORDS"
        } else {
            "REDUCE_OUTPUT_RECORDS"
        };
        let [read, written] =
            ["MAP_INPUT_RECORDS", last_step].map(|name| HumanCount(counters.get(name)));
        let mut text = format!(
            "Read {read} records, and wrote {written} to {} in {seconds:.2} s\n",
            self.output.display()
        );
        if self.running.verbose {
            // A job with no shuffle shows only what it counted, since a 0 would mislead.
            let applies = |name: &str| {
                self.settings.reducers > 0 || counters.iter().any(|(known, _)| known == name)
            };
            let (mut groups, mut shown) = (String::new(), 0);
            for (group, titles) in HADOOP_COUNTERS {
                let lines: Vec<_> = titles
                    .iter()
                    .filter(|(_, name)| applies(name))
                    .map(|(title, name)| format!("\t\t{title}={}\n", counters.get(name)))
                    .collect();
                if !lines.is_empty() {
                    let _ = write!(groups, "\t{group}\n{}", lines.concat());
                }
                shown += lines.len();
            }
            let _ = write!(text, "Counters: {shown}\n{groups}");
        }
        text
    }
}

pub fn index_lzo(inputs: &[PathBuf], quiet: bool) -> Result<()> {
    let listing = Listing::new(inputs)?;
    // In a folder, only the files that are named as lzop's are meant.
    let is_meant = |path: &std::path::Path| {
        path.extension().is_some_and(|ending| ending == "lzo")
            || inputs.iter().any(|input| store::locate(input).is_ok_and(|input| input == path))
    };
    let sources: Vec<_> =
        listing.sources().iter().filter(|source| source.path().is_none_or(is_meant)).collect();
    if sources.is_empty() {
        return Err(
            crate::formats::Error::data(inputs[0].display(), "there is no .lzo file here").into()
        );
    }
    for source in sources {
        let blocks = lzo::write_index(source)?;
        if !quiet {
            crate::cli::say(format_args!("indexed {blocks} blocks of {source}"));
        }
    }
    Ok(())
}
