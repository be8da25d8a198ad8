//! Ranges of names, for `:ranges`.

use super::generated::shared::Range;
use crate::protocol::access::Scope;

/// The rows of shared grants have names that start with this, and so sort before every lease.
const SHARED: &str = "\u{1}";

#[derive(Default)]
pub struct Ranges(Vec<(String, String, bool)>);

impl Ranges {
    pub fn exactly(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let range = |name: &str| (name.into(), name.into(), true);
        Self(names.into_iter().map(|name| range(name.as_ref())).collect())
    }

    /// The names within `scope` that start with `prefix`, from `from` on, in order.
    pub fn under(scope: &Scope, prefix: &str, from: &str) -> Self {
        let range = |prefix: &str| (prefix.max(from).max(" ").into(), prefix.into(), false);
        Self(scope.within(prefix).into_iter().map(range).collect())
    }

    /// The names within `scope` that overlap `name`.
    pub fn overlapping(scope: &Scope, name: &str) -> Self {
        let mut ranges = Self::exactly(path(name).filter(|above| scope.covers(above)));
        if let Some((_, _, exact)) = ranges.0.last_mut() {
            *exact = !name.ends_with('/');
        }
        ranges
    }

    /// Adds the rows of the shared grants on the same names. They come first, as no other list has them.
    pub fn with_shared(self) -> Self {
        let shared = |(start, prefix, exact): &(String, String, bool)| {
            (
                format!("{SHARED}{start}"),
                format!("{SHARED}{prefix}"),
                *exact,
            )
        };
        Self([self.0.iter().map(shared).collect(), self.0].concat())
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
