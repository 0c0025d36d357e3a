//! `--summary FILE`.

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use crate::Result;
use crate::formats::commit::{Outlet, Shape};
use crate::formats::{Listing, store};
use serde_json::{Map, Value};

/// The key that every summary has, with the program's version as its value.
const MARK: &str = "itemcf";

/// The mark, the fields of `object`, some more, and the time taken.
pub fn summary_of<const N: usize>(
    object: Value,
    more: [(&str, Value); N],
    elapsed: Duration,
) -> Map<String, Value> {
    let mut summary = Map::from_iter([(MARK.into(), env!("CARGO_PKG_VERSION").into())]);
    summary.extend(object.as_object().cloned().unwrap_or_default());
    summary.extend(more.map(|(name, value)| (name.into(), value)));
    summary.insert("seconds".into(), elapsed.as_secs_f64().into());
    summary
}

/// Stages a small file.
pub fn write_whole(outlet: &mut Outlet, text: &str) -> Result<()> {
    let mut file = outlet.parts('r', None, None, 1).start_next()?;
    file.write_all(text.as_bytes()).map_err(|error| outlet.write_error(&error))?;
    Ok(outlet.close(file)?)
}

pub struct SummaryFile(Option<Outlet>);

impl SummaryFile {
    /// An earlier summary is replaced freely, so that the same command works every night.
    pub fn claim(path: Option<&Path>, overwrite: bool, inputs: &Listing) -> Result<Self> {
        let Some(path) = path else { return Ok(Self(None)) };
        let is_replaceable = || {
            let old = store::open_if_file(path).and_then(|file| {
                let mut old = Vec::new();
                file.take(1 << 24).read_to_end(&mut old).ok().map(|_| old)
            });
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
        write_whole(&mut outlet, &format!("{:#}\n", Value::from(summary.clone())))?;
        commit_results()?;
        Ok(outlet.commit(Map::new())?)
    }
}
