//! The account of a run: a table for people, and JSON for programs.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::time::Duration;

use crate::engine::StageReport;
use crate::formats::quoted;
use crate::read::ReadSummary;
use crate::write::Written;
use crate::{Duplicates, FilterMatch};
use indicatif::HumanCount;
use serde_json::{Map, Value, json};

use crate::cli::job::{Content, Job};
use crate::cli::summary_file::summary_of;

pub struct Report<'r> {
    pub job: &'r Job,
    pub read: &'r ReadSummary,
    pub stages: Vec<StageReport>,
    pub notes: Vec<String>,
    pub written: Option<Written>,
    pub matches: Vec<FilterMatch>,
    pub elapsed: Duration,
}

pub fn stages_json(stages: &[StageReport]) -> Value {
    let stage = |stage: &StageReport| {
        let counters: Map<_, _> =
            stage.counters.iter().map(|(name, total)| (name.into(), total.into())).collect();
        json!({"name": stage.name, "records": stage.records, "seconds": stage.elapsed.as_secs_f64(), "counters": counters})
    };
    stages.iter().map(stage).collect()
}

pub fn describe_stages(
    text: &mut String,
    stages: &[StageReport],
    verbose: bool,
) -> std::fmt::Result {
    writeln!(text, "\n{:<20}{:>14}{:>10}", "Stage", "Records", "Seconds")?;
    for stage in stages {
        let records = if stage.counters.get("RESUMED") > 0 {
            "resumed".into()
        } else {
            HumanCount(stage.records).to_string()
        };
        writeln!(text, "{:<20}{records:>14}{:>10.3}", stage.name, stage.elapsed.as_secs_f64())?;
        for (name, total) in stage.counters.iter().filter(|_| verbose) {
            writeln!(text, "    {name}={total}")?;
        }
    }
    Ok(())
}

