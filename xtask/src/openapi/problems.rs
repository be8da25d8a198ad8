//! Refusals: the codes of each route, under their statuses.

use std::collections::BTreeMap;

use fencepost_protocol::operations::ANY_ROUTE;
use fencepost_protocol::refusal::Code;
use fencepost_protocol::routes::{Route, Target, needs_key};
use serde_json::{Value, json};

use super::{named, whole};

/// The route's responses other than 200, by status.
pub fn responses(route: &Route) -> Value {
    if !needs_key(route.path) {
        return json!({});
    }
    let mut codes = ANY_ROUTE.to_vec();
    if let Target::Operation(kind) = route.target {
        codes.extend(kind.operation().refusals.concat());
    }
    let shared = by_status(ANY_ROUTE);
    let each = by_status(&codes).into_iter();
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
    let each = by_status(ANY_ROUTE).into_iter();
    each.map(|(status, codes)| (format!("Problem{status}"), response(&codes)))
        .collect()
}

fn by_status(codes: &[Code]) -> BTreeMap<u16, Vec<Code>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for code in codes {
        groups.entry(code.status()).or_default().push(*code);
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
            Code::Held | Code::NoTask | Code::RateLimited | Code::Unavailable => (
                "Retry-After",
                "Seconds until another try is worth making.",
                whole(),
            ),
            Code::Unauthorized => (
                "WWW-Authenticate",
                "Always `Bearer`.",
                json!({"type": "string"}),
            ),
            _ => continue,
        };
        response["headers"][name] = json!({"description": description, "schema": schema});
    }
    response
}
