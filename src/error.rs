use itemcf_formats::quoted;

/// Why a call failed. Each message says where, what, and what to try.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written, holds bad data, or may not be replaced.
    #[error(transparent)]
    File(#[from] itemcf_formats::Error),
    /// An option is out of range, or options contradict each other.
    #[error("{0}")]
    Options(String),
    /// A rating or an id that was passed in memory is unusable.
    #[error("{0}")]
    Value(String),
    /// The model has no such user.
    #[error("unknown user {}", quoted(.0))]
    UnknownUser(String),
    /// The model has no such item.
    #[error("unknown item {}", quoted(.0))]
    UnknownItem(String),
    /// A user's list was asked of a model that was saved without histories.
    #[error(
        "the model was saved without histories, so it knows no user\n  hint: supply the history with the query, or train it with histories"
    )]
    NoHistories,
    /// The engine was cancelled.
    #[error("interrupted")]
    Interrupted,
    /// The engine could not run a job.
    #[error(transparent)]
    Engine(itemcf_engine::Error),
}

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<itemcf_engine::Error> for Error {
    fn from(error: itemcf_engine::Error) -> Self {
        match error {
            itemcf_engine::Error::Cancelled => Self::Interrupted,
            itemcf_engine::Error::Job(error) => match error.downcast() {
                Ok(own) => *own,
                Err(other) => other.downcast().map_or_else(
                    |other| Self::Engine(itemcf_engine::Error::Job(other)),
                    |file| Self::File(*file),
                ),
            },
            other => Self::Engine(other),
        }
    }
}

impl From<Error> for itemcf_engine::Error {
    fn from(error: Error) -> Self {
        Self::job(error)
    }
}
