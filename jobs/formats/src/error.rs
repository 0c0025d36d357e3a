use std::fmt::{self, Display};
use std::io;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system failed to read or write.
    Io(io::ErrorKind),
    /// A file's content is bad or ambiguous.
    Data,
    /// An output may not be replaced.
    Refused,
    /// Another run holds the output.
    Busy,
    /// A row with a quoted line break lies across two splits. Reading the file as a stream works.
    RowAcrossSplits,
}

/// A problem with a file: where it is, what it is, and what to try.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    file: String,
    /// A unit, such as "line", and a number from 1.
    place: Option<(&'static str, u64)>,
    message: String,
    hint: Option<String>,
}

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A problem with a whole file.
    pub fn new(kind: ErrorKind, file: impl Display, message: impl Into<String>) -> Self {
        let (file, message) = (file.to_string(), message.into());
        Self(Box::new(Details { kind, file, place: None, message, hint: None }))
    }

    /// Bad or ambiguous content.
    pub fn data(file: impl Display, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, file, message)
    }

    /// A failure to do something, such as "read", to a file.
    pub fn io(file: impl Display, action: &str, error: &io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), file, format!("cannot {action}: {error}"))
    }

    /// Says on which line, or other unit of the file.
    pub fn at(mut self, unit: &'static str, number: u64) -> Self {
        self.0.place = Some((unit, number));
        self
    }

    /// Says what to try.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// What sort of problem it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The line or row, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.place.map(|(_, number)| number)
    }

    /// Where and what, without the hint.
    pub fn problem(&self) -> String {
        format!("{}: {}", self.place(), self.0.message)
    }

    /// The file, and where in it.
    pub fn place(&self) -> String {
        let Details { file, place, .. } = &*self.0;
        place.map_or(file.clone(), |(unit, number)| format!("{file}, {unit} {number}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.problem())?;
        self.0.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {}

/// A value from a file, fit for a message: in quotes, cut short, and with control characters
/// escaped so that it cannot drive a terminal.
pub fn quoted(value: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 60;
    let value = value.as_ref();
    let text = String::from_utf8_lossy(&value[..value.len().min(4 * LONGEST + 1)]);
    let escaped = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    let shown: String = text.chars().take(LONGEST).map(escaped).collect();
    format!("\"{shown}{}\"", if text.chars().count() > LONGEST { "..." } else { "" })
}

thread_local! {
    static CONTAINS_PANICS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Runs another crate's decoder, which may panic on a damaged file, and makes that an error.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub(crate) fn contain_panics<T, E: Display>(
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, String> {
    CONTAINS_PANICS.set(true);
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    CONTAINS_PANICS.set(false);
    result
        .map_err(|_| "its structure makes no sense".to_owned())?
        .map_err(|error| error.to_string())
}

/// Whether a panic on this thread is about to become an error, so that a hook need not print it.
pub fn is_panic_contained() -> bool {
    CONTAINS_PANICS.get()
}
