//! The `itemcf` command. It is in the library so that the Python package can hold it too.

mod allocator;
mod args;
#[cfg(feature = "parquet")]
pub mod calls;
mod cat;
#[cfg(feature = "parquet")]
pub mod cluster;
mod evaluate;
mod general;
mod job;
mod manual;
mod page_file;
mod progress;
mod report;
mod running;
mod signals;
mod size_guard;
mod summary_file;
mod tune;

use std::ffi::OsString;
use std::io::ErrorKind as IoKind;

use crate::Error;
use crate::formats::{ErrorKind, is_panic_contained};
use crate::say::say;
pub use allocator::Allocator;
use args::Action;

/// Runs a command line, the program's name first, and gives the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    hush_contained_panics();
    let done = args::parse(arguments).and_then(|action| match action {
        Action::Recommender(job) => job.run(signals::cancel_on_interrupt()),
        Action::Evaluate(job) => job.run(signals::cancel_on_interrupt()),
        Action::Tune(job) => job.run(signals::cancel_on_interrupt()),
        Action::General(job) => job.run(signals::cancel_on_interrupt()),
        Action::IndexLzo { inputs, quiet } => general::index_lzo(&inputs, quiet),
        #[cfg(feature = "serve")]
        Action::Serve(options) => crate::serve::run(*options),
        Action::Cat(paths) => cat::run(&paths),
        Action::Completions(shell) => manual::print_completions(shell),
        Action::Man(folder) => manual::write_pages(&folder),
    });
    exit_status(done)
}

/// Says what went wrong, if anything did.
fn exit_status(done: crate::Result<()>) -> u8 {
    let Err(error) = done else { return 0 };
    let status = match &error {
        // Whoever was reading has all that they want.
        Error::File(error) if error.kind() == ErrorKind::Io(IoKind::BrokenPipe) => {
            return 0;
        }
        Error::File(error) if error.kind() == ErrorKind::Busy => 75,
        Error::Options(_) => 2,
        Error::Interrupted => signals::INTERRUPTED,
        _ => 1,
    };
    say(error);
    status
}

/// Keeps a decoder's panic, which is about to become an error, from being printed too.
pub fn hush_contained_panics() {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_panic_contained() {
            print_panic(panic);
        }
    }));
}
