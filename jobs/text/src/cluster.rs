//! A job as two rounds of tasks on a cluster: its maps, and its reduces.

use itemcf_engine::archive::{Reader, Writer, damaged};
use itemcf_engine::cluster::{Driver, Inbox, Outbox, Tasks};
use itemcf_formats::commit::Outlet;
use itemcf_formats::{Hand, Listing, Share};

use crate::context::Text;
use crate::runner::{Parts, Runner};
use crate::{Counters, Engine, Error, Input, Job, Result, Settings};

const RUN: u32 = 0;
const TEXT: u32 = 1;

/// The driver's side of [`run_on`](crate::run_on), over lines. Its tasks call [`work`].
pub fn run(
    driver: &Driver,
    listing: &Listing,
    outlet: &mut Outlet,
    settings: &Settings,
) -> Result<Counters> {
    let (engine, input) = (driver.engine, Input::Lines(listing));
    let split_bytes = engine.split_bytes(listing.bytes());
    let files = input.shares(split_bytes).map_err(Error::job)?;
    let shares = Share::deal(&files, driver.cluster.slots()).map_err(Error::job)?;
    let (maps, reducers) = (shares.len() as u32, settings.reducers as u32);
    let describe = |out: &mut Writer, shares: Option<Vec<Hand>>| {
        out.put(&((settings.reducers, settings.separator.clone()), (split_bytes, shares)))
    };

    let receivers = if reducers == 0 { maps } else { reducers };
    let (mut sent, _) = driver
        .round("map", Tasks::Count(maps), receivers, &|out| describe(out, Some(shares.clone())))?;
    if reducers > 0 {
        (sent, _) = driver
            .round("reduce", Tasks::Receivers(&[sent]), receivers, &|out| describe(out, None))?;
    }
    let stage = engine.stage("write");
    let mut parts = Parts::new(&stage, outlet, settings);
    for receiver in 0..receivers {
        let part = if reducers == 0 { 0 } else { receiver as usize };
        for last in driver.fetch(&stage, sent, Some(receiver))?.read(TEXT, |mail| mail.get()) {
            parts.append(part, Text { stored: Vec::new(), last: last? })?;
        }
    }
    parts.finish(settings, listing)?;
    drop(stage);
    let mut counters = Counters::default();
    engine.take_reports().iter().for_each(|report| counters.merge(&report.counters));
    Ok(counters)
}

/// Runs a task of [`run`], from the rest of its description.
pub fn work(
    engine: &Engine,
    job: &impl Job,
    description: &mut Reader,
    inbox: &Inbox,
    outbox: &mut Outbox,
) -> Result<()> {
    let ((reducers, separator), (split_bytes, shares)): (_, (_, Option<Vec<Hand>>)) =
        description.get()?;
    let (settings, stage, own) =
        (Settings { reducers, separator, codec: None }, engine.stage("job"), outbox.task());
    let runner = Runner::new(job, &stage, &settings);
    let send = |outbox: &mut Outbox, text: Text| {
        text.chunks().try_for_each(|chunk| {
            chunk.and_then(|chunk| outbox.send(TEXT, [own], |out| out.put(&chunk)))
        })
    };
    let Some(shares) = shares else {
        let runs = inbox.read(RUN, |mail| stage.restore_run(mail)).collect::<Result<_>>()?;
        // All of them are of one part now.
        let one_part = Settings { reducers: 1, ..settings.clone() };
        return stage
            .reduce(&Runner::new(job, &stage, &one_part), runs, |_, text| send(outbox, text));
    };
    let (hand, no_files) = (shares.get(own as usize).ok_or_else(damaged)?, Listing::default());
    let open = |_, source| Input::Lines(&no_files).open_splits(&source, split_bytes, false);
    let splits = Share::open_hand(hand, open);
    if reducers == 0 {
        return runner.map_alone(splits, |text| send(outbox, text));
    }
    for run in runner.map_to_runs(splits)? {
        run.partitions()
            .try_for_each(|(part, piece)| outbox.send(RUN, [part], |out| piece.save(out)))?;
    }
    Ok(())
}
