//! The `itemcf` command.

mod args;
mod job;
mod progress;
mod report;
mod signals;
mod summary_file;

use std::io::{ErrorKind as IoKind, Write};
use std::process::ExitCode;

use itemcf::Error;
use itemcf::formats::{ErrorKind, is_panic_contained};

/// Reuses freed memory and backs it with huge pages, which the stages' large buffers need.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !is_panic_contained() {
            print_panic(panic);
        }
    }));
    let cancel = signals::cancel_on_interrupt();
    let Err(error) = args::parse(std::env::args_os().collect()).and_then(|job| job.run(cancel))
    else {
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
