//! A task's side of a job: bytes in, and bytes or a table out.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use itemcf_engine::archive::{Reader, damaged};
use itemcf_engine::cluster::{Failure, Inbox, Outbox};
use itemcf_engine::{Error as EngineError, Memory, Stored};
use itemcf_stages::UserVectors;
use itemcf_stages::cluster::{Neighbors, Setup, receive_items};
use itemcf_text::WordCount;

use super::briefing::{Briefing, Options};
use super::driver::{Mail, Mailed};
use crate::cli::job::Content;
use crate::formats::ErrorKind;
use crate::read::{self, Listing, ReadSummary};
use crate::write::{Lists, Supply, other_id};
use crate::{Engine, Error, Ratings, Result};

/// Parcels, each with its receiver. `None` is the driver.
pub type Parcels = Vec<(Option<u32>, Stored<Vec<u8>>)>;

/// One task of a round.
pub struct Task {
    engine: Engine,
    /// Word count has none.
    options: Option<Options>,
    description: Vec<u8>,
    index: u32,
    inbox: Inbox,
    runs: u32,
}

impl Task {
    /// The task at `index` of the round that is described.
    pub fn new(
        description: Vec<u8>,
        index: u32,
        threads: Option<NonZeroUsize>,
        temp_dir: Option<PathBuf>,
    ) -> Result<Self> {
        let text: String = Reader::new(&mut &description[..]).get()?;
        let briefing: Briefing = serde_json::from_str(&text).map_err(|_| damaged())?;
        let mut memory = Memory::default();
        (memory.budget, memory.temp_dir) = (Some(briefing.task_memory as usize), temp_dir);
        memory.compress_spills = briefing.compress_spills;
        let (engine, options) = (Engine::with_memory(threads, memory)?, briefing.into_options()?);
        Ok(Self { engine, options, description, index, inbox: Inbox::default(), runs: 0 })
    }

    /// Takes in a parcel of its mail.
    pub fn receive(&mut self, parcel: Vec<u8>) -> Result<()> {
        Ok(self.inbox.receive(&self.engine.stage("mail"), parcel)?)
    }

    /// Runs it, or for a table runs it on one more piece. An error that running again would not mend
    /// goes to the driver as mail; any other is given here.
    pub fn run(&mut self, receivers: u32, table: Option<&Listing>) -> Result<Parcels> {
        let stage = self.engine.stage("mail");
        let mut outbox = Outbox::new(&stage, self.index, self.runs);
        match self.work(table, &mut outbox) {
            Ok(()) => outbox.report(&self.engine)?,
            Err(error) => {
                outbox = Outbox::new(&stage, self.index, self.runs);
                outbox.fail(lasting(error)?, receivers)?;
            }
        }
        self.runs += 1;
        Ok(outbox.into_parcels())
    }

    /// More of its part of a [`Frame`](super::Frame), as long as there is any.
    pub fn rows(&mut self) -> Result<Option<Vec<RecordBatch>>> {
        self.inbox.check()?;
        let options = self.options.as_ref().ok_or_else(damaged)?;
        let bytes = match options.job.results[0].content {
            Content::Recommendations(_) => self.engine.task_bytes() / 4,
            _ => usize::MAX,
        };
        self.inbox.take_some(bytes).map(|mail| self.rows_of(options, &mail)).transpose()
    }

    fn rows_of(&self, options: &Options, mail: &Inbox) -> Result<Vec<RecordBatch>> {
        let stage = self.engine.stage("rows");
        self.described(|description| match &options.job.results[0].content {
            Content::Recommendations(lists) => {
                let items = receive_items(description, &stage)?;
                let (lists, other_ids) =
                    (Lists::Recommendations(lists), [description.get()?, other_id(items.ids())]);
                Mailed {
                    lists,
                    items: &items,
                    users: 0,
                    other_ids,
                    ranges: 1,
                    mail: Mail::Held(mail),
                }
                .to_arrow(&self.engine)
            }
            Content::Neighbors(which) => {
                let (items, similarities) =
                    Neighbors::of_group(&stage, description, mail, self.index)?;
                let nobody = UserVectors::none(items.count());
                let ratings = Ratings::new(items, nobody, ReadSummary::default());
                let model =
                    options.job.recommender.model(ratings, similarities, &options.model()?.0);
                Lists::Neighbors(*which, &Default::default()).to_arrow(&self.engine, &model)
            }
            _ => Err(damaged().into()),
        })
    }

    fn work(&self, table: Option<&Listing>, outbox: &mut Outbox) -> Result<()> {
        let Self { engine, inbox, .. } = self;
        inbox.check()?;
        self.described(|description| {
            let Some(options) = &self.options else {
                return Ok(itemcf_text::cluster::work(
                    engine,
                    &WordCount,
                    description,
                    inbox,
                    outbox,
                )?);
            };
            match &*description.get::<String>()? {
                read::cluster::STEP => {
                    read::cluster::work(engine, &options.job.reading, description, table, outbox)
                }
                step => Ok(itemcf_stages::cluster::work(
                    engine,
                    options,
                    (step, description),
                    inbox,
                    outbox,
                )?),
            }
        })
    }

    /// Reads the description from after the briefing.
    fn described<T>(&self, read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        let mut bytes = &self.description[..];
        let mut description = Reader::new(&mut bytes);
        description.get::<String>()?;
        read(&mut description)
    }
}

/// A failure for the driver, or the error again if it may pass.
fn lasting(error: Error) -> Result<Failure> {
    let kind = match &error {
        Error::File(file) => match file.kind() {
            ErrorKind::RowAcrossSplits => read::cluster::ROW_ACROSS_SPLITS,
            ErrorKind::Io(kind) if kind != std::io::ErrorKind::NotFound => return Err(error),
            _ => 0,
        },
        Error::Engine(
            EngineError::Spill { .. } | EngineError::Archive(_) | EngineError::Threads(_),
        ) => return Err(error),
        _ => 0,
    };
    Ok(Failure { kind, message: error.to_string() })
}
