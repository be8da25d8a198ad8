//! Names that do not guard what a model thinks they do. The service compares names as text.

use crate::protocol::refusal::quote;

/// A warning about the first of `names` that looks like a pattern or an untidy path.
pub fn warning<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // A URL has `//` and `?` of its own.
    let mut paths = names.into_iter().filter(|name| !name.contains("://"));
    paths.find_map(|name| {
        let tidy = tidied(name);
        let problem = match pattern_start(&tidy) {
            Some(start) => {
                let remedy = match tidy.get(..start)?.rsplit_once('/') {
                    Some((directory, _)) => format!("the directory {}", quote(&format!("{directory}/"))),
                    None => "each name, or a directory that ends in `/`".into(),
                };
                format!("looks like a pattern, and guards NONE of the names that it matches. To guard those, use {remedy}")
            }
            None if name.starts_with('/') || tidy.starts_with("../") || tidy.is_empty() => {
                "does not guard other spellings of the same path. Use the path from the project's root".into()
            }
            None if tidy != name => {
                format!("does not guard {}, which other agents will ask for. Use that spelling", quote(&tidy))
            }
            None => return None,
        };
        Some(format!("WARNING: names are plain text, so {} {problem} instead.", quote(name)))
    })
}

/// Where the first wildcard or list of alternatives is. Brackets alone are common in real names.
fn pattern_start(name: &str) -> Option<usize> {
    let encloses = |open, mark, close| {
        let (before, rest) = name.split_once(open)?;
        let (inside, _) = rest.split_once(close)?;
        inside.contains(mark).then_some(before.len())
    };
    let starts = [
        name.find(['*', '?']),
        encloses('{', ',', '}'),
        encloses('[', '-', ']'),
    ];
    starts.into_iter().flatten().min()
}

/// The path with `/` between its parts, and without `.`, `..` or an empty part where they can go.
fn tidied(name: &str) -> String {
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    if matches!(name.rsplit(['/', '\\']).next(), Some("" | "." | "..")) {
        parts.push("");
    }
    parts.join("/")
}
