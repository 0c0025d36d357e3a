//! One run, from claiming the outputs to the closing summary.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use itemcf::engine::Cancel;
use itemcf::formats::commit::Destination;
use itemcf::formats::{Error as FileError, Listing};
use itemcf::read::{Encoding, ReadOptions, ReadSummary};
use itemcf::write::{Output, OutputOptions, Written};
use itemcf::{
    Engine, Error, FilterMatch, Filters, ListOptions, NeighborLists, Ratings, Recommender, Result,
};

use crate::progress::Bars;
use crate::report::Report;
use crate::summary_file::SummaryFile;

/// A checked command line.
#[derive(Default)]
pub struct Job {
    pub inputs: Vec<PathBuf>,
    /// Other files that were read for it, which no output may replace.
    pub side_files: Vec<PathBuf>,
    pub reading: ReadOptions,
    pub min_rows: u64,
    pub allow_shrink: bool,
    pub recommender: Recommender,
    pub filters: Filters,
    /// Whether an allow list that matches nothing gives an empty result, as in Mahout.
    pub allows_no_match: bool,
    /// The first is the main one.
    pub results: Vec<Wanted>,
    pub summary: Option<PathBuf>,
    pub threads: Option<NonZeroUsize>,
    pub quiet: bool,
    pub verbose: bool,
}

/// A result, and where it goes.
pub struct Wanted {
    pub lists: Lists,
    pub path: PathBuf,
    pub options: OutputOptions,
}

#[derive(Clone, Copy)]
pub enum Lists {
    Recommendations { top: usize, keep_seen: bool },
    Neighbors(NeighborLists),
}

impl Job {
    pub fn run(self, cancel: Cancel) -> Result<()> {
        let started = Instant::now();
        let mut inputs = Listing::new(&self.inputs)?;
        self.side_files.iter().for_each(|path| inputs.protect(path));
        self.check_outputs_apart()?;
        let claim = |wanted: &Wanted| Output::claim(&wanted.path, &wanted.options, &inputs);
        let mut outputs = self.results.iter().map(claim).collect::<Result<Vec<_>>>()?;
        let overwrite = self.results[0].options.overwrite;
        let summary_file = self
            .summary
            .as_ref()
            .map(|path| SummaryFile::claim(path, overwrite, &inputs))
            .transpose()?;

        let bars = Arc::new(Bars::new(self.quiet));
        let engine = Engine::new(self.threads)?.with_progress(bars.clone()).with_cancel(cancel);
        let ratings = Ratings::read(&engine, &inputs, &self.reading)?;
        for output in &outputs {
            self.check_size(ratings.summary(), output)?;
            output.check_ids(&ratings)?;
        }
        let (filter, matches) = self.resolve_filters(&ratings)?;
        let model = self.recommender.fit_on(&engine, ratings)?;
        let write = |(wanted, output): (&Wanted, &mut Output)| match wanted.lists {
            Lists::Recommendations { top, keep_seen } => output.write_recommendations(
                &engine,
                &model,
                &ListOptions { top, keep_seen, filter: filter.clone() },
            ),
            Lists::Neighbors(which) => output.write_neighbors(&engine, &model, which),
        };
        let written: Vec<Written> =
            self.results.iter().zip(&mut outputs).map(write).collect::<Result<_>>()?;
        bars.clear();

        let (read, stages) = (model.ratings().summary(), engine.take_reports());
        let report = Report {
            job: &self,
            read,
            matches,
            stages,
            written: written[0],
            elapsed: started.elapsed(),
        };
        let summary = report.to_json();
        // Ctrl-C also ends the program that feeds a pipe, and what it had sent looks whole.
        engine.cancel().check()?;
        let commit =
            || outputs.into_iter().rev().try_for_each(|output| output.commit(summary.clone()));
        match summary_file {
            Some(file) => file.commit_after(&summary, commit)?,
            None => commit()?,
        }
        report.print();
        Ok(())
    }

