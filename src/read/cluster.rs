//! Reading on a cluster. Tasks read their shares, and the driver settles what depends on all rows.

use itemcf_engine::archive::{Reader, Writer, damaged};
use itemcf_engine::cluster::{Driver, Failure, Outbox, Tasks};
use itemcf_formats::{FRAME_NAME, Hand, Listing, Share, Source};
use itemcf_stages::chain::STAGES;
use itemcf_stages::cluster::{Census, FREE_KIND, read as take_census, send_rows};
use itemcf_stages::{Fade, HistoryOptions, ItemIndex, Repeats, UserVectors};
use serde::{Deserialize, Serialize};

use super::decode::Input;
use super::summary::Counts;
pub use super::summary::suspect_users;
use super::time::DateOrders;
use super::{Found, Pass, ReadOptions, ReadSummary, name_of};
use crate::{Duplicates, Engine, Error, Result};

/// The step of a task that reads.
pub const STEP: &str = "read";
/// The kind of [`Failure`] that reading in order mends.
pub const ROW_ACROSS_SPLITS: u32 = 1;
const FOUND: u32 = FREE_KIND;

/// What tasks must know of all the rows to make histories of some.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Settled {
    duplicates: Duplicates,
    dates: DateOrders,
    /// The half-life, and the newest time.
    fade: Option<(f64, i64)>,
    is_unordered: bool,
}

impl Settled {
    pub fn options(self) -> HistoryOptions {
        let (Self { duplicates, is_unordered, .. }, (read_time, other_reading)) =
            (self, self.dates.readings());
        let fades = Vec::from_iter(self.fade.map(|(half_life, newest)| Fade { half_life, newest }));
        HistoryOptions {
            duplicates,
            read_time,
            other_reading,
            is_unordered,
            fades,
            ..HistoryOptions::default()
        }
    }
}

/// What the reading tasks are told. With no shares, each has a partition of the cluster's table.
#[derive(Default, Serialize, Deserialize)]
struct Orders {
    shares: Vec<Hand>,
    split_bytes: usize,
    in_order: bool,
    receivers: u32,
}

/// What became of the rows, until the histories complete the account.
pub struct Account(Found);

impl Account {
    pub fn summary(
        self,
        engine: &Engine,
        items: &ItemIndex,
        (users, used, repeats): (u32, u64, Repeats),
    ) -> Result<ReadSummary> {
        self.0.check_repeats(repeats)?;
        let tally = &self.0.tally;
        if used + repeats.merged_rows != tally.rows - tally.skipped.total() {
            return Err(itemcf_engine::Error::InputChanged.into());
        }
        let counts = Counts { users: users.into(), used, merged: repeats.merged_rows };
        ReadSummary::new(engine, items, (&UserVectors::none(items.count()), counts), self.0)
    }
}

/// Runs stage 1 over the files, or else over the cluster's table. `settle` tells later tasks.
pub fn read<'d>(
    driver: &'d Driver<'d>,
    inputs: Option<&Listing>,
    options: &ReadOptions,
    settle: impl Fn(Settled) -> Result<()>,
) -> Result<(Census<'d>, Account)> {
    let slots = driver.cluster.slots();
    let run = |orders: Orders, tasks| {
        let text = serde_json::to_string(&orders).map_err(itemcf_engine::Error::job)?;
        let describe = |out: &mut Writer| out.put(&STEP.to_owned()).and_then(|()| out.put(&text));
        driver.round(STAGES[0], tasks, orders.receivers, &describe).map_err(Error::from)
    };
    let is_across_splits = |error: &Error| matches!(error, Error::Engine(itemcf_engine::Error::Job(error)) if error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == ROW_ACROSS_SPLITS));
    let ((rows, inbox), opened) = match inputs {
        None => (run(Orders { receivers: 2 * slots, ..Orders::default() }, Tasks::Table)?, None),
        Some(inputs) => inputs.read_apart(is_across_splits, |in_order| {
            let split_bytes = driver.engine.split_bytes(inputs.bytes());
            let pass = Pass::new(driver.engine, options, split_bytes, in_order);
            let shares = Share::deal(&pass.shares(inputs)?, slots)?;
            // Each task's rows wait at a receiver of its own, which keeps the files' order.
            let receivers = shares.len() as u32;
            let ran =
                run(Orders { shares, split_bytes, in_order, receivers }, Tasks::Count(receivers))?;
            Ok((ran, Some(pass.found([]))))
        })?,
    };

    let mut found = Found::default();
    for text in inbox.read(FOUND, |mail| mail.get::<String>()) {
        found.merge(serde_json::from_str(&text?).map_err(|_| damaged())?);
    }
    match opened {
        Some(opened) => found = Found { tally: found.tally, ..opened },
        None => found.layouts.truncate(1),
    }
    let name = inputs.map_or(FRAME_NAME.into(), |inputs| name_of(inputs.sources()));
    found.check_rows(&name, options)?;
    let census = take_census(driver, rows, &inbox)?;
    let (duplicates, dates) = (found.duplicates, found.tally.dates);
    let settled = Settled { duplicates, dates, fade: None, is_unordered: inputs.is_none() };
    settle(settled)?;
    let fades =
        found.history_options((&name, options), None, &|span, _| census.periods(span))?.fades;
    settle(Settled { fade: fades.first().map(|fade| (fade.half_life, fade.newest)), ..settled })?;
    Ok((census, Account(found)))
}

/// A reading task: its shares of files, or else this piece of the table.
pub fn work(
    engine: &Engine,
    options: &ReadOptions,
    description: &mut Reader,
    table: Option<&Listing>,
    outbox: &mut Outbox,
) -> Result<()> {
    let orders: Orders =
        serde_json::from_str(&description.get::<String>()?).map_err(|_| damaged())?;
    let split_bytes = table.map_or(orders.split_bytes, |table| engine.split_bytes(table.bytes()));
    let pass = || Pass::new(engine, options, split_bytes, orders.in_order);
    let (own, receivers) = (outbox.task() as usize, orders.receivers);
    let found = if let Some(table) = table {
        let pass = pass();
        let splits = table.open_each(|source| pass.open(source)).map(Input);
        pass.found(send_rows(engine, splits, (outbox, receivers))?)
    } else {
        let open = |header: Option<Source>, source| {
            let pass = pass();
            header.map(|header| pass.open(&header)).transpose()?;
            pass.open(&source)
        };
        let splits = Share::open_hand(orders.shares.get(own).ok_or_else(damaged)?, open).map(Input);
        pass().found(send_rows(engine, splits, (outbox, receivers))?)
    };
    Ok(outbox.tell(FOUND, &serde_json::to_string(&found).map_err(itemcf_engine::Error::job)?)?)
}

impl Pass<'_> {
    /// Opens every file, so that each is checked against those before it, and reads none.
    fn shares(&self, inputs: &Listing) -> Result<Vec<Share>> {
        let (mut shares, mut header) = (Vec::new(), None);
        for source in inputs.sources() {
            let earlier = self.opened().last().cloned();
            let Some((columns, splits)) = self.open_table(source)? else { continue };
            if earlier.is_none_or(|earlier| earlier.names != columns.names) {
                header = None;
            }
            shares.push(Share::new(source, header, splits.count_apart())?);
            header = header.or(columns.names.as_ref().map(|_| source));
        }
        Ok(shares)
    }
}
