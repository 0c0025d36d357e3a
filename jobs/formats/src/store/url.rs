//! The spellings of a path.

use std::path::{Path, PathBuf};

use super::remote::{default_fs, home_folder};
use crate::{Error, ErrorKind, Result};

const SCHEMES: [&str; 3] = ["hdfs", "s3", "s3a"];

/// Whether a path is on HDFS or in S3.
pub fn is_remote(path: &Path) -> bool {
    scheme_of(path).is_some_and(|(scheme, _)| SCHEMES.contains(&scheme))
}

/// A URL's scheme, and all that follows its colon.
fn scheme_of(path: &Path) -> Option<(&str, &str)> {
    let (scheme, rest) = path.to_str()?.split_once(':')?;
    let is_word = !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric());
    let is_known = scheme == "file" || SCHEMES.contains(&scheme);
    (is_word && rest.starts_with(if is_known { "/" } else { "//" })).then_some((scheme, rest))
}

/// The bucket or the NameNode of a located remote path, as a URL, and the key below it.
pub(crate) fn root_and_key(path: &Path) -> Option<(&str, &str)> {
    let text = path.to_str().filter(|_| is_remote(path))?;
    let host = text.find("://")? + 3;
    let (root, key) = text.split_at(text[host..].find('/').map_or(text.len(), |end| host + end));
    Some((root, key.trim_matches('/')))
}

fn refused(name: impl std::fmt::Display, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Refused, name, message)
}

/// A path in one spelling. A `file:` URL becomes a local path, and a remote one gets its host and
/// loses spare slashes and dots. Any other scheme is refused, not taken for a folder.
pub fn locate(path: &Path) -> Result<PathBuf> {
    let Some((scheme, rest)) = scheme_of(path) else { return Ok(path.into()) };
    if scheme == "file" {
        return Ok(rest.strip_prefix("//").filter(|p| p.starts_with('/')).unwrap_or(rest).into());
    }
    if !is_remote(path) {
        // The rest is not shown, since it may hold a password.
        return Err(refused(format!("{scheme}://..."), format!("{scheme}:// is not supported"))
            .hint("use a local path, hdfs://, s3://, or - for a pipe"));
    }
    refuse_credentials(&path.to_string_lossy())?;
    let (host, key) =
        rest.strip_prefix("//").map_or(("", rest), |r| r.split_once('/').unwrap_or((r, "")));
    let root = match (scheme, host) {
        ("hdfs", "") => default_fs()?.filter(|fs| fs.starts_with("hdfs://")).ok_or_else(|| {
            refused(path.display(), "the URL names no NameNode")
                .hint("write hdfs://HOST:PORT/PATH, or set HADOOP_CONF_DIR")
        })?,
        ("hdfs", _) => format!("hdfs://{host}"),
        (_, "") => {
            return Err(
                refused(path.display(), "the URL names no bucket").hint("write s3://BUCKET/KEY")
            );
        }
        _ => format!("s3://{host}"),
    };
    let mut names = vec![root.as_str()];
    for name in key.split('/') {
        match name {
            "" | "." => {}
            ".." => names.truncate((names.len() - 1).max(1)),
            _ => names.push(name),
        }
    }
    Ok(names.join("/").into())
}

/// Fails, without repeating them, if a remote URL anywhere in `text` holds credentials.
pub fn refuse_credentials(text: &str) -> Result<()> {
    for (at, _) in text.match_indices("://") {
        let Some(scheme) = SCHEMES.iter().find(|&scheme| text[..at].ends_with(scheme)) else {
            continue;
        };
        let rest = &text[at + 3..];
        let host = rest.split(['/', ',']).next().unwrap_or_default();
        // A secret key may hold a slash, and then the @ comes after what looks like the host.
        let has_password = host.rsplit_once(':').is_some_and(|(_, port)| {
            *scheme != "hdfs" || (rest.contains('@') && port.parse::<u16>().is_err())
        });
        if host.contains('@') || has_password || rest.contains("?X-Amz-") {
            return Err(refused(format!("{scheme}://..."), "a URL may not hold credentials")
                .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or HADOOP_USER_NAME"));
        }
    }
    Ok(())
}

/// The local path for an option that cannot be remote.
pub fn require_local(path: &Path, option: &str) -> Result<PathBuf> {
    if let Some((scheme, _)) = scheme_of(path).filter(|_| is_remote(path)) {
        return Err(refused(option, format!("this must be on a local disk, not on {scheme}://")));
    }
    locate(path)
}

/// Where Hadoop would look for a path with no scheme, if `fs.defaultFS` makes that remote.
pub fn on_default_fs(path: &Path) -> Result<Option<PathBuf>> {
    if scheme_of(path).is_some() || path == Path::new("-") {
        return Ok(None);
    }
    let Some(root) = default_fs()? else { return Ok(None) };
    let folder = if path.is_absolute() { String::new() } else { home_folder()? };
    locate(format!("{root}/{folder}/{}", path.display()).as_ref()).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_has_one_spelling() {
        let spelt = |url: &str| locate(url.as_ref()).unwrap().display().to_string();
        assert_eq!(spelt("s3a://shop//a/./b/../c/"), "s3://shop/a/c");
        assert_eq!(spelt("hdfs://name:8020/../a@b//"), "hdfs://name:8020/a@b");
        assert_eq!(spelt("file:///a"), "/a");
    }

    #[test]
    fn credentials_are_refused_and_not_repeated() {
        for url in ["s3://id:hush@b/k", "s3a://id:hush/x@b", "hdfs://hush@h/k", "ftp://a:hush@h"] {
            assert!(!locate(url.as_ref()).unwrap_err().to_string().contains("hush"));
        }
    }
}
