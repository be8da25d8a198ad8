//! Renewal of any number of grants at once.

use super::op::{Op, Outcome};
use super::presented::{self, Row, Standing};
use super::rows::{Rows, unreadable};
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::Reply;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::{Renew, Request};
use crate::protocol::text::Secret;

fn renewals<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Renew)> {
    ops.iter().filter_map(|op| {
        if let Request::Renew(renew) = &op.request {
            Some((*op, renew))
        } else {
            None
        }
    })
}

pub fn plan(plan: &mut Plan, ops: &[&Op]) {
    let each = renewals(ops)
        .enumerate()
        .flat_map(|(request, (op, renew))| {
            presented::rows(op, &renew.grant).map(move |row| Row {
                request,
                ttl_ms: renew.ttl_ms,
                ..row
            })
        });
    plan.bind_json("presented", &each.collect::<Vec<_>>())
        .run(sql!("shared/presented", "renew/decide"))
        .run(sql!("shared/presented", "shared/expire"))
        .add(
            Yield::Events,
            sql!(
                "shared/presented",
                "shared/ending",
                "renew/events",
                "shared/record",
                "shared/watched"
            ),
        )
        .ask(sql!(
            "shared/presented",
            "shared/standing",
            "renew/answer",
            "shared/standing_from"
        ));
}

pub fn outcomes(rows: &mut Rows, ops: &[&Op]) -> Vec<Outcome> {
    let mut standings = rows.all::<Standing>().unwrap_or_default().into_iter();
    let each = renewals(ops).map(|(_, renew)| {
        reply(
            renew,
            standings
                .by_ref()
                .take(renew.grant.leases.names().len())
                .collect(),
        )
    });
    each.map(Outcome::from).collect()
}

fn reply(Renew { grant, .. }: &Renew, standings: Vec<Standing>) -> Reply {
    let first = standings.first().ok_or_else(unreadable)?;
    if !first.applied.0 {
        first.require_key()?;
        presented::require_held(&grant.leases, grant.token, &standings)?;
        return Err(Refusal::undecided());
    }
    presented::granted(
        &grant.leases,
        grant.token,
        grant.secret.as_ref().map_or("", Secret::reveal),
        false,
        standings,
    )
}
