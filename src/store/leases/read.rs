//! Reading one lease, and listing them.

use crate::protocol::answer::{Answer, Lease, LeaseDetail, LeasePage, Reply, Waiter};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::LeaseList;
use crate::store::generated::read_leases as sql;
use crate::store::op::Op;
use crate::store::page;
use crate::store::ranges::Ranges;
use crate::store::rows::{Returned, raw};
use crate::store::sql::Statement;
use crate::store::steps;

pub fn plan_one(op: &Op, lease: &str) -> Vec<Statement> {
    let ranges = Ranges::exactly([lease]);
    let one = sql::Params {
        ranges: ranges.param(),
        is_one: true,
        lease: Some(lease),
        status: None,
        holder: None,
        limit: 1,
        max_scan: 1,
    };
    steps::read(op, one.plan())
}

pub fn one(returned: &Returned, name: &str) -> Reply {
    let mut rows = sql::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    let Some(lease) = rows.page.pop() else {
        let detail = format!(
            "Lease {} has never been granted, or has no values and was cleaned up.",
            quote(name)
        );
        return Err(Refusal::new(Code::NotFound, detail).with(|facts| facts.cursor = Some(cursor)));
    };
    let queue = rows.queue.into_iter().map(|row| Waiter {
        holder: row.holder,
        principal: row.principal,
        since: row.since,
    });
    Ok(Answer::Lease(LeaseDetail {
        lease: shown(lease),
        queue: queue.collect(),
        cursor,
    }))
}

pub fn plan_list(op: &Op, request: &LeaseList) -> Vec<Statement> {
    let ranges = Ranges::under(op.caller.scope(), &request.prefix, &request.page.from);
    let page = sql::Params {
        ranges: ranges.param(),
        is_one: false,
        lease: None,
        status: request.status.as_deref(),
        holder: request.holder.as_deref(),
        limit: request.page.limit,
        max_scan: limits::PAGE_SCAN,
    };
    steps::read(op, page.plan())
}

pub fn list(returned: &Returned, request: &LeaseList) -> Reply {
    let rows = sql::Rows::read(returned)?;
    let cursor = steps::cursor(returned)?;
    let mut bytes = 0;
    let (page, next) = page::cut(rows.page, request.page.limit, |row| {
        bytes +=
            250 + row.lease.len() + row.holder.len() + row.meta.as_ref().map_or(0, String::len);
        bytes as u64 <= limits::PAGE_BYTES
    });
    let leases = page.into_iter().map(shown).collect();
    Ok(Answer::Leases(LeasePage {
        leases,
        next,
        cursor,
    }))
}

fn shown(row: sql::Lease) -> Lease {
    Lease {
        lease: row.lease,
        status: row.status,
        holder: row.holder,
        principal: row.principal,
        token: row.token,
        ttl_ms: row.ttl_ms,
        acquired_at: row.acquired_at,
        expires_at: row.expires_at,
        remaining_ms: row.remaining_ms,
        meta: raw(row.meta),
        reserved_for: row.reserved_for,
        reserved_until: row.reserved_until,
        waiters: row.waiters,
    }
}
