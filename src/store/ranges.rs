//! Ranges of names, for `:ranges` and `:paths`.

use super::generated::types::Range;
use super::sql::Pairs;
use crate::protocol::access::Scope;

#[derive(Default)]
pub struct Ranges(Vec<(String, String, bool)>);

impl Ranges {
    pub fn exactly(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let range = |name: &str| (name.into(), name.into(), true);
        Self(names.into_iter().map(|name| range(name.as_ref())).collect())
    }

    /// The names within `scope` that start with `prefix`, from `from` on, in order.
    pub fn under(scope: &Scope, prefix: &str, from: &str) -> Self {
        let range = |prefix: &str| (prefix.max(from).into(), prefix.into(), false);
        Self(scope.within(prefix).into_iter().map(range).collect())
    }

    /// The names that overlap `name`, of those that `is_seen`. The empty name overlaps all.
    pub fn overlapping(name: &str, is_seen: impl Fn(&str) -> bool) -> Self {
        let mut ranges = Self::exactly(path(name).filter(|above| is_seen(above)));
        if let Some((_, _, exact)) = ranges.0.last_mut() {
            *exact = !name.is_empty() && !name.ends_with('/');
        }
        ranges
    }

    pub fn param(&self) -> Vec<Range<'_>> {
        self.0
            .iter()
            .map(|(start, prefix, exact)| Range {
                start,
                prefix,
                exact: *exact,
            })
            .collect()
    }
}

/// Each directory above `name`, from the top, and then the name itself.
pub fn path(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    let above = name
        .match_indices('/')
        .filter_map(|(index, _)| name.get(..=index));
    above.filter(move |above| *above != name).chain([name])
}

/// The queue that `name` would be a task of.
pub fn queue_of(name: &str) -> Option<&str> {
    name.get(..=name.rfind('/')?).filter(|queue| *queue != name)
}

/// For `:paths`. A length counts characters, as SQLite does.
pub fn paths<'a>(names: impl IntoIterator<Item = &'a str>) -> Pairs<'a, Vec<u64>> {
    let lengths = |name: &str| {
        let add = |length: &mut u64, level: &str| {
            *length += level.chars().count() as u64;
            Some(*length)
        };
        name.split_inclusive('/').scan(0, add).collect()
    };
    Pairs(
        names
            .into_iter()
            .map(|name| (name, lengths(name)))
            .collect(),
    )
}
