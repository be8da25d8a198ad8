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
    let presented: Vec<_> = each.collect();
    sql::Params {
        nonce,
        renews_tasks: presented.iter().any(presented::may_be_task),
        presented,
        has_tasks: false,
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
        let names: Vec<&str> = grant.leases.names().iter().map(|name| &**name).collect();
        presented::require_held(&names, grant.leases.is_several(), &rows)?;
        return Err(Refusal::undecided());
    }
    let secret = grant.secret.as_ref().ok_or(Unreadable)?;
    let grants = rows.iter().map(|row| presented::grant(row, secret, false));
    Ok(presented::answer(
        grant.leases.is_several(),
        grants.collect::<Result<_, _>>()?,
    )?)
}
