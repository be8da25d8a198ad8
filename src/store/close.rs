//! Closing a prefix, and clearing one that is closed.

use super::generated::{clear, close as sql};
use super::rows::{Returned, Unreadable};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Closed, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};

/// The most rows that one step removes from a table.
pub const STEP: u64 = 2000;

pub fn plan(nonce: u64, prefix: &str, discard: bool) -> Vec<Statement> {
    let mut statements = sql::Params {
        prefix,
        closes: !discard,
        discards: discard,
        max_closed: limits::CLOSED_PREFIXES,
    }
    .plan();
    statements.extend(plan_clear(nonce, prefix, None));
    statements
}

pub fn plan_clear(nonce: u64, prefix: &str, restore: Option<&str>) -> Vec<Statement> {
    clear::Params {
        nonce,
        prefix,
        restore,
        step: STEP,
        reserve_for: None,
        secret_hash: None,
    }
    .plan()
}

/// Whether another step of clearing would find work, if the prefix is closed for this caller.
pub fn has_more(returned: &Returned) -> Result<Option<bool>, Unreadable> {
    Ok(clear::Rows::read(returned)?.left.map(|left| left.more))
}

pub fn outcome(returned: &Returned, prefix: &str, discard: bool) -> Reply {
    match (sql::Rows::read(returned)?.obstacle, has_more(returned)?) {
        (Some(row), _) => Err(refusal(row.is_restoring, &row.prefix)),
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
