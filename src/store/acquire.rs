//! Acquire and claim, with their place in the queue.

mod refusal;

use super::generated::acquire as sql;
use super::generated::shared::Granted;
use super::op::{Op, Outcome};
use super::presented;
use super::rows::{Returned, Unreadable, require_key};
use super::sql::Statement;
use crate::protocol::answer::Reply;
use crate::protocol::digest::digest;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Acquire, Leases};

pub fn plan(nonce: u64, op: &Op, request: &Acquire) -> Vec<Statement> {
    let mut sorted: Vec<&str> = request.leases.names().iter().map(|name| &**name).collect();
    sorted.sort_unstable();
    let list = digest(sorted);
    let kind = if request.any { "claim" } else { "acquire" };
    let joins = request.wait_ms > 0;
    sql::Params {
        nonce,
        key_id: &op.caller.key_id,
        principal: op.caller.name(),
        names: presented::names(request.leases.names()),
        list: &list,
        request: &digest([kind, &request.holder, &list]),
        any: request.any,
        holder: &request.holder,
        secret_hash: request.secret.hash(),
        ttl_ms: request.ttl_ms,
        meta: request.meta.as_deref(),
        if_token: request.if_token,
        takeover: request.takeover,
        joins,
        has_waited: request.has_waited,
        // A secret that was made for this request, which does not wait, has no place in the queue.
        queues: joins || !request.minted,
        first_wait: joins && !request.has_waited,
        lapse_ms: limits::LAPSE_MS,
        queued_as: Some(request.secret.hash()),
        reserve_for: None,
        max_conflicts: (limits::CONFLICTS / op.batch_size).max(8),
    }
    .plan()
}

pub fn outcome(returned: &Returned, op: &Op, request: &Acquire) -> Result<Outcome, Refusal> {
    let rows = sql::Rows::read(returned)?;
    match rows.refusal {
        Some(row) => refusal::outcome(row, op, request),
        None => Ok(grant(request, rows.answer).into()),
    }
}

/// The answer when the secret has acquired something, now or earlier.
fn grant(request: &Acquire, rows: Vec<Granted>) -> Reply {
    let first = rows.first().ok_or(Unreadable)?;
    let replayed = !first.applied;
    require_key(first.known || first.applied)?;
    if !first.same_request {
        let detail = "This secret has already been used, with another holder or other leases. \
                      A secret names one acquisition: make a new one, or leave `secret` out.";
        return Err(Refusal::new(Code::SecretReused, detail));
    }
    let leases = match request
        .leases
        .names()
        .iter()
        .find(|name| ***name == first.lease)
    {
        Some(claimed) if request.any => &Leases::One(claimed.clone()),
        _ => &request.leases,
    };
    presented::require_held(leases, &rows)?;
    presented::granted(leases, &request.secret, replayed, rows)
}
