//! One request to a model, and its answer.

/// Whose list is wanted, and what it may hold.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) user: Option<String>,
    pub(crate) history: Vec<(String, f32)>,
    pub(crate) top: usize,
    pub(crate) only: Option<Vec<String>>,
    pub(crate) exclude: Vec<String>,
    pub(crate) keep_seen: bool,
}

impl Query {
    /// For a user that the model knows.
    pub fn user(id: impl ToString) -> Self {
        Self { user: Some(id.to_string()), ..Self::history::<&str>([]) }
    }

    /// For someone who has these items, such as a new visitor's basket. Each counts as rated 1.
    pub fn history<I: ToString>(items: impl IntoIterator<Item = I>) -> Self {
        Self::rated_history(items.into_iter().map(|item| (item, 1.0)))
    }

    /// For someone who gave these ratings. A repeated item keeps its last.
    pub fn rated_history<I: ToString>(ratings: impl IntoIterator<Item = (I, f32)>) -> Self {
        let history =
            ratings.into_iter().map(|(item, rating)| (item.to_string(), rating)).collect();
        Self { user: None, history, top: 10, only: None, exclude: Vec::new(), keep_seen: false }
    }

    /// The longest list. 10 by default.
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// Lists only these items.
    pub fn only<I: ToString>(self, items: impl IntoIterator<Item = I>) -> Self {
        Self { only: Some(items.into_iter().map(|item| item.to_string()).collect()), ..self }
    }

    /// Never lists these items.
    pub fn exclude<I: ToString>(mut self, items: impl IntoIterator<Item = I>) -> Self {
        self.exclude.extend(items.into_iter().map(|item| item.to_string()));
        self
    }

    /// Whether items in the history may be listed. By default they are not.
    pub fn keep_seen(self, keep_seen: bool) -> Self {
        Self { keep_seen, ..self }
    }
}

/// An item in a list.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScoredItem {
    /// Its id.
    pub item: String,
    /// Its score, or its similarity in a list of neighbours.
    pub score: f32,
}

/// The answer to a [`Query`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recommendations {
    /// Best first. Equal scores come in the order of their ids.
    pub items: Vec<ScoredItem>,
    /// Items of the query's history that the model does not know, and that were skipped.
    pub unknown_items: Vec<String>,
}
