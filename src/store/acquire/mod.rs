//! Acquire and claim, with their place in the queue.

mod refusal;

use super::op::{Op, Outcome};
use super::presented::{self, Standing};
use super::rows::Rows;
use super::sql::{Plan, Yield, sql};
use crate::protocol::answer::Reply;
use crate::protocol::digest::digest;
use crate::protocol::limits;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::{Acquire, Leases};

pub fn plan(plan: &mut Plan, op: &Op, request: &Acquire) {
    let mut sorted: Vec<&str> = request.leases.names().iter().map(|name| &**name).collect();
    sorted.sort_unstable();
    let list = digest(sorted);
    let joins = request.wait_ms > 0;
    plan.bind_json("names", &presented::Wanted(request.leases.names()))
        .bind("list", &*list)
        .bind(
            "request",
            &*digest([
                if request.any { "claim" } else { "acquire" },
                &request.holder,
                &list,
            ]),
        )
        .bind("any", request.any)
        .bind("holder", &*request.holder)
        .bind("secret_hash", request.secret.hash())
        .bind("ttl_ms", request.ttl_ms)
        .bind("meta", request.meta.as_deref())
        .bind("if_token", request.if_token)
        .bind("takeover", request.takeover)
        .bind("joins", joins)
        .bind("has_waited", request.has_waited)
        .bind("lapse_ms", limits::LAPSE_MS)
        .bind("queued_as", request.secret.hash())
        .bind("max_conflicts", (limits::CONFLICTS / op.batch_size).max(8));

    plan.run(sql!(
        "shared/wanted",
        "shared/span",
        "acquire/bar",
        "acquire/blocker",
        "acquire/decide"
    ))
    .run(sql!("acquire/expire_replayed"))
    .add(
        Yield::Events,
        sql!(
            "acquire/granted",
            "shared/span",
            "acquire/displaced",
            "acquire/events",
            "shared/record",
            "shared/watched"
        ),
    )
    .run(sql!(
        "acquire/granted",
        "shared/span",
        "acquire/displaced",
        "acquire/displace"
    ))
    .run(sql!("acquire/install"))
    .run(sql!("acquire/count"));
    // A secret that was made for this request, which does not wait, has no place in the queue.
    if joins || !request.minted {
        plan.add(
            Yield::Departure,
            sql!(
                "shared/wanted",
                "shared/span",
                "acquire/bar",
                "acquire/dequeue"
            ),
        )
        .run(sql!(
            "shared/wanted",
            "shared/span",
            "acquire/bar",
            "acquire/enqueue"
        ))
        .add(
            Yield::Heads,
            sql!("shared/wanted", "shared/span", "shared/heads"),
        );
    }
    // Clean-up leaves the list alone while anyone waits on it.
    if joins && !request.has_waited {
        plan.run(sql!("shared/wanted", "acquire/want"));
    }
    plan.ask(sql!("acquire/answer")).ask(sql!(
        "shared/wanted",
        "shared/span",
        "acquire/bar",
        "acquire/blocker",
        "acquire/refusal"
    ));
}

pub fn outcome(rows: &mut Rows, op: &Op, request: &Acquire) -> Result<Outcome, Refusal> {
    let acquired: Vec<Standing> = rows.all()?;
    if acquired.is_empty() {
        return rows.one::<refusal::Obstacles>()?.outcome(op, request);
    }
    Ok(grant(request, acquired).into())
}

/// The answer when the secret has acquired something, now or earlier.
fn grant(request: &Acquire, mut acquired: Vec<Standing>) -> Reply {
    let first = acquired.first().ok_or_else(super::rows::unreadable)?;
    let (token, replayed) = (first.token, !first.applied.0);
    if replayed {
        first.require_key()?;
    }
    if !first.same_request.0 {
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
    // Clean-up may have forgotten one lease of several, which then stands as unknown.
    let take = |name: &crate::protocol::text::Name| {
        let index = acquired
            .iter()
            .position(|standing| standing.lease == **name);
        index
            .map(|index| acquired.swap_remove(index))
            .unwrap_or_default()
    };
    let standings: Vec<Standing> = leases.names().iter().map(take).collect();
    presented::require_held(leases, token, &standings)?;
    presented::granted(leases, token, request.secret.reveal(), replayed, standings)
}
