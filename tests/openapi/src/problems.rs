//! Refusals: the codes of each route, under the statuses that the Worker gives them.

use std::collections::BTreeMap;

use fencepost_worker::http::response::status;
use fencepost_worker::http::routes::{Route, Target, needs_key};
use fencepost_worker::protocol::refusal::{Code, Reason};
use fencepost_worker::protocol::request::Kind;
use serde_json::{Value, json};

use crate::schema::{Schema, any, flag, list, named, object, open_word, text, whole};

/// What any route that needs a key can answer.
const COMMON: [Code; 8] = [
    Code::InvalidRequest,
    Code::Unauthorized,
    Code::Forbidden,
    Code::TooLarge,
    Code::RateLimited,
    Code::NotConfigured,
    Code::Unavailable,
    Code::QuotaExceeded,
];

/// The grant in question has ended, or never was.
const NOT_LIVE: [Code; 6] = [
    Code::UnknownToken,
    Code::StaleToken,
    Code::LeaseExpired,
    Code::LeaseReleased,
    Code::LeaseRevoked,
    Code::LeaseCompleted,
];

fn codes(target: Target) -> Vec<Code> {
    use Code::{AllCompleted, Held, SecretReused, StaleToken, UnknownToken, WrongSecret};
    let Target::Operation(kind) = target else {
        return COMMON.into();
    };
    let (own, not_live): (&[Code], &[Code]) = match kind {
        Kind::Acquire => (&[Held, SecretReused], &NOT_LIVE),
        Kind::Claim => (&[Held, AllCompleted, SecretReused], &NOT_LIVE),
        Kind::Renew | Kind::Release => (&[WrongSecret], &NOT_LIVE),
        Kind::Write => (&[WrongSecret, Code::SeqUsed], &NOT_LIVE),
        Kind::Check | Kind::Revoke => (&[], &NOT_LIVE),
        Kind::Reopen => (&[Code::NotCompleted, UnknownToken, StaleToken], &[]),
        Kind::Lease | Kind::State | Kind::DeleteKey => (&[Code::NotFound], &[]),
        Kind::Events => (&[Code::CursorGone], &[]),
        Kind::CreateKey => (&[Code::NameTaken], &[]),
        Kind::Leave | Kind::Leases | Kind::Stats | Kind::Whoami | Kind::Keys | Kind::Recover => {
            (&[], &[])
        }
    };
    [&COMMON, own, not_live].concat()
}

/// The route's responses other than 200, by status.
pub fn responses(route: &Route) -> Value {
    if !needs_key(route.path) {
        return json!({});
    }
    let shared = by_status(&COMMON);
    let each = by_status(&codes(route.target)).into_iter();
    each.map(|(status, codes)| {
        // MCP adds to its 400.
        let is_shared =
            shared.get(&status) == Some(&codes) && (route.target, status) != (Target::Mcp, 400);
        let response = if is_shared {
            json!({"$ref": format!("#/components/responses/Problem{status}")})
        } else {
            response(&codes)
        };
        (status.to_string(), response)
    })
    .collect()
}

pub fn shared_responses() -> Value {
    let each = by_status(&COMMON).into_iter();
    each.map(|(status, codes)| (format!("Problem{status}"), response(&codes)))
        .collect()
}

fn by_status(codes: &[Code]) -> BTreeMap<u16, Vec<Code>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for code in codes {
        groups.entry(status(*code)).or_default().push(*code);
    }
    groups
}

fn response(codes: &[Code]) -> Value {
    let listed: Vec<_> = codes
        .iter()
        .map(|code| json!(code).to_string().replace('"', "`"))
        .collect();
    let mut response = json!({
        "description": format!("A problem with the code {}.", listed.join(" or ")),
        "x-codes": codes,
        "content": {"application/problem+json": {"schema": named("Problem")}},
    });
    for code in codes {
        let (name, description, schema) = match code {
            Code::Held | Code::RateLimited | Code::Unavailable => (
                "Retry-After",
                "Seconds until another try is worth making.",
                whole(),
            ),
            Code::Unauthorized => ("WWW-Authenticate", "Always `Bearer`.", text()),
            _ => continue,
        };
        response["headers"][name] = json!({"description": description, "schema": schema});
    }
    response
}

/// An enum's variants, which serde lists when it refuses a word that is none of them.
fn variants<T>(parse: fn(Value) -> serde_json::Result<T>) -> Value {
    let message = parse(json!("?"))
        .err()
        .expect("`?` is no variant")
        .to_string();
    open_word(&message.split('`').skip(3).step_by(2).collect::<Vec<_>>())
}

pub fn schemas() -> Vec<(&'static str, Value)> {
    let conflict = object([
        ("lease", text()),
        ("holder", text()),
        ("expires_at", whole()),
        ("remaining_ms", whole()),
        ("meta", any()),
    ]);
    let lost = object([("lease", text()), ("code", named("Code"))]);
    let problem = object([
        ("type", text()),
        ("title", text()),
        ("status", whole()),
        ("code", named("Code")),
        (
            "detail",
            text().about("What happened, and what to do next."),
        ),
        ("field?", text().about("The field at fault.")),
        ("lease?", text()),
        (
            "current_holder?",
            text().about("Who was granted the lease last."),
        ),
        (
            "next_seq?",
            whole().about("For a new write. Never resend an old one under it."),
        ),
        (
            "lost?",
            list(lost).about("Those of several leases that the grant no longer holds."),
        ),
        ("reason?", variants::<Reason>(serde_json::from_value)),
        (
            "conflicts?",
            list(conflict).about("The grants and reservations in the way."),
        ),
        (
            "position?",
            whole().about("The caller's place in the queue, from 1."),
        ),
        (
            "cursor?",
            text().about("Where to watch from for the thing that was not found."),
        ),
        ("safe_to_resend?", flag()),
    ]);
    vec![
        (
            "Code",
            variants::<Code>(serde_json::from_value).about("The stable reason for a refusal."),
        ),
        ("Problem", problem.about("A refusal, as in RFC 9457.")),
    ]
}
