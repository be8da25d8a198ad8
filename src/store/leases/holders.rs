//! Who holds some names, and who waits for them.

use crate::protocol::answer::{Answer, Holder, Holders, Mode, Reply, Waiting};
use crate::protocol::limits;
use crate::protocol::request::{HolderList, Subject};
use crate::store::generated::holders as sql;
use crate::store::op::Op;
use crate::store::ranges::Ranges;
use crate::store::rows::{Returned, raw};
use crate::store::sql::Statement;
use crate::store::steps;

pub fn plan(op: &Op, request: &HolderList) -> Vec<Statement> {
    let scope = op.caller.scope();
    let (ranges, by_holder) = match &request.subject {
        Subject::Lease(lease) => (Ranges::overlapping(lease, |name| scope.covers(name)), false),
        Subject::Prefix(prefix) => (Ranges::under(scope, prefix, ""), request.holder.is_some()),
    };
    let page = sql::Params {
        ranges: ranges.param(),
        holder: request.holder.as_deref(),
        by_holder,
        limit: request.limit,
        max_scan: limits::PAGE_SCAN,
    };
    steps::read(op, page.plan())
}

pub fn outcome(returned: &Returned, request: &HolderList) -> Reply {
    let sql::Rows { holders, waiting } = sql::Rows::read(returned)?;
    let (cursor, limit) = (steps::cursor(returned)?, request.limit as usize);
    let more =
        holders.len().max(waiting.len()) > limit || holders.iter().any(|row| row.last_scanned);
    let mut listed: Vec<_> = holders
        .into_iter()
        .filter(|row| !row.last_scanned)
        .collect();
    // The one row too many is an exclusive grant if there is any, since other lists have those.
    if listed.len() > limit {
        listed.remove(listed.iter().rposition(|row| !row.shared).unwrap_or(limit));
    }
    let (live, expired): (Vec<_>, Vec<_>) = listed.into_iter().partition(|row| row.is_live);
    let waiting = waiting.into_iter().take(limit).map(|row| Waiting {
        lease: row.lease,
        holder: row.holder,
        since: row.since,
    });
    Ok(Answer::Holders(Holders {
        holders: live.into_iter().map(shown).collect(),
        waiting: waiting.collect(),
        expired: expired.into_iter().map(shown).collect(),
        more,
        cursor,
    }))
}

fn shown(row: sql::Holder) -> Holder {
    Holder {
        lease: row.lease,
        holder: row.holder,
        principal: row.principal,
        mode: Mode::of(row.shared),
        token: row.token,
        ttl_ms: row.ttl_ms,
        acquired_at: row.acquired_at,
        expires_at: row.expires_at,
        remaining_ms: row.remaining_ms,
        meta: raw(row.meta),
        needs: (row.needs).and_then(|names| serde_json::from_str(&names).ok()),
    }
}
