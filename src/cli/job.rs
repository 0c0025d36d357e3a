//! One run, from claiming the outputs to the closing summary.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value};

use super::report::Report;
use super::running::Running;
use super::size_guard::SizeGuard;
use super::summary_file::SummaryFile;
use crate::engine::Cancel;
use crate::formats::commit::Destination;
use crate::formats::{Listing, store};
use crate::kept::KeptStages;
use crate::read::{Encoding, ReadOptions, ReadSummary};
use crate::write::{Lists, Output, OutputOptions, Written};
use crate::{
    Engine, Error, Filter, FilterMatch, Filters, ListOptions, Model, ModelFile, NeighborLists,
    Query, Ratings, Recommender, Result, Scoring,
};

/// A checked command line.
#[derive(Default)]
pub struct Job {
    pub inputs: Vec<PathBuf>,
    /// A model to open instead of fitting one. The inputs, if any, replace its histories.
    pub model: Option<PathBuf>,
    /// How that model scores, if not as it was trained to.
    pub scoring: Option<Scoring>,
    /// Other files that were read for it, which no output may replace.
    pub side_files: Vec<PathBuf>,
    pub reading: ReadOptions,
    pub min_rows: u64,
    pub allow_shrink: bool,
    pub recommender: Recommender,
    pub filters: Filters,
    /// Whether an allow list that matches nothing gives an empty result, as in Mahout.
    pub allows_no_match: bool,
    /// The first is the main one. There is none if Mahout's phases end before any.
    pub results: Vec<Wanted>,
    pub keep_stages: Option<PathBuf>,
    /// Which of Mahout's phases run, where its flags say.
    pub phases: Option<RangeInclusive<u32>>,
    pub running: Running,
    /// The command and its flags, for tasks on other machines. None of them names a file to read.
    pub portable_flags: Vec<String>,
}

/// A result, and where it goes.
pub struct Wanted {
    pub content: Content,
    pub path: PathBuf,
    pub options: OutputOptions,
}

pub enum Content {
    /// The job's filters are put in once their ids are known.
    Recommendations(ListOptions),
    Neighbors(NeighborLists),
    Answer(Query),
    Model {
        keeps_histories: bool,
    },
}

/// What a run has to report.
pub struct Done {
    pub read: Arc<ReadSummary>,
    pub matches: Vec<FilterMatch>,
    pub notes: Vec<String>,
    pub written: Option<Written>,
}

pub enum Claim {
    Lists(Box<Output>),
    Model(Box<ModelFile>),
}

impl Job {
    pub fn run(self, cancel: Cancel) -> Result<()> {
        self.run_with(cancel, Self::work)
    }

    /// Claims the outputs, has `work` fill them, and commits them.
    pub fn run_with(
        mut self,
        cancel: Cancel,
        work: impl FnOnce(&mut Self, &Engine, &Listing, &mut [Claim]) -> Result<Done>,
    ) -> Result<()> {
        let started = Instant::now();
        let (engine, bars) = self.running.engine(cancel)?;
        let option = if self.phases.is_some() { "--tempDir with a phase" } else { "--keep-stages" };
        self.keep_stages =
            self.keep_stages.map(|path| store::require_local(&path, option)).transpose()?;
        let inputs = self.list_inputs()?;
        self.check_outputs_apart()?;
        let mut claims = self.claim_results(&inputs)?;
        let overwrite = self.results.iter().any(|wanted| wanted.options.overwrite);
        let summary_file = SummaryFile::claim(self.running.summary.as_deref(), overwrite, &inputs)?;
        let Done { read, matches, notes, written } =
            work(&mut self, &engine, &inputs, &mut claims)?;
        bars.clear();
        if let (Some(written), Some(Claim::Lists(output))) = (&written, claims.first()) {
            self.size_guard().check_written(written, output.previous())?;
        }

        let (stages, elapsed) = (engine.take_reports(), started.elapsed());
        let report = Report { job: &self, read: &read, matches, stages, notes, written, elapsed };
        let summary = report.to_json();
        // Ctrl-C also ends the program that feeds a pipe, and what it had sent looks whole.
        engine.cancel().check()?;
        let commit = |claim: Claim| claim.commit(&summary);
        summary_file.commit_after(&summary, || claims.into_iter().rev().try_for_each(commit))?;
        report.print();
        Ok(())
    }

