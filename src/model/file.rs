//! The model file: a magic line, a format version, and then an archive. `docs/model.md` has the rest.

use std::fmt::Display;
use std::io::{self, BufWriter, Read, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use itemcf_engine::archive::{Reader, Writer, damaged};
use itemcf_engine::{Error as EngineError, Memory};
use itemcf_formats::commit::{Destination, Shape};
use itemcf_formats::{Error as FileError, Listing, store};
use itemcf_stages::trained;

use super::{Model, ModelInfo};
use crate::read::ReadSummary;
use crate::{Engine, Error, Ratings, Result};

/// Its line ends show a transfer that has changed them.
const MAGIC: &[u8; 16] = b"\x89itemcf model\r\n\n";
/// The newest format of model file that this release opens, and the one that it writes.
pub const FORMAT_VERSION: u64 = 1;

impl Model {
    /// Reads a model file into memory. Nothing that later happens to the file can affect it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(&in_memory()?, path)
    }

    /// Like [`open`](Self::open), but within the engine's budget, for batch jobs.
    pub fn open_on(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        read(engine, &mut store::open(path.as_ref())?, &path.as_ref().display())
    }

    /// Takes the bytes of a model file from anywhere.
    pub fn read_from(mut input: impl Read) -> Result<Self> {
        read(&in_memory()?, &mut input, &"the model")
    }

    /// Writes a model file, which appears whole or not at all. It replaces a model, and no other file.
    ///
    /// ```
    /// # use itemcf::{Model, Query, Ratings, Recommender};
    /// # let folder = tempfile::tempdir().unwrap();
    /// let path = folder.path().join("shop.itemcf");
    /// let model = Recommender::new().fit(Ratings::from_path("data/item.csv")?)?;
    /// model.save(&path)?;
    ///
    /// let query = Query::user("1");
    /// assert_eq!(Model::open(&path)?.recommend(&query)?, model.recommend(&query)?);
    /// # Ok::<(), itemcf::Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = ModelFile::claim(path.as_ref(), false, &Listing::default())?;
        file.write(self, self.info.inputs.clone())?;
        file.commit()
    }

    /// Writes the bytes of a model file to anywhere.
    pub fn write_to(&self, mut out: impl Write) -> Result<()> {
        let failed = |error: &io::Error| FileError::io("the model", "write it", error);
        self.write(&self.info, &mut out).map_err(|error| on_archive_error(error, failed))
    }

    fn write(&self, info: &ModelInfo, out: &mut dyn Write) -> Result<()> {
        out.write_all(&[&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat())
            .map_err(EngineError::Archive)?;
        let (mut out, Ratings { items, users, .. }) = (Writer::new(out), &self.ratings);
        out.put(&serde_json::to_string(info).map_err(EngineError::job)?)?;
        Ok(trained::save(&mut out, items, users, &self.tables.similarities, self.popularity()?)?)
    }
}

/// A claim on the path of a model file. Nothing there changes until [`commit`](Self::commit).
pub struct ModelFile {
    destination: Destination,
    previous: Option<ModelInfo>,
}

impl ModelFile {
    /// Checks, before any work, that `path` may be written, and locks it.
    pub fn claim(path: &Path, overwrite: bool, inputs: &Listing) -> Result<Self> {
        if path == Path::new("-") {
            return Err(Error::Options("a model goes to a file, not to standard output".into()));
        }
        let mut old = store::open_if_file(path);
        let is_model =
            old.as_mut().is_some_and(|file| version(file).is_ok_and(|found| found.is_some()));
        let previous =
            old.filter(|_| is_model).and_then(|mut file| info(&mut Reader::new(&mut file)).ok());
        let destination = Destination::claim(path, Shape::File, overwrite || is_model, inputs)?;
        Ok(Self { destination, previous })
    }

    /// What the model that will be replaced says of itself.
    pub fn previous(&self) -> Option<&ModelInfo> {
        self.previous.as_ref()
    }

    /// Writes the model a block at a time, with that hash of its input's paths.
    pub fn write(&mut self, model: &Model, inputs: Option<String>) -> Result<()> {
        let mut file = BufWriter::new(self.destination.create("")?);
        let failed = |error: &io::Error| self.destination.write_error(error);
        let info = ModelInfo { inputs, ..ModelInfo::clone(&model.info) };
        model.write(&info, &mut file).map_err(|error| on_archive_error(error, failed))?;
        let finished = file.into_inner().map_err(io::Error::from).and_then(|file| file.finish());
        Ok(finished.map_err(|error| failed(&error))?)
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        Ok(self.destination.commit(Default::default())?)
    }
}

fn in_memory() -> Result<Engine> {
    Ok(Engine::with_memory(Some(NonZeroUsize::MIN), Memory::unbounded())?)
}

fn on_archive_error(error: Error, describe: impl FnOnce(&io::Error) -> FileError) -> Error {
    match error {
        Error::Engine(EngineError::Archive(error)) => describe(&error).into(),
        other => other,
    }
}

/// The format version, unless the bytes are not a model's.
fn version(input: &mut dyn Read) -> io::Result<Option<u64>> {
    let mut start = Vec::new();
    input.take(MAGIC.len() as u64 + 8).read_to_end(&mut start)?;
    Ok(start.strip_prefix(MAGIC).map(|rest| rest.try_into().map_or(0, u64::from_le_bytes)))
}

fn info(archive: &mut Reader) -> Result<ModelInfo> {
    Ok(serde_json::from_str(&archive.get::<String>()?).map_err(|_| damaged())?)
}

fn read(engine: &Engine, input: &mut dyn Read, name: &dyn Display) -> Result<Model> {
    let unreadable = |error: &io::Error| match error.kind() {
        io::ErrorKind::InvalidData => FileError::data(name, "the model is cut short or damaged")
            .hint("copy it again, or train it again"),
        _ => FileError::io(name, "read it", error),
    };
    let refusal = match version(input).map_err(|error| unreadable(&error))? {
        None => {
            FileError::data(name, "this is not an itemcf model").hint("itemcf train writes one")
        }
        Some(0) => unreadable(&io::ErrorKind::InvalidData.into()),
        Some(FORMAT_VERSION) => {
            return restore(engine, input).map_err(|error| on_archive_error(error, unreadable));
        }
        Some(newer) => {
            let message = format!(
                "the model has format {newer}, and this itemcf opens up to {FORMAT_VERSION}"
            );
            FileError::data(name, message)
                .hint("upgrade itemcf, or train the model with this version")
        }
    };
    Err(refusal.into())
}

fn restore(engine: &Engine, input: &mut dyn Read) -> Result<Model> {
    let mut archive = Reader::new(input);
    let info = info(&mut archive)?;
    let (items, users, similarities, popularity) = trained::restore(&mut archive, engine)?;
    let info = ModelInfo { checksum: Some(archive.finish()?), ..info };
    let ModelInfo { rows, ratings: used, users: user_count, items: item_count, .. } = info;
    let summary = ReadSummary {
        rows,
        used,
        users: user_count,
        items: item_count,
        duplicates: info.meaning.duplicates,
        ..ReadSummary::default()
    };
    let ratings =
        Ratings { meaning: Arc::new(info.meaning.clone()), ..Ratings::new(items, users, summary) };
    let model = Model::new(ratings, similarities, info);
    model.tables.popularity.get_or_init(|| popularity);
    Ok(model)
}

/// Whether a file that starts so is a model.
#[cfg(feature = "cli")]
pub(crate) fn is_model(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}
