//! What a model should do after a refusal. A refusal's own `detail` is written for HTTP, and knows
//! neither the tools nor what this call already sent.

use super::advice::{CLAIM_THE_NEXT, sentences};
use super::call::ToolCall;
use crate::protocol::refusal::{Code, Facts, Refusal, quote};
use crate::protocol::request::Kind;
use crate::protocol::tools::Action;

const NOT_GRANTED: &str = "You do NOT hold the lease. Do not start the work that it guards.";
const LOST: &str =
    "You do NOT hold the lease. Change nothing that it guards, here or anywhere else.";

/// What happened, and what to do next.
pub fn explain(call: Option<&ToolCall>, refusal: &Refusal) -> (String, String) {
    let facts = &refusal.facts;
    let advice = match (refusal.code, call) {
        (Code::InvalidRequest, _) => "Correct the arguments, and call again.",
        (Code::Forbidden, _) => "If you do need this, ask the user for a key that allows it.",
        (Code::NotConfigured | Code::QuotaExceeded, _) => "Stop, and tell the user.",
        (Code::RateLimited, _) => {
            let seconds = facts.retry_after.unwrap_or(1);
            return (
                "The service is getting more calls than it takes.".into(),
                format!("Call again in {seconds} seconds, with the same arguments."),
            );
        }
        (Code::Unavailable, _) if facts.safe_to_resend == Some(true) => {
            "Call again with exactly the same arguments."
        }
        (Code::Unavailable, _) if !facts.changed_nothing => {
            "Call resume to get whatever this call acquired."
        }
        (Code::NotFound, Some(call)) => match call.action {
            Action::ListTasks => "Leave out `id` to list the tasks.",
            Action::FinishTask | Action::Call(Kind::Suspend) => "Call release_lease.",
            _ => "Nothing is stored there. Leave out `key` to list what is.",
        },
        (Code::Held | Code::NotReady, Some(call)) => {
            let advice = sentences([Some(NOT_GRANTED), of_own_name(call, facts)]);
            return (refusal.detail.clone(), advice);
        }
        (Code::TaskExists, Some(call)) => return of_task_exists(call),
        (Code::NoTask, Some(call)) => return of_no_task(call, refusal),
        (_, Some(call)) => match of_grant(call, refusal) {
            Some(words) => return words,
            None => "",
        },
        (_, None) => "",
    };
    (refusal.detail.clone(), advice.into())
}

/// Why a grant under the caller's own `holder` is in its way.
fn of_own_name(call: &ToolCall, facts: &Facts) -> Option<&'static str> {
    let holder: String = call.get("holder")?;
    let own = (facts.conflicts.iter().flatten()).find(|conflict| conflict.holder == holder)?;
    let is_same_name = call.get::<String>("lease").as_ref() == Some(&own.lease);
    Some(match call.get("takeover") {
        Some(true) if is_same_name => {
            "The grant in the way has your `holder` but was made with another key, so it is not yours."
        }
        _ => {
            "A grant in the way has your own `holder`. Work under that one, or release it. \
             If you have lost its secret, call resume."
        }
    })
}

fn of_task_exists(call: &ToolCall) -> (String, String) {
    let detail = "Each of `ids` is already a task with another `payload`, `after` or `with`. No task was added.";
    let (standing, place) = match call.has("enqueue") {
        true => ("Your own task has NOT ended. ", " in `enqueue`"),
        false => ("", ""),
    };
    let advice = format!(
        "{standing}If this is new work, call again with new ids. If the tasks that exist will do, \
         call again with `if_exists: \"keep\"`{place}."
    );
    (detail.into(), advice)
}

fn of_no_task(call: &ToolCall, Refusal { detail, facts, .. }: &Refusal) -> (String, String) {
    let advice = match facts.more {
        Some(true) => "Call again at once.",
        _ if call.get("wait_ms").is_some_and(|ms: u64| ms > 0) => {
            "The work is NOT finished. Finish any task that you hold, then call again to go on waiting."
        }
        _ => {
            "The work is NOT finished. Finish any task that you hold, then call again with `wait_ms`."
        }
    };
    let what = detail.split(" Send `wait_ms`").next().unwrap_or(detail);
    (what.into(), advice.into())
}

/// The words for a grant that cannot be used, if that is what `refusal` is about.
fn of_grant(call: &ToolCall, Refusal { code, facts, .. }: &Refusal) -> Option<(String, String)> {
    let what = match code {
        Code::UnknownToken => "has no such grant that the service knows of",
        Code::WrongSecret => "has this token, but the secret is not its own",
        Code::StaleToken => "has been granted again since",
        Code::LeaseExpired => "expired",
        Code::LeaseReleased => "was released",
        Code::LeaseRevoked => "was revoked",
        Code::LeaseCompleted => "is completed",
        Code::LeaseShared => "is held shared, which only allows reading",
        _ => return None,
    };
    let lease = quote(facts.lease.as_deref()?);
    let successor = (facts.current_holder.as_deref())
        .map(|holder| format!("Its latest holder is {}.", quote(holder)));
    let others = (facts.lost.is_some() && call.has("token"))
        .then(|| "`lost` lists each lease that is gone. Renew the others without those.".into());
    let detail = sentences([Some(format!("Lease {lease} {what}.")), successor, others]);
    let advice = if call.has("token") {
        under_a_grant(call, *code)
    } else {
        sentences([Some(NOT_GRANTED), Some(for_a_new_grant(call, *code))])
    };
    Some((detail, advice))
}

/// An acquire or a claim meets an ended grant through its name, its `if_token` or a used secret.
fn for_a_new_grant(call: &ToolCall, code: Code) -> &'static str {
    match code {
        _ if call.action == Action::Call(Kind::Claim) => {
            "An earlier claim with this secret got it, which says nothing of the other work. \
             Claim again with a new secret."
        }
        Code::LeaseCompleted => "That work is done: go on to other work.",
        Code::UnknownToken | Code::StaleToken | Code::LeaseRevoked if call.has("if_token") => {
            "What you read under the old token may be out of date. \
             Call again with a new secret and without `if_token`, then read again."
        }
        _ => "An earlier call with this secret made that grant. Call again with a new secret.",
    }
}

fn under_a_grant(call: &ToolCall, code: Code) -> String {
    let only_releases = call.action == Action::Call(Kind::Release)
        && call.get("complete") != Some(true)
        && !call.has("reserve_for");
    let ends_a_task = [Action::FinishTask, Action::Call(Kind::Suspend)].contains(&call.action);
    let next = match code {
        Code::UnknownToken | Code::WrongSecret => {
            return "Never try another token. If you have lost your grant, call resume.".into();
        }
        Code::LeaseShared => {
            return "Release it with nothing but its `lease`, `token` and `secret`. \
                    Then call acquire_lease without `mode`, and read again."
                .into();
        }
        _ if only_releases => "There is nothing left to release.",
        Code::LeaseExpired => {
            "To go on, call acquire_lease with a new secret and this token as `if_token`, \
             or for a shared grant with `mode` alone."
        }
        _ if ends_a_task => CLAIM_THE_NEXT,
        Code::LeaseCompleted => "That work is done: go on to other work.",
        Code::LeaseRevoked => "Stop this work, and discard what you read under it.",
        _ => {
            "Discard what you read under it. To go on, acquire it with a new secret and read again."
        }
    };
    format!("{LOST} {next}")
}
