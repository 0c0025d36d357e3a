//! Keeping each stage's output after the run, to look at it or to resume from it.

mod rows;

use std::io::{Read, Write};

use itemcf_engine::archive::{Reader, Writer};
use itemcf_engine::{Engine, Error, Result, Stage};
pub use rows::{Line, for_each_line};

use crate::chain::Context;
use crate::{ItemIndex, UserVectors};

/// Where outputs are kept. `settings` spells every option that an output depends on; the shelf
/// itself answers for the input and how it was read.
pub trait Shelf: Sync {
    /// A stage's output, if it is there and was made from the same input and settings.
    fn open(&self, stage: &'static str, settings: &str) -> Result<Option<Box<dyn Read>>>;

    /// Hears that what `open` gave could not be read. The stage is run again unless this fails.
    fn damaged(&self, stage: &'static str) -> Result<()>;

    /// Keeps what `write` writes, whole or not at all.
    fn save(
        &self,
        stage: &'static str,
        settings: &str,
        write: &dyn Fn(&mut dyn Write) -> Result<()>,
    ) -> Result<()>;
}

/// The output of a stage.
pub(crate) trait Output: Sized {
    const STAGE: &'static str;

    fn save(&self, out: &mut Writer) -> Result<()>;
    fn restore(input: &mut Reader, stage: &Stage) -> Result<Self>;
}

/// The output that is on the shelf, or else the one that `run` makes, which then goes there.
pub(crate) fn or_run<T: Output>(
    context: Context,
    settings: &str,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(shelf) = context.shelf else { return run() };
    if let Some(output) = restore(context.engine, shelf, settings)? {
        return Ok(output);
    }
    let output = run()?;
    save(shelf, settings, &output)?;
    Ok(output)
}

fn restore<T: Output>(engine: &Engine, shelf: &dyn Shelf, settings: &str) -> Result<Option<T>> {
    let Some(mut input) = shelf.open(T::STAGE, settings)? else { return Ok(None) };
    let stage = engine.stage(T::STAGE);
    match T::restore(&mut Reader::new(&mut input), &stage) {
        Err(Error::Archive(_)) => shelf.damaged(T::STAGE).map(|()| None),
        restored => restored.map(Some).inspect(|_| stage.count("RESUMED", 1)),
    }
}

pub(crate) fn save<T: Output>(shelf: &dyn Shelf, settings: &str, output: &T) -> Result<()> {
    shelf.save(T::STAGE, settings, &|out| output.save(&mut Writer::new(out)))
}

/// Keeps the outputs of stages 1 and 2.
pub fn save_histories(shelf: &dyn Shelf, items: &ItemIndex, users: &UserVectors) -> Result<()> {
    save(shelf, "", items).and_then(|()| save(shelf, "", users))
}

/// The outputs of stages 1 and 2, if both are on the shelf.
pub fn restore_histories(
    engine: &Engine,
    shelf: &dyn Shelf,
) -> Result<Option<(ItemIndex, UserVectors)>> {
    let Some(items) = restore(engine, shelf, "")? else { return Ok(None) };
    Ok(restore(engine, shelf, "")?.map(|users| (items, users)))
}
