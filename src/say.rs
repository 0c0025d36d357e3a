use std::io::Write;

/// Prints to standard error. If that is closed, there is nobody to tell.
pub(crate) fn say(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "itemcf: {message}");
}
