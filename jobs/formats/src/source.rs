//! From the paths that a user names to the files that are read.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::commit::is_result;
use crate::{Error, Result, lzo, pattern};

/// One file of the input, standard input, or a table in memory.
#[derive(Clone, Debug)]
pub struct Source {
    path: Option<PathBuf>,
    /// Known only for a regular file, which can be read in ranges and more than once.
    length: Option<u64>,
    #[cfg(feature = "parquet")]
    pub(crate) frame: Option<std::sync::Arc<crate::table::Frame>>,
}

impl Source {
    fn new(path: Option<PathBuf>, length: Option<u64>) -> Self {
        Self {
            path,
            length,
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
        File::open(self.path().unwrap_or("".as_ref())).map_err(|e| Error::io(self, "open it", &e))
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => path.display().fmt(f),
            None if self.length.is_some() => f.write_str("the data frame"),
            None => f.write_str("standard input"),
        }
    }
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
            let input = local_path(input)?;
            let pattern = input.to_str().filter(|text| text.contains(['*', '?', '[', '{']));
            match pattern.filter(|_| !input.exists()) {
                Some(pattern) => listing.add_matches(pattern)?,
                None if input == Path::new("-") => {
                    listing.protect("/dev/stdin".as_ref());
                    listing.sources.push(Source::new(None, None));
                }
                None => {
                    listing.add(input)?;
                    listing.found_folders.remove(&fs::canonicalize(input).unwrap_or_default());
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
        let source =
            Source { path: None, length: Some(frame.length()), frame: Some(frame.clone()) };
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
        self.sources.iter().flat_map(move |source| {
            let (pieces, error) = open(source).map_or_else(|e| (None, Some(Err(e))), |p| (p, None));
            pieces.into_iter().flatten().chain(error)
        })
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
    pub fn real_paths(&self) -> impl Iterator<Item = &Path> + Clone {
        self.seen.difference(&self.found_folders).map(PathBuf::as_path)
    }

    /// Whether a new file at this real path would be listed too.
    pub(crate) fn would_list(&self, path: &Path) -> bool {
        self.patterns.iter().any(|pattern| path.ancestors().any(|path| pattern.matches_path(path)))
            || path.ancestors().skip(1).any(|folder| self.seen.contains(folder))
    }

    /// Keeps another file that the run reads, such as a list of ids, from being an output.
    pub fn protect(&mut self, path: &Path) {
        self.seen.extend(fs::canonicalize(path).ok().filter(|path| path.is_file()));
    }

    fn add_matches(&mut self, pattern: &str) -> Result<()> {
        let bad = |problem| Error::data(pattern, format!("bad pattern: {problem}"));
        let mut matches = Vec::new();
        for glob in pattern::globs(pattern).map_err(bad)? {
            matches.extend(glob::glob(&glob).map_err(|e| bad(e.msg))?);
            let absolute = std::path::absolute(glob).unwrap_or_default();
            self.patterns.extend(glob::Pattern::new(&absolute.to_string_lossy()));
        }
        let mut found = false;
        for path in matches {
            let path = path.map_err(|e| Error::io(e.path().display(), "list it", e.error()))?;
            if !is_passed_over(&path) {
                self.add(&path)?;
                found = true;
            }
        }
        found.then_some(()).ok_or_else(|| Error::data(pattern, "the pattern matches no file"))
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        let failed = |error| Error::io(path.display(), "read it", &error);
        let metadata = fs::metadata(path).map_err(failed)?;
        // A pipe such as /dev/fd/63 has no real path.
        let real_path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        if !self.seen.insert(real_path.clone()) || lzo::is_index(path) {
            return Ok(());
        }
        if !metadata.is_dir() {
            let length = metadata.is_file().then_some(metadata.len());
            self.sources.push(Source::new(Some(path.into()), length));
            return Ok(());
        }
        self.found_folders.insert(real_path);
        let entries =
            fs::read_dir(path).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(failed)?;
        entries.sort();
        entries.iter().filter(|entry| !is_passed_over(entry)).try_for_each(|entry| self.add(entry))
    }
}

/// The path that a `file:` URL stands for. Any other scheme is refused, not taken for a folder.
pub(crate) fn local_path(path: &Path) -> Result<&Path> {
    let Some((scheme, rest)) = path.to_str().and_then(|text| text.split_once(":/")) else {
        return Ok(path);
    };
    match scheme {
        "file" => Ok(Path::new(
            &path.to_str().unwrap_or_default()
                [scheme.len() + if rest.starts_with("//") { 3 } else { 1 }..],
        )),
        _ if rest.starts_with('/') && scheme.chars().all(|c| c.is_ascii_alphanumeric()) => {
            Err(Error::new(
                crate::ErrorKind::Refused,
                path.display(),
                format!("{scheme}:// is not supported"),
            )
            .hint("use a local path, or - for a pipe"))
        }
        _ => Ok(path),
    }
}

fn is_passed_over(path: &Path) -> bool {
    let first = path.file_name().and_then(|name| name.as_encoded_bytes().first());
    matches!(first, Some(b'_' | b'.')) || lzo::is_index(path) || is_result(path)
}
