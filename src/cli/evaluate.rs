//! One run of `evaluate`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::time::Instant;

use indicatif::HumanCount;
use serde_json::json;

use super::job::Job;
use super::report::{describe_stages, read_warnings, stages_json};
use super::summary_file::{SummaryFile, summary_of};
use crate::engine::Cancel;
use crate::evaluate::{Estimate, Evaluation, Evaluator, Splitting, TestSet, TestSummary};
use crate::formats::commit::Destination;
use crate::formats::{Error as FileError, Listing};
use crate::read::{ReadOptions, ReadSummary};
use crate::{Engine, Error, Ratings, Result};

/// The lists that the page shows.
const SAMPLES: usize = 6;

pub struct EvaluateJob {
    /// Its inputs, and how it reads and runs.
    pub job: Job,
    pub evaluator: Evaluator,
    pub test: Vec<PathBuf>,
    pub splitting: Splitting,
    pub least_liked: Option<f32>,
    pub lists: Vec<PathBuf>,
    pub report: Option<PathBuf>,
    pub overwrite: bool,
}

impl EvaluateJob {
    pub fn run(self, cancel: Cancel) -> Result<()> {
        let (started, running) = (Instant::now(), &self.job.running);
        let (engine, bars) = running.engine(cancel)?;
        let inputs = self.job.list_inputs()?;
        let test = (!self.test.is_empty()).then(|| Listing::new(&self.test)).transpose()?;
        let mut protected =
            Listing::new(&[&self.job.inputs[..], &self.test, &self.lists].concat())?;
        self.job.side_files.iter().for_each(|path| protected.protect(path));
        if let Some((report, summary)) = self.report.as_ref().zip(running.summary.as_ref()) {
            Destination::check_apart(report, summary)?;
        }
        let summary_file =
            SummaryFile::claim(running.summary.as_deref(), self.overwrite, &protected)?;
        let page = self.claim_report(&protected)?;

        let (evaluation, read) = self.evaluate(&engine, &inputs, test.as_ref())?;
        bars.clear();
        let (warnings, stages) = (read_warnings(&read), engine.take_reports());
        let more = [
            ("read", json!(read)),
            ("stages", stages_json(&stages)),
            ("warnings", json!(warnings)),
        ];
        let summary = summary_of(json!(evaluation), more, started.elapsed());
        engine.cancel().check()?;
        summary_file.commit_after(&summary, || page.publish(&evaluation))?;
        if running.verbose {
            let mut text = String::new();
            let _ = describe_stages(&mut text, &stages, true);
            let _ = writeln!(std::io::stderr(), "{text}");
        }
        warnings.iter().for_each(|warning| super::say(format_args!("warning: {warning}")));
        if running.summary.as_ref().is_some_and(|path| path.as_os_str() == "-") {
            return Ok(());
        }
        let printed = std::io::stdout().write_all(describe(&evaluation).as_bytes());
        Ok(printed.map_err(|error| FileError::io("standard output", "write", &error))?)
    }

    /// The evaluation, and the account of the input.
    pub fn evaluate(
        &self,
        engine: &Engine,
        inputs: &Listing,
        test: Option<&Listing>,
    ) -> Result<(Evaluation, ReadSummary)> {
        let mut evaluator =
            self.evaluator.clone().samples(self.report.as_ref().map_or(0, |_| SAMPLES));
        for path in &self.lists {
            evaluator = evaluator.lists(path.display().to_string(), Listing::new(&[path])?);
        }
        let (options, mut skipped_in_test) = (&self.job.reading, None);
        let test = match test {
            Some(test) => {
                let unfaded = ReadOptions { half_life: None, ..options.clone() };
                let (train, test) = (
                    Ratings::read(engine, inputs, options)?,
                    Ratings::read(engine, test, &unfaded)?,
                );
                // Only the count, since a bad row may hold a user's id and findings go on the page.
                let bad = test.summary().skipped.bad;
                skipped_in_test =
                    (bad > 0).then(|| format!("Bad test rows that were skipped: {bad}."));
                TestSet::new(engine, train, &test, self.least_liked)?
            }
            None if self.lists.is_empty() => {
                TestSet::split(engine, inputs, options, &self.splitting, self.least_liked)?
            }
            None => {
                return Err(Error::Options("--lists needs --test, since the other system has seen any rows that are held out here".into()));
            }
        };
        let mut evaluation = evaluator.run(engine, &test)?;
        evaluation.findings.extend(skipped_in_test);
        Ok((evaluation, test.train().summary().clone()))
    }

    pub fn claim_report(&self, inputs: &Listing) -> Result<super::page_file::PageFile> {
        super::page_file::PageFile::claim(self.report.as_deref(), self.overwrite, inputs)
    }
}

pub fn describe_test(test: &TestSummary) -> String {
    let how = test.held_out();
    let [ratings, users, items, liked, tested] = [
        test.training_ratings,
        test.training_users,
        test.training_items,
        test.liked_ratings,
        test.tested_users,
    ]
    .map(HumanCount);
    let mut text = format!(
        "Trained on {ratings} ratings by {users} users of {items} items\nTested on {how}: {liked} items that {tested} of those users liked\n"
    );
    for (count, what) in [
        (test.unseen_users, "users unseen in training"),
        (test.repeated_pairs, "pairs that training has too"),
    ] {
        if count > 0 {
            let _ = writeln!(text, "  Left out: {} {what}", HumanCount(count));
        }
    }
    text
}

pub fn describe_gain(Estimate { mean, low, high }: Estimate) -> String {
    format!("{mean:+.4} (95% interval {low:+.4} to {high:+.4})")
}

fn describe(evaluation: &Evaluation) -> String {
    let rows = || evaluation.results.iter().chain([&evaluation.popularity]);
    let title = format!("Lists of {}", evaluation.n);
    let width = rows().map(|row| row.name.chars().count()).fold(title.len(), usize::max);
    let mut text = describe_test(&evaluation.test);
    let _ = writeln!(
        text,
        "\n{title:width$}      nDCG (95%)  Recall  Precision     MAP     MRR  Hit rate  Coverage    Bias"
    );
    for row in rows() {
        let (name, all) = (&row.name, row.metrics);
        let [ndcg, recall, precision, map, mrr, hits] =
            [all.ndcg, all.recall, all.precision, all.map, all.mrr, all.hit_rate].map(|of| of.mean);
        let margin = (all.ndcg.high - ndcg).max(ndcg - all.ndcg.low);
        let _ = writeln!(
            text,
            "{name:width$}  {ndcg:.4} ±{margin:.4}  {recall:.4}  {precision:9.4}  {map:.4}  {mrr:.4}  {hits:8.4}  {:8.4}  {:.4}",
            all.coverage, all.popularity_bias
        );
    }
    text.push('\n');
    for row in &evaluation.results {
        let _ =
            writeln!(text, "{} over popularity, in nDCG: {}", row.name, describe_gain(row.gain));
        if row.users_without_list > 0 {
            let _ = writeln!(
                text,
                "  {} tested users got no list, and count as 0",
                HumanCount(row.users_without_list)
            );
        }
    }
    evaluation.findings.iter().fold(text, |text, finding| text + finding + "\n")
}
