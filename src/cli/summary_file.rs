//! `--summary FILE`.

use std::io::Write;
use std::path::Path;

use itemcf::Result;
use itemcf::formats::commit::{Destination, Shape};
use itemcf::formats::{Error as FileError, Listing};
use serde_json::{Map, Value};

/// The key that every summary has, with the program's version as its value.
pub const MARK: &str = "itemcf";

/// `None` stands for standard output.
pub struct SummaryFile(Option<Destination>);

impl SummaryFile {
    /// An earlier summary is replaced freely, so that the same command works every night.
    pub fn claim(path: &Path, overwrite: bool, inputs: &Listing) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self(None));
        }
        let is_replaceable = || {
            let is_small_file =
                path.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 24);
            let old = is_small_file.then(|| std::fs::read(path).ok()).flatten();
            old.is_some_and(|old| {
                old.is_empty()
                    || serde_json::from_slice::<Value>(&old)
                        .is_ok_and(|json| json[MARK].is_string())
            })
        };
        Ok(Self(Some(Destination::claim(
            path,
            Shape::File,
            overwrite || is_replaceable(),
            inputs,
        )?)))
    }

    /// Writes the summary, and puts it in place only if `commit_results` succeeds.
    pub fn commit_after(
        self,
        summary: &Map<String, Value>,
        commit_results: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let text = format!("{:#}\n", Value::from(summary.clone()));
        let Some(mut destination) = self.0 else {
            commit_results()?;
            let printed = std::io::stdout().write_all(text.as_bytes());
            return Ok(printed
                .map_err(|error| FileError::io("standard output", "write the summary", &error))?);
        };
        let mut file = destination.create("")?;
        file.write_all(text.as_bytes())
            .and_then(|()| file.finish())
            .map_err(|e| destination.write_error(&e))?;
        commit_results()?;
        Ok(destination.commit(Map::new())?)
    }
}
