//! Keeping what is served in step with the files, on a thread of its own.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, SystemTime};

use arc_swap::ArcSwap;

use super::health::Fault;
use super::metrics::Metrics;
use super::titles::Titles;
use super::watch::Watch;
use crate::formats::{Encoding, ErrorKind};
use crate::read::IdList;
use crate::say::say;
use crate::{Error, FilterMatch, Model, Query, Result};

const MODEL: &str = "model";
const ONLY_ITEMS: &str = "only-items";

pub struct Files {
    pub model: PathBuf,
    pub only_items: Option<PathBuf>,
    pub exclude_items: Option<PathBuf>,
    pub item_names: Option<PathBuf>,
    pub encoding: Option<Encoding>,
    /// How long a changed file must stay the same.
    pub settle: Duration,
}

/// All that a request is answered from. It never changes.
pub struct Snapshot {
    /// With the stock applied.
    pub model: Model,
    pub checksum: String,
    /// When the model's file was written.
    pub written: SystemTime,
    pub titles: Arc<Titles>,
    pub faults: Vec<Fault>,
}

/// Reads the files, and from then on follows them.
pub fn start(files: Files, metrics: Arc<Metrics>) -> Result<Arc<ArcSwap<Snapshot>>> {
    let (sender, receiver) = mpsc::channel();
    // The first model is read there too: the allocator returns memory by way of the thread that took it.
    thread::spawn(move || {
        let pause = (files.settle / 4).min(Duration::from_millis(250));
        let mut followed = match Followed::open(files, pause, metrics) {
            Ok(followed) => followed,
            Err(error) => return drop(sender.send(Err(error))),
        };
        let current = Arc::new(ArcSwap::from_pointee(followed.snapshot()));
        let (_, mut retired) = (sender.send(Ok(Arc::clone(&current))), Vec::new());
        loop {
            // A snapshot is held until no request does, so that none of them has to free it.
            if retired.extract_if(.., |old| Arc::strong_count(old) == 1).count() > 0 {
                mimalloc::collect(true);
            }
            thread::sleep(pause);
            let mut news = Vec::new();
            if followed.refresh(&mut news) {
                retired.push(current.swap(followed.snapshot().into()));
            }
            news.into_iter().for_each(say);
        }
    });
    receiver.recv().unwrap_or(Err(Error::Interrupted))
}

type Reader<T> = Box<dyn Fn(&Path) -> Result<T>>;

/// One file, and what is served from it.
struct Slot<T> {
    option: &'static str,
    watch: Watch,
    read: Reader<T>,
    metrics: Arc<Metrics>,
    served: T,
    written: SystemTime,
    /// Newer content, which is sound but not yet served.
    waiting: Option<(T, SystemTime)>,
    /// Why the file is not what is served.
    problem: Option<String>,
}

impl<T> Slot<T> {
    /// Gives whether there is new content or a new problem.
    fn poll(&mut self, news: &mut Vec<String>) -> bool {
        let Some(content) = self.watch.poll(&self.read) else { return false };
        (self.waiting, self.problem) = (None, None);
        match content {
            Ok(content) => self.waiting = Some((content, written(&self.watch))),
            Err(error) => self.refuse(self.describe(&error), news),
        }
        true
    }

    fn newest(&self) -> &T {
        self.waiting.as_ref().map_or(&self.served, |(content, _)| content)
    }

    fn take(&mut self, news: &mut Vec<String>) {
        let Some(waiting) = self.waiting.take() else { return };
        ((self.served, self.written), self.problem) = (waiting, None);
        self.metrics.reloaded(self.option, true);
        news.push(format!("reloaded {}", self.watch.path().display()));
    }

    fn refuse(&mut self, problem: String, news: &mut Vec<String>) {
        let path = self.watch.path().display();
        news.push(format!("warning: {path}: {problem}; the one before it stays in use"));
        self.metrics.reloaded(self.option, false);
        self.problem = Some(problem);
    }

    fn refuse_waiting(&mut self, problem: &str, news: &mut Vec<String>) {
        if self.waiting.is_some() && self.problem.is_none() {
            self.refuse(problem.into(), news);
        }
    }

    /// The table reader's own messages quote rows, which do not belong in a log.
    fn describe(&self, error: &Error) -> String {
        let Error::File(error) = error else { return "it cannot be read".into() };
        if self.option == MODEL || matches!(error.kind(), ErrorKind::Io(_)) {
            return error.problem();
        }
        let place = error.line().map_or("it".into(), |line| format!("line {line}"));
        format!("{place} is not in the form that --{} takes", self.option)
    }

    fn fault(&self) -> Option<Fault> {
        Some(Fault { file: self.option, problem: self.problem.clone()? })
    }
}

