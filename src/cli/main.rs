//! The `itemcf` command.

mod args;
mod job;
mod progress;
mod report;

use std::io::{ErrorKind as IoKind, Write};
use std::process::ExitCode;

use clap::Parser;
use itemcf::Error;
use itemcf::formats::ErrorKind;

/// Reuses freed memory and backs it with huge pages, which the stages' large buffers need.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Err(error) = args::Cli::parse().into_job().and_then(job::Job::run) else {
        return ExitCode::SUCCESS;
    };
    let status = match &error {
        // Whoever was reading has all that they want.
        Error::File(error) if error.kind() == ErrorKind::Io(IoKind::BrokenPipe) => {
            return ExitCode::SUCCESS;
        }
        Error::File(error) if error.kind() == ErrorKind::Busy => 75,
        Error::Options(_) => 2,
        Error::Interrupted => 130,
        _ => 1,
    };
    let _ = writeln!(std::io::stderr(), "itemcf: {error}");
    ExitCode::from(status)
}
