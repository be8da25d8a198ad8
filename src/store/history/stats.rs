//! Figures for an operator.

use crate::protocol::answer::{Answer, Reply, ScopedStats, ServiceStats, Stats};
use crate::protocol::limits;
use crate::store::generated::stats as sql;
use crate::store::op::Op;
use crate::store::ranges::Ranges;
use crate::store::rows::Returned;
use crate::store::sql::Statement;
use crate::store::steps;

pub fn plan(op: &Op) -> Vec<Statement> {
    let ranges = Ranges::under(op.caller.scope(), "", "");
    let read = sql::Params {
        ranges: ranges.param(),
        whole: op.caller.scope().covers(""),
        max_scan: limits::PAGE_SCAN,
    };
    steps::read(op, read.plan())
}

pub fn outcome(returned: &Returned) -> Reply {
    let sql::Rows { scoped, service } = sql::Rows::read(returned)?;
    steps::cursor(returned)?;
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
