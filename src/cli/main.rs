//! The `itemcf` command.

mod allocator;
mod args;
mod cat;
mod general;
mod job;
mod progress;
mod report;
mod running;
mod signals;
mod summary_file;

use std::io::{ErrorKind as IoKind, Write};
use std::process::ExitCode;

use args::Action;
use itemcf::Error;
use itemcf::formats::{ErrorKind, is_panic_contained};

fn main() -> ExitCode {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_panic_contained() {
            print_panic(panic);
        }
    }));
    let done = args::parse(std::env::args_os().collect()).and_then(|action| match action {
        Action::Recommender(job) => job.run(signals::cancel_on_interrupt()),
        Action::General(job) => job.run(signals::cancel_on_interrupt()),
        Action::IndexLzo { inputs, quiet } => general::index_lzo(&inputs, quiet),
        Action::Cat(paths) => cat::run(&paths),
    });
    let Err(error) = done else {
        return ExitCode::SUCCESS;
    };
    let status = match &error {
        // Whoever was reading has all that they want.
        Error::File(error) if error.kind() == ErrorKind::Io(IoKind::BrokenPipe) => {
            return ExitCode::SUCCESS;
        }
        Error::File(error) if error.kind() == ErrorKind::Busy => 75,
        Error::Options(_) => 2,
        Error::Interrupted => signals::INTERRUPTED,
        _ => 1,
    };
    say(error);
    ExitCode::from(status)
}

/// Prints to standard error. If that is closed, there is nobody to tell.
fn say(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "itemcf: {message}");
}
