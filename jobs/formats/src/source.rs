//! From the paths that a user names to the files that are read.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::commit::{MANIFEST, SUCCESS, is_result, mark_of};
use crate::store::{self, Entry, File};
use crate::{Error, Result, lzo, pattern};

/// What messages call a table in memory.
pub const FRAME_NAME: &str = "the data frame";

/// One file of the input, standard input, or a table in memory.
#[derive(Clone, Debug)]
pub struct Source {
    path: Option<PathBuf>,
    /// Known only for a regular file, which can be read in ranges and more than once.
    length: Option<u64>,
    /// What was listed. Every read of a remote file is held to it.
    entry: Option<Entry>,
    #[cfg(feature = "parquet")]
    pub(crate) frame: Option<std::sync::Arc<crate::table::Frame>>,
}

impl Source {
    fn new(path: Option<PathBuf>, entry: Option<Entry>) -> Self {
        Self {
            path,
            length: entry.as_ref().and_then(Entry::length),
            entry,
            #[cfg(feature = "parquet")]
            frame: None,
        }
    }

    /// The file's path. Standard input and a table in memory have none.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The file's size, unless it is a stream. A table in memory has about its size as text.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// Tells the content that a remote file had when it was listed from any other.
    pub fn remote_version(&self) -> Option<String> {
        self.path().filter(|path| store::is_remote(path)).and(self.entry.as_ref()?.stamp())
    }

    /// The columns that folders named like `country=NL` give to the files below them.
    pub fn partition(&self) -> Vec<(String, String)> {
        let folders = self.path().and_then(Path::parent).into_iter().flatten();
        let decoded = |text: &str| {
            percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
        };
        let column = |(name, value): (&str, &str)| {
            (decoded(name), decoded(value).replace("__HIVE_DEFAULT_PARTITION__", ""))
        };
        folders.filter_map(|folder| folder.to_str()?.split_once('=')).map(column).collect()
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Read + Send>> {
        match (&self.path, self.length) {
            (Some(_), _) => Ok(Box::new(self.open_file()?)),
            (None, None) => Ok(Box::new(io::stdin())),
            (None, Some(_)) => Err(Error::data(self, "it has columns, and no text")),
        }
    }

    pub(crate) fn open_file(&self) -> Result<File> {
        File::open(self.path().unwrap_or("".as_ref()), self.entry.as_ref())
            .map_err(|e| Error::io(self, "open it", &e))
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => path.display().fmt(f),
            None if self.length.is_some() => f.write_str(FRAME_NAME),
            None => f.write_str("standard input"),
        }
    }
}

/// A file's pieces, or in their place the error that opening it gave.
pub(crate) fn pieces_or_error<T, E>(
    opened: Result<Option<impl Iterator<Item = Result<T, E>>>, E>,
) -> impl Iterator<Item = Result<T, E>> {
    let (pieces, error) = opened.map_or_else(|error| (None, Some(Err(error))), |some| (some, None));
    pieces.into_iter().flatten().chain(error)
}

/// The files that some inputs stand for, each once.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    sources: Vec<Source>,
    /// The real paths of everything listed, so that links lead to nothing twice.
    seen: HashSet<PathBuf>,
    /// Those of the folders that were found, not named. An empty one may become an output.
    found_folders: HashSet<PathBuf>,
    patterns: Vec<glob::Pattern>,
}

impl Listing {
    /// Expands files, folders, glob patterns and `-`. A folder is all the files in and below it,
    /// but for results of itemcf and names that start with `_` or `.`. Files come in order of name.
    /// An LZO index is never listed, even if it is named, as a shell's `*` would name it.
    pub fn new(inputs: &[impl AsRef<Path>]) -> Result<Self> {
        let mut listing = Self::default();
        for input in inputs.iter().map(AsRef::as_ref) {
            let input = &*store::locate(input)?;
            let pattern = input.to_str().filter(|text| text.contains(['*', '?', '[', '{']));
            match pattern.filter(|_| store::stat(input).is_err()) {
                Some(pattern) => listing.add_matches(pattern)?,
                None if input == Path::new("-") => {
                    listing.protect("/dev/stdin".as_ref());
                    listing.sources.push(Source::new(None, None));
                }
                None => {
                    if is_partition(input) {
                        refuse_part_of_logged_table(input)?;
                    }
                    listing.add(input, None)?;
                    listing.found_folders.remove(&store::canonical(input).unwrap_or_default());
                }
            }
        }
        listing.sources.sort_by(|a, b| a.path.cmp(&b.path));
        listing.sources.dedup_by(|a, b| a.path == b.path);
        Ok(listing)
    }

