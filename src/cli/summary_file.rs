//! `--summary FILE`.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::formats::Listing;
use crate::formats::commit::{Outlet, Shape};
use serde_json::{Map, Value};

/// The key that every summary has, with the program's version as its value.
pub const MARK: &str = "itemcf";

pub struct SummaryFile(Option<Outlet>);

impl SummaryFile {
    /// An earlier summary is replaced freely, so that the same command works every night.
    pub fn claim(path: Option<&Path>, overwrite: bool, inputs: &Listing) -> Result<Self> {
        let Some(path) = path else { return Ok(Self(None)) };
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
        Ok(Self(Some(Outlet::claim(path, Shape::File, overwrite || is_replaceable(), inputs)?)))
    }

    /// Writes the summary, and puts it in place only if `commit_results` succeeds.
    pub fn commit_after(
        self,
        summary: &Map<String, Value>,
        commit_results: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(mut outlet) = self.0 else { return commit_results() };
        let mut file = outlet.parts('r', None, None, 1).start_next()?;
        writeln!(file, "{:#}", Value::from(summary.clone()))
            .map_err(|error| outlet.write_error(&error))?;
        outlet.close(file)?;
        commit_results()?;
        Ok(outlet.commit(Map::new())?)
    }
}