    fn work(&mut self, engine: &Engine, inputs: &Listing, claims: &mut [Claim]) -> Result<Done> {
        let kept = self.kept_stages(inputs)?;

        let opened = self.open_model(engine, inputs)?;
        let ratings = match (&opened, &kept) {
            (Some(model), _) => model.ratings().clone(),
            (None, Some(kept)) => {
                Ratings::read_or_resume(engine, inputs, &self.reading, Arc::clone(kept))?
            }
            (None, None) => Ratings::read(engine, inputs, &self.reading)?,
        };
        let (filter, matches) = self.resolve_filters(&ratings)?;
        for wanted in &mut self.results {
            if let Content::Recommendations(options) = &mut wanted.content {
                options.filter = filter.clone();
            }
        }
        self.check_claims(&ratings, &filter, claims)?;
        let written = if self.phases.as_ref().is_some_and(|phases| *phases.end() == 0) {
            self.recommender.prepare_on(engine, &ratings).map(|()| None)?
        } else {
            let fit = || match self.results[..] {
                [Wanted { content: Content::Recommendations(_), .. }] => {
                    self.recommender.fit_for_lists(engine, ratings.clone())
                }
                _ => self.recommender.fit_on(engine, ratings.clone()),
            };
            self.write_results(engine, &opened.map_or_else(fit, Ok)?, &filter, claims)?
        };
        let notes = kept.map(|kept| kept.notes()).unwrap_or_default();
        Ok(Done { read: ratings.summary, matches, notes, written })
    }

    /// Reads a list of ids in the ratings' encoding, and keeps any output from replacing it.
    pub fn read_side_file<T>(
        &mut self,
        path: Option<PathBuf>,
        read: impl Fn(&Path, Option<Encoding>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.side_files.extend(path.clone());
        path.map(|path| read(&path, self.reading.encoding)).transpose()
    }

    /// Refuses, before any work, what reading or fitting would.
    pub fn check_settings(&self, recommender: &Recommender) -> Result<()> {
        self.reading.check()?;
        self.reading.half_life.map_or(Ok(()), |_| recommender.check_fading())?;
        recommender.check()
    }

    pub fn size_guard(&self) -> SizeGuard<'_> {
        let inputs = if self.inputs.is_empty() { self.model.as_slice() } else { &self.inputs };
        SizeGuard { inputs, min_rows: self.min_rows, allow_shrink: self.allow_shrink }
    }

    pub fn list_inputs(&self) -> Result<Listing> {
        // Later phases read only what earlier ones left, so the input may be gone by now.
        let mut inputs = Listing::new(&self.inputs).or_else(|error| {
            if self.first_phase() > 0 { Ok(Listing::default()) } else { Err(error) }
        })?;
        self.side_files.iter().chain(&self.model).for_each(|path| inputs.protect(path));
        Ok(inputs)
    }

    pub fn claim_results(&self, inputs: &Listing) -> Result<Vec<Claim>> {
        self.results.iter().map(|wanted| wanted.claim(inputs)).collect()
    }

    fn first_phase(&self) -> u32 {
        self.phases.as_ref().map_or(0, |phases| *phases.start())
    }

    fn kept_stages(&self, inputs: &Listing) -> Result<Option<Arc<KeptStages>>> {
        let Some(folder) = &self.keep_stages else { return Ok(None) };
        let (kept, phase) = (KeptStages::new(folder, inputs, &self.reading)?, self.first_phase());
        Ok(Some(Arc::new(if phase > 0 { kept.requiring(phase > 1) } else { kept })))
    }

    fn open_model(&mut self, engine: &Engine, inputs: &Listing) -> Result<Option<Model>> {
        let Some(path) = &self.model else { return Ok(None) };
        let model = Model::open_on(engine, path)?;
        let model = self.scoring.map_or(model.clone(), |scoring| model.with_scoring(scoring));
        if self.inputs.is_empty() {
            return Ok(Some(model));
        }
        model.info().meaning.lend_to(&mut self.reading);
        let model = model.with_histories(engine, &Ratings::read(engine, inputs, &self.reading)?)?;
        if model.ratings().users.ratings().entry_count() == 0 {
            return Err(Error::Value(format!(
                "the model knows none of the items in {}\n  hint: check that the columns are right, and that ids are spelt as in training",
                self.inputs[0].display()
            )));
        }
        Ok(Some(model))
    }

