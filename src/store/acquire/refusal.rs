//! The words for an acquire or claim that got nothing.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::protocol::answer::stored;
use crate::protocol::refusal::{Code, Conflict, Reason, Refusal, quote};
use crate::protocol::request::Acquire;
use crate::store::op::{Op, Outcome, Pause};
use crate::store::rows::Flag;

/// The row of `refusal.sql`.
#[derive(Deserialize)]
pub struct Obstacles {
    known: Flag,
    now: u64,
    bar: Option<Code>,
    barred_lease: Option<String>,
    reason: Option<Reason>,
    #[serde(deserialize_with = "stored::parsed")]
    conflicts: Vec<Obstacle>,
    clears_at: Option<u64>,
    ticket: Option<u64>,
    position: u64,
}

#[derive(Deserialize)]
struct Obstacle {
    lease: String,
    holder: String,
    expires_at: u64,
    #[serde(deserialize_with = "stored::raw")]
    meta: Option<Box<RawValue>>,
}

impl Obstacles {
    pub fn outcome(self, op: &Op, request: &Acquire) -> Result<Outcome, Refusal> {
        if !self.known.0 {
            return Err(Refusal::key_gone());
        }
        match self.bar {
            Some(Code::AllCompleted) => {
                return Err(Refusal::new(
                    Code::AllCompleted,
                    "Every one of these leases is completed. There is no work left: stop.",
                ));
            }
            Some(Code::Held) => {}
            Some(code) => {
                return Err(Refusal::of_grant(
                    code,
                    &self.barred_lease.unwrap_or_default(),
                ));
            }
            None => {}
        }
        let has_lost_place = self.bar.is_some();
        let reason = (self.reason)
            .or(has_lost_place.then_some(Reason::Queued))
            .ok_or_else(Refusal::undecided)?;
        let clears_in_ms = self.clears_at.unwrap_or(0).saturating_sub(self.now);
        let conflicts: Vec<Conflict> = (self.conflicts.into_iter())
            .filter(|obstacle| op.caller.scope().covers(&obstacle.lease))
            .map(
                |Obstacle {
                     lease,
                     holder,
                     expires_at,
                     meta,
                 }| Conflict {
                    lease,
                    holder,
                    expires_at,
                    remaining_ms: expires_at.saturating_sub(self.now),
                    meta,
                },
            )
            .collect();
        let position = self.ticket.map(|_| self.position);
        let refusal = Refusal::new(
            Code::Held,
            detail(request, reason, conflicts.first(), position),
        )
        .with(|facts| {
            facts.reason = Some(reason);
            facts.conflicts = Some(conflicts);
            facts.position = position;
            // A waiter that stayed away until the deadline would lose its place.
            facts.retry_after = Some(if position.is_some() {
                1
            } else {
                clears_in_ms.div_ceil(1000).clamp(1, 60)
            });
        });
        let pause = Pause {
            since: self.now,
            ticket: self.ticket,
            clears_in_ms: Some(clears_in_ms),
        };
        Ok(Outcome {
            reply: Err(refusal),
            pause: (!has_lost_place).then_some(pause),
        })
    }
}

fn detail(
    request: &Acquire,
    reason: Reason,
    first: Option<&Conflict>,
    position: Option<u64>,
) -> String {
    let what = match (reason, first) {
        (Reason::Queued, _) => "The queue comes first.".into(),
        (_, None) => "A directory above this name, outside this key's scope, is taken.".into(),
        (_, Some(_)) if request.any => "None of these leases is free.".into(),
        (
            _,
            Some(Conflict {
                lease,
                holder,
                remaining_ms,
                ..
            }),
        ) => {
            let how = if reason == Reason::Held {
                "held by"
            } else {
                "reserved for"
            };
            format!(
                "Lease {} is {how} {} for up to {remaining_ms} ms more.",
                quote(lease),
                quote(holder)
            )
        }
    };
    let own = reason == Reason::Held
        && !request.any
        && first.is_some_and(|first| first.holder == *request.holder);
    let takeover = if own {
        " If that was you and you have lost the secret, acquire with `takeover: true`."
    } else {
        ""
    };
    let next = match position {
        Some(position) if request.minted => format!(
            "You were number {position} in the queue. To keep a place from one call to the next, send a `secret` of your own."
        ),
        Some(position) => {
            format!(
                "You are number {position} in the queue. Call again with the same secret within 10 s to keep the place."
            )
        }
        None if request.has_waited => {
            "This wait has lost its place in the queue. Call again to take a new one.".into()
        }
        None => "Do other work, or send `wait_ms` to wait your turn.".into(),
    };
    format!("{what} {next}{takeover}")
}
