//! Hadoop's path patterns, as those of the glob crate.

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
