//! What may be replaced, and what never is.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::{MANIFEST, SUCCESS, Shape};
use crate::store::{self, Entry, if_found};
use crate::{Error, ErrorKind, Result, quoted};

/// The path with every link followed, even if its end does not exist yet.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    if store::is_remote(path) {
        return store::canonical(path);
    }
    let path = std::path::absolute(path)?;
    let missing = match fs::canonicalize(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => error,
        found => return found,
    };
    let (Some(parent), Some(Component::Normal(name))) =
        (path.parent(), path.components().next_back())
    else {
        return Err(missing);
    };
    match fs::read_link(parent.join(name)) {
        Ok(link) => real_path(&parent.join(link)),
        Err(_) => Ok(real_path(parent)?.join(name)),
    }
}

fn refused(output: &str, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Refused, output, message)
}

/// Refuses a place that is or holds an input, or that a rename cannot replace.
pub(super) fn check_place<'a>(
    output: &str,
    target: &Path,
    inputs: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    if let Some(input) = inputs.filter(|input| input.starts_with(target)).min() {
        let relation = if input == target { "is" } else { "holds" };
        let message =
            format!("the output {relation} the input {}, which is never replaced", input.display());
        return Err(refused(output, message).hint("choose another --output"));
    }
    if store::root_and_key(target).is_some_and(|(_, key)| key.is_empty()) {
        let message = "a whole bucket or file system cannot be replaced";
        return Err(refused(output, message).hint("name a folder inside it"));
    }
    let device = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.dev());
    let is_mount_point = target.is_dir() && target.parent().and_then(device) != device(target);
    if is_mount_point || std::env::current_dir().is_ok_and(|current| current == target) {
        let message = "a mount point or the current folder cannot be replaced in one step";
        return Err(refused(output, message).hint("name a folder inside it"));
    }
    Ok(())
}

/// Refuses to replace anything that may be someone's own. Returns the manifest of an old result.
pub(super) fn check_contents(
    output: &str,
    target: &Path,
    shape: Shape,
    overwrite: bool,
) -> Result<Option<Value>> {
    let failed = |error| Error::io(output, "look at what is there", &error);
    let Some(entry) = if_found(store::stat(target)).map_err(failed)? else { return Ok(None) };
    // In S3, a name can be both an object and a folder of others.
    let may_be_both = target.starts_with("s3:") && shape == Shape::Folder && overwrite;
    if entry != Entry::Folder && !may_be_both {
        return match (entry != Entry::Stream, overwrite) {
            (false, _) => Err(refused(output, "this is a device or a pipe")
                .hint("pass --output - and redirect it")),
            (true, true) => Ok(None),
            (true, false) => {
                Err(refused(output, "the file exists").hint("pass --overwrite to replace it"))
            }
        };
    }
    if shape == Shape::File {
        return Err(refused(output, "this is a folder, but its ending asks for a file")
            .hint("choose another --output"));
    }

    let manifest = if_found(store::read_located(&target.join(MANIFEST))).map_err(failed)?;
    let manifest = manifest.and_then(|json| serde_json::from_slice::<Value>(&json).ok());
    let listed = manifest.as_ref().and_then(|manifest| manifest["files"].as_array());
    let is_ours = |name: &str| {
        let is_checksum = name.starts_with('.') && name.ends_with(".crc");
        listed.is_some_and(|files| {
            is_checksum || [MANIFEST, SUCCESS].contains(&name) || files.contains(&name.into())
        })
    };
    for (path, entry) in store::list(target).map_err(failed)? {
        let name = path.file_name().unwrap_or_default();
        let is_folder = entry.or_else(|| store::stat(&path).ok()) == Some(Entry::Folder);
        if !name.to_str().is_some_and(is_ours) || is_folder {
            let message = format!(
                "the folder holds {}, which itemcf did not write",
                quoted(name.as_encoded_bytes())
            );
            return Err(refused(output, message)
                .hint("such a folder is never replaced; choose a new or empty one"));
        }
    }
    Ok(manifest)
}
