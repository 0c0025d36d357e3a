//! Hadoop's path patterns, as those of the glob crate.

use std::io;
use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::store::{self, Entry, if_found};

/// Braces multiply, so a short pattern can stand for very many.
const MOST_GLOBS: usize = 100_000;

/// The globs that a pattern stands for: `{a,b}` is spelt out, and `[^1]` becomes `[!1]`.
pub(crate) fn globs(pattern: &str) -> Result<Vec<String>, &'static str> {
    let (mut globs, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(mut glob) = pending.pop() {
        let marks = first_braces(&mut glob)?;
        if let [open, .., close] = marks[..] {
            let (before, after) = (&glob[..open], &glob[close + 1..]);
            let choices = marks.windows(2).rev().map(|ends| &glob[ends[0] + 1..ends[1]]);
            pending.extend(choices.map(|choice| [before, choice, after].concat()));
        } else {
            globs.push(glob);
        }
        if globs.len() + pending.len() > MOST_GLOBS {
            return Err("its braces make too many choices");
        }
    }
    Ok(globs)
}

/// Hands over each remote path below `folder` that the names of a glob match, with a listing of
/// the folder that holds it. Only folders that can hold a match are listed.
pub(crate) fn walk(
    folder: &Path,
    names: &[&str],
    visit: &mut impl FnMut(&Path, &Entry, &[(PathBuf, Option<Entry>)]),
) -> io::Result<()> {
    let [name, rest @ ..] = names else { return Ok(()) };
    if !rest.is_empty() && !name.contains(['*', '?', '[']) {
        return walk(&folder.join(name), rest, visit);
    }
    if *name == "**" {
        walk(folder, rest, visit)?;
    }
    let pattern = Pattern::new(name).map_err(io::Error::other)?;
    let entries = if_found(store::list(folder))?.unwrap_or_default();
    for (path, entry) in &entries {
        let found = path.file_name().is_some_and(|name| pattern.matches(&name.to_string_lossy()));
        match entry {
            Some(entry) if found && rest.is_empty() => visit(path, entry, &entries),
            Some(Entry::Folder) if found => {
                walk(path, if *name == "**" { names } else { rest }, visit)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The places of the first `{`, its commas and its `}`. Classes on the way there are respelt.
fn first_braces(glob: &mut String) -> Result<Vec<usize>, &'static str> {
    let (mut marks, mut depth, mut at) = (Vec::new(), 0, 0);
    while at < glob.len() {
        match (glob.as_bytes()[at], depth) {
            (b'[', _) => {
                if glob[at..].starts_with("[^") {
                    glob.replace_range(at..at + 2, "[!");
                }
                // A class's first member may be `]`.
                let second = at + if glob[at..].starts_with("[!") { 3 } else { 2 };
                at = (second..glob.len()).find(|&end| glob.as_bytes()[end] == b']').unwrap_or(at);
            }
            (b'{', _) => {
                marks.extend((depth == 0).then_some(at));
                depth += 1;
            }
            (b',', 1) => marks.push(at),
            (b'}', 1) => return Ok([marks, vec![at]].concat()),
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    if depth == 0 { Ok(marks) } else { Err("a { is never closed") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_and_negated_classes_are_respelt() {
        assert_eq!(globs("é{a,b{,c}}/[^1]").unwrap(), ["éa/[!1]", "éb/[!1]", "ébc/[!1]"]);
        assert_eq!(globs("{[,}],x},[{]").unwrap(), ["[,}],[{]", "x,[{]"]);
        assert!(globs("{a,b").is_err());
    }
}