impl Report<'_> {
    pub fn to_json(&self) -> Map<String, Value> {
        let fields = [
            ("inputs", json!(self.job.size_guard().absolute_inputs())),
            ("read", json!(self.read)),
            ("filters", json!(self.matches)),
            ("stages", stages_json(&self.stages)),
            ("written", json!(self.written)),
            ("warnings", json!(self.warnings())),
        ];
        summary_of(Value::Null, fields, self.elapsed)
    }

    pub fn print(&self) {
        let mut text = String::new();
        let is_answer =
            matches!(self.job.results.first().map(|main| &main.content), Some(Content::Answer(_)));
        if !self.job.running.quiet && (!is_answer || self.job.running.verbose) {
            let _ = self
                .describe_input(&mut text)
                .and_then(|()| self.describe_work(&mut text, self.job.running.verbose));
        }
        self.warnings().iter().for_each(|warning| text += &format!("itemcf: warning: {warning}\n"));
        // The result is in place, so a closed standard error is no failure.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    fn describe_input(&self, text: &mut String) -> std::fmt::Result {
        let read = self.read;
        let [rows, used, merged, skipped] =
            [read.rows, read.used, read.merged, read.skipped.total()].map(HumanCount);
        let reasons =
            if read.skipped.total() > 0 { format!(" ({})", read.skipped) } else { String::new() };
        match self.job.model.as_ref().filter(|_| self.job.inputs.is_empty()) {
            Some(model) => writeln!(text, "Opened {}, trained on {used} ratings", model.display())?,
            None => writeln!(
                text,
                "Read {rows} rows = {used} used + {merged} merged + {skipped} skipped{reasons}"
            )?,
        }
        writeln!(text, "  {} users, {} items", HumanCount(read.users), HumanCount(read.items))?;
        for layout in read.layouts.iter().take(5) {
            let more = if read.layouts.len() == 1 && read.files > 1 {
                format!(" and {} more", read.files - 1)
            } else {
                String::new()
            };
            let columns: Vec<_> =
                layout.columns.iter().map(|(role, column)| format!("{role} = {column}")).collect();
            writeln!(text, "  {}{more}: {}\n  {}", layout.file, layout.format, columns.join(", "))?;
        }
        if read.merged > 0 {
            let rule = match read.duplicates {
                Duplicates::Sum => "their ratings were added",
                Duplicates::Max => "the largest rating was kept",
                _ if self.job.reading.boolean => "each pair counts once",
                _ if read
                    .layouts
                    .iter()
                    .flat_map(|layout| &layout.columns)
                    .any(|(role, _)| role == "timestamp") =>
                {
                    "the newest was kept"
                }
                _ => "the last was kept",
            };
            writeln!(text, "  {merged} duplicate rows repeated a pair; {rule}")?;
        }
        for (role, twins) in [("user", &read.user_case_twins), ("item", &read.item_case_twins)] {
            if let Some(twins) = twins {
                let example = twins.example.iter().map(quoted).collect::<Vec<_>>().join(" and ");
                writeln!(
                    text,
                    "  {} {role} ids differ only in letter case, such as {example}; they were kept apart",
                    twins.ids
                )?;
            }
        }
        if read.negative_ratings > 0 && self.job.reading.neutral_rating == 0.0 {
            let effect = if read.duplicates == Duplicates::Sum {
                "were taken off their pair's total, as returns"
            } else {
                "count against similar items"
            };
            writeln!(
                text,
                "  {} rows below 0 {effect}; --where can leave them out",
                HumanCount(read.negative_ratings)
            )?;
        }
        for FilterMatch { filter, listed, matched, .. } in &self.matches {
            writeln!(text, "  --{filter}: {matched} of {listed} matched")?;
        }
        match self.counter("SAMPLED_USERS") {
            0 => Ok(()),
            users => writeln!(
                text,
                "  {users} very long histories lent only a sample to the similarities"
            ),
        }
    }

    fn describe_work(&self, text: &mut String, verbose: bool) -> std::fmt::Result {
        describe_stages(text, &self.stages, verbose)?;
        if let spilled @ 1.. = self.counter("SPILLED_BYTES") {
            writeln!(
                text,
                "{} did not fit in memory, and went through the disk",
                indicatif::HumanBytes(spilled)
            )?;
        }
        let Some(output) = self.job.results.first().map(|main| &main.path) else { return Ok(()) };
        let what = self
            .written
            .as_ref()
            .map_or("the model".into(), |written| format!("{} lists", HumanCount(written.lists)));
        let seconds = self.elapsed.as_secs_f64();
        let place = if output == Path::new("-") {
            "standard output".into()
        } else {
            output.display().to_string()
        };
        writeln!(text, "\nWrote {what} to {place} in {seconds:.2} s")?;
        if let filled @ 1.. = self.counter("FILLED_LISTS") {
            writeln!(text, "  {} of them were filled up with popular items", HumanCount(filled))?;
        }
        self.short_lists().iter().try_for_each(|note| writeln!(text, "  {note}"))
    }

    /// How many users got less than a full list, and why.
    fn short_lists(&self) -> Option<String> {
        let Content::Recommendations(options) = &self.job.results[0].content else { return None };
        let top = options.top;
        let [short, empty] =
            ["SHORT_LISTS", "EMPTY_LISTS"].map(|name| HumanCount(self.counter(name)));
        let reasons = [
            ("NO_NEIGHBORS", "have no item that has a neighbour"),
            ("FILTERED", "lost candidates to a filter"),
            ("FEW_CANDIDATES", "have too few unseen candidates that score above 0"),
        ];
        let counted = reasons
            .into_iter()
            .map(|(name, why)| (self.counter(name), why))
            .filter(|&(users, _)| users > 0);
        let reasons: Vec<_> =
            counted.map(|(users, why)| format!("{} {why}", HumanCount(users))).collect();
        (!reasons.is_empty()).then(|| {
            format!("Users with an empty list: {empty}. With fewer than {top} items: {short}. Of all these, {}",
                reasons.join("; ")
            )
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.notes.clone();
        warnings.extend(read_warnings(self.read));
        if let unknown @ 1.. = self.counter("UNKNOWN_ITEMS") {
            let ratings = self.counter("UNKNOWN_ITEM_RATINGS");
            warnings.push(format!(
                "skipped {ratings} ratings of {unknown} items that the model does not know"
            ));
        }
        for item in self.written.iter().flat_map(|written| &written.unknown_items) {
            warnings.push(format!("skipped {}, which the model does not know", quoted(item)));
        }
        if self.written.as_ref().is_some_and(|written| written.lists == 0) {
            warnings
                .push("the result is empty: no item has a neighbour that could be listed".into());
        }
        for found in self.matches.iter().filter(|found| found.listed > 0 && found.matched == 0) {
            warnings.push(format!(
                "none of the {} lines of --{} is in the ratings",
                found.listed, found.filter
            ));
        }
        if self.written.as_ref().is_some_and(|written| written.has_defused_ids) {
            warnings.push("ids that a spreadsheet would run as formulas were given a leading '; the tsv, jsonl and parquet formats keep ids exact".into());
        }
        warnings
    }

    fn counter(&self, name: &str) -> u64 {
        self.stages.iter().map(|stage| stage.counters.get(name)).sum()
    }
}

/// What was doubtful in the input.
pub fn read_warnings(read: &ReadSummary) -> Vec<String> {
    let mut warnings = Vec::new();
    if read.skipped.bad > 0 {
        let rows = if read.skipped.bad == 1 { "row" } else { "rows, starting with" };
        warnings.push(format!(
            "skipped {} bad {rows}:\n  {}",
            read.skipped.bad,
            read.bad_rows.join("\n  ")
        ));
    }
    for id in &read.suspect_users {
        warnings.push(format!(
            "{} was taken as one user; if it stands for none, list it in --ignore-users",
            quoted(id)
        ));
    }
    warnings
}
