//! Shell completions and man pages, made from the same definition as `--help`.

use std::io::Write;
use std::path::Path;

use super::args::definition;
use crate::Result;
use crate::formats::Error as FileError;

pub fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // Through a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "itemcf", &mut script);
    let printed = std::io::stdout().write_all(&script);
    Ok(printed.map_err(|error| FileError::io("standard output", "write to it", &error))?)
}

pub fn write_pages(folder: &Path) -> Result<()> {
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(definition(), folder));
    Ok(written.map_err(|error| FileError::io(folder.display(), "write the pages", &error))?)
}
