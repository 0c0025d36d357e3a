//! Messages between tasks. Each is an archive of any size, cut into parcels that may arrive in any
//! order. Both ends keep their parcels within the budget.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use crate::archive::{Reader, Writer, damaged};
use crate::{Result, Stage, Storable, Stored};

/// Spark holds up to a thousand parcels while it sorts them by receiver.
const PARCEL_BYTES: usize = 1 << 17;

/// Ends each parcel: the kind of message, the sender in two parts, its number among the sender's
/// messages, and the parcel's among its own.
type Label = [u32; 5];

/// The mail for one task.
#[derive(Default)]
pub struct Inbox(BTreeMap<[u32; 4], BTreeMap<u32, Stored<Vec<u8>>>>);

impl Inbox {
    /// Takes in a parcel.
    pub fn receive(&mut self, stage: &Stage, mut parcel: Vec<u8>) -> Result<()> {
        let length = parcel.len().checked_sub(size_of::<Label>()).ok_or_else(damaged)?;
        let [message @ .., place]: Label = bytemuck::pod_read_unaligned(&parcel.split_off(length));
        self.0.entry(message).or_default().insert(place, stage.store(parcel)?);
        Ok(())
    }

    /// Reads the messages of one kind, in the order of their senders and then as they were sent.
    pub fn read<T>(
        &self,
        kind: u32,
        mut read: impl FnMut(&mut Reader) -> Result<T>,
    ) -> impl Iterator<Item = Result<T>> {
        self.0.range([kind, 0, 0, 0]..=[kind, !0, !0, !0]).map(move |(_, parcels)| {
            read(&mut Reader::new(&mut Joined {
                parcels: parcels.values(),
                current: Default::default(),
                at: 0,
            }))
        })
    }

    /// Takes out the first messages, up to the one that passes so many bytes, unless none is left.
    pub fn take_some(&mut self, bytes: usize) -> Option<Self> {
        let mut taken = 0;
        let first = std::iter::from_fn(|| {
            let (label, parcels) = (taken <= bytes).then(|| self.0.pop_first())??;
            taken += parcels.len() * PARCEL_BYTES;
            Some((label, parcels))
        });
        Some(Self(first.collect())).filter(|some| !some.0.is_empty())
    }

    /// Reads the one message of a kind.
    pub fn only<T>(&self, kind: u32, read: impl FnMut(&mut Reader) -> Result<T>) -> Result<T> {
        self.read(kind, read).next().ok_or_else(damaged)?
    }
}

struct Joined<I> {
    parcels: I,
    current: std::sync::Arc<Vec<u8>>,
    at: usize,
}

impl<'p, I: Iterator<Item = &'p Stored<Vec<u8>>>> Read for Joined<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.at == self.current.len() {
            let Some(parcel) = self.parcels.next() else { return Ok(0) };
            (self.current, self.at) = (parcel.load().map_err(io::Error::other)?, 0);
        }
        (&self.current[self.at..]).read(buffer).inspect(|length| self.at += length)
    }
}

/// The mail from one task.
pub struct Outbox<'o> {
    /// The records that the task adds to its stage's output.
    pub records: usize,
    stage: &'o Stage<'o>,
    sender: [u32; 2],
    messages: u32,
    bytes: u64,
    parcels: Vec<(Option<u32>, Stored<Vec<u8>>)>,
}

impl<'o> Outbox<'o> {
    /// For a task, or for one of the pieces that it works in.
    pub fn new(stage: &'o Stage<'o>, task: u32, piece: u32) -> Self {
        Self {
            records: 0,
            stage,
            sender: [task, piece],
            messages: 0,
            bytes: 0,
            parcels: Vec::new(),
        }
    }

    /// The task's place in its round.
    pub fn task(&self) -> u32 {
        self.sender[0]
    }

    /// Which piece of the task this is, from 0.
    pub fn piece(&self) -> u32 {
        self.sender[1]
    }

    /// Sends the same message to each of some receivers.
    pub fn send(
        &mut self,
        kind: u32,
        receivers: impl IntoIterator<Item = u32>,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        self.post(kind, receivers.into_iter().map(Some), write)
    }

    /// Sends a message to the driver.
    pub fn send_home(
        &mut self,
        kind: u32,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        self.post(kind, [None], write)
    }

    /// Sends one value to the driver.
    pub fn tell(&mut self, kind: u32, value: &impl Storable) -> Result<()> {
        self.send_home(kind, |out| out.put(value))
    }

    /// Each parcel and its receiver, where `None` is the driver.
    pub fn into_parcels(self) -> Vec<(Option<u32>, Stored<Vec<u8>>)> {
        self.parcels
    }

    pub(super) fn bytes_sent(&self) -> u64 {
        self.bytes
    }

    fn post(
        &mut self,
        kind: u32,
        receivers: impl IntoIterator<Item = Option<u32>>,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let label = [kind, self.sender[0], self.sender[1], self.messages, 0];
        let mut cutter =
            Cutter { stage: self.stage, label, open: Vec::new(), bytes: 0, closed: Vec::new() };
        write(&mut Writer::new(&mut cutter))?;
        cutter.close()?;
        self.messages += 1;
        for receiver in receivers {
            self.bytes += cutter.bytes;
            self.parcels.extend(cutter.closed.iter().map(|parcel| (receiver, parcel.clone())));
        }
        Ok(())
    }
}

struct Cutter<'c> {
    stage: &'c Stage<'c>,
    label: Label,
    open: Vec<u8>,
    bytes: u64,
    closed: Vec<Stored<Vec<u8>>>,
}

impl Cutter<'_> {
    fn close(&mut self) -> Result<()> {
        let parcel = [&self.open[..], bytemuck::bytes_of(&self.label)].concat();
        (self.label[4], self.bytes) = (self.label[4] + 1, self.bytes + parcel.len() as u64);
        self.open.clear();
        self.stage.store(parcel).map(|parcel| self.closed.push(parcel))
    }
}

impl Write for Cutter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.open.len() == PARCEL_BYTES {
            self.close().map_err(io::Error::other)?;
        }
        let room = PARCEL_BYTES - self.open.len();
        Write::write(&mut self.open, &bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
