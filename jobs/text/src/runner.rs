//! Running a job as a Shuffle, or with no reducers as its map alone.

use std::io::Write;

use itemcf_engine::shuffle::{Combiner, Groups, KeyOrder, Mapper, Reducer, Run, Spiller};
use itemcf_engine::{Stage, Task};
use itemcf_formats::commit::{OutFile, Outlet, PartFiles};
use itemcf_formats::{Codec, Error as FileError, ErrorKind, Listing};

use crate::context::{GroupValues, Text};
use crate::input::InputSplit;
use crate::job::Order;
use crate::{Collector, Counters, Engine, Error, Input, Job, Output, Record, Result};

/// Pairs that `map` emits before they are handed on together.
const PAIRS_PER_BATCH: usize = 512;

/// How a job's output is laid out.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The number of parts. With 0, what `map` emits is written unsorted, as one `part-m-00000`.
    pub reducers: usize,
    /// How parts are compressed.
    pub codec: Option<Codec>,
    /// What stands between a key and its value.
    pub separator: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { reducers: 1, codec: None, separator: "\t".into() }
    }
}

/// Runs a job, and stages its parts in `outlet` for the caller to commit. Gives the counters:
/// the engine's, such as `MAP_INPUT_RECORDS`, and the job's own.
pub fn run_on(
    engine: &Engine,
    job: &impl Job,
    input: &Input,
    outlet: &mut Outlet,
    settings: &Settings,
) -> Result<Counters> {
    let stage = engine.stage("job");
    let (runner, mut parts) =
        (Runner::new(job, &stage, settings), Parts::new(&stage, outlet, settings));
    let split_bytes = engine.split_bytes(input.listing().bytes());
    if settings.reducers == 0 {
        // Lines cannot lie across splits, and rows are read in order, so nothing is written twice.
        let splits = input
            .splits(split_bytes.min(engine.task_bytes() / 4), matches!(input, Input::Column(..)));
        runner.map_alone(splits, |text| parts.append(0, text))?;
    } else {
        let is_across_splits = |error: &Error| matches!(error, Error::Job(error) if error.downcast_ref::<FileError>().is_some_and(|e| e.kind() == ErrorKind::RowAcrossSplits));
        let runs = input.listing().read_apart(is_across_splits, |in_order| {
            stage.reset_counters();
            runner.map_to_runs(input.splits(split_bytes, in_order))
        })?;
        stage.reduce(&runner, runs, |part, text| parts.append(part, text))?;
    }
    parts.finish(settings, input.listing())?;
    drop(stage);
    Ok(engine.take_reports().pop().map(|report| report.counters).unwrap_or_default())
}

pub(crate) struct Runner<'r, J> {
    order: Order<'r, J>,
    stage: &'r Stage<'r>,
    settings: &'r Settings,
}

impl<'r, J: Job> Runner<'r, J> {
    pub fn new(job: &'r J, stage: &'r Stage<'r>, settings: &'r Settings) -> Self {
        Self { order: Order(job, settings.reducers), stage, settings }
    }

    pub fn map_to_runs(
        &self,
        splits: impl Iterator<Item = Result<InputSplit, FileError>> + Send,
    ) -> Result<Vec<Run<J::Value>>> {
        self.stage.map(self, &self.order, splits)
    }

    pub fn map_alone(
        &self,
        splits: impl Iterator<Item = Result<InputSplit, FileError>> + Send,
        deliver: impl FnMut(Text) -> Result<()> + Send,
    ) -> Result<()> {
        self.stage.stream_tasks(
            splits,
            || (),
            |(), split, task| self.map_only(split, task),
            deliver,
        )
    }

    /// Maps every record of a split, and calls `take` whenever some pairs have gathered.
    fn map_split(
        &self,
        split: Result<InputSplit, FileError>,
        task: &mut Task,
        mut take: impl FnMut(&mut Collector<J::Value>) -> Result<()>,
    ) -> Result<()> {
        split.map_err(Error::job)?.read(|batch, source| {
            let (keys, values) =
                (Vec::with_capacity(2 * PAIRS_PER_BATCH), Vec::with_capacity(2 * PAIRS_PER_BATCH));
            let mut out = Collector { keys, values, counters: Counters::default() };
            for (row, text) in batch.column(0).iter().enumerate() {
                self.order.0.map(Record { text, source }, &mut out)?;
                if out.keys.len() >= PAIRS_PER_BATCH || row + 1 == batch.len() {
                    take(&mut out)?;
                    out.keys.clear();
                    out.values.clear();
                }
            }
            task.counters.add("MAP_INPUT_RECORDS", batch.len() as u64);
            task.counters.merge(&out.counters);
            task.cancel.check()
        })
    }

