//! Riding out D1's passing failures, within a deadline and where that is safe.
//!
//! A try that fails or times out may have committed, and may also still be on its way and commit
//! later. A refusal promises that the request has taken no effect and will take none. So once a
//! try is in doubt, the caller gets a refusal only if it proves that no try can ever apply.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::failure::{Failure, Remedy};
use super::group::GroupCommit;
use super::invocation::Invocation;
use crate::protocol::access::Caller;
use crate::protocol::answer::Answer;
use crate::protocol::refusal::{Code, Refusal};
use crate::protocol::request::Request;
use crate::store::{Form, Op, Outcome};

const DEFAULT_DEADLINE_MS: u64 = 10_000;
pub const MAX_TRIES: u32 = 5;
/// The free plan allows an invocation 50 queries. A wait ends early so as to leave room for an
/// attempt, a last poll and leaving the queue, with their retries.
pub const MAX_QUERIES: u32 = 50 - 3 * MAX_TRIES - 3;

pub async fn send_one(invocation: &Invocation, op: Op) -> Outcome {
    Tries::default().send_one(invocation, op).await
}

/// The outcomes of `ops`, or the one refusal for all if the database could not give them.
pub async fn send(invocation: &Invocation, ops: Rc<[Op]>) -> Result<Vec<Outcome>, Refusal> {
    Tries::default().send(invocation, ops).await
}

/// All the tries of one request. A wait keeps this from each of its attempts to the next.
#[derive(Default)]
pub struct Tries<'a> {
    /// One of them may have committed, or may yet.
    in_doubt: bool,
    /// Whom to share a round trip with, in place of the whole isolate.
    crowd: Option<&'a GroupCommit>,
}

