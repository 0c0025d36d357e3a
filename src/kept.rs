//! A folder that keeps each stage's output under its name, to look at or to resume from.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use itemcf_engine::archive::{Reader, Writer};
use itemcf_formats::commit::{Destination, Shape};
use itemcf_formats::{Error as FileError, Listing};
use itemcf_stages::chain::STAGES;
pub use itemcf_stages::kept::Line;
use itemcf_stages::kept::{self, Shelf};
use xxhash_rust::xxh3::xxh3_128;

use crate::read::{ReadOptions, ReadSummary};
use crate::{Engine, Error, Ratings, Result};

/// Every file starts with this, and then a line for each field of its [`Header`].
const MAGIC: &str = "itemcf stage\n";
/// The account of the rows, which stages 1 and 2 do not hold.
const SUMMARY: &str = "_read";

type EngineResult<T> = itemcf_engine::Result<T>;

/// What a stage's output was made from. Stages are a cache, so another version makes them anew.
#[derive(Debug, PartialEq)]
struct Header {
    stage: String,
    input: String,
    reading: String,
    settings: String,
}

impl Header {
    /// The header of a stage file, and the rest of it.
    fn read(path: &Path) -> Option<(Self, BufReader<File>)> {
        // A named pipe is not even opened, since closing it would end its writer.
        let mut file = BufReader::new(path.is_file().then(|| File::open(path))?.ok()?);
        let mut line = || {
            let mut line = String::new();
            (&mut file).take(100).read_line(&mut line).ok().map(|_| line.trim_end().to_owned())
        };
        line().filter(|magic| magic == MAGIC.trim_end())?;
        Some((Self { stage: line()?, input: line()?, reading: line()?, settings: line()? }, file))
    }
}

fn digest(text: &str) -> String {
    format!("{:032x}", xxh3_128(format!("{} {text}", env!("CARGO_PKG_VERSION")).as_bytes()))
}

/// A folder of kept stages, for one input read in one way.
#[derive(Debug)]
pub struct KeptStages {
    folder: PathBuf,
    inputs: Listing,
    input: String,
    is_stream: bool,
    reading: String,
    /// Stages that must be there, and are not made again.
    required: Vec<&'static str>,
    notes: Mutex<Vec<String>>,
}

impl KeptStages {
    /// Makes the folder, and checks that no stage would replace a file of someone's own.
    pub fn new(folder: &Path, inputs: &Listing, reading: &ReadOptions) -> Result<Self> {
        let folder = &itemcf_formats::store::require_local(folder, "the folder of kept stages")?;
        // The time of the last change of status too, since any other can be set back.
        let identity = |source: &itemcf_formats::Source| {
            if let Some(version) = source.remote_version() {
                return Some(format!("{source} {version}"));
            }
            let (path, file) = source
                .path()
                .filter(|_| source.length().is_some())
                .and_then(|p| Some((p.canonicalize().ok()?, p.metadata().ok()?)))?;
            let identity = (
                path,
                source.partition(),
                file.len(),
                file.mtime(),
                file.mtime_nsec(),
                file.ctime(),
                file.ctime_nsec(),
            );
            Some(format!("{identity:?}"))
        };
        let files: Option<Vec<_>> = inputs.sources().iter().map(identity).collect();
        // No two streams are known to be the same, so their stages must never be taken together.
        let this_run = files.is_none().then(|| (SystemTime::now(), std::process::id()));
        let kept = Self {
            folder: folder.into(),
            inputs: inputs.clone(),
            input: digest(&format!("{files:?} {this_run:?}")),
            is_stream: files.is_none(),
            reading: digest(&format!("{reading:?}")),
            required: Vec::new(),
            notes: Mutex::default(),
        };
        STAGES.into_iter().chain([SUMMARY]).try_for_each(|stage| kept.claim(stage).map(drop))?;
        Ok(kept)
    }

    /// Takes stages 1 and 2, and with `similarities` stage 6 too, from the folder whatever has
    /// become of the input, and fails if they are not there.
    pub fn requiring(mut self, similarities: bool) -> Self {
        if let Some((header, _)) = Header::read(&self.folder.join(SUMMARY)) {
            (self.input, self.is_stream) = (header.input, false);
        }
        self.required = [SUMMARY, STAGES[0], STAGES[1]]
            .into_iter()
            .chain(similarities.then_some(STAGES[5]))
            .collect();
        self
    }

    /// Why stages that were there were made again.
    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn restore(&self, engine: &Engine) -> Result<Option<Ratings>> {
        let Some(mut file) = self.open(SUMMARY, "")? else { return Ok(None) };
        let json = Reader::new(&mut file).get::<String>().ok();
        let Some(summary) = json.and_then(|json| serde_json::from_str::<ReadSummary>(&json).ok())
        else {
            return Ok(self.damaged(SUMMARY).map(|()| None)?);
        };
        Ok(kept::restore_histories(engine, self)?
            .map(|(items, users)| Ratings::new(items, users, summary)))
    }

