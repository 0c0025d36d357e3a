//! Where a command's result goes: a claimed output, or standard output.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Map, Value};

use super::{Destination, Shape, StagedFile};
use crate::{Codec, Compressor, Error, Listing, Result};

/// A claimed output, or standard output.
pub struct Outlet(Option<Destination>);

/// One file of a result, compressed on its way out.
pub type OutFile = Compressor<Target>;

/// What is under an [`OutFile`].
pub struct Target(Option<StagedFile>);

impl Outlet {
    /// As [`Destination::claim`], but `-` is standard output.
    pub fn claim(path: &Path, shape: Shape, overwrite: bool, inputs: &Listing) -> Result<Self> {
        (path != Path::new("-"))
            .then(|| Destination::claim(path, shape, overwrite, inputs))
            .transpose()
            .map(Self)
    }

    /// The manifest of the folder that will be replaced.
    pub fn previous(&self) -> Option<&Value> {
        self.0.as_ref()?.previous()
    }

    /// The result's files. In a folder they are named like `part-r-00000`, with `kind` for the
    /// `r`, and then any `ending` and the codec's.
    pub fn parts(
        &mut self,
        kind: char,
        ending: Option<&str>,
        codec: Option<Codec>,
        threads: usize,
    ) -> PartFiles<'_> {
        let ending = [ending, codec.map(|codec| codec.ending())]
            .into_iter()
            .flatten()
            .flat_map(|ending| [".", ending])
            .collect();
        PartFiles { outlet: self, started: 0, kind, ending, codec, threads }
    }

    /// Ends a file, and waits until it is on the disk.
    pub fn close(&self, file: OutFile) -> Result<()> {
        let closed = file
            .finish()
            .and_then(|Target(file)| file.map_or_else(|| io::stdout().flush(), StagedFile::finish));
        closed.map_err(|error| self.write_error(&error))
    }

    /// The error for a failed write to this output.
    pub fn write_error(&self, error: &io::Error) -> Error {
        let on_stdout = || Error::io("standard output", "write the result", error);
        self.0.as_ref().map_or_else(on_stdout, |destination| destination.write_error(error))
    }

    /// As [`Destination::commit`].
    pub fn commit(self, summary: Map<String, Value>) -> Result<()> {
        self.0.map_or(Ok(()), |destination| destination.commit(summary))
    }
}

/// Opens a result's files in turn.
pub struct PartFiles<'o> {
    /// Where they go.
    pub outlet: &'o mut Outlet,
    /// How many have been opened.
    pub started: usize,
    kind: char,
    ending: String,
    codec: Option<Codec>,
    threads: usize,
}

impl PartFiles<'_> {
    /// Opens the next.
    pub fn start_next(&mut self) -> Result<OutFile> {
        let name = format!("part-{}-{:05}{}", self.kind, self.started, self.ending);
        let file =
            self.outlet.0.as_mut().map(|destination| destination.create(&name)).transpose()?;
        self.started += 1;
        Ok(Compressor::new(Target(file), self.codec, self.threads))
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Some(file) => file.write(bytes),
            None => io::stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
