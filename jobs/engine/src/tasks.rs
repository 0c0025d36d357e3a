//! The local runner. A task is a job and an input, and yields an output and counters.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::engine::lock;
use crate::{Cancel, Counters, Error, Result, Stage};

/// Finished tasks that may wait, per worker, for an earlier one to be delivered.
const BACKLOG_PER_WORKER: usize = 1;

/// What the engine tells a running task, and what it collects from it.
pub struct Task<'s> {
    /// Added to the stage's counters if the task succeeds.
    pub counters: Counters,
    /// Long tasks check this now and then.
    pub cancel: &'s Cancel,
}

impl Stage<'_> {
    /// Runs one task per input in parallel, and returns the outputs in the inputs' order.
    /// Of several errors, it gives that of the earliest input.
    pub fn tasks<I: Send, T: Send>(
        &self,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
        work: impl Fn(I, &mut Task) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.tasks_with(inputs, || (), |(), input, task| work(input, task))
    }

    /// Like [`tasks`](Self::tasks), with scratch space that each worker reuses.
    pub fn tasks_with<I: Send, S, T: Send>(
        &self,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I, &mut Task) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut outputs = Vec::new();
        self.run_tasks(inputs, scratch, work, Outbox::new(collect_into(&mut outputs), usize::MAX))?;
        Ok(outputs)
    }

    /// Like [`tasks_with`](Self::tasks_with), but hands over each output as soon as all earlier
    /// ones have gone. A slow `deliver` holds the workers back, so outputs never pile up.
    pub fn stream_tasks<I: Send, S, T: Send>(
        &self,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I, &mut Task) -> Result<T> + Sync,
        deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let backlog = self.engine.threads() * BACKLOG_PER_WORKER;
        self.run_tasks(inputs, scratch, work, Outbox::new(deliver, backlog))
    }

    fn run_tasks<I: Send, S, T: Send>(
        &self,
        inputs: impl IntoIterator<Item = I, IntoIter: Send>,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I, &mut Task) -> Result<T> + Sync,
        outbox: Outbox<T, impl FnMut(T) -> Result<()> + Send>,
    ) -> Result<()> {
        let engine = self.engine;
        let inputs = inputs.into_iter();
        let (at_least, at_most) = inputs.size_hint();
        if let Some(progress) = &engine.progress {
            progress.start(self.name, at_most.filter(|&most| most == at_least));
        }
        let workers = engine.threads().min(at_most.unwrap_or(usize::MAX));
        let inputs = Mutex::new(inputs.enumerate().fuse());

        let worker = || {
            let _wake_the_others = StopOnPanic(&outbox);
            let mut space = None;
            while outbox.wait_for_room() {
                let Some((index, input)) = lock(&inputs).next() else { break };
                let mut task = Task { counters: Counters::default(), cancel: &engine.cancel };
                let output = engine.cancel.check().and_then(|()| {
                    let output = work(space.get_or_insert_with(&scratch), input, &mut task)?;
                    self.merge_counters(&task.counters);
                    Ok(output)
                });
                outbox.post(index, output);
                engine.progress.iter().for_each(|progress| progress.advance());
            }
        };
        match workers {
            0 | 1 => worker(),
            _ => engine.workers.scope(|scope| (0..workers).for_each(|_| scope.spawn(|_| worker()))),
        }
        outbox.finish()
    }
}

/// Puts outputs back in order. Whichever worker completes the next one delivers it.
struct Outbox<T, D> {
    queue: Mutex<Queue<T>>,
    changed: Condvar,
    deliver: Mutex<D>,
    backlog: usize,
}

struct Queue<T> {
    waiting: BTreeMap<usize, Result<T>>,
    next: usize,
    stopped: bool,
    error: Option<Error>,
}

impl<T, D: FnMut(T) -> Result<()>> Outbox<T, D> {
    fn new(deliver: D, backlog: usize) -> Self {
        let queue = Queue { waiting: BTreeMap::new(), next: 0, stopped: false, error: None };
        Self { queue: queue.into(), changed: Condvar::new(), deliver: deliver.into(), backlog }
    }

    /// Returns whether another task should start.
    fn wait_for_room(&self) -> bool {
        let full = |queue: &mut Queue<T>| !queue.stopped && queue.waiting.len() > self.backlog;
        let queue = self.changed.wait_while(lock(&self.queue), full);
        !queue.unwrap_or_else(PoisonError::into_inner).stopped
    }

    fn post(&self, index: usize, output: Result<T>) {
        let mut queue = lock(&self.queue);
        queue.stopped |= output.is_err();
        queue.waiting.insert(index, output);
        // `next` moves only after a delivery, so one worker delivers at a time.
        while let Some(output) = queue.take_next() {
            drop(queue);
            let delivered = output.and_then(&mut *lock(&self.deliver));
            queue = lock(&self.queue);
            match delivered {
                Ok(()) => queue.next += 1,
                Err(error) => (queue.stopped, queue.error) = (true, Some(error)),
            }
            self.changed.notify_all();
        }
    }

    fn finish(self) -> Result<()> {
        lock(&self.queue).error.take().map_or(Ok(()), Err)
    }
}

impl<T> Queue<T> {
    fn take_next(&mut self) -> Option<Result<T>> {
        self.waiting.remove(&self.next)
    }
}

/// Keeps the other workers from waiting for an output that will never come.
struct StopOnPanic<'o, T, D>(&'o Outbox<T, D>);

impl<T, D> Drop for StopOnPanic<'_, T, D> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.queue).stopped = true;
            self.0.changed.notify_all();
        }
    }
}

/// A way to deliver outputs that appends them to `outputs`.
pub fn collect_into<T: Send>(outputs: &mut Vec<T>) -> impl FnMut(T) -> Result<()> + Send {
    |output| {
        outputs.push(output);
        Ok(())
    }
}
