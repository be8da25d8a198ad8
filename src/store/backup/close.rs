//! Closing a prefix, and clearing one that is closed.

use crate::protocol::answer::{Answer, Closed, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::store::generated::{clear_prefix as clear, close as sql, revoke_prefix};
use crate::store::ranges::Ranges;
use crate::store::rows::{Returned, Unreadable};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

/// The most rows that one step removes from a table.
pub const STEP: u64 = 2000;

pub fn plan(nonce: u64, prefix: &str, discard: bool) -> Vec<Statement> {
    let close = sql::Params {
        nonce,
        prefix,
        closes: !discard,
        discards: discard,
        max_closed: limits::CLOSED_PREFIXES,
    };
    chain([close.plan(), plan_clear(nonce, prefix, None)])
}

pub fn plan_clear(nonce: u64, prefix: &str, restore: Option<&str>) -> Vec<Statement> {
    let (ranges, step) = (overlapping(prefix), STEP);
    chain([
        revoke_prefix::Params {
            nonce,
            prefix,
            restore,
            ranges: ranges.param(),
            step,
        }
        .plan(),
        steps::after_ends(nonce),
        clear::Params {
            nonce,
            prefix,
            restore,
            ranges: ranges.param(),
            step,
        }
        .plan(),
    ])
}

pub fn overlapping(prefix: &str) -> Ranges {
    Ranges::overlapping(prefix, |_| true)
}

/// Whether another step of clearing would find work, if the prefix is closed for this caller.
pub fn has_more(returned: &Returned) -> Result<Option<bool>, Unreadable> {
    Ok(clear::Rows::read(returned)?.left.map(|left| left.more))
}

pub fn outcome(returned: &Returned, prefix: &str, discard: bool) -> Reply {
    match (sql::Rows::read(returned)?.obstacle, has_more(returned)?) {
        (Some(row), _) => Err(refusal(
            row.code == Code::Restoring,
            &row.lease.ok_or(Unreadable)?,
        )),
        (None, Some(more)) => Ok(Answer::Closed(Closed { closed: true, more })),
        (None, None) if discard => Err(Refusal::new(
            Code::NotFound,
            format!(
                "The prefix {} has not moved, so nothing was discarded.",
                quote(prefix)
            ),
        )),
        (None, None) => Err(Refusal::invalid(
            "prefix",
            format!(
                "cannot be closed: a deployment can have at most {} closed prefixes.",
                limits::CLOSED_PREFIXES
            ),
        )),
    }
}

/// The refusal of something that overlaps a closed prefix. `name` is the one or the other.
pub fn refusal(is_restoring: bool, name: &str) -> Refusal {
    let name = match name {
        "" => "the whole service".into(),
        name => quote(name),
    };
    if is_restoring {
        let detail = format!(
            "An unfinished restore covers {name}, or part of it. Try again when it has finished."
        );
        return Refusal::new(Code::Restoring, detail);
    }
    let detail = format!(
        "Another deployment now serves {name}, or part of it. Ask an admin for its address."
    );
    Refusal::new(Code::Moved, detail)
}
