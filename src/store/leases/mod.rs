//! Reading one lease, and listing them.

use super::op::Op;
use super::page;
use super::rows::Rows;
use super::sql::{Plan, sql};
use crate::protocol::answer::{self, Answer, Lease, Reply};
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal, quote};
use crate::protocol::request::LeaseList;

pub fn plan_one(plan: &mut Plan, lease: &str) {
    plan.bind("lease", lease)
        .ask(sql!("shared/reader"))
        .ask(sql!("leases/one", "leases/columns"))
        .ask(sql!("leases/queue"));
}

pub fn one(rows: &mut Rows, name: &str) -> Reply {
    let cursor = rows.reader()?.encode();
    match rows.optional()? {
        Some(lease) => Ok(Answer::Lease(answer::LeaseDetail {
            lease,
            queue: rows.all()?,
            cursor,
        })),
        None => {
            let detail = format!(
                "Lease {} has never been granted, or ended long ago and was cleaned up.",
                quote(name)
            );
            Err(Refusal::new(Code::NotFound, detail).with(|facts| facts.cursor = Some(cursor)))
        }
    }
}

pub fn plan_list(plan: &mut Plan, op: &Op, list: &LeaseList) {
    let prefixes = op.caller.scope().within(&list.prefix).into_iter();
    let ranges: Vec<_> = prefixes
        .map(|prefix| (prefix.max(&list.page.from), prefix))
        .collect();
    plan.bind_json("ranges", &ranges)
        .bind("status", list.status.as_deref())
        .bind("holder", list.holder.as_deref())
        .bind("limit", list.page.limit)
        .bind("max_scan", limits::PAGE_SCAN)
        .ask(sql!("shared/reader"))
        .ask(match list.status.as_deref() {
            Some("held") => sql!("leases/scan_held", "leases/page", "leases/columns"),
            _ => sql!("leases/scan_all", "leases/page", "leases/columns"),
        });
}

pub fn list(rows: &mut Rows, list: &LeaseList) -> Reply {
    let cursor = rows.reader()?.encode();
    let mut bytes = 0;
    let (leases, next) = page::cut(rows.all()?, list.page.limit, |lease: &Lease| {
        bytes += 250
            + lease.lease.len()
            + lease.holder.len()
            + lease.meta.as_ref().map_or(0, |meta| meta.get().len());
        bytes as u64 <= limits::PAGE_BYTES
    });
    Ok(Answer::Leases(answer::LeasePage {
        leases,
        next,
        cursor,
    }))
}
