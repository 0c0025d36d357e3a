//! The few settings in `HADOOP_CONF_DIR` that give a path its meaning.

use std::path::Path;
use std::{env, fs};

use super::{if_found, refuse_credentials};
use crate::{Error, Result};

/// The last value that the site files give to any of a property's names.
pub(super) fn property(names: &[&str]) -> Result<Option<String>> {
    let Some(folder) = env::var_os("HADOOP_CONF_DIR").filter(|folder| !folder.is_empty()) else {
        return Ok(None);
    };
    let mut found = None;
    for path in ["core-site.xml", "hdfs-site.xml"].map(|name| Path::new(&folder).join(name)) {
        let text = if_found(fs::read_to_string(&path));
        let Some(text) = text.map_err(|e| Error::io(path.display(), "read it", &e))? else {
            continue;
        };
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&text, options)
            .map_err(|error| Error::data(path.display(), format!("bad XML: {error}")))?;
        for property in document.descendants().filter(|node| node.has_tag_name("property")) {
            let field = |tag| property.children().find(|node| node.has_tag_name(tag))?.text();
            if field("name").is_some_and(|name| names.contains(&name.trim())) {
                found = field("value").map(|value| value.trim().to_owned());
            }
        }
    }
    Ok(found)
}

/// The URL of the default file system, unless that is the local one.
pub(super) fn default_fs() -> Result<Option<String>> {
    let url =
        property(&["fs.defaultFS", "fs.default.name"])?.filter(|url| !url.starts_with("file:"));
    let Some(url) = url else { return Ok(None) };
    refuse_credentials(&url)?;
    let (scheme, rest) = url.split_once("://").unwrap_or(("hdfs", &url));
    match rest.split('/').next().unwrap_or_default() {
        "" => Err(Error::data("fs.defaultFS", "it names no host")),
        host => Ok(Some(format!("{scheme}://{host}"))),
    }
}

/// Where Hadoop starts a relative path.
pub(super) fn home_folder() -> Result<String> {
    let user = env::var("HADOOP_USER_NAME").ok().or_else(|| whoami::username().ok());
    let user =
        user.ok_or_else(|| Error::data("HADOOP_USER_NAME", "set it: this user has no name"))?;
    let prefix = property(&["dfs.user.home.dir.prefix"])?;
    Ok(format!("{}/{user}", prefix.as_deref().unwrap_or("/user")))
}
