//! Tasks on other machines. Something else, such as Spark, schedules them, retries them and moves
//! their parcels; it sees only bytes.
//!
//! A job is a series of *rounds*. Each task of a round gets the round's description and its mail,
//! and sends mail to the tasks of later rounds and to the driver. Tasks must be safe to repeat.

mod mail;

use std::collections::BTreeSet;
use std::sync::Mutex;

pub use mail::{Inbox, Outbox};

use crate::archive::Writer;
use crate::engine::lock;
use crate::{Engine, Result, Stage};

/// The kinds of message that every task may send to the driver.
const REPORT: u32 = u32::MAX;
const FAILURE: u32 = u32::MAX - 1;

/// The parcels that the tasks of a round have sent. The cluster keeps them.
#[derive(Clone, Copy, Debug)]
pub struct Sent(pub usize);

/// The tasks of a round.
#[derive(Clone, Copy, Debug)]
pub enum Tasks<'t> {
    /// So many, with no mail.
    Count(u32),
    /// One for each partition of a table that the cluster holds.
    Table,
    /// One for each receiver of these rounds, which must have equally many.
    Receivers(&'t [Sent]),
}

/// What runs the tasks.
pub trait Cluster: Sync {
    /// How many tasks run at once.
    fn slots(&self) -> u32;

    /// Runs a round, whose tasks send to so many receivers.
    fn run(&self, name: &str, description: Vec<u8>, tasks: Tasks, receivers: u32) -> Result<Sent>;

    /// Hands over the parcels for one receiver, or with `None` those for the driver.
    fn fetch(
        &self,
        sent: Sent,
        receiver: Option<u32>,
        take: &mut dyn FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()>;
}

/// A task's own error, which running it again would not mend.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// What the job calls this kind of error.
    pub kind: u32,
    /// What the task said.
    pub message: String,
}

/// Runs rounds, and reports each as a stage of its own engine.
pub struct Driver<'d> {
    /// The engine for whatever the driver does itself.
    pub engine: &'d Engine,
    /// What runs the tasks.
    pub cluster: &'d dyn Cluster,
    /// What every description starts with, such as the job's options.
    pub preamble: Mutex<String>,
}

/// Writes what the tasks of a round must know.
pub type Describe<'d> = &'d dyn Fn(&mut Writer) -> Result<()>;

impl Driver<'_> {
    /// Runs a round, and gives the driver's mail. Of several failures, it gives the first task's.
    pub fn round(
        &self,
        name: &'static str,
        tasks: Tasks,
        receivers: u32,
        describe: Describe,
    ) -> Result<(Sent, Inbox)> {
        let stage = self.engine.stage(name);
        let sent = self.cluster.run(name, self.describe(describe)?, tasks, receivers.max(1))?;
        let inbox = self.fetch(&stage, sent, None)?;
        for report in inbox.read(REPORT, |mail| mail.get::<(usize, Vec<(String, u64)>)>()) {
            let (records, counters) = report?;
            stage.produced(records);
            counters
                .into_iter()
                .for_each(|(counter, amount)| stage.count(interned(counter), amount));
        }
        Ok((sent, inbox))
    }

    /// Replaces the preamble, for the rounds to come.
    pub fn set_preamble(&self, preamble: String) {
        *lock(&self.preamble) = preamble;
    }

    /// A description: the preamble, and then what `describe` writes.
    pub fn describe(&self, describe: Describe) -> Result<Vec<u8>> {
        let mut description = Vec::new();
        let mut out = Writer::new(&mut description);
        out.put(&*lock(&self.preamble)).and_then(|()| describe(&mut out))?;
        Ok(description)
    }

    /// The mail for one receiver, kept within the driver's budget.
    pub fn fetch(&self, stage: &Stage, sent: Sent, receiver: Option<u32>) -> Result<Inbox> {
        let mut inbox = Inbox::default();
        self.cluster.fetch(sent, receiver, &mut |parcel| inbox.receive(stage, parcel))?;
        self.engine.cancel().check()?;
        inbox.check().map(|()| inbox)
    }
}

impl Outbox<'_> {
    /// Tells the driver what the task has counted. It travels with the task's other mail, so a task
    /// that runs twice counts once.
    pub fn report(&mut self, engine: &Engine) -> Result<()> {
        let mut counters = vec![("SENT_BYTES".to_owned(), self.bytes_sent())];
        for report in engine.take_reports() {
            counters.extend(report.counters.iter().map(|(name, total)| (name.into(), total)));
        }
        self.tell(REPORT, &(self.records, counters))
    }

    /// Tells everyone that the task has failed. The driver reads a round's mail only once, so if the
    /// task fails when it is run again, it is the receivers who must pass that on.
    pub fn fail(&mut self, Failure { kind, message }: Failure, receivers: u32) -> Result<()> {
        let failure = (kind, message);
        self.send(FAILURE, 0..receivers, |out| out.put(&failure))?;
        self.tell(FAILURE, &failure)
    }
}

impl Inbox {
    /// Gives the first [`Failure`] among the senders.
    pub fn check(&self) -> Result<()> {
        let failure = self.read(FAILURE, |mail| mail.get()).next().transpose()?;
        failure.map_or(Ok(()), |(kind, message)| Err(crate::Error::job(Failure { kind, message })))
    }
}

/// Counters have few names, so each is kept for good.
fn interned(name: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = lock(&NAMES);
    let name = names.get(&*name).copied().unwrap_or_else(|| name.leak());
    names.insert(name);
    name
}