impl<'a> Tries<'a> {
    pub fn among(crowd: Option<&'a GroupCommit>) -> Self {
        Self {
            in_doubt: false,
            crowd,
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt
    }

    pub async fn send_one(&mut self, invocation: &Invocation, op: Op) -> Outcome {
        only(self.send(invocation, Rc::new([op])).await)
    }

    /// If the form of the last operation does not decide it, a fuller one follows.
    async fn send(
        &mut self,
        invocation: &Invocation,
        ops: Rc<[Op]>,
    ) -> Result<Vec<Outcome>, Refusal> {
        let _turn = invocation.admit(&ops).await?;
        let before = invocation.queries();
        let mut outcomes = self.persist(invocation, &ops, MAX_TRIES).await?;
        if let Some((op, outcome)) = ops.last().zip(outcomes.last_mut()) {
            let mut form = op.form;
            while let (Form::Plain | Form::CaughtUp, Some(next)) = (form, outcome.next) {
                form = next;
                let fuller: Rc<[Op]> = Rc::new([Op { form, ..op.clone() }]);
                let left = MAX_TRIES
                    .saturating_sub(invocation.queries() - before)
                    .max(1);
                *outcome = only(
                    async {
                        let _turn = invocation.admit(&fuller).await?;
                        self.persist(invocation, &fuller, left).await
                    }
                    .await,
                );
            }
        }
        Ok(outcomes)
    }

    async fn persist(
        &mut self,
        invocation: &Invocation,
        ops: &Rc<[Op]>,
        max_tries: u32,
    ) -> Result<Vec<Outcome>, Refusal> {
        let runtime = &invocation.runtime;
        let budget_ms =
            (runtime.duration("D1_DEADLINE_MS", DEFAULT_DEADLINE_MS, DEFAULT_DEADLINE_MS))
                .clamp(2, 600_000);
        let deadline = runtime.now_ms() + budget_ms;
        let is_repeatable = is_repeatable(ops);
        let group = self.crowd.unwrap_or(&invocation.isolate.group_commit);
        let mut tries = 0;
        loop {
            let timeout_ms = (deadline.saturating_sub(runtime.now_ms())).clamp(1, budget_ms / 2);
            // Only a first try joins other requests, so that a retry cannot fail for their sake.
            let group = (is_repeatable && tries == 0).then_some(group);
            let sent = invocation.send(ops, group, timeout_ms).await;
            tries += 1;
            let failure = match sent {
                Ok(outcomes) if tries < max_tries && is_undecided(&outcomes) => continue,
                Ok(outcomes) => {
                    let each = ops.iter().zip(outcomes);
                    return Ok(each.map(|(op, outcome)| self.vet(op, outcome)).collect());
                }
                Err(failure) => failure,
            };
            self.in_doubt |= failure.leaves_doubt();
            let longest_pause_ms = match failure.remedy {
                Remedy::RetrySoon => Some(25 << tries),
                Remedy::BackOff => Some(200 << tries),
                _ => failure.was_shared.then_some(0),
            };
            let pause_ms = longest_pause_ms
                .map(|ms: u64| ms - ms * u64::from(u8::from_le_bytes(runtime.random())) / 512)
                .filter(|ms| {
                    is_repeatable && tries < max_tries && runtime.now_ms() + ms < deadline
                });
            match pause_ms {
                Some(ms) => runtime.sleep(ms).await,
                None if failure.remedy == Remedy::Migrate && awaits_upgrade(invocation).await => {
                    return Err(self.give_up(ops, &Failure::UPGRADING));
                }
                None => return Err(self.give_up(ops, &failure)),
            }
        }
    }

    /// Replaces a refusal that a try in doubt could make false. A wait may still go on.
    fn vet(&self, op: &Op, mut outcome: Outcome) -> Outcome {
        // A token's secret never changes, so what fails by that has always failed and always will.
        // Any other reason can pass, or can be the very effect of the try in doubt.
        let may_be_false = |code| code != Code::WrongSecret;
        let is_refused = match &outcome.reply {
            Err(refusal) => may_be_false(refusal.code),
            Ok(Answer::ReleasedEach(each)) => {
                (each.results.iter()).any(|result| result.code.is_some_and(may_be_false))
            }
            Ok(_) => false,
        };
        if self.in_doubt && is_refused && op.is_mutation() {
            outcome.reply = Err(unknown(op.request.is_safe_to_resend()));
        }
        outcome
    }

    fn give_up(&self, ops: &[Op], last: &Failure) -> Refusal {
        let is_safe_to_resend = ops.iter().all(|op| op.request.is_safe_to_resend());
        if self.in_doubt && !last.leaves_doubt() && ops.iter().any(|op| op.is_mutation()) {
            return unknown(is_safe_to_resend);
        }
        last.refusal(is_safe_to_resend)
    }
}

/// Whether a database that lacks a table has those of an earlier release. A deploy uploads the
/// Worker first and then migrates, so callers must ride that out.
async fn awaits_upgrade(invocation: &Invocation) -> bool {
    let probe: Rc<[Op]> = Rc::new([Op::new(&Rc::new(Caller::root()), Request::Whoami)]);
    (invocation.send(&probe, None, DEFAULT_DEADLINE_MS / 2).await)
        .err()
        .is_none_or(|failure| failure.remedy != Remedy::Migrate)
}

fn only(sent: Result<Vec<Outcome>, Refusal>) -> Outcome {
    let outcome = sent.and_then(|mut outcomes| outcomes.pop().ok_or_else(Refusal::undecided));
    outcome.unwrap_or_else(|refusal| Err(refusal).into())
}

/// Whether a second run of `ops` would give the answers of a first whose answers were lost.
fn is_repeatable(ops: &[Op]) -> bool {
    let mut leases = BTreeSet::new();
    ops.iter().all(|op| {
        let own: BTreeSet<_> = op.request.leases().iter().collect();
        op.request.is_repeatable() && own.into_iter().all(|lease| leases.insert(lease))
    })
}

/// A lone operation that changed nothing and found no reason why.
fn is_undecided(outcomes: &[Outcome]) -> bool {
    matches!(outcomes, [Outcome { reply: Err(refusal), next: None, .. }] if refusal.facts.changed_nothing)
}

fn unknown(safe_to_resend: bool) -> Refusal {
    let what = "The database failed during one try, which may have taken effect or may yet, and a later try was refused.";
    Refusal::unavailable(what, safe_to_resend)
        .with(|facts| facts.cause = Some("refused after an unknown outcome".into()))
}
