//! Renewal of any number of grants at once.

use super::presented;
use crate::protocol::answer::Reply;
use crate::protocol::refusal::Refusal;
use crate::protocol::request::{Renew, Request};
use crate::store::generated::types::{Granted, Presented};
use crate::store::generated::{renew as sql, standing};
use crate::store::op::Op;
use crate::store::rows::{Returned, Unreadable, require_key};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain};

fn renewals<'a>(ops: &[&'a Op]) -> impl Iterator<Item = (&'a Op, &'a Renew)> {
    ops.iter().filter_map(|op| match &op.request {
        Request::Renew(renew) => Some((*op, renew)),
        _ => None,
    })
}

pub fn plan(nonce: u64, ops: &[&Op]) -> Vec<Statement> {
    let presented = || {
        let each = renewals(ops).zip(0..).flat_map(|((op, renew), request)| {
            presented::rows(op, &renew.grant).map(move |row| Presented {
                request,
                ttl_ms: renew.ttl_ms,
                ..row
            })
        });
        each.collect()
    };
    chain([
        sql::Params {
            nonce,
            presented: presented(),
        }
        .plan(),
        steps::apply_ends(nonce, false),
        standing::Params {
            nonce,
            presented: presented(),
            is_advice: false,
        }
        .plan(),
    ])
}

pub fn outcomes(returned: &Returned, ops: &[&Op]) -> Result<Vec<Reply>, Unreadable> {
    let mut rows = standing::Rows::read(returned)?.grants.into_iter();
    let each = renewals(ops).map(|(_, renew)| {
        let count = renew.grant.leases.names().len();
        reply(renew, rows.by_ref().take(count).collect())
    });
    Ok(each.collect())
}

fn reply(Renew { grant, .. }: &Renew, rows: Vec<Granted>) -> Reply {
    let first = rows.first().ok_or(Unreadable)?;
    if !rows.iter().all(|row| row.applied) {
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