    fn check_outputs_apart(&self) -> Result<()> {
        let results = self.results.iter().map(|wanted| &wanted.path);
        let paths: Vec<_> = results.chain(&self.running.summary).chain(&self.keep_stages).collect();
        for (place, path) in paths.iter().enumerate() {
            paths[..place]
                .iter()
                .try_for_each(|earlier| Destination::check_apart(path, earlier))?;
        }
        Ok(())
    }

    pub fn check_claims(&self, ratings: &Ratings, filter: &Filter, claims: &[Claim]) -> Result<()> {
        let (guard, read) = (self.size_guard(), ratings.summary());
        self.results.iter().zip(claims).try_for_each(|(wanted, claim)| match claim {
            Claim::Model(file) => guard.check_for_model(read, file.previous()),
            Claim::Lists(output) => {
                guard.check_for_folder(read, output.previous())?;
                wanted.lists(filter).map_or(Ok(()), |lists| output.check(lists, ratings))
            }
        })
    }

    /// Runs stages 7 and 8, and gives the account of the main result if there is one.
    pub fn write_results(
        &self,
        engine: &Engine,
        model: &Model,
        filter: &Filter,
        claims: &mut [Claim],
    ) -> Result<Option<Written>> {
        let model = model.with_resolved_stock(filter.stock.clone());
        let write = |(wanted, claim): (&Wanted, &mut Claim)| match (claim, wanted.lists(filter)) {
            (Claim::Lists(output), Some(lists)) => output.write(engine, &model, lists).map(Some),
            (Claim::Model(file), _) => {
                let keeps_histories =
                    matches!(wanted.content, Content::Model { keeps_histories: true });
                let saved = if keeps_histories { model.clone() } else { model.without_histories() };
                let _timed = engine.stage("model");
                file.write(&saved, Some(self.size_guard().inputs_hash())).map(|()| None)
            }
            (Claim::Lists(_), None) => Ok(None),
        };
        let written: Vec<_> = self.results.iter().zip(claims).map(write).collect::<Result<_>>()?;
        Ok(written.into_iter().next().flatten())
    }

    pub fn resolve_filters(&self, ratings: &Ratings) -> Result<(Filter, Vec<FilterMatch>)> {
        let (filter, matches) = self.filters.resolve(ratings)?;
        Ok((filter, self.check_matches(matches, ratings.summary())?))
    }

    /// Gives them back, with those of the ids to ignore.
    pub fn check_matches(
        &self,
        mut matches: Vec<FilterMatch>,
        read: &ReadSummary,
    ) -> Result<Vec<FilterMatch>> {
        if !self.allows_no_match {
            matches.iter().try_for_each(FilterMatch::check_allows_any)?;
        }
        let ignored = [
            (&self.reading.ignore_users, "ignore-users", read.ignored_users_matched),
            (&self.reading.ignore_items, "ignore-items", read.ignored_items_matched),
        ];
        for (list, filter, matched) in ignored {
            matches.extend(list.as_ref().map(|list| FilterMatch::new(filter, list.len(), matched)));
        }
        Ok(matches)
    }
}

impl Content {
    pub fn is_explained(&self) -> bool {
        matches!(
            self,
            Self::Recommendations(ListOptions { explain: true, .. })
                | Self::Answer(Query { explain: true, .. })
        )
    }
}

impl Claim {
    pub fn commit(self, summary: &Map<String, Value>) -> Result<()> {
        match self {
            Self::Lists(output) => output.commit(summary.clone()),
            Self::Model(file) => file.commit(),
        }
    }
}

impl Wanted {
    fn claim(&self, inputs: &Listing) -> Result<Claim> {
        if let Content::Model { .. } = self.content {
            return Ok(Claim::Model(
                ModelFile::claim(&self.path, self.options.overwrite, inputs)?.into(),
            ));
        }
        let output = Output::claim(&self.path, &self.options, inputs)?;
        self.lists(&Default::default()).map_or(Ok(()), |lists| output.check_shape(lists))?;
        Ok(Claim::Lists(output.into()))
    }

    fn lists<'l>(&'l self, filter: &'l Filter) -> Option<Lists<'l>> {
        match &self.content {
            Content::Recommendations(options) => Some(Lists::Recommendations(options)),
            Content::Neighbors(which) => Some(Lists::Neighbors(*which, filter)),
            Content::Answer(query) => Some(Lists::Answer(query)),
            Content::Model { .. } => None,
        }
    }
}
