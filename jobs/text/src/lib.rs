//! Hadoop-style jobs: lines in, sorted `key<TAB>value` parts out, in any amount of memory.
//!
//! Implement [`Job`], and hand it to [`run`]. `examples/` has a word count, a top-N per key by
//! secondary sort, and a reduce-side join. [`WordCount`] and [`CountValues`] are jobs like those.

pub mod cluster;
mod context;
mod convert;
mod count;
mod input;
mod job;
mod runner;

use std::path::Path;

pub use context::{Collector, Field, Output, Values};
pub use convert::convert;
pub use count::{CountValues, WordCount};
pub use input::{Input, Record};
pub use itemcf_engine::shuffle::Combiner;
pub use itemcf_engine::{Counters, Engine, Error, Result, Storable, storable_fields};
use itemcf_formats::Listing;
use itemcf_formats::commit::{Outlet, Shape};
pub use itemcf_formats::{Codec, hadoop_partition};
pub use job::{Job, SameGroup, SortOrder};
pub use runner::{Settings, run_on};

/// Runs a job over the lines of some files, folders or patterns, and writes a folder of parts.
/// [`run_on`] does the same with the caller's engine, input and output.
pub fn run(
    job: &impl Job,
    inputs: &[impl AsRef<Path>],
    output: impl AsRef<Path>,
    settings: &Settings,
) -> Result<Counters> {
    let inputs = Listing::new(inputs).map_err(Error::job)?;
    let mut outlet =
        Outlet::claim(output.as_ref(), Shape::Folder, false, &inputs).map_err(Error::job)?;
    let counters = run_on(&Engine::new(None)?, job, &Input::Lines(&inputs), &mut outlet, settings)?;
    outlet.commit(Default::default()).map_err(Error::job)?;
    Ok(counters)
}
