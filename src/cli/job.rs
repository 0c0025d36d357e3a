//! One run, from claiming the outputs to the closing summary.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use itemcf::engine::Cancel;
use itemcf::formats::commit::Destination;
use itemcf::formats::{Error as FileError, Listing};
use itemcf::kept::KeptStages;
use itemcf::read::{Encoding, ReadOptions, ReadSummary};
use itemcf::write::{Output, OutputOptions, Written};
use itemcf::{
    Engine, Error, Filter, FilterMatch, Filters, ListOptions, NeighborLists, Ratings, Recommender,
    Result,
};

use crate::report::Report;
use crate::running::Running;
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
    /// The first is the main one. There is none if Mahout's phases end before any.
    pub results: Vec<Wanted>,
    pub keep_stages: Option<PathBuf>,
    /// Which of Mahout's phases run, where its flags say.
    pub phases: Option<RangeInclusive<u32>>,
    pub running: Running,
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
        let (engine, bars) = self.running.engine(cancel)?;
        // Later phases read only what earlier ones left, so the input may be gone by now.
        let mut inputs = Listing::new(&self.inputs).or_else(|error| {
            if self.first_phase() > 0 { Ok(Listing::default()) } else { Err(error) }
        })?;
        self.side_files.iter().for_each(|path| inputs.protect(path));
        self.check_outputs_apart()?;
        let claim = |wanted: &Wanted| Output::claim(&wanted.path, &wanted.options, &inputs);
        let mut outputs = self.results.iter().map(claim).collect::<Result<Vec<_>>>()?;
        let overwrite = self.results.iter().any(|wanted| wanted.options.overwrite);
        let summary_file = SummaryFile::claim(self.running.summary.as_deref(), overwrite, &inputs)?;
        let kept = self.kept_stages(&inputs)?;

        let ratings = match &kept {
            Some(kept) => {
                Ratings::read_or_resume(&engine, &inputs, &self.reading, Arc::clone(kept))?
            }
            None => Ratings::read(&engine, &inputs, &self.reading)?,
        };
        for output in &outputs {
            self.check_size(ratings.summary(), output)?;
            output.check_ids(&ratings)?;
        }
        let (filter, matches) = self.resolve_filters(&ratings)?;
        let written = self.write_results(&engine, &ratings, &filter, &mut outputs)?;
        bars.clear();

        let (read, stages, notes) = (
            ratings.summary(),
            engine.take_reports(),
            kept.map(|kept| kept.notes()).unwrap_or_default(),
        );
        let report = Report {
            job: &self,
            read,
            matches,
            stages,
            notes,
            written,
            elapsed: started.elapsed(),
        };
        let summary = report.to_json();
        // Ctrl-C also ends the program that feeds a pipe, and what it had sent looks whole.
        engine.cancel().check()?;
        let commit =
            || outputs.into_iter().rev().try_for_each(|output| output.commit(summary.clone()));
        summary_file.commit_after(&summary, commit)?;
        report.print();
        Ok(())
    }

    fn first_phase(&self) -> u32 {
        self.phases.as_ref().map_or(0, |phases| *phases.start())
    }

    fn kept_stages(&self, inputs: &Listing) -> Result<Option<Arc<KeptStages>>> {
        let Some(folder) = &self.keep_stages else { return Ok(None) };
        let kept = KeptStages::new(folder, inputs, &self.reading)?;
        Ok(Some(Arc::new(if self.first_phase() > 0 {
            kept.requiring(self.first_phase() > 1)
        } else {
            kept
        })))
    }

    /// Runs stages 3 to 8, and gives the account of the main result if there is one.
    fn write_results(
        &self,
        engine: &Engine,
        ratings: &Ratings,
        filter: &Filter,
        outputs: &mut [Output],
    ) -> Result<Option<Written>> {
        if self.phases.as_ref().is_some_and(|phases| *phases.end() == 0) {
            return self.recommender.prepare_on(engine, ratings).map(|()| None);
        }
        let model = self.recommender.fit_on(engine, ratings.clone())?;
        let write = |(wanted, output): (&Wanted, &mut Output)| match wanted.lists {
            Lists::Recommendations { top, keep_seen } => output.write_recommendations(
                engine,
                &model,
                &ListOptions { top, keep_seen, filter: filter.clone() },
            ),
            Lists::Neighbors(which) => output.write_neighbors(engine, &model, which),
        };
        let written: Vec<_> = self.results.iter().zip(outputs).map(write).collect::<Result<_>>()?;
        Ok(written.first().copied())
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
        let paths: Vec<_> = self
            .results
            .iter()
            .map(|wanted| &wanted.path)
            .chain(&self.running.summary)
            .chain(&self.keep_stages)
            .collect();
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

    fn resolve_filters(&self, ratings: &Ratings) -> Result<(Filter, Vec<FilterMatch>)> {
        let (filter, mut matches) = self.filters.resolve(ratings)?;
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
