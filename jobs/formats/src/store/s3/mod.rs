//! S3, and servers that speak its protocol.

mod settings;
mod stage;

use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::io::{self, Read};
use std::ops::Range;

use futures_util::{StreamExt, TryStreamExt, future};
use object_store::aws::AmazonS3;
use object_store::path::Path as Key;
use object_store::{
    Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion,
};

use super::remote::{Holder, Keys, Stage, Store, changed};
use super::runtime::{self, Io};
use super::{Entry, if_found};
use settings::failure;

#[derive(Clone)]
pub(super) struct S3 {
    client: AmazonS3,
    io: Io,
    root: String,
}

impl S3 {
    pub fn connect(bucket: &str) -> io::Result<Self> {
        let client = settings::client(bucket)?;
        Ok(Self { client, io: runtime::start()?, root: format!("s3://{bucket}") })
    }

    fn call<T: Send>(
        &self,
        call: impl Future<Output = object_store::Result<T>> + Send,
    ) -> io::Result<T> {
        self.io.wait(call).map_err(failure)
    }

    /// A small object's text, and its tag.
    fn get(&self, key: &str) -> io::Result<Option<(String, Option<String>)>> {
        let key = parsed(key)?;
        if_found(self.call(async {
            let object = self.client.get(&key).await?;
            let e_tag = object.meta.e_tag.clone();
            Ok((String::from_utf8_lossy(&object.bytes().await?).into_owned(), e_tag))
        }))
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        if_found(self.call(self.client.delete(&parsed(key)?))).map(drop)
    }
}

impl Store for S3 {
    fn real_root(&self) -> &str {
        &self.root
    }

    /// A folder is a prefix that some key has.
    fn stat(&self, key: &str) -> io::Result<Entry> {
        if key.is_empty() {
            return Ok(Entry::Folder);
        }
        let key = parsed(key)?;
        let object = match self.call(self.client.head(&key)) {
            // Some tools stand an empty object in a folder's place.
            Ok(object) if object.size > 0 => return Ok(entry_of(&object)),
            // A policy for the keys under a prefix denies the prefix's own name.
            Err(error) if ![NotFound, PermissionDenied].contains(&error.kind()) => {
                return Err(error);
            }
            object => object,
        };
        match (self.call(self.client.list(Some(&key)).try_next())?, if_found(object)) {
            (Some(_), _) => Ok(Entry::Folder),
            (None, object) => {
                let missing = || io::Error::new(NotFound, "no such object or folder");
                object?.as_ref().map(entry_of).ok_or_else(missing)
            }
        }
    }

    fn list(&self, key: &str) -> io::Result<Vec<(String, Entry)>> {
        let key = parsed(key)?;
        // The client follows the pages to the last.
        let found = self.call(self.client.list_with_delimiter(Some(&key)))?;
        let folders = found.common_prefixes.iter().map(|folder| (folder, Entry::Folder));
        let files = found.objects.iter().map(|object| (&object.location, entry_of(object)));
        // Hadoop marks a folder with an object of its name, or of its name and this ending.
        let is_marker = |path: &Key| *path == key || path.as_ref().ends_with("_$folder$");
        let entries = folders.chain(files).filter(|(path, _)| !is_marker(path));
        Ok(entries.filter_map(|(path, entry)| Some((path.filename()?.into(), entry))).collect())
    }

    fn read(
        &self,
        key: &str,
        entry: &Entry,
        range: Range<u64>,
    ) -> io::Result<Box<dyn Read + Send>> {
        let Entry::File { version, .. } = entry else { return Err(changed()) };
        let if_match = (!version.is_empty()).then(|| format!("\"{version}\""));
        let options = GetOptions { if_match, range: Some(range.into()), ..GetOptions::default() };
        match self.io.wait(self.client.get_opts(&parsed(key)?, options)) {
            Ok(object) if entry_of(&object.meta) == *entry => {
                Ok(self.io.reader(object.into_stream().map_err(failure).boxed()))
            }
            Ok(_) | Err(Error::Precondition { .. } | Error::NotFound { .. }) => Err(changed()),
            Err(error) => Err(failure(error)),
        }
    }

    fn put(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        self.call(self.client.put(&parsed(key)?, bytes.to_vec().into())).map(drop)
    }

    fn holder(&self, lock: &str) -> io::Result<Option<Holder>> {
        Ok(self.get(lock)?.map(|(token, e_tag)| Holder { token, e_tag }))
    }

    fn swap_holder(&self, lock: &str, seen: Option<&Holder>, token: &str) -> io::Result<bool> {
        let mode = seen.map_or(PutMode::Create, |seen| {
            PutMode::Update(UpdateVersion { e_tag: seen.e_tag.clone(), version: None })
        });
        let (lock, token) = (parsed(lock)?, token.to_owned().into());
        match self.io.wait(self.client.put_opts(&lock, token, mode.into())) {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(false),
            Err(error) => Err(failure(error)),
        }
    }

    fn release(&self, lock: &str, _: &str) -> io::Result<()> {
        self.remove(lock)
    }

    fn recover(&self, keys: &Keys) -> io::Result<()> {
        let notes = self.client.list(Some(&parsed(&keys.staged)?));
        let notes: Vec<_> =
            self.call(notes.try_filter(|note| future::ready(note.size > 0)).try_collect())?;
        notes.iter().try_for_each(|note| stage::abandon(self, note.location.as_ref()))
    }

    fn stage(&self, keys: &Keys, run: &str, is_folder: bool) -> io::Result<Box<dyn Stage>> {
        Ok(Box::new(stage::Staged::new(self.clone(), keys.clone(), run, is_folder)))
    }
}

/// Unlike `Key::from`, this escapes nothing.
fn parsed(key: &str) -> io::Result<Key> {
    Key::parse(key).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))
}

fn entry_of(object: &ObjectMeta) -> Entry {
    let version = object.e_tag.as_deref().unwrap_or_default().trim_matches('"').into();
    Entry::File { length: object.size, version }
}
