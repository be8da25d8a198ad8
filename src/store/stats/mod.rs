//! Figures for an operator.

use super::op::Op;
use super::rows::Rows;
use super::sql::{Plan, sql};
use crate::protocol::answer::{self, Answer, Reply, ServiceStats};
use crate::protocol::limits;

fn sees_everything(op: &Op) -> bool {
    op.caller.scope().covers("")
}

pub fn plan(plan: &mut Plan, op: &Op) {
    plan.bind_json("scope", op.caller.scope())
        .bind("whole", sees_everything(op))
        .ask(sql!("shared/reader"))
        .ask(sql!("stats/scoped"));
    if sees_everything(op) {
        plan.bind("max_scan", limits::PAGE_SCAN)
            .ask(sql!("stats/service"));
    }
}

pub fn outcome(rows: &mut Rows, op: &Op) -> Reply {
    rows.reader()?;
    let scoped = rows.one()?;
    let database_bytes = rows.database_bytes;
    let service = if sees_everything(op) {
        Some(ServiceStats {
            database_bytes,
            ..rows.one()?
        })
    } else {
        None
    };
    Ok(Answer::Stats(answer::Stats { scoped, service }))
}
