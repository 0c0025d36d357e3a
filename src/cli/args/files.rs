use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;
use itemcf::write::{Codec, Format, OutputOptions};
use itemcf::{Error, Result};

use crate::job::{Job, Lists, Wanted};

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct FileArgs {
    /// Ratings: a file, a folder, a glob pattern, or - for standard input. Can be repeated
    #[arg(short, long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// A folder; a file ending in .txt, .csv, .tsv, .jsonl or .parquet; or - for standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The result's format [default: by the output's ending, else mahout]
    #[arg(long)]
    pub format: Option<Format>,
    /// Compress the result
    #[arg(long, value_name = "CODEC")]
    compress: Option<Codec>,
    /// Write a folder as this many files, each a range of ids [default: 1]
    #[arg(long, value_name = "N")]
    parts: Option<NonZeroU16>,
    /// Replace an existing file
    #[arg(long)]
    overwrite: bool,
    /// Replace a result even though the same input has under half its rows now
    #[arg(long)]
    allow_shrink: bool,
    /// Stop if the input has fewer usable rows
    #[arg(long, value_name = "N")]
    min_rows: Option<u64>,
    /// A TOML file of options, named as here. Flags win over it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl FileArgs {
    pub fn into_job(self, lists: Lists) -> Result<Job> {
        let Some(path) = self.output.filter(|_| !self.input.is_empty()) else {
            return Err(Error::Options(
                "--input and --output are required; see itemcf --help".into(),
            ));
        };
        let mut options = OutputOptions::default();
        options.format = self.format;
        options.codec = self.compress;
        options.parts = self.parts;
        options.overwrite = self.overwrite;
        Ok(Job {
            inputs: self.input,
            side_files: self.config.into_iter().collect(),
            min_rows: self.min_rows.unwrap_or(0),
            allow_shrink: self.allow_shrink,
            results: vec![Wanted { lists, path, options }],
            ..Job::default()
        })
    }
}