    /// An Arrow table, which is read where it lies and by the rules of a Parquet file. If no column
    /// has a name, it counts as having no header. Fails if a batch does not fit the schema.
    #[cfg(feature = "parquet")]
    pub fn of_batches(
        schema: &arrow_schema::Schema,
        batches: Vec<arrow_array::RecordBatch>,
    ) -> Result<Self> {
        let frame = std::sync::Arc::new(crate::table::Frame::new(schema, batches));
        let source = Source {
            length: Some(frame.length()),
            frame: Some(frame.clone()),
            ..Source::new(None, None)
        };
        if !frame.fits_schema() {
            return Err(Error::data(source, "its batches do not all have the schema's columns"));
        }
        Ok(Self { sources: vec![source], ..Self::default() })
    }

    /// The files.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Their size together. A stream is guessed to be large.
    pub fn bytes(&self) -> u64 {
        self.sources.iter().map(|source| source.length().unwrap_or(1 << 28)).sum()
    }

    /// The pieces of every file, with an error in the place of one that cannot be opened. Each is
    /// opened only when its turn comes, so that there can be any number of them.
    pub fn open_each<T, E, I: Iterator<Item = Result<T, E>>>(
        &self,
        open: impl Fn(&Source) -> Result<Option<I>, E>,
    ) -> impl Iterator<Item = Result<T, E>> {
        self.sources.iter().flat_map(move |source| pieces_or_error(open(source)))
    }

    /// Has ranges of the files read apart, on the guess that no row lies across two of them. If one
    /// does, `read` is called again to read in order, as it must from the start if there is a stream.
    pub fn read_apart<T, E>(
        &self,
        is_across_splits: impl Fn(&E) -> bool,
        read: impl Fn(bool) -> Result<T, E>,
    ) -> Result<T, E> {
        match read(self.sources.iter().any(|source| source.length().is_none())) {
            Err(error) if is_across_splits(&error) => read(true),
            result => result,
        }
    }

    /// Where the inputs really are: every file, and every folder that was named.
    pub(crate) fn real_paths(&self) -> impl Iterator<Item = &Path> + Clone {
        self.seen.difference(&self.found_folders).map(PathBuf::as_path)
    }

    /// Whether a new file at this real path would be listed too.
    pub(crate) fn would_list(&self, path: &Path) -> bool {
        self.patterns.iter().any(|pattern| path.ancestors().any(|path| pattern.matches_path(path)))
            || path.ancestors().skip(1).any(|folder| self.seen.contains(folder))
    }

    /// Keeps another file that the run reads, such as a list of ids, from being an output.
    pub fn protect(&mut self, path: &Path) {
        let Ok(path) = store::locate(path) else { return };
        if let Ok(Entry::File { .. }) = store::stat(&path) {
            self.seen.extend(store::canonical(&path));
        }
    }

    fn add_matches(&mut self, pattern: &str) -> Result<()> {
        let bad = |problem| Error::data(pattern, format!("bad pattern: {problem}"));
        let mut matches = Vec::new();
        for glob in pattern::globs(pattern).map_err(bad)? {
            let absolute =
                if let Some((root, key)) = store::root_and_key(glob.as_ref()) {
                    glob::Pattern::new(key).map_err(|e| bad(e.msg))?;
                    let (names, mut failure) = (Vec::from_iter(key.split('/')), None);
                    let failed = |error| Error::io(pattern, "list it", &error);
                    pattern::walk(root.as_ref(), &names, &mut |path, entry, beside| {
                        match is_passed_over(path, Some(entry), Some(beside)) {
                            Ok(true) => {}
                            Ok(false) => matches.push((path.to_owned(), Some(entry.clone()))),
                            Err(error) => failure = Some(error),
                        }
                    })
                    .map_err(failed)?;
                    failure.map_or(Ok(()), Err)?;
                    store::canonical(glob.as_ref())
                } else {
                    for path in glob::glob(&glob).map_err(|e| bad(e.msg))? {
                        let path =
                            path.map_err(|e| Error::io(e.path().display(), "list it", e.error()))?;
                        if !is_passed_over(&path, None, None)? {
                            matches.push((path, None));
                        }
                    }
                    std::path::absolute(glob)
                };
            self.patterns
                .extend(glob::Pattern::new(&absolute.unwrap_or_default().to_string_lossy()));
        }
        // A hidden folder counts only where the pattern spells it out.
        let is_found_hidden =
            |name: &OsStr| is_hidden(name) && !Path::new(pattern).iter().any(|part| part == name);
        matches.retain(|(path, _)| !path.iter().any(is_found_hidden));
        let Some((first, _)) = matches.first() else {
            return Err(Error::data(pattern, "the pattern matches no file"));
        };
        refuse_part_of_logged_table(first)?;
        matches.into_iter().try_for_each(|(path, entry)| self.add(&path, entry))
    }

