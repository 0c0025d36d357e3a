//! One run, from claiming the output to the closing summary.

use std::sync::Arc;
use std::time::Instant;

use itemcf::formats::{Error as FileError, Listing};
use itemcf::read::{ReadOptions, ReadSummary};
use itemcf::write::{Output, OutputOptions};
use itemcf::{Engine, Error, ListOptions, Ratings, Recommender, Result};

use crate::args::{FileArgs, RunArgs};
use crate::progress::Bars;
use crate::report::Report;

pub enum Lists {
    Recommendations(ListOptions),
    Neighbors(usize),
}

pub struct Job {
    pub files: FileArgs,
    pub reading: ReadOptions,
    pub recommender: Recommender,
    pub lists: Lists,
    pub writing: OutputOptions,
    pub running: RunArgs,
}

impl Job {
    pub fn run(self) -> Result<()> {
        let started = Instant::now();
        let Some(path) = self.files.output.as_deref().filter(|_| !self.files.input.is_empty())
        else {
            return Err(Error::Options(
                "--input and --output are required; see itemcf --help".into(),
            ));
        };
        let inputs = Listing::new(&self.files.input)?;
        let mut output = Output::claim(path, &self.writing, &inputs)?;

        let bars = Arc::new(Bars::new(self.running.quiet));
        let engine = Engine::new(self.running.threads)?.with_progress(bars.clone());
        let ratings = Ratings::read(&engine, &inputs, &self.reading)?;
        self.check_size(ratings.summary(), &output)?;
        let model = self.recommender.fit_on(&engine, ratings)?;
        let written = match &self.lists {
            Lists::Recommendations(options) => {
                output.write_recommendations(&engine, &model, options)?
            }
            Lists::Neighbors(top) => output.write_neighbors(&engine, &model, *top)?,
        };
        bars.clear();

        let report = Report {
            inputs: self.absolute_inputs(),
            read: model.ratings().summary(),
            stages: engine.take_reports(),
            written,
            output: path,
            elapsed: started.elapsed(),
        };
        output.commit(report.to_json())?;
        report.print(&self.running);
        Ok(())
    }

    fn absolute_inputs(&self) -> Vec<String> {
        let absolute =
            |path: &std::path::PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let mut inputs: Vec<_> = self
            .files
            .input
            .iter()
            .map(|path| absolute(path).components().as_path().display().to_string())
            .collect();
        inputs.sort();
        inputs
    }

    /// Keeps an export that was cut short from replacing a good result.
    fn check_size(&self, read: &ReadSummary, output: &Output) -> Result<()> {
        let (rows, name) = (read.used + read.merged, self.files.input[0].display());
        if let Some(least) = self.files.min_rows.filter(|&least| rows < least) {
            return Err(FileError::data(
                name,
                format!("there are {rows} usable rows, fewer than --min-rows {least}"),
            )
            .into());
        }
        let previous = output
            .previous()
            .filter(|previous| previous["inputs"] == serde_json::json!(self.absolute_inputs()));
        match previous.and_then(|previous| previous["read"]["rows"].as_u64()) {
            Some(before) if 2 * read.rows < before && !self.files.allow_shrink => {
                let message = format!(
                    "there are {} rows, under half of the {before} behind the last result, which is kept",
                    read.rows
                );
                Err(FileError::data(name, message)
                    .hint("check that the export is whole, or pass --allow-shrink")
                    .into())
            }
            _ => Ok(()),
        }
    }
}
