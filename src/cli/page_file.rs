//! `evaluate --report FILE`.

use std::io::Read;
use std::path::Path;

use super::summary_file::write_whole;
use crate::evaluate::{Evaluation, PAGE_START};
use crate::formats::commit::{Outlet, Shape};
use crate::formats::{Listing, store};
use crate::{Error, Result};

pub struct PageFile(Option<Outlet>);

impl PageFile {
    /// An earlier report is replaced freely.
    pub fn claim(path: Option<&Path>, overwrite: bool, inputs: &Listing) -> Result<Self> {
        let Some(path) = path else { return Ok(Self(None)) };
        if path == Path::new("-") {
            return Err(Error::Options("the report goes to a file, such as report.html".into()));
        }
        let overwrite = overwrite || starts_with(path, PAGE_START);
        Ok(Self(Some(Outlet::claim(path, Shape::File, overwrite, inputs)?)))
    }

    pub fn publish(self, evaluation: &Evaluation) -> Result<()> {
        let Some(mut outlet) = self.0 else { return Ok(()) };
        write_whole(&mut outlet, &evaluation.to_html()?)?;
        Ok(outlet.commit(Default::default())?)
    }
}

/// Whether there is a file that starts so.
fn starts_with(path: &Path, text: &str) -> bool {
    let mut start = vec![0; text.len()];
    store::open_if_file(path).is_some_and(|mut file| file.read_exact(&mut start).is_ok())
        && start == text.as_bytes()
}
