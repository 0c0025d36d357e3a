//! Stopping cleanly.

use std::time::Duration;

use crate::engine::Cancel;
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

pub const INTERRUPTED: u8 = 130;
/// How long a run has to tidy up. One that is waiting on a pipe never would.
const GRACE: Duration = Duration::from_secs(2);

/// A flag that Ctrl-C and SIGTERM raise.
pub fn cancel_on_interrupt() -> Cancel {
    let cancel = Cancel::default();
    // Once SIGXFSZ is caught, passing a limit on file size is a failed write like any other.
    if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) {
        let cancel = cancel.clone();
        std::thread::spawn(move || {
            signals.forever().find(|&signal| signal != SIGXFSZ);
            cancel.cancel();
            std::thread::sleep(GRACE);
            crate::cli::say("interrupted");
            std::process::exit(INTERRUPTED.into());
        });
    }
    cancel
}