    /// Reads a list of ids in the ratings' encoding, and keeps any output from replacing it.
    pub fn read_side_file<T>(
        &mut self,
        path: Option<PathBuf>,
        read: impl Fn(&Path, Option<Encoding>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.side_files.extend(path.clone());
        path.map(|path| read(&path, self.reading.encoding)).transpose()
    }

    /// The inputs in one spelling, by which the next run knows that it has the same ones.
    pub fn absolute_inputs(&self) -> Vec<String> {
        // The last name is not followed: a link to the newest export is the same input every day.
        let resolved = |path: &PathBuf| {
            let absolute = std::path::absolute(path).ok().filter(|_| path != Path::new("-"))?;
            let folder = absolute.parent()?;
            Some(
                folder.canonicalize().unwrap_or_else(|_| folder.into()).join(absolute.file_name()?),
            )
        };
        let spelt = |path: &PathBuf| resolved(path).as_ref().unwrap_or(path).display().to_string();
        let mut inputs: Vec<_> = self.inputs.iter().map(spelt).collect();
        inputs.sort();
        inputs
    }

    fn check_outputs_apart(&self) -> Result<()> {
        let paths: Vec<_> =
            self.results.iter().map(|wanted| &wanted.path).chain(&self.summary).collect();
        for (place, path) in paths.iter().enumerate() {
            paths[..place]
                .iter()
                .try_for_each(|earlier| Destination::check_apart(path, earlier))?;
        }
        Ok(())
    }

    /// Keeps an export that was cut short from replacing a good result.
    fn check_size(&self, read: &ReadSummary, output: &Output) -> Result<()> {
        let (usable, name) = (read.used + read.merged, self.inputs[0].display());
        if usable < self.min_rows {
            let message =
                format!("there are {usable} usable rows, fewer than --min-rows {}", self.min_rows);
            return Err(FileError::data(name, message).into());
        }
        let previous = output
            .previous()
            .filter(|previous| previous["inputs"] == serde_json::json!(self.absolute_inputs()));
        // Rows that the options leave out are there all the same; rows that lack a value are not.
        let sound_rows = |read: &serde_json::Value| {
            let lacking =
                ["anonymous", "bad"].map(|reason| read["skipped"][reason].as_u64().unwrap_or(0));
            read["rows"].as_u64().unwrap_or(0).saturating_sub(lacking.iter().sum())
        };
        let rows = sound_rows(&serde_json::json!(read));
        match previous.map(|previous| sound_rows(&previous["read"])) {
            Some(before) if 2 * rows < before && !self.allow_shrink => {
                let message = format!(
                    "there are {rows} rows, under half of the {before} behind the last result, which is kept"
                );
                Err(FileError::data(name, message)
                    .hint("check that the export is whole, or pass --allow-shrink")
                    .into())
            }
            _ => Ok(()),
        }
    }

    fn resolve_filters(&self, ratings: &Ratings) -> Result<(itemcf::Filter, Vec<FilterMatch>)> {
        let (filter, mut matches) = self.filters.resolve(ratings);
        let is_futile =
            |found: &&FilterMatch| found.filter.starts_with("only") && found.matched == 0;
        if let Some(FilterMatch { filter, listed, .. }) =
            matches.iter().find(is_futile).filter(|_| !self.allows_no_match)
        {
            return Err(Error::Value(format!(
                "--{filter} matches nothing in the ratings, with its {listed} lines\n  hint: check that the file is whole, and spells ids as the ratings do"
            )));
        }
        let (read, ignored) =
            (ratings.summary(), [&self.reading.ignore_users, &self.reading.ignore_items]);
        let met = [
            ("ignore-users", read.ignored_users_matched),
            ("ignore-items", read.ignored_items_matched),
        ];
        for (list, (filter, matched)) in ignored.into_iter().zip(met) {
            matches.extend(list.as_ref().map(|list| FilterMatch::new(filter, list.len(), matched)));
        }
        Ok((filter, matches))
    }
}
