use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::cli::running::Running;

pub const RUNNING: &str = "Running (none of these changes a result)";

#[derive(Args)]
#[command(next_help_heading = RUNNING)]
pub struct RunArgs {
    /// Worker threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The most memory to use, such as 512M or 2G [default: 60% of the container's or machine's]
    #[arg(long, value_name = "SIZE", value_parser = |size: &str| parse_size::Config::new().with_binary().parse_size(size))]
    memory: Option<u64>,
    /// Where what does not fit goes [default: the system's temporary folder]
    #[arg(id = "spill_dir", long = "temp-dir", value_name = "DIR")]
    spill_dir: Option<PathBuf>,
    /// Compress what goes there, which trades time for disk
    #[arg(long)]
    compress_spills: bool,
    /// Print nothing but warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Print each stage's counters too
    #[arg(short, long)]
    verbose: bool,
    /// Write the summary as JSON to this file, or - for standard output
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

impl RunArgs {
    pub fn into_running(self) -> Running {
        let Self { threads, quiet, verbose, summary, .. } = self;
        let threads = threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        let mut running = Running { threads, quiet, verbose, summary, ..Running::default() };
        running.memory.budget = self.memory.map(|bytes| bytes.try_into().unwrap_or(usize::MAX));
        running.memory.temp_dir = self.spill_dir;
        running.memory.compress_spills = self.compress_spills;
        running
    }
}
