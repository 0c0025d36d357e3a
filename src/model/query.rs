//! One request to a model, and its answer.

use serde::Serialize;

/// Whose list is wanted, and what it may hold.
///
/// ```
/// # use itemcf::{Query, Ratings, Recommender, Source};
/// let model = Recommender::new().fit(Ratings::from_path("data/item.csv")?)?;
///
/// let just_bought = model.recommend(&Query::user("1").plus(["104"]).explain(true))?;
/// assert!(just_bought.items.iter().all(|entry| entry.item != "104"));
/// assert!(just_bought.items[0].because[0].share > 0.25);
///
/// let stranger = model.recommend(&Query::user("nobody").top(1).fill_popular(true))?;
/// assert_eq!((&*stranger.items[0].item, stranger.items[0].source), ("101", Source::Popular));
/// # Ok::<(), itemcf::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) subject: Subject,
    pub(crate) events: Vec<(String, Option<f32>)>,
    pub(crate) top: usize,
    pub(crate) only: Option<Vec<String>>,
    pub(crate) exclude: Vec<String>,
    pub(crate) keep_seen: bool,
    pub(crate) fill_popular: bool,
    pub(crate) explain: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Subject {
    User(String),
    Visitor,
    Item(String),
}

impl Subject {
    /// What stands for it where a result names the owner of a list.
    pub fn name(&self) -> &str {
        match self {
            Self::User(id) | Self::Item(id) => id,
            Self::Visitor => "history",
        }
    }
}

fn spelt<I: ToString>(ids: impl IntoIterator<Item = I>) -> impl Iterator<Item = String> {
    ids.into_iter().map(|id| id.to_string())
}

impl Query {
    fn new(subject: Subject) -> Self {
        let (events, only, exclude, keep_seen, fill_popular, explain) = Default::default();
        Self { subject, events, top: 10, only, exclude, keep_seen, fill_popular, explain }
    }

    /// For a user that the model knows.
    pub fn user(id: impl ToString) -> Self {
        Self::new(Subject::User(id.to_string()))
    }

    /// For someone who has these items, such as a new visitor's basket. Each counts as rated 1.
    pub fn history<I: ToString>(items: impl IntoIterator<Item = I>) -> Self {
        Self::new(Subject::Visitor).plus(items)
    }

    /// For someone who gave these ratings, on the scale of the model's input.
    pub fn rated_history<I: ToString>(ratings: impl IntoIterator<Item = (I, f32)>) -> Self {
        Self::new(Subject::Visitor).plus_rated(ratings)
    }

    /// For an item's most similar items. Events and explanations do not apply.
    pub fn similar_to(item: impl ToString) -> Self {
        Self::new(Subject::Item(item.to_string()))
    }

    /// Adds newer events that have no rating.
    pub fn plus<I: ToString>(self, items: impl IntoIterator<Item = I>) -> Self {
        self.plus_rated(items.into_iter().map(|item| (item, None)))
    }

    /// Adds newer events, oldest first. A repeated item is merged as in the model's input.
    pub fn plus_rated<I: ToString, R: Into<Option<f32>>>(
        mut self,
        ratings: impl IntoIterator<Item = (I, R)>,
    ) -> Self {
        self.events
            .extend(ratings.into_iter().map(|(item, rating)| (item.to_string(), rating.into())));
        self
    }

    /// The longest list. 10 by default.
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// Lists only these items.
    pub fn only<I: ToString>(self, items: impl IntoIterator<Item = I>) -> Self {
        Self { only: Some(spelt(items).collect()), ..self }
    }

    /// Never lists these items.
    pub fn exclude<I: ToString>(mut self, items: impl IntoIterator<Item = I>) -> Self {
        self.exclude.extend(spelt(items));
        self
    }

    /// Whether items in the history may be listed. By default they are not.
    pub fn keep_seen(self, keep_seen: bool) -> Self {
        Self { keep_seen, ..self }
    }

    /// Whether a short list is filled up with popular items. An unknown user is then no error.
    pub fn fill_popular(self, fill_popular: bool) -> Self {
        Self { fill_popular, ..self }
    }

    /// Whether each entry says which history items gave most of its score.
    pub fn explain(self, explain: bool) -> Self {
        Self { explain, ..self }
    }
}

/// An item in a list.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScoredItem {
    /// Its id.
    pub item: String,
    /// Its score, or its similarity in a list of neighbours. A popular item has 0.
    pub score: f32,
    /// Why it is listed.
    pub source: Source,
    /// Up to three reasons, the largest first, if they were asked for.
    pub because: Vec<Reason>,
}

/// Why an item is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// It is a neighbour of items in the history.
    Similar,
    /// It fills the list up.
    Popular,
}

impl Source {
    /// The source of an entry of a batch job.
    pub fn of(entry: &crate::Listed) -> Self {
        if entry.is_popular() { Self::Popular } else { Self::Similar }
    }

    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Similar => "similar",
            Self::Popular => "popular",
        }
    }
}

/// A history item that gave part of a score.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// Its id.
    pub item: String,
    /// Its share of all that counted for the listed item, from 0 to 1.
    pub share: f32,
}

/// The answer to a [`Query`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Recommendations {
    /// Best first. Equal scores come in the order of their ids.
    pub items: Vec<ScoredItem>,
    /// Items of the query's history that the model does not know, and that were skipped.
    pub unknown_items: Vec<String>,
}