fn written(watch: &Watch) -> SystemTime {
    watch.modified().unwrap_or_else(SystemTime::now)
}

struct Opener {
    settle: Duration,
    pause: Duration,
    metrics: Arc<Metrics>,
}

impl Opener {
    fn open<T>(
        &self,
        option: &'static str,
        path: PathBuf,
        read: impl Fn(&Path) -> Result<T> + 'static,
    ) -> Result<Slot<T>> {
        let mut watch = Watch::new(path, option != MODEL, self.settle);
        let served = loop {
            match watch.poll(&read) {
                Some(content) => break content?,
                None => thread::sleep(self.pause),
            }
        };
        self.metrics.follow(option);
        let (written, read, metrics) = (written(&watch), Box::new(read), Arc::clone(&self.metrics));
        Ok(Slot { option, watch, read, metrics, served, written, waiting: None, problem: None })
    }
}

struct Followed {
    model: Slot<Model>,
    only: Option<Slot<IdList>>,
    exclude: Option<Slot<IdList>>,
    titles: Option<Slot<Arc<Titles>>>,
}

impl Followed {
    fn open(files: Files, pause: Duration, metrics: Arc<Metrics>) -> Result<Self> {
        let (opener, encoding) = (Opener { settle: files.settle, pause, metrics }, files.encoding);
        let list = |option, path: Option<PathBuf>| {
            let open = |path| opener.open(option, path, move |path| IdList::read(path, encoding));
            path.map(open).transpose()
        };
        let titles = move |path: &Path| Titles::read(path, encoding).map(Arc::new);
        let followed = Self {
            model: opener.open(MODEL, files.model, |path| Model::open(path))?,
            only: list(ONLY_ITEMS, files.only_items)?,
            exclude: list("exclude-items", files.exclude_items)?,
            titles: files
                .item_names
                .map(|path| opener.open("item-names", path, titles))
                .transpose()?,
        };
        if let Some(Slot { served: only, .. }) = &followed.only {
            let matched = usize::from(shares_an_item(&followed.model.served, only));
            FilterMatch::new(ONLY_ITEMS, only.len(), matched).check_allows_any()?;
        }
        Ok(followed)
    }

    /// Gives whether anything changed, and adds lines for the log to `news`.
    fn refresh(&mut self, news: &mut Vec<String>) -> bool {
        let has_changed = self.model.poll(news)
            | self.only.as_mut().is_some_and(|slot| slot.poll(news))
            | self.exclude.as_mut().is_some_and(|slot| slot.poll(news))
            | self.titles.as_mut().is_some_and(|slot| slot.poll(news));
        if has_changed {
            self.take_model_and_only(news);
            self.exclude.iter_mut().for_each(|slot| slot.take(news));
            self.titles.iter_mut().for_each(|slot| slot.take(news));
        }
        has_changed
    }

    /// A pair with no item in common would empty every list. What is refused for that goes on
    /// waiting, since its partner may be on the way.
    fn take_model_and_only(&mut self, news: &mut Vec<String>) {
        let (model, Some(only)) = (&mut self.model, &mut self.only) else {
            return self.model.take(news);
        };
        if shares_an_item(model.newest(), only.newest()) {
            model.take(news);
            only.take(news);
        } else if shares_an_item(model.newest(), &only.served) {
            model.take(news);
        } else if shares_an_item(&model.served, only.newest()) {
            only.take(news);
        }
        model.refuse_waiting("it has none of the items in --only-items", news);
        only.refuse_waiting("it matches no item of the model", news);
    }

    fn snapshot(&self) -> Snapshot {
        let [only, exclude] = [&self.only, &self.exclude].map(Option::as_ref);
        let [only_ids, exclude_ids] = [only, exclude].map(|slot| slot.map(|slot| &slot.served));
        let model = self.model.served.with_stock(only_ids, exclude_ids);
        // Some tables are made by the first query, and no request should be that one.
        let _ = model.recommend(&Query::history(model.items().take(1)).fill_popular(true));
        let titles = self.titles.as_ref();
        let faults = [
            self.model.fault(),
            only.and_then(Slot::fault),
            exclude.and_then(Slot::fault),
            titles.and_then(Slot::fault),
        ];
        Snapshot {
            checksum: format!("{:016x}", model.info().checksum.unwrap_or_default()),
            model,
            written: self.model.written,
            titles: titles.map(|slot| Arc::clone(&slot.served)).unwrap_or_default(),
            faults: faults.into_iter().flatten().collect(),
        }
    }
}

fn shares_an_item(model: &Model, ids: &IdList) -> bool {
    ids.iter().any(|id| str::from_utf8(id).is_ok_and(|id| model.has_item(id)))
}