    fn add(&mut self, path: &Path, listed: Option<Entry>) -> Result<()> {
        let failed = |error| Error::io(path.display(), "read it", &error);
        let entry = listed.map_or_else(|| store::stat(path), Ok).map_err(failed)?;
        // A pipe such as /dev/fd/63 has no real path.
        let real_path = store::canonical(path).unwrap_or_else(|_| path.into());
        if !self.seen.insert(real_path.clone()) || lzo::is_index(path) {
            return Ok(());
        }
        if entry != Entry::Folder {
            self.sources.push(Source::new(Some(path.into()), Some(entry)));
            return Ok(());
        }
        self.found_folders.insert(real_path);
        let entries = store::list(path).map_err(failed)?;
        let has = |name: &str| holds(&entries, &path.join(name));
        refuse_logged_table(path, has)?;
        if store::is_remote(path) && has(MANIFEST) && !has(SUCCESS) {
            return Err(Error::data(
                path.display(),
                "this result is unfinished: it has no _SUCCESS",
            )
            .hint("wait for the run that writes it, or run that again"));
        }
        for (path, entry) in &entries {
            if !is_passed_over(path, entry.as_ref(), Some(&entries))? {
                self.add(path, entry.clone())?;
            }
        }
        Ok(())
    }
}

/// A folder's paths, in order.
type Entries = [(PathBuf, Option<Entry>)];

fn holds(entries: &Entries, path: &PathBuf) -> bool {
    entries.binary_search_by(|(listed, _)| listed.cmp(path)).is_ok()
}

/// As Hadoop marks what is not data, or not yet whole.
fn is_hidden(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    matches!(name.first(), Some(b'_' | b'.')) || name.ends_with(b"._COPYING_")
}

/// Such a table's log says which of its files count, and the others hold rows that were deleted.
fn refuse_logged_table(folder: &Path, has: impl Fn(&str) -> bool) -> Result<()> {
    let Some((_, kind)) =
        [("_delta_log", "Delta"), (".hoodie", "Hudi")].into_iter().find(|(log, _)| has(log))
    else {
        return Ok(());
    };
    let message = format!("this is a {kind} table, whose files may hold rows that it has deleted");
    Err(Error::data(folder.display(), message)
        .hint("export it as Parquet, or pass it as a data frame"))
}

fn is_partition(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
}

/// The same for a table that a path is a file or a partition of.
fn refuse_part_of_logged_table(path: &Path) -> Result<()> {
    let table = path.ancestors().skip(1).find(|folder| !is_partition(folder));
    table.map_or(Ok(()), |table| {
        refuse_logged_table(table, |log| store::stat(&table.join(log)).is_ok())
    })
}

/// What a listing has told already, of the path and of those `beside` it, saves requests.
fn is_passed_over(path: &Path, entry: Option<&Entry>, beside: Option<&Entries>) -> Result<bool> {
    if path.file_name().is_some_and(is_hidden) || lzo::is_index(path) {
        return Ok(true);
    }
    let may_be_marked = beside.is_none_or(|entries| holds(entries, &mark_of(path)));
    match is_result(path, entry, may_be_marked) {
        // A passing fault must not turn a result into an input.
        Err(error) if store::is_remote(path) => Err(Error::io(path.display(), "read it", &error)),
        found => Ok(found.unwrap_or(false)),
    }
}
