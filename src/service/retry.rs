//! Riding out D1's passing failures, within a deadline and where that is safe.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Invocation;
use super::failure::Remedy;
use crate::protocol::refusal::{Code, Refusal};
use crate::store::{Op, Outcome};

const DEFAULT_DEADLINE_MS: u64 = 10_000;
pub const MAX_TRIES: u32 = 5;

pub async fn send_one(invocation: &Invocation, op: Op) -> Outcome {
    let outcome = send(invocation, Rc::new([op]))
        .await
        .and_then(|mut outcomes| outcomes.pop().ok_or_else(Refusal::undecided));
    outcome.unwrap_or_else(|refusal| Err(refusal).into())
}

/// The outcomes of `ops`, or the one refusal for all if the database could not give them.
pub async fn send(invocation: &Invocation, ops: Rc<[Op]>) -> Result<Vec<Outcome>, Refusal> {
    let budget_ms = invocation
        .duration("D1_DEADLINE_MS", DEFAULT_DEADLINE_MS)
        .clamp(2, 600_000);
    let deadline = invocation.runtime.now_ms() + budget_ms;
    let is_repeatable = is_repeatable(&ops);
    let is_safe_to_resend = ops.iter().all(|op| op.request.is_safe_to_resend());
    let mut in_doubt = false;
    let mut tries = 0;
    loop {
        let timeout_ms = deadline
            .saturating_sub(invocation.runtime.now_ms())
            .clamp(1, budget_ms / 2);
        // Only a first try joins other requests, so that a retry cannot fail for their sake.
        let sent = invocation
            .send(&ops, is_repeatable && tries == 0, timeout_ms)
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
        let longest_pause_ms = match failure.remedy {
            Remedy::RetrySoon => Some(25 << tries),
            Remedy::BackOff => Some(200 << tries),
            _ => failure.was_shared.then_some(0),
        };
        let pause_ms = longest_pause_ms
            .map(|ms: u64| ms - ms * u64::from(u8::from_le_bytes(invocation.random())) / 512);
        match pause_ms {
            Some(ms)
                if is_repeatable
                    && tries < MAX_TRIES
                    && invocation.runtime.now_ms() + ms < deadline =>
            {
                invocation.runtime.sleep(ms).await
            }
            _ if in_doubt
                && !failure.leaves_doubt()
                && ops.iter().any(|op| op.request.is_mutation()) =>
            {
                return Err(hidden(is_safe_to_resend));
            }
            _ => return Err(failure.refusal(is_safe_to_resend)),
        }
    }
}

/// Whether a second run of `ops` would give the answers of a first whose answers were lost.
fn is_repeatable(ops: &[Op]) -> bool {
    let mut leases = BTreeSet::new();
    ops.iter().all(|op| {
        op.request.is_repeatable() && op.request.leases().iter().all(|lease| leases.insert(lease))
    })
}

/// A lone operation that changed nothing and found no reason why. The store advises a resend for nothing else.
fn is_undecided(outcomes: &[Outcome]) -> bool {
    matches!(outcomes, [Outcome { reply: Err(refusal), .. }] if refusal.facts.safe_to_resend == Some(true))
}

/// A refusal promises that the caller's request did nothing. After a try of ours
/// that may have committed, only some refusals still prove that.
fn doubt(op: &Op, outcome: Outcome) -> Outcome {
    use Code::{AllCompleted, Forbidden, Held, NameTaken, NotCompleted, SecretReused, WrongSecret};
    match &outcome.reply {
        Err(refusal)
            if op.request.is_mutation()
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
            Err(hidden(op.request.is_safe_to_resend())).into()
        }
        _ => outcome,
    }
}

fn hidden(safe_to_resend: bool) -> Refusal {
    let what = "The database failed during a first try, which may have taken effect, and a second try was refused.";
    Refusal::unavailable(what, safe_to_resend)
        .with(|facts| facts.cause = Some("refused after an unknown outcome".into()))
}
