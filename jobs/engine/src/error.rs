/// Why a job stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A task that ran again read other rows than it had the first time.
    #[error("the input changed while it was read")]
    InputChanged,
    /// The engine's [`Cancel`](crate::Cancel) flag was raised.
    #[error("interrupted")]
    Cancelled,
    /// The operating system refused the worker threads.
    #[error("cannot start the worker threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// The budget is too small for something that must be in memory.
    #[error(
        "a memory budget of {} is too small for {what}\n  hint: --memory {}M would do",
        size(*.budget),
        .enough >> 20
    )]
    Memory {
        /// The budget, in bytes.
        budget: usize,
        /// What does not fit.
        what: String,
        /// A budget in which it does.
        enough: usize,
    },
    /// The temporary folder failed.
    #[error(
        "cannot use {} for what does not fit in memory: {source}\n  hint: name a folder with room in --temp-dir, or raise --memory",
        .folder.display()
    )]
    Spill {
        /// The folder.
        folder: std::path::PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// An [`archive`](crate::archive) could not be written or read back.
    #[error(transparent)]
    Archive(std::io::Error),
    /// More rows or keys than 32-bit indexes can number.
    #[error("there are more than 4,294,967,295 {0}")]
    TooMany(&'static str),
    /// A job's own error, which the caller can downcast.
    #[error(transparent)]
    Job(Box<dyn std::error::Error + Send + Sync>),
}

/// A size that lacks its unit, such as `--memory 512`, must not show as `0M`.
fn size(bytes: usize) -> String {
    if bytes < 1 << 20 { format!("{bytes} bytes") } else { format!("{}M", bytes >> 20) }
}

impl Error {
    /// Carries a job's own error through the engine.
    pub fn job(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Job(Box::new(error))
    }
}

/// The result of running a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;
