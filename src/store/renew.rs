//! Renewal of any number of grants at once.

use super::generated::renew as sql;
use super::generated::shared::{Granted, Presented};
use super::op::Op;
use super::presented;
use super::rows::{Returned, Unreadable, require_key};
use super::sql::Statement;
use crate::protocol::answer::Reply;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::{Renew, Request};

fn renewals<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Renew)> {
    ops.iter().filter_map(|op| match &op.request {
        Request::Renew(renew) => Some((*op, renew)),
        _ => None,
    })
}

pub fn plan(nonce: u64, ops: &[&Op]) -> Vec<Statement> {
    let each = renewals(ops).zip(0..).flat_map(|((op, renew), request)| {
        presented::rows(op, &renew.grant).map(move |row| Presented {
            request,
            ttl_ms: renew.ttl_ms,
            ..row
        })
    });
    sql::Params {
        nonce,
        presented: each.collect(),
        reason: None,
    }
    .plan()
}

pub fn outcomes(returned: &Returned, ops: &[&Op]) -> Result<Vec<Reply>, Unreadable> {
    let mut rows = sql::Rows::read(returned)?.answer.into_iter();
    let each = renewals(ops).map(|(_, renew)| {
        let count = renew.grant.leases.names().len();
        reply(renew, rows.by_ref().take(count).collect())
    });
    Ok(each.collect())
}

fn reply(Renew { grant, .. }: &Renew, rows: Vec<Granted>) -> Reply {
    let first = rows.first().ok_or(Unreadable)?;
    if !first.applied {
        require_key(first.known)?;
        presented::require_held(&grant.leases, &rows)?;
        return Err(Refusal::undecided());
    }
    presented::granted(
        &grant.leases,
        grant.secret.as_ref().ok_or(Unreadable)?,
        false,
        rows,
    )
}
