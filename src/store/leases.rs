//! Reading one lease, and listing them.

use super::generated::{lease as one, leases as list, shared};
use super::op::Op;
use super::page;
use super::ranges::Ranges;
use super::rows::{Returned, raw};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Lease, LeaseDetail, LeasePage, Reply, Waiter};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::LeaseList;

pub fn plan_one(op: &Op, lease: &str) -> Vec<Statement> {
    one::Params {
        key_id: &op.caller.key_id,
        lease,
        limit: 1,
    }
    .plan()
}

pub fn one(returned: &Returned, name: &str) -> Reply {
    let rows = one::Rows::read(returned)?;
    let cursor = rows.reader.cursor()?;
    let Some(lease) = rows.lease else {
        let detail = format!(
            "Lease {} has never been granted, or ended long ago and was cleaned up.",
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
    let only_held = request.status.as_deref() == Some("held");
    list::Params {
        key_id: &op.caller.key_id,
        ranges: ranges.param(),
        status: request.status.as_deref(),
        only_held,
        any_status: !only_held,
        holder: request.holder.as_deref(),
        limit: request.page.limit,
        max_scan: limits::PAGE_SCAN,
    }
    .plan()
}

pub fn list(returned: &Returned, request: &LeaseList) -> Reply {
    let mut rows = list::Rows::read(returned)?;
    let cursor = rows.reader.cursor()?;
    rows.any.append(&mut rows.held);
    let mut bytes = 0;
    let (page, next) = page::cut(rows.any, request.page.limit, |row| {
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

fn shown(row: shared::Lease) -> Lease {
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
