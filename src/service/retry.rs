//! Riding out D1's passing failures, within a deadline and where that is safe.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::edge::{self, Edge};
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Request;
use crate::store::failure::Class;
use crate::store::{Op, Outcome};

const DEFAULT_DEADLINE_MS: u64 = 10_000;
pub const MAX_TRIES: u32 = 5;

pub async fn send_one(edge: &Edge, op: Op) -> Outcome {
    let outcome = send(edge, Rc::new([op]))
        .await
        .and_then(|mut outcomes| outcomes.pop().ok_or_else(Refusal::undecided));
    outcome.unwrap_or_else(|refusal| Err(refusal).into())
}

/// The outcomes of `ops`, or the one refusal for all if the database could not give them.
pub async fn send(edge: &Edge, ops: Rc<[Op]>) -> Result<Vec<Outcome>, Refusal> {
    let budget_ms = edge
        .duration("D1_DEADLINE_MS", DEFAULT_DEADLINE_MS)
        .clamp(2, 600_000);
    let deadline = edge::now_ms() + budget_ms;
    let is_repeatable = is_repeatable(&ops);
    let mut in_doubt = false;
    let mut tries = 0;
    loop {
        let patience_ms = deadline
            .saturating_sub(edge::now_ms())
            .clamp(1, budget_ms / 2);
        // Only a first try joins other requests, so that a retry cannot fail for their sake.
        let sent = edge
            .send(&ops, is_repeatable && tries == 0, patience_ms)
            .await;
        tries += 1;
        let failure = match sent {
            Ok(outcomes) if tries < MAX_TRIES && is_undecided(&outcomes) => continue,
            Ok(outcomes) if in_doubt => {
                return Ok(ops
                    .iter()
                    .zip(outcomes)
                    .map(|(op, outcome)| doubt(op, outcome))
                    .collect());
            }
            Ok(outcomes) => return Ok(outcomes),
            Err(failure) => failure,
        };
        in_doubt |= failure.leaves_doubt();
        let longest_pause_ms = match failure.class {
            Class::Passing => Some(25 << tries),
            Class::Overloaded => Some(200 << tries),
            _ => failure.was_shared.then_some(0),
        };
        let pause_ms = longest_pause_ms
            .map(|ms: u64| ms - ms * u64::from(u8::from_le_bytes(edge::random())) / 512);
        match pause_ms {
            Some(ms) if is_repeatable && tries < MAX_TRIES && edge::now_ms() + ms < deadline => {
                edge::sleep(ms).await
            }
            _ if in_doubt && !failure.leaves_doubt() && ops.iter().any(is_mutation) => {
                return Err(hidden(ops.iter().all(is_safe_to_resend)));
            }
            _ => return Err(failure.refusal(ops.iter().all(is_safe_to_resend))),
        }
    }
}

/// Whether a second run of `ops` would give the answers of a first whose answers were lost.
fn is_repeatable(ops: &[Op]) -> bool {
    let mut leases = BTreeSet::new();
    ops.iter().all(|op| {
        !matches!(
            op.request,
            Request::Recover { .. } | Request::DeleteKey { .. }
        ) && op.request.leases().iter().all(|lease| leases.insert(lease))
    })
}

/// Whether the caller can send the same bytes again without a second effect.
fn is_safe_to_resend(op: &Op) -> bool {
    match &op.request {
        Request::Acquire(acquire) => !acquire.minted,
        Request::CreateKey(_) | Request::Recover { .. } => false,
        _ => true,
    }
}

fn is_mutation(op: &Op) -> bool {
    use Request::{Acquire, CreateKey, End, Renew, Reopen, Write};
    matches!(
        op.request,
        Acquire(_) | Renew(_) | End(_) | Write(_) | Reopen(_) | CreateKey(_)
    )
}

/// A lone operation that changed nothing and found no reason why.
fn is_undecided(outcomes: &[Outcome]) -> bool {
    matches!(outcomes, [Outcome { reply: Err(refusal), .. }] if refusal.code == Code::Unavailable && refusal.facts.cause.is_none())
}

/// A refusal promises that the caller's request did nothing. After a try of ours
/// that may have committed, only some refusals still prove that.
fn doubt(op: &Op, outcome: Outcome) -> Outcome {
    use Code::{AllCompleted, Forbidden, Held, NameTaken, NotCompleted, SecretReused, WrongSecret};
    match &outcome.reply {
        Err(refusal)
            if is_mutation(op)
                && !matches!(
                    refusal.code,
                    Held | AllCompleted
                        | SecretReused
                        | WrongSecret
                        | NotCompleted
                        | NameTaken
                        | Forbidden
                ) =>
        {
            Err(hidden(is_safe_to_resend(op))).into()
        }
        _ => outcome,
    }
}

fn hidden(safe_to_resend: bool) -> Refusal {
    let what = "The database failed during a first try, which may have taken effect, and a second try was refused.";
    Refusal::unavailable(what, safe_to_resend)
        .with(|facts| facts.cause = Some("refused after an unknown outcome".into()))
}
