//! One run of `tune`.

use std::io::Write as _;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Map, Value, json};

use super::evaluate::{describe_gain, describe_test};
use super::job::Job;
use super::report::read_warnings;
use super::summary_file::{SummaryFile, summary_of, write_whole};
use crate::Result;
use crate::engine::Cancel;
use crate::formats::Listing;
use crate::formats::commit::{Destination, Outlet, Shape};
use crate::tune::{Tuner, Tuning};

pub struct TuneJob {
    /// Its inputs, and how it reads and runs.
    pub job: Job,
    pub tuner: Tuner,
    pub output: PathBuf,
    pub overwrite: bool,
    /// The options that were given and not searched, which go into the file too.
    pub assumed: Map<String, Value>,
}

impl TuneJob {
    pub fn run(self, cancel: Cancel) -> Result<()> {
        let (started, running) = (Instant::now(), &self.job.running);
        let (engine, bars) = running.engine(cancel)?;
        let inputs = self.job.list_inputs()?;
        running.summary.iter().try_for_each(|path| Destination::check_apart(path, &self.output))?;
        let mut outlet = self.claim(&inputs)?;
        let summary_file = SummaryFile::claim(running.summary.as_deref(), self.overwrite, &inputs)?;

        let tuning = self.tuner.run(&engine, &inputs, &self.job.reading)?;
        bars.clear();
        write_whole(&mut outlet, &self.to_toml(&tuning))?;
        let warnings = read_warnings(&tuning.read);
        let summary = summary_of(json!(tuning), [("warnings", json!(warnings))], started.elapsed());
        engine.cancel().check()?;
        summary_file.commit_after(&summary, || Ok(outlet.commit(Map::new())?))?;
        if !running.quiet {
            let text = format!("\n{}\nChosen: {}\n", describe(&tuning), tuning.chosen);
            let _ = std::io::stderr().write_all(text.as_bytes());
        }
        warnings.iter().for_each(|warning| super::say(format_args!("warning: {warning}")));
        Ok(())
    }

    pub fn claim(&self, inputs: &Listing) -> Result<Outlet> {
        Ok(Outlet::claim(&self.output, Shape::File, self.overwrite, inputs)?)
    }

    pub fn to_toml(&self, tuning: &Tuning) -> String {
        // These values are spelt in TOML as they are in JSON.
        let lines = |settings: &Map<String, Value>| {
            String::from_iter(settings.iter().map(|(name, value)| format!("{name} = {value}\n")))
        };
        let comment = |line: &str| format!("# {line}").trim_end().to_owned() + "\n";
        let found = String::from_iter(describe(tuning).lines().map(comment));
        let mut text = format!(
            "# Settings from itemcf tune. Use them with --config.\n#\n{found}\n{}",
            lines(&tuning.chosen.options())
        );
        if !self.assumed.is_empty() {
            text += &format!(
                "\n# The search ran with these, so its result holds with them.\n{}",
                lines(&self.assumed)
            );
        }
        text
    }
}

fn describe(tuning: &Tuning) -> String {
    let mut text = format!(
        "The best of {} trials, on rows that the search did not see\n",
        tuning.trials.len()
    );
    text += &describe_test(&tuning.test);
    text += &format!("\n{:<14}  nDCG  Recall\n", format!("Lists of {}", tuning.n));
    for (name, metrics) in [
        ("best trial", tuning.tuned),
        ("default", tuning.default),
        ("popularity", tuning.popularity),
    ] {
        text += &format!("{name:<14}{:.4}  {:.4}\n", metrics.ndcg.mean, metrics.recall.mean);
    }
    text += &format!("\nGain over the default, in nDCG: {}\n", describe_gain(tuning.gain));
    tuning.findings.iter().fold(text, |text, finding| text + finding + "\n")
}
