//! Figures for an operator.

use super::generated::stats as sql;
use super::op::Op;
use super::ranges::Ranges;
use super::rows::{Returned, require_key};
use super::sql::Statement;
use crate::protocol::answer::{Answer, Reply, ScopedStats, ServiceStats, Stats};
use crate::protocol::limits;

pub fn plan(op: &Op) -> Vec<Statement> {
    sql::Params {
        key_id: &op.caller.key_id,
        ranges: Ranges::under(op.caller.scope(), "", "")
            .with_shared()
            .param(),
        whole: op.caller.scope().covers(""),
        max_scan: limits::PAGE_SCAN,
    }
    .plan()
}

pub fn outcome(returned: &Returned) -> Reply {
    let sql::Rows {
        reader,
        scoped,
        service,
    } = sql::Rows::read(returned)?;
    require_key(reader.known)?;
    Ok(Answer::Stats(Stats {
        scoped: ScopedStats {
            now: scoped.now,
            leases_held: scoped.leases_held,
            leases_overdue: scoped.leases_overdue,
            longest_hold_ms: scoped.longest_hold_ms,
            waiters: scoped.waiters,
            longest_wait_ms: scoped.longest_wait_ms,
            writes_fenced: scoped.writes_fenced,
            more: scoped.more.then_some(true),
        },
        service: service.map(|service| ServiceStats {
            events_total: service.events_total,
            events_kept: service.events_kept,
            cleanup_backlog: service.cleanup_backlog,
            cleaned_at: service.cleaned_at,
            last_token: service.last_token,
            token_lead_ms: service.token_lead_ms,
            database_bytes: returned.database_bytes,
        }),
    }))
}
