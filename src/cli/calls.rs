//! The commands as calls, for Python: keywords instead of flags, and results that stay in memory.

use std::time::Duration;

use arrow_array::RecordBatch;
use serde_json::{Value as Json, json};

pub use super::args::keywords::{Keyword, Keywords, Value};
use super::job::Job;
use super::report::{Report, read_warnings};
use super::summary_file::write_whole;
use crate::engine::Cancel;
use crate::read::{Listing, ReadSummary};
use crate::write::Lists;
use crate::{Engine, FilterMatch, ListOptions, Model, Ratings, Result};

/// A result, and the warnings that the command would print.
pub type Warned<T> = Result<(T, Vec<String>)>;

/// `itemcf train`.
pub fn fit(inputs: &Listing, keywords: Keywords, cancel: Cancel) -> Warned<Model> {
    let names = inputs.sources().iter().map(|source| source.to_string().into()).collect();
    let job = Job { inputs: names, ..keywords.for_fit()? };
    let engine = engine(&job, cancel)?;
    let ratings = Ratings::read(&engine, inputs, &job.reading)?;
    job.size_guard().check_for_model(ratings.summary(), None)?;
    let (_, matches) = job.resolve_filters(&ratings)?;
    let model = job.recommender.fit_on(&engine, ratings)?;
    let warnings = warnings(&job, &engine, model.ratings().summary(), matches);
    Ok((model, warnings))
}

/// `itemcf recommend`, for everyone.
pub fn recommend_all(
    model: &Model,
    keywords: Keywords,
    cancel: Cancel,
) -> Warned<Vec<RecordBatch>> {
    let (job, options) = keywords.for_recommend_all()?;
    let model = job.scoring.map_or(model.clone(), |scoring| model.with_scoring(scoring));
    let (engine, (filter, matches)) =
        (engine(&job, cancel)?, job.resolve_filters(model.ratings())?);
    let batches =
        Lists::Recommendations(&ListOptions { filter, ..options }).to_arrow(&engine, &model)?;
    Ok((batches, warnings(&job, &engine, &ReadSummary::default(), matches)))
}

/// `itemcf similar --model`.
pub fn similar_all(model: &Model, keywords: Keywords, cancel: Cancel) -> Warned<Vec<RecordBatch>> {
    let (job, which) = keywords.for_similar_all()?;
    let (engine, (filter, matches)) =
        (engine(&job, cancel)?, job.resolve_filters(model.ratings())?);
    let batches = Lists::Neighbors(which, &filter).to_arrow(&engine, model)?;
    Ok((batches, warnings(&job, &engine, &ReadSummary::default(), matches)))
}

/// `itemcf evaluate`, as its summary.
pub fn evaluate(
    inputs: &Listing,
    test: Option<&Listing>,
    keywords: Keywords,
    cancel: Cancel,
) -> Warned<Json> {
    let evaluate = keywords.for_evaluate(inputs)?;
    let page = evaluate.claim_report(inputs)?;
    let (evaluation, read) = evaluate.evaluate(&engine(&evaluate.job, cancel)?, inputs, test)?;
    page.publish(&evaluation)?;
    Ok((json!(evaluation), read_warnings(&read)))
}

/// `itemcf tune`, as its summary. It writes a file only if it is given an output.
pub fn tune(inputs: &Listing, keywords: Keywords, cancel: Cancel) -> Warned<Json> {
    let tune = keywords.for_tune(inputs)?;
    let outlet = (tune.output.as_os_str() != "-").then(|| tune.claim(inputs)).transpose()?;
    let tuning = tune.tuner.run(&engine(&tune.job, cancel)?, inputs, &tune.job.reading)?;
    if let Some(mut outlet) = outlet {
        write_whole(&mut outlet, &tune.to_toml(&tuning))?;
        outlet.commit(Default::default())?;
    }
    let all = tuning.chosen.options().into_iter().chain(tune.assumed);
    let mut summary = json!(tuning);
    summary["options"] = all.map(|(name, value)| (name.replace('-', "_"), value)).collect();
    Ok((summary, read_warnings(&tuning.read)))
}

pub(super) fn engine(job: &Job, cancel: Cancel) -> Result<Engine> {
    Ok(job.running.guest_engine(cancel)?.0)
}

pub(super) fn warnings(
    job: &Job,
    engine: &Engine,
    read: &ReadSummary,
    matches: Vec<FilterMatch>,
) -> Vec<String> {
    let (stages, elapsed) = (engine.take_reports(), Duration::ZERO);
    Report { job, read, matches, stages, notes: Vec::new(), written: None, elapsed }.warnings()
}
