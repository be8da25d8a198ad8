//! Acquire, and the claim of one name of a list.

use std::slice;

use super::asking::Asking;
use super::{grant, obstacles};
use crate::protocol::request::Acquire;
use crate::store::generated::{
    acquire, acquire_fully, claim_any, claim_any_fully, make_way, refuse,
};
use crate::store::op::{Form, Op, Outcome};
use crate::store::ranges;
use crate::store::rows::{Returned, Unreadable};
use crate::store::sql::Statement;
use crate::store::steps::{self, chain, only_if};
use crate::store::tasks::queues;
use crate::store::waiting::{glance, place};

pub fn plan(nonce: u64, op: &Op, request: &Acquire) -> Vec<Statement> {
    let asking = &Asking::new(op, request);
    match op.form {
        Form::Plain | Form::CaughtUp => plain(nonce, asking),
        Form::Full => full(nonce, asking),
        Form::Glance => glance::plan(asking),
        Form::Poll { linger_ms } => chain([
            place::attend(asking, linger_ms),
            obstacles::plan(nonce, asking, linger_ms.is_some()),
            only_if(linger_ms.is_some(), || place::line(nonce, asking)),
        ]),
        Form::RollCall { stalled_since } => place::call_roll(asking, stalled_since),
    }
}

fn plain(nonce: u64, asking: &Asking) -> Vec<Statement> {
    let request = asking.request;
    let choose = match request.any {
        true => claim_any::Params {
            nonce,
            key_id: asking.key_id(),
            secret_hash: asking.secret_hash(),
            request: &asking.digest,
            paths: asking.paths(),
            has_waited: request.has_waited,
            max_lists: asking.max_lists(),
        }
        .plan(),
        false => acquire::Params {
            nonce,
            key_id: asking.key_id(),
            secret_hash: asking.secret_hash(),
            request: &asking.digest,
            paths: asking.paths(),
            offer: request.names().into_iter().map(|name| vec![name]).collect(),
            shared: request.shared,
            has_waited: request.has_waited,
            max_lists: asking.max_lists(),
        }
        .plan(),
    };
    chain([
        choose,
        grant::plan(nonce, asking, slice::from_ref(asking)),
        only_if(request.has_waited, || place::depart(nonce, asking)),
        only_if(request.has_waited || request.wait_ms > 0, || {
            place::attend(asking, None)
        }),
        obstacles::plan(nonce, asking, true),
    ])
}

fn full(nonce: u64, asking: &Asking) -> Vec<Statement> {
    let (request, may_be_tasks) = (asking.request, !asking.task_names().is_empty());
    let refuse = refuse::Params {
        nonce,
        key_id: asking.key_id(),
        scope: asking.scope(),
        secret_hash: asking.secret_hash(),
        holder: &request.holder,
        paths: asking.paths(),
        task_names: asking.task_names(),
        any: request.any,
        shared: request.shared,
        resumes: request.if_token.is_some(),
        if_token: request.if_token,
    };
    chain([
        only_if(may_be_tasks, || queues::catch_up_for(nonce, asking)),
        make_way(nonce, asking),
        steps::end_grants(nonce),
        refuse.plan(),
        place::go_ahead(nonce, asking),
        choose_fully(nonce, asking),
        only_if(request.takeover, || {
            chain([steps::apply_ends(nonce, false), steps::follow(nonce)])
        }),
        grant::plan(nonce, asking, slice::from_ref(asking)),
        only_if(may_be_tasks, || {
            chain([
                steps::follow(nonce),
                grant::plan_tasks(slice::from_ref(asking)),
            ])
        }),
        steps::count(nonce),
        place::depart(nonce, asking),
        place::keep(nonce, asking),
        steps::ring(nonce),
        grant::plan_replay(nonce, asking),
        obstacles::plan(nonce, asking, true),
        place::line(nonce, asking),
    ])
}

/// Records the ends of the dead grants in the way, and removes lapsed reservations and places.
pub fn make_way(nonce: u64, asking: &Asking) -> Vec<Statement> {
    let request = asking.request;
    // What could pause a queue is what overlaps a name in it that no task can have.
    let in_queue = request.queue().map(|queue| format!("{}\u{7f}", &**queue));
    make_way::Params {
        nonce,
        key_id: asking.key_id(),
        secret_hash: asking.secret_hash(),
        paths: ranges::paths(request.names().into_iter().chain(in_queue.as_deref())),
        task_names: asking.task_names(),
        queue: request.queue().map(|queue| &**queue),
        shared: request.shared,
        max_scan: 8 * asking.max_scan(),
        step: (2048 / asking.op.batch_size).max(256),
    }
    .plan()
}

fn choose_fully(nonce: u64, asking: &Asking) -> Vec<Statement> {
    let request = asking.request;
    match request.any {
        true => claim_any_fully::Params {
            nonce,
            key_id: asking.key_id(),
            secret_hash: asking.secret_hash(),
            request: &asking.digest,
            holder: &request.holder,
            paths: asking.paths(),
            task_names: asking.task_names(),
            has_waited: request.has_waited,
            max_lists: asking.max_lists(),
        }
        .plan(),
        false => acquire_fully::Params {
            nonce,
            key_id: asking.key_id(),
            principal: asking.principal(),
            secret_hash: asking.secret_hash(),
            request: &asking.digest,
            holder: &request.holder,
            paths: asking.paths(),
            task_names: asking.task_names(),
            shared: request.shared,
            takeover: request.takeover,
            has_waited: request.has_waited,
            max_lists: asking.max_lists(),
        }
        .plan(),
    }
}

pub fn outcome(returned: &Returned, op: &Op, request: &Acquire) -> Result<Outcome, Unreadable> {
    let asking = &Asking::new(op, request);
    match op.form {
        Form::RollCall { .. } => return Ok(Outcome::needs(Form::Full)),
        Form::Glance => return glance::outcome(returned, request),
        _ => {}
    }
    if let Some(reply) = grant::made(returned, slice::from_ref(asking))?.pop() {
        return Ok(reply.into());
    }
    Ok(obstacles::outcome(returned, asking).unwrap_or_else(|refusal| Err(refusal).into()))
}
