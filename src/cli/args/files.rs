use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;

use crate::cli::job::{Content, Job, Wanted};
use crate::write::{Codec, Format, OutputOptions};
use crate::{Error, Result};

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct InputArgs {
    /// Ratings: a file, a folder, a glob pattern, or - for standard input. Can be repeated
    #[arg(short, long, value_name = "PATH", num_args = 1..)]
    pub input: Vec<PathBuf>,
    /// A TOML file of options, named as here. Flags win over it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl InputArgs {
    /// A job that reads these inputs, or `model`.
    pub fn into_job(self, model: Option<PathBuf>) -> Result<Job> {
        if self.input.is_empty() && model.is_none() {
            return Err(Error::Options("--input is required; see itemcf --help".into()));
        }
        Ok(Job {
            inputs: self.input,
            model,
            side_files: self.config.into_iter().collect(),
            ..Job::default()
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct OutputArgs {
    /// A folder; a file ending in .txt, .csv, .tsv, .jsonl or .parquet; or - for standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Replace an existing file
    #[arg(long)]
    overwrite: bool,
    /// Replace a result even though the same input has under half its rows now
    #[arg(long)]
    allow_shrink: bool,
    /// Stop if the input has fewer usable rows
    #[arg(long, value_name = "N")]
    min_rows: Option<u64>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Files")]
pub struct FormatArgs {
    /// The result's format [default: by the output's ending, else mahout]
    #[arg(long)]
    format: Option<Format>,
    /// Compress the result
    #[arg(long, value_name = "CODEC")]
    compress: Option<Codec>,
    /// Write a folder as this many files, each a range of ids [default: 1]
    #[arg(long, value_name = "N")]
    parts: Option<NonZeroU16>,
}

impl OutputArgs {
    /// A job on a model prints its lists unless it is given an output.
    pub fn apply(self, job: Job, content: Content, format: FormatArgs) -> Result<Job> {
        let Some(path) = self.output.or(job.model.as_ref().map(|_| "-".into())) else {
            return Err(Error::Options("--output is required; see itemcf --help".into()));
        };
        let FormatArgs { mut format, compress: codec, parts } = format;
        // Reasons have no place in the usual default.
        if path.as_os_str() == "-" && content.is_explained() {
            format.get_or_insert(Format::Tsv);
        }
        let options =
            OutputOptions { format, codec, parts, overwrite: self.overwrite, is_folder: false };
        let (min_rows, results) =
            (self.min_rows.unwrap_or(0), vec![Wanted { content, path, options }]);
        Ok(Job { min_rows, allow_shrink: self.allow_shrink, results, ..job })
    }
}