    fn map_only(&self, split: Result<InputSplit, FileError>, task: &mut Task) -> Result<Text> {
        let mut out = Output::new(self.stage, self.settings.separator.as_bytes());
        self.map_split(split, task, |pairs| {
            pairs.keys.iter().zip(&pairs.values).try_for_each(|(key, value)| out.write(key, value))
        })?;
        let (text, lines) = out.finish(&mut task.counters);
        task.counters.add("MAP_OUTPUT_RECORDS", lines);
        Ok(text)
    }
}

impl<J: Job> Mapper<Result<InputSplit, FileError>> for Runner<'_, J> {
    type Value = J::Value;

    const COMBINER: Option<Combiner<J::Value>> = J::COMBINER;

    fn map(
        &self,
        split: Result<InputSplit, FileError>,
        out: &mut Spiller<J::Value>,
        task: &mut Task,
    ) -> Result<()> {
        let mut bytes = 0;
        self.map_split(split, task, |Collector { keys, values, .. }| {
            let keys = keys
                .iter()
                .map(|key| &**key)
                .inspect(|key| bytes += key.len() + size_of::<J::Value>());
            out.emitter.emit_all(keys, |place, _| std::mem::take(&mut values[place]));
            out.spill_if_full()
        })?;
        task.counters.add("MAP_OUTPUT_BYTES", bytes as u64);
        Ok(())
    }
}

impl<J: Job> Reducer<J::Value> for Runner<'_, J> {
    type Output = Text;

    fn order(&self) -> &impl KeyOrder {
        &self.order
    }

    fn reduce(
        &self,
        groups: &mut Groups<J::Value, impl KeyOrder>,
        task: &mut Task,
    ) -> Result<Text> {
        let mut out = Output::new(self.stage, self.settings.separator.as_bytes());
        out.expect(groups.most_records());
        while groups.next_group() {
            self.order.0.reduce(&mut GroupValues { groups, unread: 0..0 }, &mut out)?;
        }
        let (text, lines) = out.finish(&mut task.counters);
        task.counters.add("REDUCE_OUTPUT_RECORDS", lines);
        Ok(text)
    }
}

/// Writes the parts one after another. Those that get nothing are written too, empty.
pub(crate) struct Parts<'p> {
    files: PartFiles<'p>,
    stage: &'p Stage<'p>,
    open: Option<OutFile>,
}

impl<'p> Parts<'p> {
    pub fn new(stage: &'p Stage<'p>, outlet: &'p mut Outlet, settings: &Settings) -> Self {
        let side = if settings.reducers == 0 { 'm' } else { 'r' };
        let files = outlet.parts(side, None, settings.codec, stage.engine().threads());
        Self { files, stage, open: None }
    }

    pub fn append(&mut self, part: usize, text: Text) -> Result<()> {
        self.start_up_to(part + 1).map_err(Error::job)?;
        for chunk in text.chunks() {
            let chunk = chunk?;
            self.stage.count("BYTES_WRITTEN", chunk.len() as u64);
            let written = self.open.iter_mut().try_for_each(|file| file.write_all(&chunk));
            written.map_err(|error| Error::job(self.files.outlet.write_error(&error)))?;
        }
        Ok(())
    }

    pub fn finish(mut self, settings: &Settings, input: &Listing) -> Result<()> {
        self.stage
            .count("BYTES_READ", input.sources().iter().filter_map(|source| source.length()).sum());
        self.start_up_to(settings.reducers.max(1)).and_then(|()| self.close()).map_err(Error::job)
    }

    fn start_up_to(&mut self, parts: usize) -> Result<(), FileError> {
        while self.files.started < parts {
            self.close()?;
            self.open = Some(self.files.start_next()?);
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), FileError> {
        self.open.take().map_or(Ok(()), |file| self.files.outlet.close(file))
    }
}