    pub(crate) fn keep(&self, ratings: &Ratings) -> Result<()> {
        kept::save_histories(self, &ratings.items, &ratings.users)?;
        Ok(self.save(SUMMARY, "", &|out| {
            Writer::new(out).put(&serde_json::json!(*ratings.summary).to_string())
        })?)
    }

    fn claim(&self, stage: &str) -> Result<Destination, FileError> {
        let path = self.folder.join(stage);
        let is_ours = Header::read(&path).is_some();
        if path.exists() && !is_ours {
            let error = FileError::new(
                itemcf_formats::ErrorKind::Refused,
                path.display(),
                "this is no stage that itemcf kept, so it is not replaced",
            );
            return Err(error.hint("name a new folder for the stages"));
        }
        Destination::claim(&path, Shape::File, is_ours, &self.inputs)
    }

    fn cannot_use(&self, stage: &'static str, why: &str) -> EngineResult<()> {
        if self.required.contains(&stage) {
            let error = FileError::data(
                self.folder.join(stage).display(),
                format!("an earlier phase is needed, but {why}"),
            );
            return Err(Error::from(
                error.hint("run the earlier phases with the same flags and --tempDir"),
            )
            .into());
        }
        let (note, mut notes) = (
            format!("stages in {} were computed again, since {why}", self.folder.display()),
            self.notes.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if self.folder.join(stage).exists() && notes.is_empty() {
            notes.push(note);
        }
        Ok(())
    }
}

impl Shelf for KeptStages {
    fn open(&self, stage: &'static str, settings: &str) -> EngineResult<Option<Box<dyn Read>>> {
        let why = match Header::read(&self.folder.join(stage)) {
            None => "it was not kept",
            Some(_) if self.is_stream => "a stream cannot be known to be unchanged",
            Some((header, _)) if header.input != self.input => "the input has changed",
            Some((header, _)) if header.reading != self.reading => {
                "the options for reading have changed"
            }
            Some((header, _)) if header.settings != digest(settings) || header.stage != stage => {
                "the options have changed"
            }
            Some((_, file)) => return Ok(Some(Box::new(file))),
        };
        self.cannot_use(stage, why).map(|()| None)
    }

    fn damaged(&self, stage: &'static str) -> EngineResult<()> {
        self.cannot_use(stage, &format!("{stage} is damaged"))
    }

    fn save(
        &self,
        stage: &'static str,
        settings: &str,
        write: &dyn Fn(&mut dyn Write) -> EngineResult<()>,
    ) -> EngineResult<()> {
        let mut destination = self.claim(stage).map_err(Error::from)?;
        let mut file = BufWriter::new(destination.create("").map_err(Error::from)?);
        let header = [stage, &self.input, &self.reading, &digest(settings)].join("\n");
        let archive = itemcf_engine::Error::Archive;
        let written =
            writeln!(file, "{MAGIC}{header}").map_err(archive).and_then(|()| write(&mut file));
        match written.and_then(|()| {
            file.into_inner()
                .map_err(|e| e.into_error())
                .and_then(|file| file.finish())
                .map_err(archive)
        }) {
            Err(itemcf_engine::Error::Archive(error)) => {
                Err(Error::from(destination.write_error(&error)).into())
            }
            written => Ok(written
                .map(|()| destination.commit(Default::default()))?
                .map_err(Error::from)?),
        }
    }
}

/// Whether a file is a kept stage.
pub fn is_stage(path: &Path) -> bool {
    Header::read(path).is_some_and(|(header, _)| header.stage != SUMMARY)
}

/// Visits the rows of a kept stage. Their ids come from stages 1 and 2, which must lie beside it.
pub fn for_each_line(
    engine: &Engine,
    path: &Path,
    mut visit: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let unusable = |path: &Path| {
        FileError::data(path.display(), "this stage is missing, damaged or from another run")
    };
    let (own, _) = Header::read(path).ok_or_else(|| unusable(path))?;
    let open = |stage: &str| -> EngineResult<Box<dyn Read>> {
        let path = if stage == own.stage { path.into() } else { path.with_file_name(stage) };
        let found = Header::read(&path)
            .filter(|(header, _)| (&header.input, &header.reading) == (&own.input, &own.reading));
        Ok(Box::new(found.ok_or_else(|| Error::from(unusable(&path)))?.1))
    };
    match kept::for_each_line(engine, &own.stage, open, |line| Ok(visit(line)?)) {
        Err(itemcf_engine::Error::Archive(_)) => Err(unusable(path).into()),
        result => Ok(result?),
    }
}
